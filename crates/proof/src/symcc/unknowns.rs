//! Makes an unsat result hold for every value of the names that only a deployment knows.
//!
//! A literal with a `${Name}` in it is replaced by an attribute of a fresh entity, which the solver
//! may give any value. It is told only which literals differ whatever the names stand for.

use std::collections::HashSet;

use precedent_cedar::engine::expression::{entity, map_operands};
use precedent_cedar::engine::host::placeholders::{can_be_equal, first_placeholder};
use precedent_cedar::engine::{Project, Request, RequestEnv, Schema};
use precedent_cedar::official::validator::types::{EntityLUB, OpenTag};
use precedent_cedar::official::{
    Attributes, Eid, EntityKind, EntityType, EntityUID, Expr, ExprKind, Literal, Type,
    ValidatorEntityType, ValidatorSchema, ast,
};

use super::Conditions;
use crate::cvc5::Solver;

/// Tells which parts of some conditions are unknown.
pub(crate) struct Unknowns<'a> {
    pub(crate) project: &'a Project,
    /// Gives the entity that the user wrote for one in the conditions.
    pub(crate) as_written: &'a dyn Fn(&EntityUID) -> EntityUID,
}

impl Unknowns<'_> {
    /// A model of the conditions as they are spelt, or `None` if they are unsat for all values.
    pub(crate) fn model(
        &self,
        mut conditions: Conditions,
        solver: &Solver,
        schema: &Schema,
        env: &RequestEnv,
    ) -> Result<Option<Request>, String> {
        let written = conditions.clone();
        if let Some(model) = written.clone().model(solver, schema, env)? {
            return Ok(Some(model));
        }
        let numbers = &self.project.policies.deployment.unknown_numbers;
        let (mut unknown, mut spelt, mut name) = (Vec::new(), Vec::new(), None);
        let mut seen = HashSet::new();
        for part in written.iter().flat_map(Expr::subexpressions) {
            let text = self.text_of(part);
            let placeholder = text.as_deref().and_then(first_placeholder).map(str::to_owned);
            let is_number = matches!(part.expr_kind(), ExprKind::Lit(Literal::Long(it)) if numbers.contains(it));
            if text.is_none() && !is_number || !seen.insert(part) {
                continue;
            } else if is_number || placeholder.is_some() {
                unknown.push(part);
                name = name.or(placeholder);
            } else {
                spelt.push(part);
            }
        }
        if unknown.is_empty() {
            return Ok(None);
        }
        let reason = format!(
            "the answer depends on the value of `{}`, which only a deployment knows",
            name.as_deref().unwrap_or("a parameter")
        );
        let types: Option<Vec<Type>> = unknown.iter().map(|part| type_of(part)).collect();
        let (schema, holder) =
            types.and_then(|it| with_holder(schema, it)).ok_or(reason.clone())?;
        for (index, first) in unknown.iter().enumerate() {
            for second in unknown[..index].iter().chain(&spelt) {
                if let (ExprKind::Lit(_), ExprKind::Lit(_)) =
                    (first.expr_kind(), second.expr_kind())
                    && type_of(first) == type_of(second)
                    && let (Some(a), Some(b)) = (self.text_of(first), self.text_of(second))
                    && !can_be_equal(&a, &b)
                {
                    conditions.unwanted.push(Expr::is_eq((*first).clone(), (*second).clone()));
                }
            }
        }
        let general = conditions.map(|condition| Ok(replaced(condition, &unknown, &holder)))?;
        if general.model(solver, &schema, env)?.is_some() { Err(reason) } else { Ok(None) }
    }

    /// The text that an expression has written in it, apart from its operands.
    fn text_of(&self, expr: &Expr) -> Option<String> {
        match expr.expr_kind() {
            ExprKind::Lit(Literal::String(text)) => Some(text.to_string()),
            ExprKind::Lit(Literal::EntityUID(uid)) => {
                Some(AsRef::<str>::as_ref((self.as_written)(uid).eid()).to_owned())
            }
            ExprKind::Like { pattern, .. } => Some(pattern.to_string()),
            ExprKind::GetAttr { attr, .. } | ExprKind::HasAttr { attr, .. } => {
                Some(attr.to_string())
            }
            _ => None,
        }
    }
}

/// `None` for what a value cannot replace: an action, or the name of an attribute.
fn type_of(expr: &Expr) -> Option<Type> {
    match expr.expr_kind() {
        ExprKind::Lit(Literal::EntityUID(uid)) if !uid.is_action() => Some(Type::Entity(
            EntityKind::Entity(EntityLUB::single_entity(uid.entity_type().clone())),
        )),
        ExprKind::Lit(Literal::String(_)) => Some(Type::String),
        ExprKind::Lit(Literal::Long(_)) => Some(Type::Long),
        ExprKind::Like { .. } => Some(Type::primitive_boolean()),
        _ => None,
    }
}

/// The schema with a fresh type, and an entity of it, whose attributes `0`, `1`, … have these types.
fn with_holder(schema: &Schema, types: Vec<Type>) -> Option<(Schema, Expr)> {
    let mut names = (0..).map_while(|number| format!("Unknown{number}").parse::<EntityType>().ok());
    let name = names.find(|name| schema.entity_type(name).is_none())?;
    let numbered =
        types.into_iter().enumerate().map(|(index, it)| (index.to_string().into(), it.into()));
    let (attributes, closed) =
        (Attributes::with_required_attributes(numbered), OpenTag::ClosedAttributes);
    let holder =
        ValidatorEntityType::new_standard(name.clone(), [], attributes, closed, None, None);
    let declared = schema.declared();
    let types = declared.entity_types().cloned().chain([holder]);
    let schema =
        schema.with_declarations(ValidatorSchema::new(types, declared.action_ids().cloned()));
    Some((schema, entity(&EntityUID::from_components(name, Eid::new(""), None))))
}

fn replaced(expr: &Expr, unknown: &[&Expr], holder: &Expr) -> Expr {
    let Some(index) = unknown.iter().position(|it| *it == expr) else {
        return map_operands(expr, |operand| replaced(operand, unknown, holder));
    };
    let value = Expr::get_attr(holder.clone(), index.to_string().into());
    match expr.expr_kind() {
        // It still fails where its operand does.
        ExprKind::Like { expr, .. } => {
            let anything = ast::Pattern::from(vec![ast::PatternElem::Wildcard]);
            Expr::and(Expr::like(replaced(expr, unknown, holder), anything), value)
        }
        _ => value,
    }
}
