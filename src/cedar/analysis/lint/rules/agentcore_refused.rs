//! What AgentCore refuses to create in any validation mode, although it is valid Cedar.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};
use precedent_cedar::engine::expression::{literals, operands};
use precedent_cedar::engine::service::{fixed_type, target_of};
use precedent_cedar::engine::types::is_context;
use precedent_cedar::engine::{ACTION, Host, PRINCIPAL, Policy, RESOURCE};
use precedent_cedar::load::calls::agentcore::{RESERVED_ACTIONS, UNAUTHENTICATED_USER};
use precedent_cedar::load::json;
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::{Expr, ExprKind};

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::AgentcoreRefused,
    level: Level::Advice,
    summary: "AgentCore would refuse to create the policy, because of its scope, size or name",
    fix: "Follow the finding's help",
};

const MOST_CHARACTERS: usize = 10_000;
const MOST_POLICIES: usize = 1_000;
const MOST_KB_IN_ALL: usize = 200;
const MOST_BYTES_IN_ALL: usize = MOST_KB_IN_ALL << 10;
const DEEPEST: usize = 64;
const LONGEST_NAME: usize = 48;

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    if !matches!(linter.policies.host, Host::AgentCore(_)) {
        return Vec::new();
    }
    let (mut findings, mut bytes) = (Vec::new(), 0);
    for (index, policy) in linter.policies.all.iter().enumerate() {
        let statement = &linter.policies.statements[policy.statement];
        let text = statement.source.slice(statement.span);
        let mut reasons =
            Vec::from_iter(scope_fault(linter, policy).into_iter().chain(condition_fault(policy)));
        if text.chars().count() > MOST_CHARACTERS {
            reasons.push((format!("it has more than {MOST_CHARACTERS} characters"), "split it"));
        }
        if index == MOST_POLICIES {
            let reason = format!("an engine holds at most {MOST_POLICIES} policies");
            reasons.push((reason, "merge policies"));
        }
        if bytes <= MOST_BYTES_IN_ALL && bytes + text.len() > MOST_BYTES_IN_ALL {
            let reason = format!("a gateway's policies may have {MOST_KB_IN_ALL} KB in all");
            reasons.push((reason, "merge policies"));
        }
        bytes += text.len();
        let declared = linter.policies.deployment.declaration_of(statement);
        let name = declared.and_then(|it| json::text_at(&it.properties, &["name"]));
        if name.is_some_and(is_invalid_name) {
            let help = "use a letter, then at most 47 letters, digits and underscores";
            reasons.push(("its name is not one that the service takes".to_owned(), help));
        }
        for (reason, help) in reasons {
            let message = format!("AgentCore would refuse `{}`: {reason}", policy.id);
            findings.push(linter.finding(policy, message).help(help).mistake(reason));
        }
    }
    findings
}

fn scope_fault(linter: &Linter<'_>, policy: &Policy) -> Option<(String, &'static str)> {
    let [principal, action, resource] =
        [PRINCIPAL, ACTION, RESOURCE].map(|part| &policy.scope[part]);
    let name_gateway = "write `resource == AgentCore::Gateway::\"ARN\"`";
    let unauthenticated = fixed_type(UNAUTHENTICATED_USER);
    let target_types = principal.targets.iter().flatten().map(|uid| uid.entity_type());
    let named = literals(&policy.condition);
    let reserved =
        named.iter().find(|uid| uid.is_action() && RESERVED_ACTIONS.contains(&id_of(uid)));
    let tools = &linter.policies.service.tools;
    let is_target = |id: &str| tools.keys().any(|tool| target_of(tool) == Some(id));
    if resource.is_open() {
        Some(("its scope leaves `resource` open".to_owned(), name_gateway))
    } else if resource.targets.is_none() && !action.is_open() {
        Some(("it names an action, and no gateway".to_owned(), name_gateway))
    } else if let Some(reserved) = reserved {
        let help = "leave `action` open, or write `action in` a target";
        Some((format!("`{}` is the service's own action", id_of(reserved)), help))
    } else if action.exact && action.targets.iter().flatten().any(|uid| is_target(id_of(uid))) {
        let help = "write `action in` in place of `action ==`";
        Some(("a target is a group of actions, and never equal to one".to_owned(), help))
    } else if principal.entity_type.iter().chain(target_types).any(|it| *it == unauthenticated) {
        Some(("its scope names `UnauthenticatedUser`".to_owned(), "leave `principal` open"))
    } else {
        None
    }
}

fn condition_fault(policy: &Policy) -> Option<(String, &'static str)> {
    let clauses = policy.policy.non_scope_constraints()?;
    let reads_output = |part: &Expr| {
        matches!(part.expr_kind(), ExprKind::GetAttr { expr, attr } | ExprKind::HasAttr { expr, attr }
            if attr == "output" && is_context(expr))
    };
    if clauses.subexpressions().any(reads_output) {
        let help = "only a `temporal` clause can read a tool's output";
        Some(("it reads `context.output`".to_owned(), help))
    } else if depth(clauses) > DEEPEST {
        let help = "use a set with `contains`, or split it";
        Some((format!("it is more than {DEEPEST} levels deep"), help))
    } else {
        None
    }
}

/// A chain of n alternatives has the depth n + 1. How the service counts inside them is not known.
fn depth(expr: &Expr) -> usize {
    match expr.expr_kind() {
        ExprKind::And { .. } | ExprKind::Or { .. } | ExprKind::If { .. } => {
            1 + operands(expr).into_iter().map(depth).max().unwrap_or(0)
        }
        _ => 2,
    }
}

fn is_invalid_name(name: &str) -> bool {
    let is_valid = name.len() <= LONGEST_NAME
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    !is_valid && !name.contains("${")
}
