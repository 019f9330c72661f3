//! RuleGate's nine lint rules, and our own advice. `rules` describes them.

pub(super) mod missing_check;
mod rules;

use foldhash::{HashMap, HashSet};
use precedent_base::input::{self, Category, Code, Node, Severity, comments, yaml_text};
use precedent_base::model::{Level, Lint, Outcome, waivers};

pub use self::rules::RULES;
use super::formula::Formula;
use crate::engine::requirement::{Attribute, Kind, Leaf, Operand, Operator, Policy, Requirement};
use crate::engine::value::Value;
use crate::load::check::At;
use crate::load::manifest::Manifest;

const DEEPEST: usize = 8;
const MOST_NODES: usize = 32;

impl Manifest {
    pub fn lint(&self) -> Lint {
        let mut linter = Linter {
            policy_ids: self.policies.iter().map(|policy| &*policy.id).collect(),
            requirement_ids: HashSet::default(),
            nodes: 0,
            lint: Lint::default(),
        };
        let root = At::root(self.document.root());
        let policies = root.key("policies");
        for (policy, at) in self.policies.iter().zip(policies.items()) {
            let at = at.key("requirement");
            linter.nodes = 0;
            let top =
                Nesting { policy, parent: "", depth: 1, is_under_any: false, is_negated: false };
            linter.visit(&policy.requirement, &at, top);
            if linter.nodes > MOST_NODES {
                let message =
                    format!("the policy has more than {MOST_NODES} requirements; simplify it");
                linter.report(Code::RgLint009, &at, message);
            }
        }
        let mut lint = linter.lint;
        lint.advice.splice(0..0, missing_check::find(self).iter().map(|it| it.advice(self)));
        let source = &self.document.source;
        for policy in &self.policies {
            let comments = comments::around(source, policy.span, "#");
            waivers::apply(&mut lint, source, policy.span, &comments);
        }
        lint.findings.sort_by(|a, b| (&a.path, a.code.as_str()).cmp(&(&b.path, b.code.as_str())));
        lint
    }
}

/// Walks the requirements of a manifest, and collects findings.
#[derive(Debug)]
struct Linter<'m> {
    policy_ids: HashSet<&'m str>,
    requirement_ids: HashSet<&'m str>,
    /// The requirements of the current policy so far.
    nodes: usize,
    lint: Lint,
}

/// Where a requirement stands in its policy.
#[derive(Clone, Copy, Debug)]
struct Nesting<'m> {
    policy: &'m Policy,
    /// The parent's kind.
    parent: &'static str,
    depth: usize,
    is_under_any: bool,
    /// Whether it is inside an odd number of `not`s.
    is_negated: bool,
}

/// A requirement without its ids, order and layout, so that repeats compare equal.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Normalized {
    kind: &'static str,
    fields: String,
    children: Vec<Normalized>,
}

impl<'m> Linter<'m> {
    fn report(&mut self, code: Code, at: &At<'_, '_>, message: impl Into<String>) {
        let is_error = RULES.iter().any(|rule| rule.code == code && rule.level == Level::Error);
        let mut finding = at.diagnostic(Category::Validation, code, message);
        finding.severity = if is_error { Severity::Error } else { Severity::Warning };
        self.lint.findings.push(finding);
    }

    fn visit(
        &mut self,
        requirement: &'m Requirement,
        at: &At<'_, '_>,
        nesting: Nesting<'m>,
    ) -> Normalized {
        self.nodes += 1;
        self.check_id(requirement, &at.key("id"));
        if nesting.depth > DEEPEST {
            let message =
                format!("the requirement is nested deeper than {DEEPEST} levels; flatten it");
            self.report(Code::RgLint004, at, message);
        }
        let (kind, body) = (requirement.key, at.key(requirement.key));
        let is_group = matches!(kind, "all" | "any");
        if is_group && requirement.children().len() == 1 {
            let message = format!("this `{kind}` has one child; write the child alone");
            self.report(Code::RgLint005, at, message);
        }
        if is_group && nesting.parent == kind
            || nesting.parent == "not" && (is_group || kind == "not")
        {
            let message =
                format!("this `{kind}` stands directly in `{}`; flatten it", nesting.parent);
            self.report(Code::RgLint005, at, message);
        }
        let below = Nesting {
            parent: kind,
            depth: nesting.depth + 1,
            is_under_any: nesting.is_under_any || kind == "any",
            is_negated: nesting.is_negated != (kind == "not"),
            ..nesting
        };
        let (mut fields, mut children) = (String::new(), Vec::new());
        match &requirement.kind {
            Kind::Leaf(leaf) => {
                self.check_leaf(leaf, at, nesting);
                fields = sorted_text(body.node());
            }
            Kind::Not(child) => children.push(self.visit(child, &body, below)),
            Kind::All(members) | Kind::Any(members) => {
                for (member, at) in members.iter().zip(body.items()) {
                    children.push(self.visit(member, &at, below));
                }
                self.check_group(requirement, &body, &children);
                children.sort();
            }
        }
        Normalized { kind, fields, children }
    }

    fn check_id(&mut self, requirement: &'m Requirement, at: &At<'_, '_>) {
        let Some(id) = requirement.id.as_deref() else { return };
        if !self.requirement_ids.insert(id) {
            self.report(Code::RgLint006, at, format!("an earlier requirement has the id `{id}`"));
        }
        if self.policy_ids.contains(id) {
            self.report(Code::RgLint007, at, format!("`{id}` is also the id of a policy"));
        }
    }

