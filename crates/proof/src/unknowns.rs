//! Makes an unsat result hold for every value of some literals.
//!
//! Each is replaced by an attribute of a fresh entity, which the solver may give any value. A literal
//! with a `${Name}` in it needs that, because only a deployment knows its value. A long list is first
//! tried that way, because its members cost the solver much and often do not matter.

use foldhash::HashSet;
use precedent_cedar::engine::expression::{entity, long_list, map_operands, operands};
use precedent_cedar::engine::host::placeholders::{can_be_equal, first_placeholder};
use precedent_cedar::engine::{Project, Schema, Types};
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::validator::types::{EntityLUB, OpenTag::ClosedAttributes};
use precedent_cedar::official::{
    Attributes, Eid, EntityKind, EntityType, EntityUID, Expr, ExprKind, Literal, Type,
    ValidatorEntityType, ValidatorSchema, ast,
};

use crate::Solver;
use crate::conditions::Conditions;
use crate::symcc::{self, Model};

/// Asks the solver about conditions of which some parts may be unknown.
pub(crate) struct Unknowns<'a> {
    pub(crate) project: &'a Project,
    pub(crate) solver: &'a Solver,
    pub(crate) types: Types<'a>,
    /// Gives the entity that the user wrote for one in the conditions.
    pub(crate) as_written: &'a dyn Fn(&EntityUID) -> EntityUID,
}

impl Unknowns<'_> {
    /// Whether the conditions are unsat for any long lists that overlap as theirs do.
    pub(crate) fn are_unsat(&self, conditions: &Conditions) -> bool {
        let (mut general, mut lists) = (conditions.clone(), conditions.parts());
        let is_known = |members: &[Expr]| !members.iter().any(|it| self.is_unknown(it));
        lists.retain(|it| long_list(it).is_some_and(is_known));
        if lists.is_empty() {
            return matches!(self.model(conditions), Ok(None));
        }
        let members = Vec::from_iter(lists.iter().map(|it| HashSet::from_iter(operands(it))));
        for (&list, own) in lists.iter().zip(&members) {
            for (&other, others) in lists.iter().zip(&members) {
                if own.is_superset(others) {
                    let has_all = Expr::contains_all(list.clone(), other.clone());
                    general.unwanted.push(Expr::not(has_all));
                } else if own.is_disjoint(others) && type_of(list) == type_of(other) {
                    general.unwanted.push(Expr::contains_any(list.clone(), other.clone()));
                }
            }
        }
        self.are_always_unsat(&general, &lists) == Ok(true)
    }

    /// A model of the conditions as they are spelt, or `None` if they are unsat for all names.
    pub(crate) fn model(&self, conditions: &Conditions) -> Model {
        if let Some(model) = symcc::model(self.solver, conditions, self.types)? {
            return Ok(Some(model));
        }
        let parts = conditions.parts();
        if !parts.iter().any(|it| self.is_unknown(it)) || self.are_always_unsat(conditions, &[])? {
            return Ok(None);
        }
        let name = parts.iter().find_map(|it| self.name_in(it)).unwrap_or("a parameter".into());
        Err(format!("the answer depends on the value of `{name}`, which only a deployment knows"))
    }

    /// Leaves the unknown names free, and these lists.
    fn are_always_unsat(&self, conditions: &Conditions, lists: &[&Expr]) -> Result<bool, String> {
        let (mut general, parts) = (conditions.clone(), conditions.parts().into_iter());
        let (unknown, spelt): (Vec<&Expr>, Vec<&Expr>) = parts.partition(|it| self.is_unknown(it));
        // The solver is told only which literals differ whatever the names stand for.
        for (index, &first) in unknown.iter().enumerate() {
            let others = unknown[..index].iter().chain(&spelt).filter(|it| self.differ(first, it));
            general.unwanted.extend(others.map(|&it| Expr::is_eq(first.clone(), it.clone())));
        }
        let free = [lists, &unknown].concat();
        let Some((schema, holder)) = with_holder(self.types.schema, &free) else {
            return Ok(false);
        };
        let general = general.map(|it| replaced(it, &free, &holder));
        Ok(symcc::model(self.solver, &general, Types { schema: &schema, ..self.types })?.is_none())
    }

    fn is_unknown(&self, expr: &Expr) -> bool {
        let numbers = &self.project.policies.deployment.unknown_numbers;
        matches!(expr.expr_kind(), ExprKind::Lit(Literal::Long(it)) if numbers.contains(it))
            || self.name_in(expr).is_some()
    }

    fn name_in(&self, expr: &Expr) -> Option<String> {
        first_placeholder(&self.text_of(expr)?).map(str::to_owned)
    }

    fn differ(&self, first: &Expr, second: &Expr) -> bool {
        let texts = self.text_of(first).zip(self.text_of(second));
        matches!((first.expr_kind(), second.expr_kind()), (ExprKind::Lit(_), ExprKind::Lit(_)))
            && type_of(first) == type_of(second)
            && texts.is_some_and(|(first, second)| !can_be_equal(&first, &second))
    }

    /// The text that an expression has written in it, apart from its operands.
    fn text_of(&self, expr: &Expr) -> Option<String> {
        Some(match expr.expr_kind() {
            ExprKind::Lit(Literal::String(text)) => text.to_string(),
            ExprKind::Lit(Literal::EntityUID(uid)) => id_of(&(self.as_written)(uid)).to_owned(),
            ExprKind::Like { pattern, .. } => pattern.to_string(),
            ExprKind::GetAttr { attr, .. } | ExprKind::HasAttr { attr, .. } => attr.to_string(),
            _ => return None,
        })
    }
}

