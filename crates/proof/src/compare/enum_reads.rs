//! Where requests hold values of an enumerated type that was edited.
//!
//! A version refuses a request with a value that its own schema lacks, as it refuses an action
//! that it lacks. A value that no policy reads is left out, since nothing can hang on it.

use std::collections::{BTreeMap, BTreeSet};

use precedent_cedar::engine::types::entity_type;
use precedent_cedar::engine::{ACTION, Policy, RequestEnv, Schema, Types, expression};
use precedent_cedar::official::{BinaryOp, EntityType, EntityUID, Expr, ExprKind, Type, Var};

use super::edits::Edits;
use super::elements::Element;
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

/// `schema` admits the requests of both versions.
pub(super) fn list(
    edits: &Edits<'_>,
    schema: &Schema,
    elements: &BTreeMap<Element, usize>,
) -> BTreeMap<RequestEnv, Vec<EnumRead>> {
    let schemas = [edits.old, edits.new].into_iter().filter_map(|it| it.schema.as_deref());
    let mut edited: BTreeSet<&EntityType> = schemas.flat_map(|it| it.enums().keys()).collect();
    edited.retain(|name| elements.contains_key(&Element::Type((*name).clone())));
    let mut by_env = BTreeMap::new();
    if edited.is_empty() {
        return by_env;
    }
    let statements = edits.old.policies.statements.iter().chain(&edits.new.policies.statements);
    let policies: Vec<Policy> =
        statements.filter_map(|it| LinkKind::WIDEST.policy(&it.template)).collect();
    let scope = [Expr::var(Var::Principal), Expr::var(Var::Resource)];
    for env in schema.request_envs() {
        let groups = &edits.old.groups(&env.action) | &edits.new.groups(&env.action);
        let lineage: Vec<&EntityUID> = [&env.action].into_iter().chain(&groups).collect();
        let mut parts: Vec<&Expr> = scope.iter().collect();
        for policy in policies.iter().filter(|policy| policy.reach[ACTION].admits(&lineage)) {
            parts.extend(policy.condition.subexpressions());
        }
        let mut reads = Vec::new();
        for part in parts {
            if let Some(read) = EnumRead::of(part, Types { schema, env: &env })
                && edited.contains(&read.name)
                && !reads.contains(&read)
            {
                reads.push(read);
            }
        }
        by_env.insert(env, reads);
    }
    by_env
}

/// Whether a read may give a value of this type that no [`EnumRead`] accounts for.
pub(super) fn is_unfollowed(read: &Expr, name: &EntityType, types: Types<'_>) -> bool {
    let is_read = matches!(
        read.expr_kind(),
        ExprKind::Var(Var::Context)
            | ExprKind::GetAttr { .. }
            | ExprKind::BinaryApp { op: BinaryOp::GetTag, .. }
    );
    is_read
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
        if matches!(read.expr_kind(), ExprKind::Lit(_)) {
            return None;
        }
        let guards = guards(read, types)?;
        let name = types.target_types(read)?.pop()?;
        Some(Self { name, read: read.clone(), is_set: types.entity_type(read).is_none(), guards })
    }

    /// True of the requests that have some other value here.
    pub(super) fn is_outside(&self, values: &[EntityUID]) -> Expr {
        let (listed, read) = (Expr::set(values.iter().map(expression::entity)), self.read.clone());
        let is_inside = if self.is_set {
            Expr::contains_all(listed, read)
        } else {
            Expr::contains(listed, read)
        };
        let mut tests = self.guards.clone();
        tests.push(Expr::not(is_inside));
        expression::all(&tests)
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
