//! Users and groups that an identity source never makes from a token.

use std::collections::BTreeSet;

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};
use precedent_cedar::engine::Prefix;
use precedent_cedar::engine::expression::literals;
use precedent_cedar::load::names::id_of;

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::TokenPrefixMissing,
    level: Level::Advice,
    summary: "A policy names a user or a group without the identity source's prefix, so no token can match it",
    fix: "Put the user pool's id or the entity id prefix, and a `|`, before the name",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    let Some(source) = &linter.policies.service.identity_source else { return Vec::new() };
    let Prefix::Text(prefix) = &source.prefix else { return Vec::new() };
    let mut findings = Vec::new();
    for policy in &linter.policies.all {
        for uid in BTreeSet::from_iter(literals(&policy.condition)) {
            let (id, kind) = (id_of(&uid), uid.entity_type());
            let (own_prefix, name) = id.split_once('|').unwrap_or(("", id));
            // A name that only a deployment knows may be the prefix, or hold it.
            let may_match = own_prefix == prefix
                || id.starts_with("${") && (own_prefix.is_empty() || own_prefix.ends_with('}'))
                || own_prefix.contains("${")
                || prefix.contains("${") && !own_prefix.is_empty();
            if may_match || *kind != source.principal && Some(kind) != source.group.as_ref() {
                continue;
            }
            let message = format!(
                "no token can match `{uid}` in `{}`: the identity source's ids start with `{prefix}|`",
                policy.id
            );
            let help = format!("write `{kind}::\"{prefix}|{name}\"`");
            findings.push(linter.finding(policy, message).help(help).mistake(uid.to_string()));
        }
    }
    findings
}
