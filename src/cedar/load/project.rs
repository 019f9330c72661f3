//! Loads the files of a project, once for all the fixtures that name them.

use foldhash::HashMap;
use foldhash::HashSet;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::names::{self, Names};
use super::policy_files::{self, Naming};
use super::requests::fields_warning_of_others;
use super::{entities, policy_folder};
use crate::cedar::engine::policies::PolicySet;
use crate::cedar::engine::project::{Project, SchemaChecks};
use crate::cedar::engine::schema::Schema;
use crate::cedar::engine::store::{self, Store};
use crate::cedar::official::{Entity, EntityUID};
use crate::cedar::syntax::errors::byte_order_mark;
use crate::cedar::syntax::notation::Notation;
use crate::input::{Category, Code, Document, Files, Node, Place, Problems};

/// The files that a fixture names. Fixtures for which this is equal share what is loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProjectFiles {
    /// Files and folders.
    pub(crate) policies: Vec<PathBuf>,
    /// The folder from which a policy's id names its file.
    pub(crate) folder: PathBuf,
    pub(crate) links: Option<PathBuf>,
    pub(crate) schema: Option<PathBuf>,
    pub(crate) checks: SchemaChecks,
    pub(crate) entities: Vec<PathBuf>,
}

/// What the files hold. Where one cannot be read, the others are still checked as far as they can be.
#[derive(Debug)]
pub(crate) struct SharedProject {
    pub(crate) project: Project,
    /// Whether the policies, the links and the schema could all be read.
    pub(crate) is_whole: bool,
    pub(crate) problems: Problems,
    pub(crate) entity_problems: Problems,
    pub(crate) names: Names,
    /// The entities that exist, or that one of the files names.
    pub(crate) known: HashSet<EntityUID>,
    /// Parents in entity files that nothing else names.
    pub(crate) lone_parents: BTreeMap<EntityUID, Place>,
}

impl SharedProject {
    pub(crate) fn load(files: &Files, named: &ProjectFiles) -> Self {
        let mut problems = Problems::new(Category::Policies);
        let schema = named
            .schema
            .as_ref()
            .and_then(|path| problems.keep(Schema::load(files, path, Notation::of(path))));
        problems
            .warnings
            .extend(schema.iter().filter_map(|it| byte_order_mark(Category::Schema, &it.source)));
        let mut project =
            Project { schema: schema.map(Arc::new), checks: named.checks, ..Project::default() };
        let mut entity_problems = Problems::new(Category::Entities);
        let ((policies, is_whole), (store, mut lone_parents)) = rayon::join(
            || load_policies(files, named, project.schema.as_deref(), &mut problems),
            || load_store(files, &named.entities, project.data_schema(), &mut entity_problems),
        );
        (project.policies, project.store) = (Arc::new(policies), Arc::new(store));
        let mut known = names::declared_entities(&project.store, project.schema.as_deref());
        for uid in project.policies.named_entities() {
            lone_parents.remove(&uid);
            known.insert(uid);
        }
        lone_parents.retain(|uid, _| {
            !project
                .schema
                .iter()
                .flat_map(|it| it.enums().get(uid.entity_type()))
                .any(|all| all.contains(uid))
        });
        let names = learn_names(&project, &known);
        Self { project, is_whole, problems, entity_problems, names, known, lone_parents }
    }
}

/// Also says whether there has been no error so far, apart from what the validator finds.
fn load_policies(
    files: &Files,
    named: &ProjectFiles,
    schema: Option<&Schema>,
    problems: &mut Problems,
) -> (PolicySet, bool) {
    let (mut listed, mut seen) = (Vec::new(), HashSet::default());
    for path in &named.policies {
        for file in policy_folder::expand(files, path, problems) {
            if seen.insert(file.clone()) {
                listed.push((file.clone(), Notation::of(&file)));
            }
        }
    }
    problems.warnings.retain(|it| {
        it.code != Code::PolicyPassedOver
            || it.file.as_deref().is_none_or(|file| !seen.contains(file))
    });
    let policies = policy_files::load(
        files,
        &listed,
        named.links.as_deref(),
        Naming::Fixture(&named.folder),
        problems,
    );
    let (policies, is_whole) = (policies.unwrap_or_default(), problems.errors.is_empty());
    if let Some(schema) = schema {
        problems.errors.extend(policies.validation_errors(schema));
    }
    (policies, is_whole)
}

fn load_store(
    files: &Files,
    paths: &[PathBuf],
    schema: Option<&Schema>,
    problems: &mut Problems,
) -> (Store, BTreeMap<EntityUID, Place>) {
    let documents: Vec<Document> =
        paths.iter().filter_map(|path| problems.keep(entities::document(files, path))).collect();
    let (mut nodes, mut all) = (Vec::new(), Vec::new());
    for document in &documents {
        problems.warnings.extend(byte_order_mark(Category::Entities, &document.source));
        for (node, entity) in
            problems.keep(entities::read_json(document.root(), schema)).unwrap_or_default()
        {
            if node.pairs().any(|(key, _)| !entities::KEYS.contains(&key.raw_text())) {
                fields_warning_of_others(node, "an entity", &entities::KEYS, problems);
            }
            nodes.push(node);
            all.push(entity);
        }
    }
    let mut lone = lone_parents(&all, &nodes);
    let mut store =
        problems.keep(Store::new(all, schema, |index| nodes[index].excerpt())).unwrap_or_default();
    store.files = paths.to_vec();
    lone.retain(|uid, _| store.get(uid).is_none());
    (store, lone)
}

fn learn_names(project: &Project, known: &HashSet<EntityUID>) -> Names {
    let mut names = Names::default();
    for uid in known {
        names.learn(uid);
    }
    let declared = project.schema.iter().flat_map(|schema| schema.declared().entity_type_names());
    let scopes = project.policies.all.iter().flat_map(|policy| &policy.scope);
    for name in declared.chain(scopes.filter_map(|constraint| constraint.entity_type.as_ref())) {
        names.learn_type(name);
    }
    names
}

fn lone_parents(entities: &[Entity], nodes: &[Node<'_>]) -> BTreeMap<EntityUID, Place> {
    let mut first_child: HashMap<&EntityUID, Option<usize>> = HashMap::default();
    for (index, entity) in entities.iter().enumerate() {
        for parent in entity.parents() {
            first_child.entry(parent).and_modify(|only| *only = None).or_insert(Some(index));
        }
    }
    first_child.retain(|_, only| only.is_some());
    let mut others: Vec<&EntityUID> = entities.iter().map(Entity::uid).collect();
    entities.iter().flat_map(store::values).for_each(|value| store::all_uids(value, &mut others));
    for uid in others {
        first_child.remove(uid);
    }
    let place = |index: usize| nodes[index].get("parents").unwrap_or(nodes[index]).place();
    first_child.into_iter().filter_map(|(uid, child)| Some((uid.clone(), place(child?)))).collect()
}
