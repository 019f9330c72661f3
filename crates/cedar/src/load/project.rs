//! Loads the files of a project, once for all the fixtures that name them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, Files, Place, Problems};

use super::file_kind::Guess;
use super::hosts::terraform::{self, Sought};
use super::inputs::{Excluder, Exclusion, Input};
use super::names::{self, Names};
use super::policy_files::{self, Naming};
use super::service::{self, ServiceFiles};
use super::variables::Variables;
use super::{dogwood, entity_files, policy_folder, schema, typos};
use crate::engine::{Host, Project, Schema, SchemaChecks};
use crate::official::EntityUID;

/// The files that a fixture names. Fixtures for which this is equal share what is loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProjectFiles {
    pub policies: Vec<Input>,
    pub exclude: Vec<Exclusion>,
    /// The folder from which a policy's id names its file.
    pub folder: PathBuf,
    pub links: Option<PathBuf>,
    pub schema: Vec<Input>,
    pub variables: BTreeMap<String, String>,
    pub checks: SchemaChecks,
    /// The host that the fixture or `--host` names.
    pub host: Option<Host>,
    pub service: ServiceFiles,
    pub entities: Vec<PathBuf>,
}

/// What the files hold. Where one cannot be read, the others are still checked as far as they can be.
#[derive(Debug)]
pub struct SharedProject {
    pub project: Project,
    /// Whether the policies, the links and the schema could all be read.
    pub is_whole: bool,
    pub problems: Problems,
    pub(crate) entity_problems: Problems,
    pub names: Names,
    /// The entities that one of the files names, but that are not in the store.
    named_only: HashSet<EntityUID>,
    /// Parents in entity files that nothing else names.
    pub(crate) lone_parents: BTreeMap<EntityUID, Place>,
}

impl SharedProject {
    pub fn load(files: &Files, named: &ProjectFiles) -> Self {
        let mut problems = Problems::new(Category::Policies);
        let variables = Variables::new(named.variables.clone());
        let (policy_inputs, mut schema_inputs) = inputs(files, named, &mut problems);
        // A file of tool definitions under `schema` counts as if it were under `tools`.
        let mut service_files = named.service.clone();
        let has_tools = |it: &mut Input| {
            it.select.is_none() && files.read(&it.path).is_ok_and(|it| Guess::Tools.fits(&it.text))
        };
        service_files.tools.extend(
            schema_inputs.extract_if(.., has_tools).map(|it| (it.path, Default::default())),
        );
        let schema = Schema::load_inputs(files, &schema_inputs, &variables, &mut problems);
        let mut project =
            Project { schema: schema.map(Arc::new), checks: named.checks, ..Project::default() };
        let mut entity_problems = Problems::new(Category::Entities);
        let (links, naming) = (named.links.as_deref(), Naming::Fixture(&named.folder));
        let load_policies = || {
            let mut policies = policy_files::load_inputs(
                files,
                &policy_inputs,
                links,
                &variables,
                named.host,
                naming,
                &mut problems,
            )
            .unwrap_or_default();
            // `diff` compares the schema that the project reads. Any other is an opaque input.
            for (file, input) in &policies.deployment.schemas {
                if !schema_inputs.iter().any(|it| *it.path == **file) {
                    policies.host_inputs.push(input.clone());
                }
            }
            let mut made_schema = None;
            if problems.errors.is_empty() {
                let given = (&service_files, !schema_inputs.is_empty());
                made_schema = service::load(files, given, &variables, &mut policies, &mut problems);
            }
            // The schema must declare the attribute of each guardrail or temporal clause.
            // Otherwise a proof would treat the clause as false.
            let clauses =
                Vec::from_iter(policies.all.iter().flat_map(|it| dogwood::clauses(&it.condition)));
            if let Some(declared) = project.schema.as_ref().filter(|_| !clauses.is_empty()) {
                made_schema =
                    problems.keep(declared.with_context_attributes(&clauses)).map(Arc::new);
            }
            let is_whole = problems.errors.is_empty();
            if let Some(schema) = made_schema.as_ref().or(project.schema.as_ref()) {
                problems.errors.extend(policies.validation_errors(schema));
            }
            (policies, made_schema, is_whole)
        };
        let ((policies, made_schema, is_whole), mut store) = rayon::join(load_policies, || {
            entity_files::load(files, &named.entities, project.data_schema(), &mut entity_problems)
        });
        if made_schema.is_some() {
            (project.schema, entity_problems) = (made_schema, Problems::new(Category::Entities));
            store = entity_files::load(
                files,
                &named.entities,
                project.data_schema(),
                &mut entity_problems,
            );
        }
        let has_schema = !schema_inputs.is_empty() || project.schema.is_some();
        for source in &policies.deployment.entities {
            let schema = project.data_schema();
            if let Some(all) =
                entity_files::with_hosts(&store, source, schema, &mut entity_problems)
            {
                store = all;
            }
        }
        // A template that gives both the policies and the schema is read twice.
        let mut seen = HashSet::default();
        problems.errors.retain(|it| {
            seen.insert((it.file.clone(), it.place.clone(), it.message.clone(), it.help.clone()))
        });
        if is_whole {
            problems.warnings.extend(variables.unused().into_iter().map(unused_variable));
        }
        if !has_schema {
            problems.warnings.extend(typos::in_policies(&policies));
        }
        if !has_schema || named.checks == SchemaChecks::Policies {
            entity_problems.warnings.extend(typos::in_entities(&store, &policies));
        }
        let (mut named_only, mut lone_parents) = entity_files::missing(&store);
        for uid in
            policies.named_entities().into_iter().chain(names::in_schema(project.schema.as_deref()))
        {
            lone_parents.remove(&uid);
            if store.get(&uid).is_none() {
                named_only.insert(uid);
            }
        }
        let declared = project.schema.iter().flat_map(|it| it.declared().entity_type_names());
        let scopes = policies.all.iter().flat_map(|policy| policy.scope.iter());
        let types = declared.chain(scopes.filter_map(|constraint| constraint.entity_type.as_ref()));
        let names = Names::new(store.all.iter().map(|it| it.uid()).chain(&named_only), types);
        (project.policies, project.store) = (Arc::new(policies), Arc::new(store));
        Self { project, is_whole, problems, entity_problems, names, named_only, lone_parents }
    }

