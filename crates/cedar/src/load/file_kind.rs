//! Recognises what a file holds. Every command asks here, so that they all agree.

use precedent_base::input::{Document, Files, Kind, Node, Source, paths};

use super::verified_permissions;
use crate::syntax::tokens::tokens;

/// What a file holds. Hosts' files, such as CloudFormation templates, are told apart in `hosts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    CedarFixture,
    RuleGateFixture,
    RuleGateManifest,
    IntegrationTest,
    /// A corpus test of whether an engine accepts or refuses a file.
    ReadingTest,
    /// A list of tests for `cedar run-tests`.
    RunTests,
    Policies,
    Links,
    Schema,
    Entities,
    Other,
}

impl FileKind {
    /// A few typical keys are enough, so that a file with a typo is reported and not skipped.
    pub fn of(document: &Document) -> Self {
        if document.is_json { of_json(document.root()) } else { of_yaml(document.root()) }
    }

    pub fn is_corpus_test(self) -> bool {
        matches!(self, Self::IntegrationTest | Self::ReadingTest)
    }
}

fn of_json(root: Node<'_>) -> FileKind {
    let has = |key| root.written(key).is_some();
    let first_has = |keys| root.items().next().is_some_and(|first| has_all(first, keys));
    let first_has_uid = |key| {
        let uid = root.items().next().and_then(|first| first.get(key));
        uid.is_some_and(|uid| uid.pairs().next().is_some())
    };
    let has_misspelt_requests = || {
        has_all(root, &["entities", "schema"])
            && !has("schemaVersion")
            && root.pairs().any(|(key, value)| {
                value.kind() == Kind::List
                    && !["policies", "entities", "schema"].contains(&key.raw_text())
            })
    };
    if has("readingTest") || has("invalidPolicies") && has("policyFile") {
        FileKind::ReadingTest
    } else if has("shouldValidate")
        || has("policies") && (has("requests") || has_misspelt_requests())
    {
        FileKind::IntegrationTest
    } else if root.items().any(|item| has_all(item, &["request", "decision"])) {
        FileKind::RunTests
    } else if first_has(&["template_id", "link_id"]) {
        FileKind::Links
    } else if has("staticPolicies") || has_all(root, &["effect", "conditions", "action"]) {
        FileKind::Policies
    } else if is_namespace(root) || root.pairs().any(|(_, value)| is_namespace(value)) {
        FileKind::Schema
    } else if first_has_uid("uid")
        || first_has(&["uid", "parents"])
        || first_has_uid("identifier")
        || root.kind() != Kind::List
            && contains_any(root.source_text(), &["entityList", "identifier"])
            && verified_permissions::is_entities(root)
    {
        FileKind::Entities
    } else {
        FileKind::Other
    }
}

fn of_yaml(root: Node<'_>) -> FileKind {
    if root.written("manifest").is_some() {
        FileKind::RuleGateFixture
    } else if has_all(root, &["application", "policies", "schemaVersion"]) {
        FileKind::RuleGateManifest
    } else if root.written("application").is_none() && is_cedar_fixture(root) {
        FileKind::CedarFixture
    } else {
        FileKind::Other
    }
}

fn is_cedar_fixture(root: Node<'_>) -> bool {
    let has = |key| root.written(key).is_some();
    // A fixture that extends another may take `schemaVersion` and `policies` from it.
    let project_keys =
        ["policies", "exclude", "schema", "links", "variables", "entities", "assume"];
    if has("extends") && project_keys.into_iter().any(has) {
        return true;
    }
    if let Some(policies) = root.written("policies") {
        // A RuleGate manifest without its `application` lists requirements here, or nothing.
        let is_empty_list = policies.kind() == Kind::List && policies.items().next().is_none();
        let lists_paths = policies.kind() != Kind::Null
            && !is_empty_list
            && policies.items().all(|item| item.get("requirement").is_none());
        return has("tests") || has("schemaVersion") && lists_paths;
    }
    let cedar_keys = ["extends", "schema", "schemaChecks", "entities", "links", "absent", "assume"];
    let has_misspelt_policies =
        root.pairs().any(|(key, _)| key.raw_text().to_lowercase().starts_with("pol"));
    let is_cedar_test = |test: Node<'_>| {
        test.get("request").is_some_and(|request| {
            request.get("principal").is_some() && request.get("subject").is_none()
        }) || test.get("matrix").is_some()
            || test.get("forAll").is_some()
    };
    (has("tests") || has("schemaVersion"))
        && (cedar_keys.into_iter().any(has) || has_misspelt_policies)
        || root.get("tests").is_some_and(|tests| tests.items().any(is_cedar_test))
}

