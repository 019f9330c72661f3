//! Edits to one member of a long list. There are two for each member, and parsing the list again
//! for each would take time that grows with the square of its length.

use precedent_base::input::Span;
use precedent_base::model::{Mutant, Operator};
use precedent_cedar::engine::store::uid_of;
use precedent_cedar::engine::{Project, Request, expression};
use precedent_cedar::official::{BinaryOp, Expr, ExprKind, Literal, Value, ValueKind};

/// Drops or replaces a string or an entity, in a list in which a policy only looks for values.
/// That leaves a valid policy valid.
#[derive(Debug)]
pub(super) struct MemberEdit {
    /// An index into the project's policies.
    policy: usize,
    /// What the policy looks for in the list.
    sought: Expr,
    /// The member, and what replaces it.
    members: Vec<Value>,
}

impl MemberEdit {
    pub(super) fn of(project: &Project, mutant: &Mutant) -> Option<Self> {
        let statement = &project.policies.statements[mutant.policy];
        let replacement = match mutant.operator {
            _ if !project.validation_errors.is_empty() => return None,
            Operator::DropMember => None,
            Operator::ChangeLiteral | Operator::ChangeEntity => Some(&mutant.replacement),
            _ => return None,
        };
        let is_edited = |member: &&Expr| {
            let span = |start, end| Span::new(statement.origin + start, statement.origin + end);
            member.source_loc().is_some_and(|it| mutant.span.contains(span(it.start(), it.end())))
        };
        let clauses = statement.template.non_scope_constraints()?;
        let mut lookups = expression::conditions(clauses).into_iter().filter_map(lookup);
        let (member, sought) =
            lookups.find_map(|(list, sought)| Some((list.iter().find(is_edited)?, sought)))?;
        let mut members = vec![plain_value(member)?];
        if let Some(text) = replacement {
            members.push(plain_value(&text.parse().ok()?)?);
        }
        Some(Self { policy: statement.policies.clone().next()?, sought: sought.clone(), members })
    }

    /// False if the policy has the same result with and without the edit.
    pub(super) fn may_matter(&self, project: &Project, request: &Request) -> bool {
        let is_member = |value: &Value| {
            let groups = uid_of(value).map(|uid| request.store.ancestors(uid)).unwrap_or_default();
            self.members
                .iter()
                .any(|it| it == value || uid_of(it).is_some_and(|it| groups.contains(&it)))
        };
        let policy = &project.policies.all[self.policy];
        let sought = request.evaluate(&[policy], |it| expression::value(it, &self.sought));
        sought.is_some_and(|value| match value.value_kind() {
            ValueKind::Set(values) => values.iter().any(is_member),
            _ => is_member(&value),
        })
    }
}

/// A long list that a condition looks in, and what it looks for.
fn lookup(condition: &Expr) -> Option<(&[Expr], &Expr)> {
    let ExprKind::BinaryApp { op, arg1, arg2 } = condition.expr_kind() else { return None };
    match (op, expression::long_list(arg1), expression::long_list(arg2)) {
        (BinaryOp::Contains | BinaryOp::ContainsAny, Some(list), _) => Some((list, arg2)),
        (BinaryOp::ContainsAny, _, Some(list)) => Some((list, arg1)),
        // `in` fails if any member is not an entity.
        (BinaryOp::In, _, Some(list)) => expression::literal_targets(arg2).map(|_| (list, &**arg1)),
        _ => None,
    }
}

/// Not an action, since which actions a list has decides what else must type-check.
fn plain_value(member: &Expr) -> Option<Value> {
    match member.expr_kind() {
        ExprKind::Lit(Literal::EntityUID(uid)) if uid.is_action() => None,
        ExprKind::Lit(literal @ (Literal::String(_) | Literal::EntityUID(_))) => {
            Some(literal.clone().into())
        }
        _ => None,
    }
}
