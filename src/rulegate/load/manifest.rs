//! Loads a manifest in RuleGate's three stages: YAML, limits, rules.

use std::path::Path;
use std::sync::Arc;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::check::{At, Check};
use super::{leaves, line_breaks, shape};
use crate::input::{
    self, Category, Code, Diagnostic, Document, ErrorList, Files, Node, ReadError, Source,
    SyntaxError,
};
use crate::model::PolicyOutline;
use crate::rulegate::engine::requirement::{Kind, Policy, Requirement, Route};

const MOST_BYTES: usize = 1 << 20;
const MOST_POLICIES: usize = 4096;
const MOST_NODES_IN_POLICY: usize = 4096;
const MOST_NODES: usize = 65_536;
const MOST_CHILDREN: usize = 1024;

pub(crate) const KINDS: [&str; 11] = [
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
pub(crate) struct Manifest {
    pub(crate) document: Arc<Document>,
    pub(crate) outline: OnceLock<Vec<PolicyOutline>>,
    pub(crate) policies: Vec<Policy>,
    routes: HashMap<Route, usize>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Manifest {
    pub(crate) fn load(files: &Files, path: &Path) -> Result<Self, ErrorList> {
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

    pub(crate) fn parse(source: &Arc<Source>) -> Result<Self, ErrorList> {
        let document = document(source)?;
        let root = At::root(document.root());
        let mut check = Check::manifest();
        let policies =
            within_limits(&mut check, &root.key("policies")).map(|()| read(&mut check, &root));
        ErrorList::check(check.errors)?;
        let policies = policies.unwrap_or_default();
        let routes = policies
            .iter()
            .enumerate()
            .map(|(index, policy)| (policy.route.clone(), index))
            .collect();
        Ok(Self {
            document: Arc::new(document),
            policies,
            routes,
            warnings: check.warnings,
            outline: OnceLock::new(),
        })
    }

    /// The same file without any policy.
    pub(crate) fn emptied(&self) -> Self {
        Self {
            document: Arc::clone(&self.document),
            outline: OnceLock::new(),
            policies: Vec::new(),
            routes: HashMap::default(),
            warnings: Vec::new(),
        }
    }

    pub(crate) fn policy_count(&self) -> usize {
        self.policies.len()
    }

    pub(crate) fn position(&self, route: &Route) -> Option<usize> {
        self.routes.get(route).copied()
    }

    pub(crate) fn policy(&self, route: &Route) -> Option<&Policy> {
        self.position(route).map(|index| &self.policies[index])
    }

    pub(crate) fn policy_nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.document.root().get("policies").into_iter().flat_map(Node::items)
    }
}

fn too_large(path: &Path) -> Diagnostic {
    let message = format!("the manifest is larger than RuleGate's limit of {MOST_BYTES} bytes");
    Diagnostic::new(Category::Load, Code::ManifestContentTooLarge, message).in_file(path)
}

fn document(source: &Arc<Source>) -> Result<Document, Diagnostic> {
    let error =
        |code, message| Diagnostic::new(Category::Load, code, message).in_file(&source.path);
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
            return Err(invalid(SyntaxError {
                place: source.place(offset),
                message,
                past_limit: false,
            }));
        }
    }
    if document.root().kind() == input::Kind::Null {
        return Err(error(Code::ManifestYamlRootRequired, "the manifest holds no settings"));
    }
    shape::check(document.root(), &shape::MANIFEST).map_err(invalid)?;
    Ok(document)
}

fn within_limits(check: &mut Check, policies: &At<'_, '_>) -> Option<()> {
    if policies.items().count() > MOST_POLICIES {
        return check.fail(
            policies,
            "POLICY_COUNT_EXCEEDED",
            format!("a manifest may have {MOST_POLICIES} policies"),
        );
    }
    let mut total = 0;
    policies.items().try_for_each(|policy| {
        let (root, mut count) = (policy.key("requirement"), 0);
        each_requirement(&root, &mut |node| {
            (count, total) = (count + 1, total + 1);
            if count > MOST_NODES_IN_POLICY {
                let message = format!("a policy may have {MOST_NODES_IN_POLICY} requirements");
                return check.fail(&root, "REQUIREMENT_NODE_COUNT_EXCEEDED", message);
            }
            if total > MOST_NODES {
                let message = format!("a manifest may have {MOST_NODES} requirements");
                return check.fail(policies, "TOTAL_REQUIREMENT_NODE_COUNT_EXCEEDED", message);
            }
            let groups = [node.key("all"), node.key("any")];
            groups.iter().find(|group| group.items().count() > MOST_CHILDREN).map_or(
                Some(()),
                |group| {
                    check.fail(
                        group,
                        "REQUIREMENT_CHILD_COUNT_EXCEEDED",
                        format!("a group may have {MOST_CHILDREN} entries"),
                    )
                },
            )
        })
    })
}

/// Visits a requirement and all below it in pre-order, until `visit` gives nothing.
fn each_requirement(
    at: &At<'_, '_>,
    visit: &mut dyn FnMut(&At<'_, '_>) -> Option<()>,
) -> Option<()> {
    if at.is_absent() {
        return Some(());
    }
    visit(at)?;
    for group in [at.key("all"), at.key("any")] {
        group.items().try_for_each(|child| each_requirement(&child, visit))?;
    }
    each_requirement(&at.key("not"), visit)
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
    let (mut ids, mut routes) = (HashSet::default(), HashSet::default());
    let read_policy = |at: At<'_, '_>| {
        check.present(&at, "POLICY")?;
        let id = check.filled(&at.key("id"), "POLICY_ID");
        if let Some(id) = id.filter(|id| !ids.insert(id.to_string())) {
            check.error(
                &at.key("id"),
                "DUPLICATE_POLICY_ID",
                format!("an earlier policy has the id `{id}`"),
            );
        }
        let resource_type = check.filled(&at.key("resourceType"), "POLICY_RESOURCE_TYPE");
        let action = check.filled(&at.key("action"), "POLICY_ACTION");
        let route: Option<Route> =
            resource_type.zip(action).map(|(kind, action)| (kind.into(), action.into()));
        if let Some((kind, action)) =
            route.as_ref().filter(|route| !routes.insert((*route).clone()))
        {
            check.error(
                &at,
                "DUPLICATE_POLICY_ROUTE",
                format!("an earlier policy is for `{action}` on `{kind}`"),
            );
        }
        let root = at.key("requirement");
        check.present(&root, "POLICY_REQUIREMENT")?;
        let requirement = requirement(check, &root)?;
        Some(Policy { id: id?.into(), route: route?, requirement, span: at.node().span() })
    };
    policies.items().filter_map(read_policy).collect()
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
        check.warn(
            kind,
            Code::EmptyRequirement,
            format!("`{}` has no value, so RuleGate ignores it", kind.name()),
        );
    }
    let mut kinds: Vec<_> = given.iter().map(|at| Some((at.name(), kind(check, at)?))).collect();
    let (key, kind) = kinds.pop()??;
    Some(Requirement { id: id.text().map(Into::into), key, span: at.node().span(), kind })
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
        return check.fail(
            at,
            "REQUIREMENT_CHILDREN_REQUIRED",
            format!("`{}` needs at least one requirement", at.name()),
        );
    }
    let read = |child: At<'_, '_>| {
        check.present(&child, "REQUIREMENT").and_then(|()| requirement(check, &child))
    };
    at.items().map(read).collect::<Vec<_>>().into_iter().collect()
}
