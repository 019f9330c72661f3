//! Policies that lack a comparison which most others for the same resource type or action make.

use std::collections::BTreeMap;

use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::model::{Level, Outcome, Rule, Search};

use crate::analysis::request_edit::{self, bare_request};
use crate::analysis::search;
use crate::engine::requirement::{Attribute, Kind, Leaf, Operator, Policy, Request, Requirement};
use crate::load::manifest::Manifest;

pub(super) const RULE: Rule = Rule {
    code: Code::MissingCheck,
    level: Level::Advice,
    summary: "Most policies for this resource type or action require that an attribute of the subject, such as its tenant, equals the resource's, and this one does not",
    fix: "Add the comparison under `all`",
};

/// A policy that allows a request although a comparison that its peers require fails on it.
#[derive(Debug)]
pub struct MissingCheck<'m> {
    pub policy: &'m Policy,
    pub check: &'m Requirement,
    peers: Vec<&'m Policy>,
    request: Request,
}

pub fn find(manifest: &Manifest) -> Vec<MissingCheck<'_>> {
    let mut groups: BTreeMap<(bool, &str), Vec<&Policy>> = BTreeMap::new();
    for policy in &manifest.policies {
        let (resource_type, action) = &policy.route;
        groups.entry((false, resource_type)).or_default().push(policy);
        groups.entry((true, action)).or_default().push(policy);
    }
    let mut found: Vec<MissingCheck<'_>> = Vec::new();
    for ((is_by_action, _), group) in &groups {
        let mut checks = BTreeMap::new();
        for check in group.iter().flat_map(|policy| isolation_checks(&policy.requirement)) {
            checks.entry(attributes(check)).or_insert((check, 0)).1 += 1;
        }
        for (check, _) in
            checks.into_values().filter(|(_, count)| *count >= 2 && count * 2 >= group.len())
        {
            for missing in missing_in(group, check) {
                // Another type of resource may not have the attribute, unless some policy for it says so.
                let reads_it = |other: &Policy| {
                    other.route.0 == missing.policy.route.0
                        && isolation_checks(&other.requirement)
                            .iter()
                            .any(|it| attributes(it) == attributes(check))
                };
                let is_known = |other: &MissingCheck<'_>| {
                    other.policy.id == missing.policy.id
                        && attributes(other.check) == attributes(check)
                };
                if (!is_by_action || manifest.policies.iter().any(reads_it))
                    && !found.iter().any(is_known)
                {
                    found.push(missing);
                }
            }
        }
    }
    found.sort_by_key(|missing| missing.policy.span);
    found
}

fn missing_in<'m>(group: &[&'m Policy], check: &'m Requirement) -> Vec<MissingCheck<'m>> {
    let (mut peers, mut without) = (Vec::new(), Vec::new());
    for &policy in group {
        let bare = bare_request(&policy.route);
        let bypasses = |checked, decided| checked != Outcome::Allow && decided == Outcome::Allow;
        match search::find(Some(check), Some(&policy.requirement), &bare, &bypasses) {
            Search::Impossible(_) => peers.push(policy),
            Search::Found(edits) => without.push((policy, request_edit::apply(&bare, &edits))),
            Search::Unknown(_) => {}
        }
    }
    if peers.len() < 2 * without.len() {
        return Vec::new();
    }
    without
        .into_iter()
        .map(|(policy, request)| MissingCheck { policy, check, peers: peers.clone(), request })
        .collect()
}

/// The comparisons that isolate tenants or the like: the same attribute of two parts of the request
/// must be equal. Comparing an id with an owner grants access instead, so it does not count.
fn isolation_checks(requirement: &Requirement) -> Vec<&Requirement> {
    match (&requirement.kind, attributes(requirement)) {
        (
            Kind::Leaf(Leaf::Compare { operator: Operator::Equal, .. }),
            [Some(left), Some(right)],
        ) if left.name == right.name
            && left.holder != right.holder
            && !["id", "ownerId", "userId"].contains(&&*left.name) =>
        {
            vec![requirement]
        }
        (Kind::All(children) | Kind::Any(children), _) => {
            children.iter().flat_map(isolation_checks).collect()
        }
        _ => Vec::new(),
    }
}

/// What a comparison reads, in the same order however it is written.
fn attributes(requirement: &Requirement) -> [Option<&Attribute>; 2] {
    let Kind::Leaf(leaf) = &requirement.kind else { return [None, None] };
    let mut attributes = leaf.attributes();
    attributes.sort();
    attributes
}

impl MissingCheck<'_> {
    pub(super) fn advice(&self, manifest: &Manifest) -> Diagnostic {
        let source = &manifest.document.source;
        let sides: Vec<String> =
            attributes(self.check).into_iter().flatten().map(|it| format!("`{it}`")).collect();
        let message = format!(
            "`{}` does not require that {}, as {} other policies do, such as `{}`",
            self.policy.id,
            sides.join(" equals "),
            self.peers.len(),
            self.peers[0].id
        );
        let help = format!(
            "copy the comparison on line {} into an `all`",
            source.place(self.check.span.start).line
        );
        let mut advice = Diagnostic::warning(Category::Validation, RULE.code, message).help(help);
        advice.policy = Some(self.policy.id.clone());
        advice.example = Some(self.example(&sides.join(" and ")));
        advice.at(source.place(self.policy.span.start))
    }

    /// The search starts from an empty request, so every value is one that it made up.
    fn example(&self, sides: &str) -> String {
        let request = &self.request;
        let mut facts: Vec<String> =
            request.roles.iter().map(|role| format!("the role {role}")).collect();
        facts.extend(request.permissions.iter().map(|name| format!("the permission {name}")));
        facts.extend(request.attributes.iter().map(|(name, value)| format!("{name} = {value}")));
        let with = if facts.is_empty() {
            "anyone".to_owned()
        } else {
            format!("a request with {}", facts.join(", "))
        };
        format!(
            "allows `{}` on `{}` for {with}, although {sides} are not equal",
            request.route.1, request.route.0
        )
    }
}
