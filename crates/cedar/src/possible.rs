//! Which results each condition can have at all, so that coverage asks only for those.
//!
//! A policy is walked once for each request environment, with sets of results in place of values.
//! In doubt, a result is possible.

use precedent_base::model::Possible;
use rayon::prelude::*;

use crate::engine::expression::literal;
use crate::engine::{ACTION, Constraint, PRINCIPAL, Project, Schema, Statement, Types, trace};
use crate::official::{BinaryOp, EntityUID, Expr, ExprKind, Literal, Type, UnaryOp, Var};
use crate::syntax::outline::{Form, Outline, ScopePart, Syntax};

/// For each statement, the results that each of its conditions can have.
pub fn possible_results(project: &Project) -> Vec<Vec<Possible>> {
    let schema = project.data_schema();
    let envs = schema.map(Schema::envs).unwrap_or_default();
    let mut typings: Vec<Option<Types<'_>>> = Vec::new();
    if let Some(schema) = schema {
        typings.extend(envs.iter().map(|env| Some(Types { schema, env })));
    }
    if typings.is_empty() {
        typings.push(None);
    }
    let of_statement = |statement: &Statement| {
        let Some(outline) = statement.outline() else { return Vec::new() };
        // The links of a template differ only in its slots, and there may be more of them.
        let Some(policy) = project.policies.of(statement).first() else {
            return vec![Possible::BOTH; outline.conditions.len()];
        };
        let mut results = vec![Possible::NEITHER; outline.conditions.len()];
        for &types in &typings {
            Walk { outline, types, results: &mut results }.policy(&policy.scope);
        }
        results
    };
    project.policies.statements.par_iter().map(of_statement).collect()
}

/// One policy in one request environment.
struct Walk<'a> {
    outline: &'a Outline,
    /// `None` if requests are not validated against a schema.
    types: Option<Types<'a>>,
    results: &'a mut [Possible],
}

impl Walk<'_> {
    fn policy(&mut self, scope: &[Constraint; 3]) {
        for (part, written) in self.outline.scope.iter().enumerate() {
            if !written.is_constrained() {
                continue;
            }
            let result = match self.types {
                Some(types) => constraint(types, part, &scope[part], written),
                None => Possible::BOTH,
            };
            if !self.record(written.span.start, result).can_be_true {
                return;
            }
        }
        for clause in &self.outline.clauses {
            let body = self.logic(&clause.body);
            let result = if clause.unless { body.negated() } else { body };
            if !result.can_be_true {
                return;
            }
        }
    }

    fn record(&mut self, offset: usize, result: Possible) -> Possible {
        let known = &mut self.results[self.outline.condition_from(offset)];
        *known = known.union(result);
        result
    }

    fn logic(&mut self, syntax: &Syntax) -> Possible {
        match (syntax.form, &syntax.parts[..]) {
            (Form::Brackets, [inner]) => self.logic(inner),
            (Form::Not, [inner]) => self.logic(inner).negated(),
            (Form::If, [test, then, otherwise]) => {
                let test = self.logic(test);
                let mut result = Possible::NEITHER;
                if test.can_be_true {
                    result = self.logic(then);
                }
                if test.can_be_false {
                    result = result.union(self.logic(otherwise));
                }
                result
            }
            (Form::And, operands) => operands
                .iter()
                .fold(Possible::only(true), |so_far, next| so_far.and(|| self.logic(next))),
            (Form::Or, operands) => operands
                .iter()
                .fold(Possible::only(false), |so_far, next| so_far.or(|| self.logic(next))),
            _ => {
                let condition = self.outline.condition_from(syntax.span.start);
                let result = match trace::operand(self.outline, condition) {
                    Some(expr) => self.condition(expr),
                    None => Possible::BOTH,
                };
                self.record(syntax.span.start, result)
            }
        }
    }

    fn condition(&self, expr: &Expr) -> Possible {
        match (expr.expr_kind(), self.types) {
            (ExprKind::Lit(Literal::Bool(constant)), _) => Possible::only(*constant),
            (_, Some(types)) => typed_condition(types, expr),
            (_, None) => Possible::BOTH,
        }
    }
}