    fn check_leaf(&mut self, leaf: &Leaf, at: &At<'_, '_>, nesting: Nesting<'_>) {
        use Operator::{IsNotEmpty, IsNotNull, NotEqual, NotExists, NotIn};
        let operator =
            if let Leaf::Compare { operator, .. } = leaf { Some(*operator) } else { None };
        let is_negative =
            matches!(operator, Some(NotEqual | NotIn | NotExists | IsNotNull | IsNotEmpty));
        if nesting.is_under_any && is_negative {
            let message = "a negative operator under `any` holds for nearly everyone; check that it should \
                 be enough";
            self.report(Code::RgLint008, at, message);
        }
        if !nesting.is_negated {
            return;
        }
        for attribute in missing_under_not(&nesting.policy.requirement, leaf) {
            let message = format!("`not` allows when `{attribute}` is missing or misspelt");
            let help = "use the opposite operator, or also require that the attribute `exists`";
            let mut warning = at.diagnostic(Category::Validation, Code::NotAllowsMissing, message);
            warning.policy = Some(nesting.policy.id.clone());
            self.lint.advice.push(warning.help(help));
        }
    }

    fn check_group(&mut self, group: &Requirement, body: &At<'_, '_>, children: &[Normalized]) {
        let siblings: HashSet<&Normalized> = children.iter().collect();
        let mut earlier = HashSet::default();
        let mut required: HashMap<_, Vec<Value>> = HashMap::default();
        for ((child, requirement), at) in children.iter().zip(group.children()).zip(body.items()) {
            if !earlier.insert(child) {
                let message = "this repeats an earlier requirement of the group; remove it";
                self.report(Code::RgLint001, &at, message);
            }
            let holds_sibling = child.children.iter().any(|inner| siblings.contains(inner));
            match (group.key, child.kind) {
                ("all", "not") if holds_sibling => {
                    let message =
                        "this negates another requirement of the `all`, which can never allow";
                    self.report(Code::RgLint002, &at, message);
                }
                ("all", "any") | ("any", "all") if holds_sibling => {
                    let message = "one of this group's children is also its sibling, so the group adds \
                         nothing";
                    self.report(Code::RgLint003, &at, message);
                }
                ("all", "attribute" | "context") => {
                    let Some((attribute, ignore_case, value)) = equality(requirement) else {
                        continue;
                    };
                    let values = required
                        .entry((child.kind, attribute, value.scalar(), ignore_case))
                        .or_default();
                    if values.iter().any(|other| *other != value) {
                        let message = format!(
                            "an earlier requirement needs `{attribute}` to equal another value"
                        );
                        self.report(Code::RgLint002, &at, message);
                    }
                    values.push(value);
                }
                _ => {}
            }
        }
    }
}

/// The attributes without which a policy allows a request, because they are only read under `not`.
pub(super) fn allowed_to_be_missing(requirement: &Requirement) -> Vec<&Attribute> {
    let mut found = Vec::new();
    let mut pending = vec![(requirement, false)];
    while let Some((part, is_negated)) = pending.pop() {
        if let (Kind::Leaf(leaf), true) = (&part.kind, is_negated) {
            found.extend(missing_under_not(requirement, leaf));
        }
        pending
            .extend(part.children().iter().map(|child| (child, is_negated != (part.key == "not"))));
    }
    found
}

/// The attributes of a negated leaf that a request may lack and still be allowed.
fn missing_under_not<'r>(requirement: &Requirement, leaf: &'r Leaf) -> Vec<&'r Attribute> {
    if matches!(leaf, Leaf::Compare { operator: Operator::Exists | Operator::NotExists, .. }) {
        return Vec::new();
    }
    let attributes = leaf.attributes().into_iter().flatten();
    attributes.filter(|attribute| can_allow_without(requirement, leaf, attribute)).collect()
}

/// Whether a requirement can allow when `attribute` is missing, in a way that `leaf` could have stopped.
fn can_allow_without(requirement: &Requirement, leaf: &Leaf, attribute: &Attribute) -> bool {
    let mut leaves = Vec::new();
    let formula = Formula::of(requirement, &mut leaves);
    let when_missing = |other: &Leaf| match other {
        _ if !other.attributes().contains(&Some(attribute)) => None,
        Leaf::Compare { operator: Operator::NotExists, .. } => Some(Outcome::Allow),
        _ => Some(Outcome::Deny),
    };
    let missing = formula.given(&|index| when_missing(leaves[index]));
    let stopped = formula.given(&|index| {
        if leaves[index] == leaf { Some(Outcome::Allow) } else { when_missing(leaves[index]) }
    });
    missing != Formula::Is(Outcome::Deny) && missing != stopped
}

fn equality(requirement: &Requirement) -> Option<(&Attribute, bool, Value)> {
    match &requirement.kind {
        Kind::Leaf(Leaf::Compare {
            left: Operand::Attribute(attribute),
            operator: Operator::Equal,
            right: Some(Operand::Literal(value)),
            ignore_case,
        }) => Some((attribute, *ignore_case, value.folded_if(*ignore_case).into_owned())),
        _ => None,
    }
}

/// The same text for the same fields, however they are ordered and quoted.
fn sorted_text(node: Node<'_>) -> String {
    if node.kind() != input::Kind::Map {
        return yaml_text::flow(node);
    }
    let given = node.pairs().filter(|(_, value)| value.kind() != input::Kind::Null);
    let mut fields: Vec<_> =
        given.map(|(key, value)| (key.raw_text(), sorted_text(value))).collect();
    fields.sort();
    yaml_text::mapping(fields)
}
