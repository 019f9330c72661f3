//! Evaluates conditions on a request that is known only in part.
//!
//! This file only works out whether an expression reads something unknown. If it does not, the
//! official evaluator gives its value.

use precedent_base::model::{Possible, Truth};
use precedent_cedar::engine::expression::{self, operands};
use precedent_cedar::engine::types::is_context;
use precedent_cedar::engine::{ACTION, PRINCIPAL, Policy, RESOURCE, Schema, store};
use precedent_cedar::official::validator::types::AttributeType;
use precedent_cedar::official::{
    BinaryOp, EntityUID, Evaluator, Expr, ExprKind, Type, UnaryOp, Value, Var,
};
use smol_str::SmolStr;

use super::question::Question;

/// The evaluation of conditions on one question.
pub(super) struct Evaluation<'a> {
    question: &'a Question,
    /// Set only if the policies and the data both validate, which rules out type errors.
    schema: Option<&'a Schema>,
    evaluator: &'a Evaluator<'a>,
}

/// What can be said of an expression's value.
#[derive(Clone, Copy, Debug)]
enum Knowledge<'a> {
    /// It reads nothing unknown, so the official evaluator's value or error applies.
    Known,
    /// It is an error whatever the unknown parts are.
    Fails,
    /// It depends on something unknown. `declared` is its type, if the schema gives that.
    Unknown { declared: Option<&'a Type>, can_fail: bool },
}

impl Knowledge<'_> {
    /// An unknown value of unknown type.
    fn unknown(can_fail: bool) -> Self {
        Self::Unknown { declared: None, can_fail }
    }
}

/// What an expression does with an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Access {
    Get,
    Has,
}