/// The list in MCP's answer to `tools/list`, or a bare list of tools.
pub(crate) fn tool_list(root: Node<'_>) -> Option<Node<'_>> {
    let answer = root.get("result").unwrap_or(root);
    let list = answer.get("tools").or(answer.get("inlinePayload")).unwrap_or(answer);
    (list.kind() == Kind::List).then_some(list)
}

/// Whether a value is one namespace of a JSON schema.
pub fn is_namespace(node: Node<'_>) -> bool {
    has_all(node, &["entityTypes", "actions"])
}

fn has_all(node: Node<'_>, keys: &[&str]) -> bool {
    keys.iter().all(|key| node.written(key).is_some())
}

/// Guesses from text that is not parsed, because it is damaged, cut short or probably irrelevant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guess {
    CedarFixture,
    CorpusTest,
    Entities,
    /// Definitions of MCP tools.
    Tools,
    /// It starts with a policy in Cedar's syntax.
    PolicyText,
    /// It starts with policies in Cedar's syntax or JSON format, or it is a host's file of them.
    PolicyFile,
    /// It has a policy in Cedar's syntax anywhere, as in a string of another format.
    QuotedPolicy,
}

impl Guess {
    pub fn fits(self, text: &str) -> bool {
        let has_key = |key: &str| text.contains(&format!("\"{key}\""));
        let starts_with = |brackets: &[char]| text.trim_start().starts_with(brackets);
        let starts_a_line =
            |keys: &[&str]| text.lines().any(|line| keys.iter().any(|key| line.starts_with(key)));
        let words = || tokens(text, 0).map(|(_, word)| word);
        match self {
            Self::CedarFixture => {
                starts_a_line(&["policies:", "extends:"])
                    && !starts_a_line(&["manifest", "application"])
            }
            Self::CorpusTest => {
                !starts_with(&['['])
                    && (["shouldValidate", "readingTest", "invalidPolicies"]
                        .into_iter()
                        .any(has_key)
                        || has_key("policies") && (has_key("requests") || has_key("entities")))
            }
            Self::Entities => starts_with(&['[']) && has_key("uid") && !has_key("entities"),
            Self::Tools => {
                contains_any(text, &["\"inputSchema\"", "inputSchema:"])
                    && !contains_any(text, &["entityTypes", "appliesTo"])
            }
            Self::PolicyText => {
                let is_head = |it: &[&str]| matches!(it, ["permit" | "forbid", "(", "principal"]);
                matches!(words().next(), Some("@" | "permit" | "forbid"))
                    && Vec::from_iter(words()).windows(3).any(is_head)
            }
            Self::PolicyFile => {
                let keys = ["\"staticPolicies\"", "\"templateLinks\"", "\"op\"", "\"conditions\""];
                let is_key = |pair: &[&str]| keys.contains(&pair[0]) && pair[1] == ":";
                let hosts = ["AWS::VerifiedPermissions::Policy", "cedar.k8s.aws/", "cedarv1"];
                Self::PolicyText.fits(text)
                    || words().next() == Some("{") && Vec::from_iter(words()).windows(2).any(is_key)
                    || contains_any(text, &hosts)
                    || starts_with(&['{', '['])
                        && (has_key("policyStoreId") && has_key("definition")
                            || has_key("static") && has_key("statement"))
            }
            Self::QuotedPolicy => {
                contains_any(text, &["permit(", "permit (", "forbid(", "forbid ("])
                    && text.contains("principal")
            }
        }
    }
}

/// Whether a JSON file is worth parsing as a corpus test, judging by its text and its neighbours.
pub fn may_be_corpus_test(files: &Files, source: &Source) -> bool {
    let has_sibling = |ending: &&str| files.is_file(&source.path.with_extension(ending));
    // UTF-16 without a byte order mark has a NUL beside each letter.
    Guess::CorpusTest.fits(&source.text.replace('\0', ""))
        || ["cedar", "entities.json"].iter().all(has_sibling)
}

/// Whether a JSON file quotes policies in Cedar's syntax, and has no key of Cedar's JSON formats.
pub(super) fn is_json_around_text(source: &Source) -> bool {
    paths::is_json(&source.path)
        && source.text.trim_start().starts_with(['{', '['])
        && Guess::QuotedPolicy.fits(&source.text)
        && !contains_any(&source.text, &["\"effect\"", "\"staticPolicies\""])
}

/// For one string in a host's file.
pub(super) fn looks_like_policy(text: &str) -> bool {
    text.contains("principal") && text.contains('(') && contains_any(text, &["permit", "forbid"])
}

pub(super) fn looks_like_json_schema(text: &str) -> bool {
    text.contains("\"entityTypes\"")
}

pub fn contains_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}
