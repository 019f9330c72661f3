//! The JSON of `access`.

use std::io;

use serde::Serialize;

use super::layout::{self, Count};
use crate::cedar::analysis::questions::access::Grants;
use crate::cedar::analysis::questions::access::survey::Grant;
use crate::report::json::{JsonOutput, PathJson, Streamed, errors_of};
use crate::report::words::backticks;
use crate::workspace::questions::access::Access;

#[derive(Debug, Serialize)]
struct AccessJson<G> {
    combinations: usize,
    always: usize,
    conditional: usize,
    assumptions: Vec<String>,
    grants: G,
}

#[derive(Debug, Serialize)]
struct GrantJson<'a> {
    principal: &'a str,
    action: &'a str,
    resource: &'a str,
    certainty: &'static str,
    policies: Vec<&'a str>,
    conditions: Vec<ConditionJson<'a>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ConditionJson<'a> {
    policy_id: &'a str,
    text: &'a str,
    file: PathJson<'a>,
    line: usize,
    effect: &'static str,
    needs: Option<bool>,
}

pub(super) fn write(access: &Access, out: JsonOutput<'_>) -> io::Result<()> {
    let listing = access.result.as_ref().ok();
    let count = listing.map(|it| Count::of(&it.grants.all)).unwrap_or_default();
    let assumptions =
        listing.map(|it| layout::assumptions(it, &access.selection, out.privacy, backticks));
    let grants = listing.map(|listing| {
        Streamed(listing.grants.all.iter().map(|grant| GrantJson::new(grant, &listing.grants)))
    });
    let body = AccessJson {
        combinations: listing.map_or(0, |it| it.grants.combinations),
        always: count.always,
        conditional: count.conditional,
        assumptions: assumptions.unwrap_or_default(),
        grants,
    };
    out.write_result(body, errors_of(&access.result), &access.info.warnings)
}

impl<'a> GrantJson<'a> {
    fn new(grant: &'a Grant, grants: &'a Grants) -> Self {
        let mut conditions = Vec::new();
        for reason in &grant.basis.reasons {
            for condition in &reason.conditions {
                conditions.push(ConditionJson {
                    policy_id: &reason.policy,
                    text: &condition.text,
                    file: PathJson(&condition.place.file),
                    line: condition.place.line,
                    effect: if reason.forbids { "forbid" } else { "permit" },
                    needs: condition.needs,
                });
            }
        }
        Self {
            principal: &grants.principals[grant.principal],
            action: &grants.actions[grant.action],
            resource: &grants.resources[grant.resource],
            certainty: layout::certainty(&grant.basis),
            policies: grant.basis.permits().collect(),
            conditions,
        }
    }
}
