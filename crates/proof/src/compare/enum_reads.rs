//! Where requests hold values of an enumerated type that was edited.
//!
//! A version refuses a request with a value that its own schema lacks, as it refuses an action
//! that it lacks. A value that no policy reads is left out, since nothing can hang on it.

use std::collections::BTreeMap;

use precedent_cedar::engine::expression::{all, entity, is_get, literal};
use precedent_cedar::engine::types::{entity_type, is_context};
use precedent_cedar::engine::{ACTION, RequestEnv, Schema, Types};
use precedent_cedar::official::{BinaryOp, EntityType, EntityUID, Expr, ExprKind, Type, Var};

use super::edits::Edits;
use super::elements::{Element, Elements};
use crate::links::LinkKind;

/// The principal, the resource, or an attribute or tag that a policy reads.
#[derive(Debug, PartialEq)]
pub(super) struct EnumRead {
    pub(super) name: EntityType,
    read: Expr,
    is_set: bool,
    /// The tests for the optional values on the way to it.
    guards: Vec<Expr>,
}

pub(super) type EnumReads = BTreeMap<RequestEnv, Vec<EnumRead>>;

/// `schema` admits the requests of both versions.
pub(super) fn list(edits: &Edits<'_>, schema: &Schema, elements: &Elements) -> EnumReads {
    let schemas = [edits.old, edits.new].into_iter().filter_map(|it| it.schema.as_deref());
    let mut edited: Vec<&EntityType> = schemas.flat_map(|it| it.enums().keys()).collect();
    edited.retain(|name| elements.contains_key(&Element::Type((*name).clone())));
    let mut by_env = EnumReads::new();
    if edited.is_empty() {
        return by_env;
    }
    let statements = edits.old.policies.statements.iter().chain(&edits.new.policies.statements);
    let widest = Vec::from_iter(statements.filter_map(|it| LinkKind::WIDEST.policy(&it.template)));
    let scope = [Expr::var(Var::Principal), Expr::var(Var::Resource)];
    for env in schema.envs() {
        let lineage = [edits.old.lineage(&env.action), edits.new.lineage(&env.action)].concat();
        let applying = widest.iter().filter(|policy| policy.reach[ACTION].admits(&lineage));
        let parts = scope.iter().chain(applying.flat_map(|it| it.condition.subexpressions()));
        let reads = by_env.entry(env.clone()).or_default();
        for read in parts.filter_map(|part| EnumRead::of(part, Types { schema, env })) {
            if edited.contains(&&read.name) && !reads.contains(&read) {
                reads.push(read);
            }
        }
    }
    by_env
}

/// Whether a read may give a value of this type that no [`EnumRead`] accounts for.
pub(super) fn is_unfollowed(read: &Expr, name: &EntityType, types: Types<'_>) -> bool {
    (is_context(read) || is_get(read))
        && types.declared(read).is_none_or(|declared| holds(declared, name))
        && EnumRead::of(read, types).is_none()
}

fn holds(declared: &Type, name: &EntityType) -> bool {
    match declared {
        Type::Entity(kind) => entity_type(kind) == Some(name),
        Type::Set { element_type: Some(member) } => holds(member, name),
        Type::Record { attrs, .. } => attrs.iter().any(|(_, it)| holds(&it.attr_type, name)),
        _ => false,
    }
}

impl EnumRead {
    fn of(read: &Expr, types: Types<'_>) -> Option<Self> {
        let guards = guards(read, types).filter(|_| literal(read).is_none())?;
        let name = types.target_types(read)?.pop()?;
        Some(Self { name, read: read.clone(), is_set: types.entity_type(read).is_none(), guards })
    }

    /// True of the requests that have some other value here.
    pub(super) fn is_outside(&self, values: &[EntityUID]) -> Expr {
        let has = if self.is_set { Expr::contains_all } else { Expr::contains };
        let is_inside = has(Expr::set(values.iter().map(entity)), self.read.clone());
        all(&[&self.guards[..], &[Expr::not(is_inside)]].concat())
    }
}

/// Nothing for what is not a plain chain of attributes and named tags.
fn guards(read: &Expr, types: Types<'_>) -> Option<Vec<Expr>> {
    match read.expr_kind() {
        ExprKind::Var(_) | ExprKind::Lit(_) => Some(Vec::new()),
        ExprKind::GetAttr { expr: owner, attr } => {
            let mut tests = guards(owner, types)?;
            let (_, is_required) = types.path(read)?.declared(types.schema)?;
            if !is_required {
                tests.push(Expr::has_attr(Expr::clone(owner), attr.clone()));
            }
            Some(tests)
        }
        ExprKind::BinaryApp { op: BinaryOp::GetTag, arg1: owner, arg2: key } => {
            let mut tests = [guards(owner, types)?, guards(key, types)?].concat();
            tests.push(Expr::has_tag(Expr::clone(owner), Expr::clone(key)));
            Some(tests)
        }
        _ => None,
    }
}
