//! Cedar's integration tests: one JSON file that names policies, a schema and entities.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{
    Category, Code, Document, ErrorList, Fields, Files, Node, Problems, paths,
};
use precedent_base::model::{
    Answer, Case, Check, Errors, Expectation, FileInfo, Name, Outcome, Reasons, RequestNames, Suite,
};
use rayon::prelude::*;

use super::reading;
use super::written::UNSPECIFIED;
use crate::engine::service::fixed_uid;
use crate::engine::{Claim, PatchedStore, Project, SCOPE_NAMES, Schema};
use crate::load::entities;
use crate::load::file_kind::FileKind;
use crate::load::policy_files::{self, Naming};
use crate::load::requests::{self, Scope};
use crate::load::values::Reader;
use crate::syntax::notation::Notation;

const KEYS: [&str; 7] = [
    "policies",
    "entities",
    "schema",
    "policyFormat",
    "schemaFormat",
    "shouldValidate",
    "requests",
];
const REQUEST_KEYS: [&str; 9] = [
    "description",
    "principal",
    "action",
    "resource",
    "context",
    "validateRequest",
    "decision",
    "reason",
    "errors",
];

/// The files that a test names.
#[derive(Debug)]
pub struct Layout {
    pub root: PathBuf,
    pub policies: (PathBuf, Notation),
    pub schema: (PathBuf, Notation),
    pub entities: PathBuf,
}

pub fn layout(
    files: &Files,
    document: &Document,
    root: Option<&Path>,
) -> Result<Layout, ErrorList> {
    let mut problems = Problems::new(Category::Fixture);
    let layout = problems
        .fields(document.root(), "the test", &KEYS)
        .and_then(|it| read_layout(files, &it, root, &mut problems));
    problems.finish(layout)
}

fn read_layout(
    files: &Files,
    fields: &Fields<'_>,
    root: Option<&Path>,
    problems: &mut Problems,
) -> Option<Layout> {
    let [policies, schema, entities] =
        ["policies", "schema", "entities"].map(|key| problems.required_text(fields, key));
    let [policy_notation, schema_notation] = ["policyFormat", "schemaFormat"].map(|key| {
        let Some(node) = fields.get(key) else { return Some(Notation::Cedar) };
        let what = format!("`{key}`");
        problems.text(node, &what)?;
        problems.either(node, &what, [("cedar", Notation::Cedar), ("json", Notation::Json)])
    });
    let named = [policies?, schema?, entities?];
    let found = |root: &Path| {
        named.iter().filter(|name| files.is_file(&paths::absolute(&root.join(name)))).count()
    };
    let own_folder = paths::folder_of(&fields.node.document.source.path);
    // If no folder has all three files, the one with the most gives the most helpful error.
    let nearest = || {
        own_folder.ancestors().find(|it| found(it) == 3).or_else(|| {
            files.top().into_iter().chain(own_folder.ancestors()).min_by_key(|it| 3 - found(it))
        })
    };
    let root = root.or(files.top().filter(|top| found(top) == 3)).or_else(nearest)?;
    let located = named.map(|name| paths::absolute(&root.join(name)));
    for ((key, name), path) in
        ["policies", "schema", "entities"].into_iter().zip(named).zip(&located)
    {
        if !files.is_file(path) {
            problems.error(
                fields.get(key)?,
                Code::FileNotFound,
                format!("there is no file `{name}` in `{}`", paths::short(root)),
            );
            problems.help("paths start from the suite's root, which `--root` sets");
        }
    }
    let [policies, schema, entities] = located;
    Some(Layout {
        root: root.to_owned(),
        policies: (policies, policy_notation?),
        schema: (schema, schema_notation?),
        entities,
    })
}

pub fn load(
    files: &Files,
    document: &Document,
    root: Option<&Path>,
    info: &mut FileInfo,
) -> Result<Suite<Project>, ErrorList> {
    if FileKind::of(document) == FileKind::ReadingTest {
        return reading::load(files, document, root, info);
    }
    let layout = layout(files, document, root)?;
    info.policies = Some(layout.policies.0.clone());
    let mut problems = Problems::new(Category::Fixture);
    let suite = read(files, document, &layout, &mut problems);
    info.warnings.append(&mut problems.warnings);
    let suite = problems.finish(suite)?;
    info.test_count = suite.cases.len();
    Ok(suite)
}

