//! Rewrites a version's policies so that, on requests of the merged project, they act as they do on
//! that version's own view of them.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;

use precedent_base::model::Effect;
use precedent_cedar::engine::expression::literal;
use precedent_cedar::engine::{EntityData, Holder, Policy, SchemaPath, Types, example, expression};
use precedent_cedar::official::{BinaryOp, EntityType, EntityUID, Expr, ExprKind, Type, Value};
use smol_str::SmolStr;

use super::edits::Obstacle;
use super::elements::{Element, ValueEdit, listed_data};
use super::enum_reads;
use super::hierarchy::{Edge, LackingParent, lacking_parents, own_edges};
use super::merged::EditedValue;
use super::version::Version;
use crate::groups::with_groups;

/// Edited fixed entities that one read is told apart from.
const MOST_PINNED: usize = 100;

/// Rewrites for one version and one type of request.
#[derive(Debug)]
pub(super) struct Rewriter<'a> {
    pub(super) version: &'a Version<'a>,
    pub(super) types: Types<'a>,
    pub(super) edges: Vec<Edge<'a>>,
    pub(super) lacking_parents: Vec<LackingParent<'a>>,
    /// Why a rewriting is not faithful, each naming the edit that stands in the way.
    obstacles: RefCell<BTreeSet<Obstacle>>,
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(version: &'a Version<'a>, types: Types<'a>) -> Self {
        Self {
            version,
            types,
            edges: own_edges(version),
            lacking_parents: lacking_parents(version),
            obstacles: RefCell::default(),
        }
    }

    pub(super) fn into_obstacles(self) -> BTreeSet<Obstacle> {
        self.obstacles.into_inner()
    }

    pub(super) fn policy<'p>(&self, policy: Cow<'p, Policy>) -> Cow<'p, Policy> {
        if policy.effect == Effect::Forbid {
            self.give_up_on_required_reads(&policy.condition);
        }
        let condition = self.with_own_groups(self.expr(&policy.condition));
        if condition == policy.condition {
            policy
        } else {
            Cow::Owned(policy.with_condition(condition))
        }
    }

    pub(super) fn enum_guard(&self) -> Option<Policy> {
        let guard = self.version.enum_guard(self.types.env)?;
        Some(self.policy(Cow::Owned(guard)).into_owned())
    }

    /// Data that a schema does not declare can still arrive, unless it is held to that schema.
    pub(super) fn give_up_unless_binding(&self, cause: usize) {
        if self.version.project(Some(cause)).data_schema().is_none() {
            self.give_up(cause, "changed, a policy reads it, and the data need not fit the schema");
        }
    }

    pub(super) fn give_up(&self, cause: usize, why: &str) {
        self.obstacles.borrow_mut().insert(Obstacle { cause, why: why.to_owned() });
    }

    /// A version refuses a request that lacks a value which its schema requires. A permit that fails
    /// on such a request acts the same, but a forbid that fails lets it through.
    fn give_up_on_required_reads(&self, forbid: &Expr) {
        if self.version.merged.values.is_empty() {
            return;
        }
        for path in forbid.subexpressions().filter_map(|part| self.types.path(part)) {
            if let Some(value) = self.edited_value(&path)
                && matches!(value.edit, ValueEdit::NowRequired | ValueEdit::NowOptional)
                && self.requires(value)
            {
                self.give_up(value.cause, "is required in only one version, and a forbid reads it");
            }
        }
    }

    fn requires(&self, value: &EditedValue) -> bool {
        let schema = self.version.project(Some(value.cause)).schema.as_ref();
        matches!(schema.and_then(|it| value.path.declared(it)), Some((_, true)))
    }

    fn with_own_groups(&self, condition: Expr) -> Expr {
        let (merged, action) = (self.version.merged, &self.types.env.action);
        let mut edited =
            merged.elements.iter().filter(|(element, _)| matches!(element, Element::Action(_)));
        let Some((_, cause)) = edited.next() else { return condition };
        let own = self.version.groups(action);
        match with_groups(&condition, self.types, &own) {
            Some(folded) if own != merged.project.groups(action) => folded,
            Some(_) => condition,
            None => {
                let why = "changed, and a policy asks about action groups in a way that the \
                           proof cannot follow";
                self.give_up(*cause, why);
                condition
            }
        }
    }

    pub(super) fn expr(&self, expr: &Expr) -> Expr {
        if let Some(path) = self.types.path(expr) {
            for value in self.version.merged.values.iter().filter(|it| it.path.is_inside(&path)) {
                let why = "changed, and a policy uses the record that holds it as a whole";
                self.give_up(value.cause, why);
            }
        }
        for (name, cause) in self.version.smaller_enums() {
            if enum_reads::is_unfollowed(expr, name, self.types) {
                self.give_up(
                    cause,
                    "changed, and a policy reads it in a way that the proof cannot follow",
                );
            }
        }
        self.owner(expr)
    }

    /// Like `expr`, for a record or an entity of which only one field is read.
    fn owner(&self, expr: &Expr) -> Expr {
        match expr.expr_kind() {
            ExprKind::GetAttr { expr: owner, attr } => self.attribute(owner, attr, Access::Get),
            ExprKind::HasAttr { expr: owner, attr } => self.attribute(owner, attr, Access::Has),
            ExprKind::ExtHasAttr { .. } => {
                let steps = expression::has_by_steps(expr);
                let rewritten = self.expr(&steps);
                if rewritten == steps { expr.clone() } else { rewritten }
            }
            ExprKind::BinaryApp { op: BinaryOp::GetTag, arg1, arg2 } => {
                self.tag(arg1, arg2, Access::Get)
            }
            ExprKind::BinaryApp { op: BinaryOp::HasTag, arg1, arg2 } => {
                self.tag(arg1, arg2, Access::Has)
            }
            ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } => self.membership(arg1, arg2),
            _ => expression::map_operands(expr, |operand| self.expr(operand)),
        }
    }

    fn attribute(&self, owner: &Expr, key: &SmolStr, access: Access) -> Expr {
        let rewritten = self.owner(owner);
        let read = Read {
            has: Expr::has_attr(rewritten.clone(), key.clone()),
            get: Expr::get_attr(rewritten.clone(), key.clone()),
            access,
        };
        let Some(path) = self.types.owner(owner).map(|path| path.child(key)) else {
            let is_named = |path: &SchemaPath| path.steps.last() == Some(key);
            self.give_up_on_untyped_read(&is_named, &|data| data.attrs.get(key).cloned());
            return read.plain();
        };
        let plain = self.declared_value(&path, &read);
        match (&path.holder, path.steps.len()) {
            (Holder::Entity(name), 1) if !self.lacks(&path) => {
                self.pinned(name, &rewritten, &path, &read, plain)
            }
            _ => plain,
        }
    }

    fn tag(&self, owner: &Expr, key: &Expr, access: Access) -> Expr {
        let (rewritten, key) = (self.expr(owner), self.expr(key));
        let read = Read {
            has: Expr::has_tag(rewritten.clone(), key.clone()),
            get: Expr::get_tag(rewritten, key),
            access,
        };
        let tags = |data: &EntityData| {
            if data.tags.is_empty() { None } else { Some(Value::record(data.tags.clone(), None)) }
        };
        let Some(name) = self.types.entity_type(owner) else {
            self.give_up_on_untyped_read(&|path| matches!(path.holder, Holder::Tag(_)), &tags);
            return read.plain();
        };
        for (_, cause, _) in self.differing(&tags).filter(|(uid, ..)| *uid.entity_type() == name) {
            self.give_up(cause, "has other tags, and a policy reads tags of its type");
        }
        self.declared_value(&SchemaPath::of(Holder::Tag(name)), &read)
    }

    fn edited_value(&self, path: &SchemaPath) -> Option<&'a EditedValue> {
        self.version.merged.values.iter().find(|value| value.path == *path)
    }

    fn lacks(&self, path: &SchemaPath) -> bool {
        self.edited_value(path).is_some_and(|value| self.version.lacks_value(value))
    }

    /// A read, as the side's schema has the value.
    fn declared_value(&self, path: &SchemaPath, read: &Read) -> Expr {
        let (Some(value @ EditedValue { edit, cause, .. }), Some((declared, _))) =
            (self.edited_value(path), path.declared(self.types.schema))
        else {
            return read.plain();
        };

        if self.lacks(path) {
            self.give_up_unless_binding(*cause);
        }
        match (edit, read.access) {
            (_, Access::Has) if self.lacks(path) => {
                return Expr::and(read.has.clone(), Expr::val(false));
            }
            (_, Access::Get) if self.lacks(path) => return self.failing(declared),
            (ValueEdit::Retyped, _) => {
                self.give_up(*cause, "changed its type, and a policy reads it")
            }
            (ValueEdit::NowRequired | ValueEdit::NowOptional, Access::Has)
                if self.requires(value) =>
            {
                self.give_up(
                    *cause,
                    "is required in only one version, and a policy tests whether it is there",
                );
            }
            (ValueEdit::NowRequired | ValueEdit::NowOptional, Access::Get) => {
                return self.guarded(read, declared);
            }
            _ => {}
        }
        read.plain()
    }

    /// Gives the side's own value wherever the owner is an edited fixed entity.
    fn pinned(
        &self,
        name: &EntityType,
        owner: &Expr,
        path: &SchemaPath,
        read: &Read,
        plain: Expr,
    ) -> Expr {
        let value_of = |data: &EntityData| data.attrs.get(&path.steps[0]).cloned();
        let may_be = |uid: &EntityUID| {
            uid.entity_type() == name && literal(owner).is_none_or(|it| it == uid)
        };
        let pins: Vec<_> = self.differing(&value_of).filter(|(uid, ..)| may_be(uid)).collect();
        if pins.is_empty() {
            return plain;
        }
        let Some((declared, is_required)) = path.declared(self.types.schema) else {
            for (_, cause, _) in pins {
                self.give_up(cause, "changed in an attribute that the schema does not declare");
            }
            return plain;
        };
        // The validator no longer sees the `has` that came before.
        let mut expr = if read.access == Access::Get && !is_required {
            self.guarded(read, declared)
        } else {
            plain
        };
        for (index, (uid, cause, value)) in pins.into_iter().enumerate() {
            if !self.version.merged.project.assume.fixes(uid) {
                self.give_up(cause, "changed, and only one version says that it is fixed");
            } else if index >= MOST_PINNED {
                self.give_up(cause, "changed along with too many other entities");
                break;
            } else {
                let own = match (read.access, value) {
                    (Access::Has, value) => Expr::val(value.is_some()),
                    (Access::Get, value) => {
                        value.map_or_else(|| self.failing(declared), Expr::from)
                    }
                };
                expr = Expr::ite(Expr::is_eq(owner.clone(), expression::entity(uid)), own, expr);
            }
        }
        expr
    }

    /// The fixed entities in which the side has another value than the merged project, each with
    /// its cause and that value.
    fn differing(
        &self,
        value_of: &dyn Fn(&EntityData) -> Option<Value>,
    ) -> impl Iterator<Item = (&'a EntityUID, usize, Option<Value>)> {
        let merged = self.version.merged;
        merged.entities().filter_map(move |(uid, cause)| {
            let [own, common] = [self.version.project(Some(cause)), &merged.project]
                .map(|it| value_of(&listed_data(it, uid)?));
            if own == common { None } else { Some((uid, cause, own)) }
        })
    }

    /// For a read whose owner's type is not known.
    fn give_up_on_untyped_read(
        &self,
        may_be: &dyn Fn(&SchemaPath) -> bool,
        value_of: &dyn Fn(&EntityData) -> Option<Value>,
    ) {
        let values = self.version.merged.values.iter().filter(|value| may_be(&value.path));
        let entities = self.differing(value_of).map(|(_, cause, _)| cause);
        for cause in values.map(|value| value.cause).chain(entities) {
            self.give_up(
                cause,
                "changed, and a policy may read it in a way that the proof cannot follow",
            );
        }
    }

    fn guarded(&self, read: &Read, declared: &Type) -> Expr {
        Expr::ite(read.has.clone(), read.get.clone(), self.failing(declared))
    }

    /// An expression of this type that fails, as reading an absent value does.
    fn failing(&self, declared: &Type) -> Expr {
        let overflow = Expr::less(Expr::add(Expr::val(i64::MAX), Expr::val(1)), Expr::val(0));
        let (first, second) = match declared {
            // The validator would take a literal for the only value.
            Type::Bool(_) => (Expr::val(true), Expr::val(false)),
            _ => (self.example(declared), self.example(declared)),
        };
        Expr::ite(overflow, first, second)
    }

    /// The validator refuses an empty set.
    fn example(&self, declared: &Type) -> Expr {
        match declared {
            Type::Set { element_type: Some(element) } => Expr::set([self.example(element)]),
            _ => example::value(declared, self.types.schema.enums()).into(),
        }
    }
}

/// What an expression does with an attribute or a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Access {
    Has,
    Get,
}

/// A use of an attribute or a tag, in both its forms.
#[derive(Debug)]
struct Read {
    has: Expr,
    get: Expr,
    access: Access,
}

impl Read {
    fn plain(&self) -> Expr {
        if self.access == Access::Has { self.has.clone() } else { self.get.clone() }
    }
}
