//! The findings on which AgentCore fails a deploy in its default mode, `FAIL_ON_ANY_FINDINGS`. It
//! judges each principal type and action by itself.

use precedent_base::input::Code;
use precedent_base::model::{Effect, Level, Rule};
use precedent_cedar::engine::service::{fixed_type, fixed_uid};
use precedent_cedar::engine::{ACTION, Host, PRINCIPAL, Policy, Selection};
use precedent_cedar::load::calls::agentcore::{ACTION_TYPE, IAM_ENTITY, OAUTH_USER, covers};
use precedent_cedar::load::json;
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::ExprKind;
use precedent_proof::Query;
use rayon::prelude::*;

use crate::cedar::analysis::lint::finding::{Finding, abridged};
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const PERMISSIVE: Rule = Rule {
    code: Code::AgentcoreOverlyPermissive,
    level: Level::Advice,
    summary: "A permit allows every call of a tool by a type of principal, so AgentCore's validation would fail the deploy",
    fix: "Add a condition, or deploy the policy with `IGNORE_ALL_FINDINGS`",
};

pub(super) const RESTRICTIVE: Rule = Rule {
    code: Code::AgentcoreOverlyRestrictive,
    level: Level::Advice,
    summary: "A forbid has no condition, or covers a type of principal and a tool that no permit does, so AgentCore's validation would fail the deploy",
    fix: "Narrow the forbid's scope to what is permitted",
};

pub(super) fn check_permissive(linter: &Linter<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for permit in validated(linter, Effect::Permit).filter(|it| is_unconditional(it)) {
        let reason = "it has no condition";
        let message =
            format!("AgentCore would refuse `{}` as Overly Permissive: {reason}", permit.id);
        let help = "add a condition, or set its validation mode to `IGNORE_ALL_FINDINGS`";
        findings.push(linter.finding(permit, message).help(help).mistake(reason));
    }
    findings
}

pub(super) fn check_restrictive(linter: &Linter<'_>) -> Vec<Finding> {
    let forbids: Vec<&Policy> = validated(linter, Effect::Forbid).collect();
    forbids.into_par_iter().filter_map(|forbid| restrictive(linter, forbid)).collect()
}

fn restrictive(linter: &Linter<'_>, forbid: &Policy) -> Option<Finding> {
    let finding = |reason: &str| {
        let message =
            format!("AgentCore would refuse `{}` as Overly Restrictive: {reason}", forbid.id);
        linter.finding(forbid, message)
    };
    if is_unconditional(forbid) {
        let help =
            "remove the permits instead, or set its validation mode to `IGNORE_ALL_FINDINGS`";
        return Some(finding("it has no condition").help(help).mistake("no condition"));
    }
    let tools = tools_of(linter, forbid);
    let kinds =
        Vec::from_iter([OAUTH_USER, IAM_ENTITY].into_iter().filter(|kind| takes(forbid, kind)));
    for &kind in &kinds {
        let idle = Vec::from_iter(tools.iter().filter(|tool| has_no_permit(linter, kind, tool)));
        if idle.is_empty() {
            continue;
        }
        let other = kinds.iter().find(|other| {
            **other != kind && !idle.iter().any(|tool| has_no_permit(linter, other, tool))
        });
        let help = match other {
            Some(other) => format!("write `principal is {other}` in its scope"),
            None => "limit its scope to tools that are permitted, or add a permit".to_owned(),
        };
        let names = abridged(idle.iter().map(|tool| match **tool {
            "UnknownTool" => "tools that are added later".to_owned(),
            tool => format!("`{tool}`"),
        }));
        let reason = format!("it covers `{kind}` calling {names}, which no permit allows");
        return Some(finding(&reason).mistake(format!("{kind} {help}")).help(help));
    }
    None
}

/// The policies of one effect that are deployed with validation, as far as the files say.
fn validated<'l>(linter: &'l Linter<'_>, effect: Effect) -> impl Iterator<Item = &'l Policy> {
    let policies = linter.policies;
    linter.with_effect(effect).filter(move |policy| {
        let declared = policies.deployment.declaration_of(&policies.statements[policy.statement]);
        let mode = declared.and_then(|it| json::text_at(&it.properties, &["validationMode"]));
        matches!(policies.host, Host::AgentCore(_))
            && mode.is_none_or(|mode| mode == "FAIL_ON_ANY_FINDINGS")
    })
}

fn is_unconditional(policy: &Policy) -> bool {
    let clauses = policy.policy.non_scope_constraints();
    policy.scope[PRINCIPAL].targets.is_none()
        && clauses.is_none_or(|it| *it.expr_kind() == ExprKind::Lit(true.into()))
}

/// Whether a policy's scope allows this type of principal.
fn takes(policy: &Policy, kind: &'static str) -> bool {
    let (scope, kind) = (&policy.scope[PRINCIPAL], fixed_type(kind));
    let named = scope.targets.iter().flatten().map(|uid| uid.entity_type());
    scope.entity_type.iter().chain(named).all(|it| *it == kind)
}

/// The listed tools that a policy covers, or else the actions that it names.
fn tools_of<'p>(linter: &'p Linter<'_>, policy: &'p Policy) -> Vec<&'p str> {
    let listed = linter.policies.service.tools.keys().map(String::as_str).chain(["UnknownTool"]);
    let mut tools = Vec::from_iter(listed.filter(|tool| covers(policy, tool)));
    if tools.is_empty() {
        let named = policy.scope[ACTION].targets.iter().flatten().map(id_of);
        tools.extend(named.filter(|id| id.contains("___")));
    }
    tools
}

fn has_no_permit(linter: &Linter<'_>, kind: &'static str, tool: &str) -> bool {
    let permits = linter.with_effect(Effect::Permit);
    let permits = Vec::from_iter(permits.filter(|it| takes(it, kind) && covers(it, tool)));
    // A permit that asks for a claim covers no `IamEntity`, whatever its scope.
    let selection = Selection {
        principals: vec![fixed_type(kind)],
        ..Selection::of_action(&fixed_uid(ACTION_TYPE, tool))
    };
    permits.is_empty()
        || kind == IAM_ENTITY
            && linter.search(Query::any_of(permits).within(selection)).is_impossible()
}