fn read(
    files: &Files,
    document: &Document,
    layout: &Layout,
    problems: &mut Problems,
) -> Option<Suite<Project>> {
    let fields = problems.fields(document.root(), "the test", &KEYS)?;
    let expects_valid = problems
        .required(&fields, "shouldValidate")
        .and_then(|it| Some((it, problems.boolean(it, "`shouldValidate`")?)));
    let items =
        problems.required(&fields, "requests").and_then(|it| problems.list(it, "`requests`"));
    let schema = problems.keep(Schema::load(files, &layout.schema.0, layout.schema.1))?;
    let mut policy_problems = Problems::new(Category::Policies);
    let load_policies = || {
        let policies = policy_files::load(
            files,
            std::slice::from_ref(&layout.policies),
            None,
            Naming::Position,
            &mut policy_problems,
        )?;
        let validation_errors = policies.validate(&schema).errors;
        Some((policies, validation_errors))
    };
    let (policies, store) =
        rayon::join(load_policies, || entities::load_store(files, &layout.entities, Some(&schema)));
    problems.absorb(policy_problems);
    let (store, (policies, validation_errors)) = problems.keep(store).zip(policies)?;
    let name = paths::relative(&document.source.path, &layout.root);
    let unpatched = PatchedStore::new(&store);
    let read_item = |(index, item)| {
        let mut reader = Reader::without_names(None, Category::Fixture);
        let test = read_request(&mut reader, item, format!("{name}#{index}"), &unpatched, &schema);
        reader.problems.finish(test)
    };
    let requests: Vec<_> =
        items?.into_par_iter().with_min_len(64).enumerate().map(read_item).collect();
    let (node, expects_valid) = expects_valid?;
    let validation = Case {
        id: format!("{name}#validation"),
        description: None,
        offset: node.span().start,
        request: None,
        cell: None,
        expect: Expectation::of(if expects_valid { Outcome::Valid } else { Outcome::Invalid }),
    };
    let tests = [(validation, Check::Claim(Claim::Validation))]
        .into_iter()
        .chain(requests.into_iter().filter_map(|it| problems.keep(it)))
        .collect();
    let (policies, schema) = (Arc::new(policies), Some(Arc::new(schema)));
    let project = Project { policies, schema, validation_errors, store, ..Project::default() };
    Some(Suite::new(&document.source, Arc::new(project), tests))
}

fn read_request<'d>(
    reader: &mut Reader<'_, 'd>,
    item: Node<'d>,
    id: String,
    store: &PatchedStore,
    schema: &Schema,
) -> Option<(Case, Check<Project>)> {
    let fields = reader.problems.fields(item, "a request", &REQUEST_KEYS)?;
    let scope = SCOPE_NAMES.map(|key| match item.get(key) {
        Some(node) => Some((node, reader.new_uid(node, &format!("`{key}`"))?)),
        // Cedar 3's unspecified entity: equal to nothing, in nothing, and with no attributes.
        None => Some((item, fixed_uid(UNSPECIFIED, key))),
    });
    let problems = &mut reader.problems;
    let description = fields.get("description").and_then(|it| problems.text(it, "`description`"));
    let validate = fields
        .get("validateRequest")
        .map_or(Some(true), |it| problems.boolean(it, "`validateRequest`"));
    let context = problems.required(&fields, "context");
    let context = context.and_then(|it| problems.pairs(it, "`context`").and(Some(it)));
    let outcome = decision(&fields, ["allow", "Allow"], ["deny", "Deny"], problems);
    let (reasons, errors) =
        (policy_ids(&fields, "reason", problems), policy_ids(&fields, "errors", problems));
    let expect = Expectation {
        reasons: Reasons::Exactly(reasons?),
        errors: Errors::Named(errors?),
        ..Expectation::of(outcome?)
    };
    let [principal, action, resource] = scope;
    let scope: Scope<'d> = [principal?, action?, resource?];
    let [principal, action, resource] = scope.each_ref().map(|(_, uid)| uid.to_string());
    let validated = validate? && SCOPE_NAMES.iter().all(|key| item.get(key).is_some());
    let check = match requests::from_json(scope, context?, store.clone(), Some(schema), validated) {
        Ok(request) if validated => Check::Request(request),
        Ok(request) => Check::Unvalidated(request),
        Err(errors) => Check::Broken(errors.first().clone()),
    };
    let request = Some(RequestNames { principal, action, resource });
    let (description, offset) = (description.map(str::to_owned), item.span().start);
    Some((Case { id, description, offset, request, cell: None, expect }, check))
}

/// `allow` and `deny` are the spellings that the format has for each.
pub(super) fn decision(
    fields: &Fields<'_>,
    allow: [&str; 2],
    deny: [&str; 2],
    problems: &mut Problems,
) -> Option<Outcome> {
    let word = problems.required_text(fields, "decision")?;
    if allow.contains(&word) {
        Some(Outcome::Allow)
    } else if deny.contains(&word) {
        Some(Outcome::Deny)
    } else {
        let message = "`decision` must be `allow` or `deny`";
        problems.fail(fields.get("decision")?, Code::ValueInvalid, message)
    }
}

pub(super) fn policy_ids(
    fields: &Fields<'_>,
    key: &str,
    problems: &mut Problems,
) -> Option<Vec<Name>> {
    let list = problems.required(fields, key)?;
    problems
        .each(list, &format!("`{key}`"), |problems, item| problems.text(item, "a policy id"))
        .map(Reasons::set)
}

/// The built-in Cedar's answer to one test of such a file.
pub fn answer(suite: &Suite<Project>, case: usize) -> Answer {
    match (&suite.checks[case], suite.request(case)) {
        (Check::Broken(why), _) => Err(why.clone()),
        (Check::Claim(Claim::Answered(answered)), _) => Ok(answered.decision()),
        (_, Some(request)) => Ok(suite.policies.policies.as_they_are().decide(request)),
        (_, None) => Ok(suite.policies.validity()),
    }
}
