//! The declared types of the expressions that read a request, for one request type.

use std::collections::BTreeSet;
use std::fmt;

use smol_str::SmolStr;

use crate::engine::expression::is_get;
use crate::engine::schema::{RequestEnv, Schema};
use crate::official::{
    Attributes, BinaryOp, EntityKind, EntityType, EntityUID, Expr, ExprKind, Literal, Type, Var,
};

/// What holds an attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Holder {
    Entity(EntityType),
    /// The value of any tag of such an entity.
    Tag(EntityType),
    /// Of this action.
    Context(EntityUID),
}

/// A place in the schema where a value's type is declared.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SchemaPath {
    pub holder: Holder,
    pub steps: Vec<SmolStr>,
}

/// A schema, as one type of request sees it.
#[derive(Clone, Copy, Debug)]
pub struct Types<'a> {
    pub schema: &'a Schema,
    pub env: &'a RequestEnv,
}

impl SchemaPath {
    pub fn of(holder: Holder) -> Self {
        Self { holder, steps: Vec::new() }
    }

    pub fn child(&self, step: &SmolStr) -> Self {
        Self {
            holder: self.holder.clone(),
            steps: [&self.steps[..], std::slice::from_ref(step)].concat(),
        }
    }

    pub fn is_inside(&self, outer: &Self) -> bool {
        self.holder == outer.holder
            && self.steps.len() > outer.steps.len()
            && self.steps.starts_with(&outer.steps)
    }

    /// The type here, and whether a value is required.
    pub fn declared<'s>(&self, schema: &'s Schema) -> Option<(&'s Type, bool)> {
        let field = |attributes: &'s Attributes, step: &SmolStr| {
            attributes.get_attr(step).map(|it| (&*it.attr_type, it.is_required))
        };
        let (mut found, rest) = match &self.holder {
            Holder::Tag(name) => ((schema.entity_type(name)?.tag_type()?, false), &self.steps[..]),
            Holder::Context(action) => {
                ((schema.declared().context_type(action)?, true), &self.steps[..])
            }
            Holder::Entity(name) => {
                let (first, rest) = self.steps.split_first()?;
                (field(schema.entity_type(name)?.attributes(), first)?, rest)
            }
        };
        for step in rest {
            let Type::Record { attrs, .. } = found.0 else { return None };
            found = field(attrs, step)?;
        }
        Some(found)
    }
}

impl fmt::Display for SchemaPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.holder {
            Holder::Entity(name) => write!(f, "{name}")?,
            Holder::Tag(name) => write!(f, "{name} tags")?,
            Holder::Context(action) => write!(f, "{action}.context")?,
        }
        self.steps.iter().try_for_each(|step| write!(f, ".{step}"))
    }
}

impl<'a> Types<'a> {
    /// Where the value is declared that an expression reads.
    pub fn path(self, expr: &Expr) -> Option<SchemaPath> {
        match expr.expr_kind() {
            ExprKind::Var(Var::Context) => {
                Some(SchemaPath::of(Holder::Context(self.env.action.clone())))
            }
            ExprKind::GetAttr { expr, attr } => Some(self.owner(expr)?.child(attr)),
            ExprKind::BinaryApp { op: BinaryOp::GetTag, arg1, .. } => {
                Some(SchemaPath::of(Holder::Tag(self.entity_type(arg1)?)))
            }
            _ => None,
        }
    }

    /// Where the attributes of an entity or a record are declared.
    pub fn owner(self, expr: &Expr) -> Option<SchemaPath> {
        let of_entity = |name| SchemaPath::of(Holder::Entity(name));
        if !is_get(expr) && !is_context(expr) {
            return self.entity_type(expr).map(of_entity);
        }
        // Asking for both the path and the entity type would double the time with each step.
        let path = self.path(expr)?;
        match path.declared(self.schema) {
            Some((Type::Entity(kind), _)) => {
                entity_type(kind).cloned().map(of_entity).or(Some(path))
            }
            _ => Some(path),
        }
    }

    pub fn declared(self, expr: &Expr) -> Option<&'a Type> {
        Some(self.path(expr)?.declared(self.schema)?.0)
    }

    /// Nothing for what is not an entity, and in doubt.
    pub fn entity_type(self, expr: &Expr) -> Option<EntityType> {
        match expr.expr_kind() {
            ExprKind::Var(Var::Principal) => Some(self.env.principal.clone()),
            ExprKind::Var(Var::Action) => Some(self.env.action.entity_type().clone()),
            ExprKind::Var(Var::Resource) => Some(self.env.resource.clone()),
            ExprKind::Lit(Literal::EntityUID(uid)) => Some(uid.entity_type().clone()),
            ExprKind::If { then_expr, else_expr, .. } => self
                .entity_type(then_expr)
                .filter(|name| self.entity_type(else_expr).as_ref() == Some(name)),
            _ => member_type(self.declared(expr).filter(|it| matches!(it, Type::Entity(_)))?),
        }
    }

    /// The types of the entities after an `in`. Nothing in doubt.
    pub fn target_types(self, expr: &Expr) -> Option<Vec<EntityType>> {
        match expr.expr_kind() {
            ExprKind::Set(members) => {
                members.iter().map(|member| self.entity_type(member)).collect()
            }
            _ => Some(vec![self.entity_type(expr).or_else(|| member_type(self.declared(expr)?))?]),
        }
    }

    /// Whether an expression has a value on every request, with no `has` before it.
    pub fn is_always_there(self, expr: &Expr) -> bool {
        match expr.expr_kind() {
            ExprKind::Var(_) | ExprKind::Lit(_) => true,
            ExprKind::GetAttr { expr: owner, .. } => {
                let declared = self.path(expr).and_then(|path| path.declared(self.schema));
                matches!(declared, Some((_, true))) && self.is_always_there(owner)
            }
            _ => false,
        }
    }
}

/// The types that an entity of this type may be in, at any depth.
pub fn parent_types<'s>(schema: &'s Schema, member: &EntityType) -> BTreeSet<&'s EntityType> {
    schema.declared().entity_type_names().filter(|group| schema.may_be_in(member, group)).collect()
}

pub fn fields(declared: &Type) -> Option<&Attributes> {
    match declared {
        Type::Record { attrs, .. } => Some(attrs),
        _ => None,
    }
}

pub fn is_context(expr: &Expr) -> bool {
    matches!(expr.expr_kind(), ExprKind::Var(Var::Context))
}

/// The type of an entity, or of the entities in a set.
fn member_type(declared: &Type) -> Option<EntityType> {
    match declared {
        Type::Entity(kind) => entity_type(kind).cloned(),
        Type::Set { element_type } => member_type(element_type.as_deref()?),
        _ => None,
    }
}

pub fn entity_type(kind: &EntityKind) -> Option<&EntityType> {
    match kind {
        EntityKind::Entity(types) => types.get_single_entity(),
        EntityKind::AnyEntity => None,
    }
}