/// Calls a function with an evaluation that can handle these policies and their subexpressions.
pub(super) fn evaluate<T>(
    question: &Question,
    schema: Option<&Schema>,
    policies: &[&Policy],
    with: impl FnOnce(&Evaluation<'_>) -> T,
) -> T {
    let request = &question.request;
    request.evaluate(policies, |evaluator| with(&Evaluation { question, schema, evaluator }))
}

impl<'a> Evaluation<'a> {
    /// The result of a policy whose scope is known to be met.
    pub(super) fn clauses(&self, policy: &Policy) -> Possible {
        policy.policy.non_scope_constraints().map_or(Possible::TRUE, |clauses| self.truth(clauses))
    }

    pub(super) fn truth(&self, expr: &Expr) -> Possible {
        match expr.expr_kind() {
            ExprKind::And { left, right } => self.truth(left).and(|| self.truth(right)),
            ExprKind::Or { left, right } => self.truth(left).or(|| self.truth(right)),
            ExprKind::UnaryApp { op: UnaryOp::Not, arg } => self.truth(arg).negated(),
            ExprKind::If { test_expr, then_expr, else_expr } => {
                self.truth(test_expr).choose(|| self.truth(then_expr), || self.truth(else_expr))
            }
            ExprKind::HasAttr { expr, attr }
                if is_context(expr) && self.in_context(attr).is_some_and(|it| it.is_required) =>
            {
                Possible::TRUE
            }
            _ => match self.knowledge(expr) {
                Knowledge::Known => expression::truth(self.evaluator, expr).into(),
                Knowledge::Fails => Possible::ERROR,
                Knowledge::Unknown { can_fail, .. } => Possible { can_fail, ..Possible::BOTH },
            },
        }
    }

    fn knowledge(&self, expr: &Expr) -> Knowledge<'a> {
        match expr.expr_kind() {
            ExprKind::Var(Var::Context) if !self.question.has_whole_context() => {
                Knowledge::unknown(self.schema.is_none())
            }
            ExprKind::Var(_) | ExprKind::Lit(_) => Knowledge::Known,
            ExprKind::GetAttr { expr, attr } => self.attribute(expr, attr, Access::Get),
            ExprKind::HasAttr { expr, attr } => self.attribute(expr, attr, Access::Has),
            ExprKind::ExtHasAttr { expr, attrs } => self.path(expr, attrs.iter()),
            ExprKind::And { left, right } => self.branches(left, Some(right), None),
            ExprKind::Or { left, right } => self.branches(left, None, Some(right)),
            ExprKind::If { test_expr, then_expr, else_expr } => {
                self.branches(test_expr, Some(then_expr), Some(else_expr))
            }
            ExprKind::BinaryApp { op, arg1, arg2 } => {
                match (self.strict(expr, &[arg1, arg2]), op) {
                    (Knowledge::Known, BinaryOp::In) => self.membership(expr, arg1, arg2),
                    (Knowledge::Known, BinaryOp::GetTag | BinaryOp::HasTag) => {
                        self.tag(expr, arg1, arg2)
                    }
                    (knowledge, _) => knowledge,
                }
            }
            _ => self.strict(expr, &operands(expr)),
        }
    }

    /// An operator that evaluates all its operands.
    fn strict(&self, expr: &Expr, operands: &[&Expr]) -> Knowledge<'a> {
        let mut unknown = Vec::new();
        let mut can_fail = false;
        for (index, operand) in operands.iter().enumerate() {
            match self.knowledge(operand) {
                Knowledge::Known => {}
                Knowledge::Fails => return Knowledge::Fails,
                Knowledge::Unknown { can_fail: operand_can_fail, .. } => {
                    unknown.push(index);
                    can_fail |= operand_can_fail;
                }
            }
        }
        if unknown.is_empty() {
            return Knowledge::Known;
        }
        for (index, operand) in operands.iter().enumerate() {
            if unknown.binary_search(&index).is_err() && self.value(operand).is_none() {
                return Knowledge::Fails;
            }
        }
        Knowledge::unknown(can_fail || self.schema.is_none() || is_fallible(expr))
    }

    /// `if`, `&&` or `||` inside a value. A branch that is `None` is a constant.
    fn branches(
        &self,
        test: &Expr,
        then: Option<&Expr>,
        otherwise: Option<&Expr>,
    ) -> Knowledge<'a> {
        match self.knowledge(test) {
            Knowledge::Fails => Knowledge::Fails,
            Knowledge::Known => {
                let taken = match expression::truth(self.evaluator, test) {
                    Truth::True => then,
                    Truth::False => otherwise,
                    Truth::Error | Truth::Skipped => return Knowledge::Fails,
                };
                taken.map_or(Knowledge::Known, |branch| self.knowledge(branch))
            }
            Knowledge::Unknown { can_fail, .. } => {
                let branch_can_fail = |branch: &Expr| match self.knowledge(branch) {
                    Knowledge::Known => self.value(branch).is_none(),
                    Knowledge::Fails => true,
                    Knowledge::Unknown { can_fail, .. } => can_fail,
                };
                let can_fail = can_fail
                    || self.schema.is_none()
                    || then.is_some_and(branch_can_fail)
                    || otherwise.is_some_and(branch_can_fail);
                Knowledge::unknown(can_fail)
            }
        }
    }

    fn attribute(&self, holder: &Expr, name: &SmolStr, access: Access) -> Knowledge<'a> {
        let is_read = access == Access::Get;
        let unknown = |attribute: Option<&'a AttributeType>, can_fail| {
            let declared = attribute.filter(|_| is_read).map(|it| &*it.attr_type);
            Knowledge::Unknown { declared, can_fail }
        };
        if is_context(holder) {
            if !self.question.unknown_keys.contains(name) {
                return Knowledge::Known;
            }
            return unknown(self.in_context(name), is_read && self.schema.is_none());
        }
        match self.knowledge(holder) {
            Knowledge::Fails => Knowledge::Fails,
            // The validator has made sure that an optional attribute is read only after `has`.
            Knowledge::Unknown { declared: Some(Type::Record { attrs, .. }), can_fail } => {
                unknown(attrs.get_attr(name), can_fail)
            }
            // It may be an entity that does not exist.
            Knowledge::Unknown { can_fail, .. } => {
                Knowledge::unknown(can_fail || is_read || self.schema.is_none())
            }
            Knowledge::Known
                if self.entity_test(holder, |uid| self.is_unknown_attribute(uid, name)) =>
            {
                Knowledge::unknown(is_read)
            }
            Knowledge::Known => Knowledge::Known,
        }
    }

    /// Whether this attribute of an entity is unknown. A listed entity lacks a required attribute
    /// only if it was written for another version of the schema.
    fn is_unknown_attribute(&self, uid: &EntityUID, name: &SmolStr) -> bool {
        let declared = || self.schema?.entity_type(uid.entity_type())?.attr(name);
        match self.question.request.store.get(uid) {
            Some(entity) => {
                entity.get(name).is_none() && declared().is_some_and(|it| it.is_required)
            }
            None => {
                self.question.is_unknown(uid) && (self.schema.is_none() || declared().is_some())
            }
        }
    }

    /// `holder has a.b.c`.
    fn path<'n>(&self, holder: &Expr, names: impl Iterator<Item = &'n SmolStr>) -> Knowledge<'a> {
        let mut holder = holder.clone();
        for name in names {
            match self.attribute(&holder, name, Access::Has) {
                Knowledge::Known => {}
                Knowledge::Fails => return Knowledge::Fails,
                Knowledge::Unknown { can_fail, .. } => {
                    return Knowledge::unknown(can_fail || self.schema.is_none());
                }
            }
            let step = Expr::has_attr(holder.clone(), name.clone());
            if expression::truth(self.evaluator, &step) != Truth::True {
                break;
            }
            holder = Expr::get_attr(holder, name.clone());
        }
        Knowledge::Known
    }

    /// `member in groups`, of which both sides are known. An unknown ancestor may lead to a group.
    fn membership(&self, expr: &Expr, member: &Expr, groups: &Expr) -> Knowledge<'a> {
        let may_reach = |member: &EntityUID| {
            let mut gaps = self.question.request.store.ancestors(member);
            gaps.push(member);
            gaps.retain(|uid| self.question.is_unknown(uid));
            if gaps.is_empty() || expression::truth(self.evaluator, expr) != Truth::False {
                return false;
            }
            let Some(groups) = self.value(groups) else { return false };
            let mut targets = Vec::new();
            store::all_uids(&groups, &mut targets);
            targets.iter().any(|target| gaps.iter().any(|gap| self.may_be_in(gap, target)))
        };
        if self.entity_test(member, may_reach) {
            return Knowledge::unknown(false);
        }
        Knowledge::Known
    }

    fn may_be_in(&self, member: &EntityUID, group: &EntityUID) -> bool {
        self.schema.is_none_or(|schema| schema.may_be_in(member.entity_type(), group.entity_type()))
    }

    /// `holder.getTag(name)` or `holder.hasTag(name)`, of which both parts are known.
    fn tag(&self, expr: &Expr, holder: &Expr, name: &Expr) -> Knowledge<'a> {
        let may_have_tags = |uid: &EntityUID| {
            let declared = self.schema.and_then(|schema| schema.entity_type(uid.entity_type()));
            self.question.is_unknown(uid) && declared.is_none_or(|it| it.tag_type().is_some())
        };
        if !self.entity_test(holder, may_have_tags) || self.value(name).is_none() {
            return Knowledge::Known;
        }
        Knowledge::unknown(self.schema.is_none() || is_fallible(expr))
    }

    /// Whether a known expression is an entity that passes the test.
    fn entity_test(&self, expr: &Expr, test: impl FnOnce(&EntityUID) -> bool) -> bool {
        let scope = &self.question.request.scope;
        match expr.expr_kind() {
            ExprKind::Var(Var::Principal) => test(&scope[PRINCIPAL]),
            ExprKind::Var(Var::Resource) => test(&scope[RESOURCE]),
            _ => self.value(expr).as_ref().and_then(store::uid_of).is_some_and(test),
        }
    }

    /// The value of a known expression, unless it fails.
    fn value(&self, expr: &Expr) -> Option<Value> {
        expression::value(self.evaluator, expr)
    }

    fn in_context(&self, name: &str) -> Option<&'a AttributeType> {
        self.schema?.context(&self.question.request.scope[ACTION])?.get_attr(name)
    }
}

/// Like `expression::can_fail`, but a tag that is read may also be missing.
fn is_fallible(expr: &Expr) -> bool {
    expression::can_fail(expr)
        || matches!(expr.expr_kind(), ExprKind::BinaryApp { op: BinaryOp::GetTag, .. })
}