/// `None` for what a value cannot replace: an action, or the name of an attribute.
fn type_of(expr: &Expr) -> Option<Type> {
    match expr.expr_kind() {
        ExprKind::Lit(Literal::EntityUID(uid)) if !uid.is_action() => {
            let types = EntityLUB::single_entity(uid.entity_type().clone());
            Some(Type::Entity(EntityKind::Entity(types)))
        }
        ExprKind::Lit(Literal::String(_)) => Some(Type::String),
        ExprKind::Lit(Literal::Long(_)) => Some(Type::Long),
        ExprKind::Like { .. } => Some(Type::primitive_boolean()),
        ExprKind::Set(members) => {
            let first = type_of(members.first()?)?;
            let is_alike = members.iter().all(|it| type_of(it).as_ref() == Some(&first));
            is_alike.then(|| Type::Set { element_type: Some(first.into()) })
        }
        _ => None,
    }
}

/// The schema with a fresh type, and an entity of it, whose attributes `0`, `1`, … can hold the parts.
fn with_holder(schema: &Schema, parts: &[&Expr]) -> Option<(Schema, Expr)> {
    let mut names = (0..).map_while(|number| format!("Unknown{number}").parse::<EntityType>().ok());
    let name = names.find(|name| schema.entity_type(name).is_none())?;
    let mut attributes = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        attributes.push((index.to_string().into(), type_of(part)?.into()));
    }
    let (attributes, tag) = (Attributes::with_required_attributes(attributes), ClosedAttributes);
    let holder = ValidatorEntityType::new_standard(name.clone(), [], attributes, tag, None, None);
    let types = schema.declared().entity_types().cloned().chain([holder]);
    let declared = ValidatorSchema::new(types, schema.declared().action_ids().cloned());
    let holder = EntityUID::from_components(name, Eid::new(""), None);
    Some((schema.with_declarations(declared), entity(&holder)))
}

fn replaced(expr: &Expr, parts: &[&Expr], holder: &Expr) -> Expr {
    let Some(index) = parts.iter().position(|it| *it == expr) else {
        return map_operands(expr, |operand| replaced(operand, parts, holder));
    };
    let value = Expr::get_attr(holder.clone(), index.to_string().into());
    let ExprKind::Like { expr: text, .. } = expr.expr_kind() else { return value };
    // It still fails where its operand does.
    let anything = ast::Pattern::from(vec![ast::PatternElem::Wildcard]);
    Expr::and(Expr::like(replaced(text, parts, holder), anything), value)
}
