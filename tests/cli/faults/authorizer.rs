//! Matches scopes, runs clauses, and combines policies into an answer.

use std::collections::BTreeSet;

use cedar_policy_core::ast::{ActionConstraint, Effect, Expr, ExprKind};

use super::catalogue::Fault;
use super::interpreter::Interpreter;
use super::value::{Failure, Outcome};

pub struct Policy {
    pub id: String,
    pub effect: Effect,
    pub principal: Expr,
    pub action: ActionConstraint,
    pub resource: Expr,
    pub clauses: Vec<Clause>,
}

pub struct Clause {
    pub unless: bool,
    pub body: Expr,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Answer {
    pub allowed: bool,
    pub reasons: BTreeSet<String>,
    pub errors: BTreeSet<String>,
}

pub fn authorize(engine: &Interpreter, policies: &[Policy]) -> Answer {
    let (mut permits, mut forbids) = (Vec::new(), Vec::new());
    let mut errors = BTreeSet::new();
    let mut failed_closed = false;
    for policy in policies {
        let id = || policy.id.clone();
        match (satisfied(engine, policy), policy.effect) {
            (Ok(false), _) => {}
            (Ok(true), Effect::Permit) => permits.push(id()),
            (Ok(true), Effect::Forbid) => {
                let too_late = engine.on(Fault::FirstMatchDecides)
                    && forbids.is_empty()
                    && !permits.is_empty();
                if !too_late {
                    forbids.push(id());
                }
                if engine.on(Fault::ForbidStopsEvaluation) {
                    break;
                }
            }
            (Err(Failure), effect) => {
                errors.insert(id());
                failed_closed |= effect == Effect::Forbid && engine.on(Fault::FailingForbidDenies);
            }
        }
    }
    if engine.on(Fault::OnlyFirstPermitReported) {
        permits.truncate(1);
    }
    let allowed = !permits.is_empty() && forbids.is_empty() && !failed_closed;
    let mut reasons = BTreeSet::from_iter(forbids);
    if allowed || engine.on(Fault::DenialReportsPermits) {
        reasons.extend(permits);
    }
    Answer { allowed, reasons, errors }
}

fn satisfied(engine: &Interpreter, policy: &Policy) -> Outcome<bool> {
    let in_scope = action_matches(engine, &policy.action)
        && entity_matches(engine, &policy.principal)?
        && entity_matches(engine, &policy.resource)?;
    if !in_scope && !engine.on(Fault::ConditionsRunOutsideScope) {
        return Ok(false);
    }
    Ok(clauses_hold(engine, &policy.clauses)? && in_scope)
}

fn action_matches(engine: &Interpreter, constraint: &ActionConstraint) -> bool {
    let action = &engine.request.action;
    match constraint {
        ActionConstraint::Any => true,
        ActionConstraint::Eq(uid) => **uid == *action,
        ActionConstraint::In(uids) if engine.on(Fault::ScopeIgnoresActionGroups) => {
            uids.iter().any(|uid| **uid == *action)
        }
        ActionConstraint::In(uids) => uids.iter().any(|uid| engine.descends(action, uid)),
    }
}

fn entity_matches(engine: &Interpreter, constraint: &Expr) -> Outcome<bool> {
    let constraint = match constraint.expr_kind() {
        // The only conjunction in a scope is `is T in E`.
        ExprKind::And { left, .. } if engine.on(Fault::ScopeIsDropsIn) => left,
        _ => constraint,
    };
    engine.eval(constraint)?.boolean()
}

fn clauses_hold(engine: &Interpreter, clauses: &[Clause]) -> Outcome<bool> {
    let mut clauses: Vec<_> = clauses.iter().collect();
    if engine.on(Fault::WhenRunsBeforeUnless) {
        clauses.sort_by_key(|clause| clause.unless);
    }
    let joined = engine.on(Fault::UnlessClausesAreJoined);
    let mut unless_to_go = clauses.iter().filter(|clause| clause.unless).count();
    for clause in clauses {
        let value = match engine.eval(&clause.body)?.boolean() {
            Err(Failure) if engine.on(Fault::NonBooleanConditionIsFalse) => false,
            value => value?,
        };
        let blocks = match (clause.unless, value) {
            (true, true) if joined => {
                unless_to_go -= 1;
                unless_to_go == 0
            }
            (unless, value) => unless == value,
        };
        if blocks {
            return Ok(false);
        }
    }
    Ok(true)
}