fn constraint(
    types: Types<'_>,
    part: usize,
    constraint: &Constraint,
    written: &ScopePart,
) -> Possible {
    let Types { schema, env } = types;
    let actual = match part {
        ACTION => return Possible::only(constraint.admits(&schema.lineage(&env.action))),
        PRINCIPAL => &env.principal,
        _ => &env.resource,
    };
    let has_type = constraint.entity_type.as_ref().is_none_or(|wanted| wanted == actual);
    match &written.relation {
        None => Possible::only(has_type),
        Some((_, target)) if target.form == Form::Slot => Possible::false_unless(has_type),
        Some(_) => Possible::false_unless(constraint.admits_type(actual, Some(schema))),
    }
}

/// The results that the schema leaves possible for a condition.
fn typed_condition(types: Types<'_>, expr: &Expr) -> Possible {
    let known = match expr.expr_kind() {
        // Cedar rewrites `!=` and `is … in …` to these two.
        ExprKind::UnaryApp { op: UnaryOp::Not, arg } => Some(typed_condition(types, arg).negated()),
        ExprKind::And { left, right } => {
            Some(typed_condition(types, left).and(|| typed_condition(types, right)))
        }
        ExprKind::Is { expr, entity_type } => {
            types.entity_type(expr).map(|actual| Possible::only(actual == *entity_type))
        }
        ExprKind::HasAttr { expr, attr } => has(types, expr, attr),
        ExprKind::BinaryApp { op: BinaryOp::HasTag, arg1, .. } => {
            let owner = types.entity_type(arg1).and_then(|it| types.schema.entity_type(&it));
            owner.map(|it| Possible::false_unless(it.tag_type().is_some()))
        }
        ExprKind::BinaryApp { op: BinaryOp::Eq, arg1, arg2 } => equals(types, arg1, arg2),
        ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } => is_in(types, arg1, arg2),
        ExprKind::BinaryApp { op: BinaryOp::Contains, arg1, arg2 } => {
            any_member(arg1, |member| equals(types, member, arg2))
        }
        _ => None,
    };
    known.unwrap_or(Possible::BOTH)
}

fn has(types: Types<'_>, owner: &Expr, name: &str) -> Option<Possible> {
    if let Some(owner) = types.entity_type(owner) {
        // An entity that is not loaded lacks even the attributes that it must have.
        let declared = types.schema.entity_type(&owner)?;
        return Some(Possible::false_unless(declared.attr(name).is_some()));
    }
    let Type::Record { attrs, .. } = types.declared(owner)? else { return None };
    Some(match attrs.get_attr(name) {
        Some(attribute) if attribute.is_required => Possible::only(true),
        Some(_) => Possible::BOTH,
        None => Possible::only(false),
    })
}

fn equals(types: Types<'_>, left: &Expr, right: &Expr) -> Option<Possible> {
    if let (Some(left), Some(right)) = (entity(types, left), entity(types, right)) {
        return Some(Possible::only(left == right));
    }
    Some(Possible::false_unless(types.entity_type(left)? == types.entity_type(right)?))
}

fn is_in(types: Types<'_>, member: &Expr, group: &Expr) -> Option<Possible> {
    if let ExprKind::Set(_) = group.expr_kind() {
        return any_member(group, |group| is_in(types, member, group));
    }
    let (member_type, group_type) = (types.entity_type(member)?, types.entity_type(group)?);
    if member_type.is_action() {
        let (action, group) = (entity(types, member)?, entity(types, group)?);
        return Some(Possible::only(types.schema.lineage(action).contains(&group)));
    }
    let may_be_in = member_type == group_type || types.schema.may_be_in(&member_type, &group_type);
    Some(Possible::false_unless(may_be_in))
}

/// Whether some member of a set literal passes a test.
fn any_member(set: &Expr, test: impl Fn(&Expr) -> Option<Possible>) -> Option<Possible> {
    let ExprKind::Set(members) = set.expr_kind() else { return None };
    let mut result = Possible::only(false);
    for member in members.iter() {
        result = result.or(|| test(member).unwrap_or(Possible::BOTH));
    }
    Some(result)
}

/// The entity, if it is the same for every request in the environment.
fn entity<'e>(types: Types<'e>, expr: &'e Expr) -> Option<&'e EntityUID> {
    match expr.expr_kind() {
        ExprKind::Var(Var::Action) => Some(&types.env.action),
        _ => literal(expr),
    }
}
