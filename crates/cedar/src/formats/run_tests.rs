//! Files for `cedar run-tests`: a JSON list of tests, whose policies the command line names.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use precedent_base::input::{
    Category, Code, Diagnostic, Document, ErrorList, Files, Kind, Node, Problems,
};
use precedent_base::model::{Case, Check, Errors, Expectation, FileInfo, Outcome, Reasons, Suite};
use rayon::prelude::*;

use super::integration::{decision, policy_ids};
use crate::engine::{Host, PatchedStore, Project, Request, Schema, Store};
use crate::load::hosts::name_host;
use crate::load::policy_files::{self, Naming};
use crate::load::requests::{self, fields_warning_of_others};
use crate::load::{entities, policy_folder, verified_permissions};
use crate::syntax::errors::byte_order_mark;
use crate::syntax::notation::Notation;

const KEYS: [&str; 6] = ["name", "request", "entities", "decision", "reason", "num_errors"];

/// The Cedar CLI's flags. A notation that is not given goes by the file's name.
#[derive(Clone, Debug)]
pub struct Flags {
    pub policies: PathBuf,
    pub policy_notation: Option<Notation>,
    pub schema: Option<PathBuf>,
    pub schema_notation: Option<Notation>,
    pub links: Option<PathBuf>,
    pub host: Option<Host>,
}

/// The policies and the schema, loaded and validated once for any number of test files.
#[derive(Clone, Debug)]
pub struct FlagProject {
    project: Project,
    warnings: Vec<Diagnostic>,
}

/// The entity files that the tests name, each loaded once.
type Stores = HashMap<PathBuf, Result<Arc<Store>, ErrorList>>;

impl FlagProject {
    pub fn load(files: &Files, flags: &Flags) -> Result<Self, ErrorList> {
        let mut problems = Problems::new(Category::Policies);
        let listed = policy_folder::expand(files, &flags.policies, &mut problems);
        let is_folder = files.is_folder(&flags.policies);
        let notation = |path: &PathBuf| match flags.policy_notation {
            Some(notation) if !is_folder => notation,
            _ => Notation::of(path),
        };
        let listed: Vec<_> = listed.iter().map(|path| (path.clone(), notation(path))).collect();
        let mut policies = policy_files::load(
            files,
            &listed,
            flags.links.as_deref(),
            Naming::Cli(&flags.policies),
            &mut problems,
        );
        if let Some(policies) = &mut policies {
            name_host(flags.host, policies, &mut problems);
        }
        let load_schema = |path: &PathBuf| {
            Schema::load(files, path, flags.schema_notation.unwrap_or(Notation::of(path)))
        };
        let schema = problems.keep(flags.schema.as_ref().map(load_schema).transpose());
        if let (Some(policies), Some(Some(schema))) = (&policies, &schema) {
            let found = policies.validate(schema);
            problems.errors.extend(found.errors.into_iter().map(|(_, error)| error));
            for (_, mut warning) in found.warnings {
                warning.code = Code::CedarValidatorWarning;
                problems.warnings.push(warning);
            }
            problems.warnings.extend(byte_order_mark(Category::Schema, &schema.source));
        }
        let warnings = std::mem::take(&mut problems.warnings);
        let project = policies.zip(schema).map(|(policies, schema)| Project {
            policies: Arc::new(policies),
            schema: schema.map(Arc::new),
            ..Project::default()
        });
        problems.finish(project.map(|project| Self { project, warnings }))
    }
}

pub fn load(
    files: &Files,
    document: &Document,
    named: &FlagProject,
    info: &mut FileInfo,
) -> Result<Suite<Project>, ErrorList> {
    info.warnings.extend(named.warnings.iter().cloned());
    let (shared, tests) = read(files, document, named.project.data_schema(), &mut info.warnings);
    if tests.is_empty() {
        return Err(Diagnostic::new(Category::Fixture, Code::NoTests, "the file lists no tests")
            .at(document.root().place())
            .into());
    }
    let project = Project { store: shared, ..named.project.clone() };
    Ok(Suite::new(&document.source, Arc::new(project), tests))
}

