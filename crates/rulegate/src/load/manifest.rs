//! Loads a manifest in RuleGate's three stages: YAML, limits, rules.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use precedent_base::input::{
    self, Category, Code, Diagnostic, Document, ErrorList, Files, ReadError, Source, SyntaxError,
};
use precedent_base::model::PolicyOutline;

use super::check::{At, Check};
use super::{leaves, limits, line_breaks, shape};
use crate::engine::requirement::{Kind, Policy, Requirement, Route};

const MOST_BYTES: usize = 1 << 20;

const KINDS: [&str; 11] = [
    "permission",
    "role",
    "attribute",
    "attributeComparison",
    "timeWindow",
    "dateTimeWindow",
    "contextAge",
    "context",
    "all",
    "any",
    "not",
];

/// A valid manifest, with the text that it was read from.
#[derive(Debug)]
pub struct Manifest {
    pub document: Arc<Document>,
    pub outline: OnceLock<Vec<PolicyOutline>>,
    pub policies: Vec<Policy>,
    routes: HashMap<Route, usize>,
    pub warnings: Vec<Diagnostic>,
}

impl Manifest {
    pub fn load(files: &Files, path: &Path) -> Result<Self, ErrorList> {
        let source = files.read(path).map_err(|error| {
            let code = match error {
                ReadError::NotFound => Code::ManifestFileNotFound,
                ReadError::Unreadable(_) => Code::ManifestFileReadFailed,
                ReadError::TooLarge => return too_large(path),
                ReadError::Encoding(_, ref source) if source.size > MOST_BYTES => {
                    return too_large(path);
                }
                ReadError::Encoding(..) => Code::ManifestYamlInvalid,
            };
            let mut diagnostic = error.about(Category::Load, path);
            diagnostic.code = code;
            diagnostic
        })?;
        Self::parse(&source)
    }

    pub fn parse(source: &Arc<Source>) -> Result<Self, ErrorList> {
        let document = document(source)?;
        let root = At::root(document.root());
        let mut check = Check::manifest();
        let policies = match limits::check(&mut check, &root.key("policies")) {
            Some(()) => read(&mut check, &root),
            None => Vec::new(),
        };
        ErrorList::check(check.errors)?;
        let routes = policies.iter().map(|policy| policy.route.clone()).zip(0..).collect();
        Ok(Self {
            document: Arc::new(document),
            policies,
            routes,
            warnings: check.warnings,
            outline: OnceLock::new(),
        })
    }

    /// The same file without any policy.
    pub fn emptied(&self) -> Self {
        Self {
            document: Arc::clone(&self.document),
            outline: OnceLock::new(),
            policies: Vec::new(),
            routes: HashMap::default(),
            warnings: Vec::new(),
        }
    }

    pub fn policy_count(&self) -> usize {
        self.policies.len()
    }

    pub fn position(&self, route: &Route) -> Option<usize> {
        self.routes.get(route).copied()
    }

    pub fn policy(&self, route: &Route) -> Option<&Policy> {
        self.position(route).map(|index| &self.policies[index])
    }
}

fn too_large(path: &Path) -> Diagnostic {
    let message = format!("the manifest is larger than RuleGate's limit of {MOST_BYTES} bytes");
    Diagnostic::new(Category::Load, Code::ManifestContentTooLarge, message).in_file(path)
}

fn document(source: &Arc<Source>) -> Result<Document, Diagnostic> {
    let error =
        |code, message: &str| Diagnostic::new(Category::Load, code, message).in_file(&source.path);
    let invalid = |cause: SyntaxError| {
        Diagnostic::new(Category::Load, Code::ManifestYamlInvalid, cause.message).at(cause.place)
    };
    if source.file_offset(source.text.len()) > MOST_BYTES {
        return Err(too_large(&source.path));
    }
    if !source.is_utf8() {
        return Err(error(Code::ManifestYamlInvalid, "the file's encoding is not UTF-8")
            .help("RuleGate reads a manifest only as UTF-8"));
    }
    if source.text.trim().is_empty() {
        return Err(error(Code::ManifestYamlEmptyContent, "the manifest is empty"));
    }
    let document = Document::yaml(source);
    line_breaks::check(source, document.as_ref().ok()).map_err(invalid)?;
    let document = document.map_err(invalid)?;
    for (first, feature) in
        [(document.first_anchor, "anchors or aliases"), (document.first_tag, "tags")]
    {
        if let Some(offset) = first {
            let message = format!("a manifest cannot use YAML {feature}");
            return Err(error(Code::ManifestYamlInvalid, &message).at(source.place(offset)));
        }
    }
    if document.root().kind() == input::Kind::Null {
        return Err(error(Code::ManifestYamlRootRequired, "the manifest holds no settings"));
    }
    shape::check(document.root(), &shape::MANIFEST).map_err(invalid)?;
    Ok(document)
}

