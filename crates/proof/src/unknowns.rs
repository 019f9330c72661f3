//! Makes an unsat result hold for every value of some literals.
//!
//! Each is replaced by an attribute of a fresh entity, which the solver may give any value. A literal
//! with a `${Name}` in it needs that, because only a deployment knows its value. A long list is first
//! tried that way, because its members cost the solver much and often do not matter.

use foldhash::HashSet;
use precedent_cedar::engine::expression::{entity, map_operands};
use precedent_cedar::engine::host::placeholders::{can_be_equal, first_placeholder};
use precedent_cedar::engine::{Project, Request, Schema, Types};
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::validator::types::{EntityLUB, OpenTag};
use precedent_cedar::official::{
    Attributes, Eid, EntityKind, EntityType, EntityUID, Expr, ExprKind, Literal, Type,
    ValidatorEntityType, ValidatorSchema, ast,
};

use crate::conditions::Conditions;
use crate::cvc5::Solver;
use crate::symcc;

/// A list with more members than this is long.
const SHORT_LIST: usize = 20;

/// Asks the solver about conditions of which some parts may be unknown.
pub(crate) struct Unknowns<'a> {
    pub(crate) project: &'a Project,
    pub(crate) solver: &'a Solver,
    pub(crate) types: Types<'a>,
    /// Gives the entity that the user wrote for one in the conditions.
    pub(crate) as_written: &'a dyn Fn(&EntityUID) -> EntityUID,
}

impl Unknowns<'_> {
    /// Whether the conditions are unsat, whatever the members of their long lists are.
    pub(crate) fn are_unsat(&self, conditions: &Conditions) -> bool {
        let is_long =
            |it: &&Expr| matches!(it.expr_kind(), ExprKind::Set(it) if it.len() > SHORT_LIST);
        let mut lists =
            Vec::from_iter(conditions.iter().flat_map(Expr::subexpressions).filter(is_long));
        lists.retain(|it| type_of(it).is_some());
        if lists.is_empty() {
            return matches!(self.model(conditions), Ok(None));
        }
        self.are_always_unsat(conditions, lists) == Ok(true)
    }

    /// A model of the conditions as they are spelt, or `None` if they are unsat for all names.
    pub(crate) fn model(&self, conditions: &Conditions) -> Result<Option<Request>, String> {
        let model = symcc::model(self.solver, conditions, self.types)?;
        let mut unknown =
            conditions.iter().flat_map(Expr::subexpressions).filter(|it| self.is_unknown(it));
        if model.is_some()
            || unknown.next().is_none()
            || self.are_always_unsat(conditions, Vec::new())?
        {
            return Ok(model);
        }
        let mut parts = conditions.iter().flat_map(Expr::subexpressions);
        let name = parts.find_map(|it| self.name_in(it)).unwrap_or("a parameter".into());
        Err(format!("the answer depends on the value of `{name}`, which only a deployment knows"))
    }

    /// Leaves the unknown names free, and the parts that are already in `free`.
    fn are_always_unsat<'c>(
        &self,
        conditions: &'c Conditions,
        mut free: Vec<&'c Expr>,
    ) -> Result<bool, String> {
        let (mut general, mut seen) = (conditions.clone(), HashSet::default());
        let parts = conditions.iter().flat_map(Expr::subexpressions).filter(|it| seen.insert(*it));
        let (unknown, spelt): (Vec<&Expr>, Vec<&Expr>) = parts.partition(|it| self.is_unknown(it));
        // The solver is told only which literals differ whatever the names stand for.
        for (index, &first) in unknown.iter().enumerate() {
            let others = unknown[..index].iter().chain(&spelt).filter(|it| self.differ(first, it));
            general.unwanted.extend(others.map(|&it| Expr::is_eq(first.clone(), it.clone())));
        }
        free.extend(unknown);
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
        matches!((first.expr_kind(), second.expr_kind()), (ExprKind::Lit(_), ExprKind::Lit(_)))
            && type_of(first) == type_of(second)
            && self
                .text_of(first)
                .zip(self.text_of(second))
                .is_some_and(|(a, b)| !can_be_equal(&a, &b))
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

/// `None` for what a value cannot replace: an action, the name of an attribute, or what may fail.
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
            let first = type_of(members.first()?);
            let is_alike =
                |it: &Expr| matches!(it.expr_kind(), ExprKind::Lit(_)) && type_of(it) == first;
            members.iter().all(is_alike).then_some(Type::Set { element_type: Some(first?.into()) })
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
    let (attributes, tag) =
        (Attributes::with_required_attributes(attributes), OpenTag::ClosedAttributes);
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