/// The store, if all tests share one, and the tests.
pub fn read(
    files: &Files,
    document: &Document,
    schema: Option<&Schema>,
    warnings: &mut Vec<Diagnostic>,
) -> (Arc<Store>, Vec<(Case, Check<Project>)>) {
    let items: Vec<Node<'_>> = document.root().items().collect();
    let named: HashSet<PathBuf> =
        items.iter().filter_map(|item| entity_file(item.get("entities")?)).collect();
    let stores: Stores = named
        .into_iter()
        .map(|path| (path.clone(), entities::load_store(files, &path, schema)))
        .collect();
    let read: Vec<_> = items.par_iter().map(|item| read_item(*item, &stores, schema)).collect();
    let file_name = document.source.path.file_name().unwrap_or_default().to_string_lossy();
    let (mut ids, mut tests) = (HashSet::default(), Vec::new());
    for (index, (item, (expect, check, own_warnings))) in items.iter().zip(read).enumerate() {
        let id = match item.get("name").and_then(Node::text) {
            Some(name) if ids.insert(name) => name.to_owned(),
            name => format!("{}#{index}", name.unwrap_or(&file_name)),
        };
        let request = match &check {
            Check::Request(request) => Some(request.names()),
            _ => None,
        };
        warnings.extend(own_warnings);
        tests.push((
            Case { id, description: None, offset: item.span().start, request, cell: None, expect },
            check,
        ));
    }
    let all_name_files = items.iter().all(|it| it.get("entities").and_then(Node::text).is_some());
    let shared = match stores.values().next() {
        Some(Ok(store)) if stores.len() == 1 && all_name_files => Arc::clone(store),
        _ => Arc::default(),
    };
    (shared, tests)
}

fn entity_file(node: Node<'_>) -> Option<PathBuf> {
    if node.is_plain() {
        return None;
    }
    Some(Files::disk().beside(&node.document.source.path, node.text()?))
}

fn read_item(
    item: Node<'_>,
    stores: &Stores,
    schema: Option<&Schema>,
) -> (Expectation, Check<Project>, Vec<Diagnostic>) {
    let mut problems = Problems::new(Category::Fixture);
    let mut expect = Expectation::of(Outcome::Deny);
    let request = read_test(item, stores, schema, &mut expect, &mut problems);
    let check = match (problems.errors.into_iter().next(), request) {
        (None, Some(request)) => Check::Request(request),
        (error, _) => Check::Broken(error.unwrap_or_else(|| {
            Diagnostic::new(Category::Fixture, Code::ValueInvalid, "this test cannot be read")
                .at(item.place())
        })),
    };
    (expect, check, problems.warnings)
}

fn read_test(
    item: Node<'_>,
    stores: &Stores,
    schema: Option<&Schema>,
    expect: &mut Expectation,
    problems: &mut Problems,
) -> Option<Request> {
    let fields = fields_warning_of_others(item, "a test", &KEYS, problems)?;
    expect.outcome = decision(&fields, ["allow", "ALLOW"], ["deny", "DENY"], problems)?;
    expect.reasons = Reasons::Including(policy_ids(&fields, "reason", problems)?);
    let count = problems.required(&fields, "num_errors")?;
    expect.errors = match count.raw_text().parse() {
        Ok(number) if count.is_plain() => Errors::Counted(number),
        _ => return problems.wrong_type(count, "`num_errors`", "a whole number, 0 or more"),
    };
    // A Verified Permissions request holds its entities itself.
    let inside = item.get("request").and_then(|request| request.get("entities"));
    let store = if inside.is_some() && fields.get("entities").is_none() {
        Arc::new(problems.keep(Store::new(Vec::new(), schema, |_| item.excerpt()))?)
    } else {
        read_store(problems.required(&fields, "entities")?, stores, schema, problems)?
    };
    let request = problems.required(&fields, "request")?;
    requests::from_cli_json(request, PatchedStore::new(&store), schema, problems)
}

fn read_store(
    node: Node<'_>,
    stores: &Stores,
    schema: Option<&Schema>,
    problems: &mut Problems,
) -> Option<Arc<Store>> {
    if let Some(path) = entity_file(node) {
        return problems.keep(stores.get(&path)?.clone());
    }
    if node.kind() != Kind::List && !verified_permissions::is_entities(node) {
        return problems.wrong_type(node, "`entities`", "a list or the path of a file");
    }
    problems.keep(entities::read_store(node, schema)).map(Arc::new)
}