pub(crate) fn check_version(check: &mut Check, root: &At<'_, '_>) {
    let version = root.key("schemaVersion");
    if version.text().and_then(shape::integer) != Some(1) {
        check.error(&version, "UNSUPPORTED_SCHEMA_VERSION", "`schemaVersion` must be 1");
    }
}

fn read(check: &mut Check, root: &At<'_, '_>) -> Vec<Policy> {
    check_version(check, root);
    let application = root.key("application");
    if check.present(&application, "APPLICATION").is_some() {
        check.filled(&application.key("id"), "APPLICATION_ID");
        check.filled(&application.key("name"), "APPLICATION_NAME");
    }
    let policies = root.key("policies");
    check.present(&policies, "POLICIES");
    let mut taken = Taken::default();
    let mut valid = Vec::new();
    for at in policies.items() {
        valid.extend(policy(check, &at, &mut taken));
    }
    valid
}

/// The ids and routes of the policies so far, valid or not.
#[derive(Debug, Default)]
struct Taken<'d> {
    ids: HashSet<&'d str>,
    routes: HashSet<(&'d str, &'d str)>,
}

fn policy<'d>(check: &mut Check, at: &At<'_, 'd>, taken: &mut Taken<'d>) -> Option<Policy> {
    check.present(at, "POLICY")?;
    let id = check.filled(&at.key("id"), "POLICY_ID");
    if let Some(id) = id
        && !taken.ids.insert(id)
    {
        let message = format!("an earlier policy has the id `{id}`");
        check.error(&at.key("id"), "DUPLICATE_POLICY_ID", message);
    }
    let resource_type = check.filled(&at.key("resourceType"), "POLICY_RESOURCE_TYPE");
    let action = check.filled(&at.key("action"), "POLICY_ACTION");
    if let (Some(resource_type), Some(action)) = (resource_type, action)
        && !taken.routes.insert((resource_type, action))
    {
        let message = format!("an earlier policy is for `{action}` on `{resource_type}`");
        check.error(at, "DUPLICATE_POLICY_ROUTE", message);
    }
    let root = at.key("requirement");
    check.present(&root, "POLICY_REQUIREMENT")?;
    let requirement = requirement(check, &root)?;
    let route = (resource_type?.into(), action?.into());
    Some(Policy { id: id?.into(), route, requirement, span: at.node().span() })
}

fn requirement(check: &mut Check, at: &At<'_, '_>) -> Option<Requirement> {
    let id = at.key("id");
    if !id.is_absent() && id.filled().is_none() {
        check.error(&id, "REQUIREMENT_ID_INVALID", "`id` is blank; fill it in or leave it out");
    }
    let written = KINDS.map(|key| at.key(key)).into_iter().filter(|kind| kind.written.is_some());
    let (empty, given): (Vec<_>, Vec<_>) = written.partition(At::is_absent);
    if given.len() != 1 {
        let message = format!("a requirement needs exactly one of `{}`", KINDS.join("`, `"));
        check.error(at, "REQUIREMENT_KIND_INVALID", message);
    }
    for kind in &empty {
        let message = format!("`{}` has no value, so RuleGate ignores it", kind.name());
        check.warn(kind, Code::EmptyRequirement, message);
    }
    // If there are several, each is read for its errors.
    let mut last = None;
    for body in &given {
        last = kind(check, body);
    }
    let key = given.last()?.name();
    Some(Requirement { id: id.text().map(Into::into), key, span: at.node().span(), kind: last? })
}

fn kind(check: &mut Check, at: &At<'_, '_>) -> Option<Kind> {
    match at.name() {
        "all" => children(check, at).map(Kind::All),
        "any" => children(check, at).map(Kind::Any),
        "not" => requirement(check, at).map(|child| Kind::Not(Box::new(child))),
        _ => leaves::read(check, at).map(Kind::Leaf),
    }
}

fn children(check: &mut Check, at: &At<'_, '_>) -> Option<Vec<Requirement>> {
    if at.items().next().is_none() {
        let message = format!("`{}` needs at least one requirement", at.name());
        return check.fail(at, "REQUIREMENT_CHILDREN_REQUIRED", message);
    }
    let mut valid = Vec::new();
    for child in at.items() {
        if check.present(&child, "REQUIREMENT").is_some() {
            valid.extend(requirement(check, &child));
        }
    }
    if valid.len() == at.items().count() { Some(valid) } else { None }
}
