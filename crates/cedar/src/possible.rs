//! Which results each condition can have at all, so that coverage asks only for those.
//!
//! A policy is walked once for each type of request, with sets of results in place of values.
//! In doubt, a result is possible.

use precedent_base::model::Possible;
use rayon::prelude::*;

use crate::engine::{
    ACTION, Constraint, PRINCIPAL, Project, RequestEnv, Schema, Statement, Types, trace,
};
use crate::official::{BinaryOp, EntityUID, Expr, ExprKind, Literal, Type, UnaryOp, Var};
use crate::syntax::outline::{Form, Outline, ScopePart, Syntax};

/// For each statement, the results that each of its conditions can have.
pub fn possible_results(project: &Project) -> Vec<Vec<Possible>> {
    let schema = project.data_schema();
    let envs = schema.map(Schema::request_envs).unwrap_or_default();
    let mut typings: Vec<Option<Typing<'_>>> = Vec::new();
    if let Some(schema) = schema {
        typings.extend(envs.iter().map(|env| Some(Typing { schema, env })));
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
        for typing in &typings {
            Walk { outline, typing: typing.as_ref(), results: &mut results }.policy(&policy.scope);
        }
        results
    };
    project.policies.statements.par_iter().map(of_statement).collect()
}

/// One policy, on all requests of one type.
struct Walk<'a> {
    outline: &'a Outline,
    /// Nothing if requests are not held to a schema.
    typing: Option<&'a Typing<'a>>,
    results: &'a mut [Possible],
}

impl Walk<'_> {
    fn policy(&mut self, scope: &[Constraint; 3]) {
        for (part, written) in self.outline.scope.iter().enumerate() {
            if !written.is_constrained() {
                continue;
            }
            let result = match self.typing {
                Some(typing) => typing.constraint(part, &scope[part], written),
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
        match (expr.expr_kind(), self.typing) {
            (ExprKind::Lit(Literal::Bool(constant)), _) => Possible::only(*constant),
            (_, Some(typing)) => typing.condition(expr),
            (_, None) => Possible::BOTH,
        }
    }
}

/// What the schema says of one type of request.
struct Typing<'a> {
    schema: &'a Schema,
    env: &'a RequestEnv,
}

impl<'a> Typing<'a> {
    fn types(&self) -> Types<'a> {
        Types { schema: self.schema, env: self.env }
    }

    fn constraint(&self, part: usize, constraint: &Constraint, written: &ScopePart) -> Possible {
        let actual = match part {
            ACTION => {
                return Possible::only(constraint.admits(&self.schema.lineage(&self.env.action)));
            }
            PRINCIPAL => &self.env.principal,
            _ => &self.env.resource,
        };
        let has_type = constraint.entity_type.as_ref().is_none_or(|wanted| wanted == actual);
        match &written.relation {
            None => Possible::only(has_type),
            Some((_, target)) if target.form == Form::Slot => Possible::false_unless(has_type),
            Some(_) => Possible::false_unless(constraint.admits_type(actual, Some(self.schema))),
        }
    }

    fn condition(&self, expr: &Expr) -> Possible {
        let known = match expr.expr_kind() {
            // These come of `!=` and of `is … in …`.
            ExprKind::UnaryApp { op: UnaryOp::Not, arg } => Some(self.condition(arg).negated()),
            ExprKind::And { left, right } => {
                Some(self.condition(left).and(|| self.condition(right)))
            }
            ExprKind::Is { expr, entity_type } => {
                self.types().entity_type(expr).map(|actual| Possible::only(actual == *entity_type))
            }
            ExprKind::HasAttr { expr, attr } => self.has(expr, attr),
            ExprKind::BinaryApp { op: BinaryOp::HasTag, arg1, .. } => {
                let owner =
                    self.types().entity_type(arg1).and_then(|it| self.schema.entity_type(&it));
                owner.map(|it| Possible::false_unless(it.tag_type().is_some()))
            }
            ExprKind::BinaryApp { op: BinaryOp::Eq, arg1, arg2 } => self.equals(arg1, arg2),
            ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } => self.is_in(arg1, arg2),
            ExprKind::BinaryApp { op: BinaryOp::Contains, arg1, arg2 } => {
                self.any_member(arg1, |member| self.equals(member, arg2))
            }
            _ => None,
        };
        known.unwrap_or(Possible::BOTH)
    }

    fn has(&self, owner: &Expr, name: &str) -> Option<Possible> {
        if let Some(owner) = self.types().entity_type(owner) {
            // An entity that is not loaded lacks even the attributes that it must have.
            let declared = self.schema.entity_type(&owner)?;
            return Some(Possible::false_unless(declared.attr(name).is_some()));
        }
        let Type::Record { attrs, .. } = self.types().declared(owner)? else { return None };
        Some(match attrs.get_attr(name) {
            Some(attribute) if attribute.is_required => Possible::only(true),
            Some(_) => Possible::BOTH,
            None => Possible::only(false),
        })
    }

    fn equals(&self, left: &Expr, right: &Expr) -> Option<Possible> {
        if let (Some(left), Some(right)) = (self.entity(left), self.entity(right)) {
            return Some(Possible::only(left == right));
        }
        Some(Possible::false_unless(
            self.types().entity_type(left)? == self.types().entity_type(right)?,
        ))
    }

    fn is_in(&self, member: &Expr, group: &Expr) -> Option<Possible> {
        if let ExprKind::Set(_) = group.expr_kind() {
            return self.any_member(group, |group| self.is_in(member, group));
        }
        let (member_type, group_type) =
            (self.types().entity_type(member)?, self.types().entity_type(group)?);
        if member_type.is_action() {
            let (action, group) = (self.entity(member)?, self.entity(group)?);
            return Some(Possible::only(self.schema.lineage(action).contains(&group)));
        }
        let may_be_in =
            member_type == group_type || self.schema.may_be_in(&member_type, &group_type);
        Some(Possible::false_unless(may_be_in))
    }

    /// Whether some member of a set that is written out passes a test.
    fn any_member(&self, set: &Expr, test: impl Fn(&Expr) -> Option<Possible>) -> Option<Possible> {
        let ExprKind::Set(members) = set.expr_kind() else { return None };
        let mut result = Possible::only(false);
        for member in members.iter() {
            result = result.or(|| test(member).unwrap_or(Possible::BOTH));
        }
        Some(result)
    }

    /// The entity, if it is the same in every request of this type.
    fn entity<'e>(&'e self, expr: &'e Expr) -> Option<&'e EntityUID> {
        match expr.expr_kind() {
            ExprKind::Var(Var::Action) => Some(&self.env.action),
            ExprKind::Lit(Literal::EntityUID(uid)) => Some(uid),
            _ => None,
        }
    }
}