    /// The entities that exist, or that one of the files names.
    pub fn known(&self) -> impl Iterator<Item = &EntityUID> {
        self.project.store.all.iter().map(|entity| entity.uid()).chain(&self.named_only)
    }

    pub fn knows(&self, uid: &EntityUID) -> bool {
        self.project.store.get(uid).is_some() || self.named_only.contains(uid)
    }
}

/// The policy files and the schema files, with folders listed and what is excluded left out.
fn inputs(
    files: &Files,
    named: &ProjectFiles,
    problems: &mut Problems,
) -> (Vec<Input>, Vec<Input>) {
    type Expand = fn(&Files, &Path, &mut Problems) -> Vec<PathBuf>;
    let mut excluder = Excluder::new(&named.exclude);
    let mut list = |inputs: &[Input], expand: Expand, key: &str, sought| {
        let (mut listed, mut seen) = (Vec::new(), HashSet::default());
        for input in inputs {
            let module =
                terraform::module_at(files, &input.path, sought).map(|it| vec![it.to_owned()]);
            for file in module.unwrap_or_else(|| expand(files, &input.path, problems)) {
                let input = Input { select: input.select.clone(), ..Input::of(&file) };
                if seen.insert(input.clone()) && !excluder.excludes(&file) {
                    listed.push(input);
                }
            }
        }
        if listed.is_empty() && !seen.is_empty() {
            let message = format!("`exclude` leaves no file under `{key}`");
            let error = Diagnostic::new(Category::Fixture, Code::EmptySelection, message);
            problems.errors.push(error.in_file(&named.exclude[0].fixture));
        }
        listed
    };
    let policies = list(&named.policies, policy_folder::expand, "policies", Sought::Policies);
    let schema = list(&named.schema, schema::expand, "schema", Sought::Schema);
    let used: HashSet<&Path> = policies.iter().chain(&schema).map(|it| &*it.path).collect();
    problems.warnings.retain(|warning| match (&warning.code, &warning.file) {
        (Code::PolicyPassedOver, Some(file)) => !used.contains(&**file) && !excluder.excludes(file),
        _ => true,
    });
    problems.errors.retain(|error| match (&error.code, &error.file) {
        (Code::NotCheckedOut, Some(file)) => !excluder.excludes(file),
        _ => true,
    });
    for exclusion in excluder.unused().filter(|it| !it.matches_any_file(files)) {
        let message = format!("`{}` under `exclude` matches no file", exclusion.glob);
        let warning = Diagnostic::warning(Category::Fixture, Code::EmptySelection, message);
        problems.warnings.push(warning.in_file(&exclusion.fixture));
    }
    (policies, schema)
}

fn unused_variable(name: &str) -> Diagnostic {
    let message = format!("no policy, schema or link uses the variable `{name}`");
    Diagnostic::warning(Category::Fixture, Code::VariableUnknown, message)
}
