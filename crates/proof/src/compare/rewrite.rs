//! Rewrites a version's policies so that, on requests of the merged project, they act as they do on
//! that version's own view of them.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;

use precedent_base::model::Effect;
use precedent_cedar::engine::expression::{self, entity, is_get, literal};
use precedent_cedar::engine::scope::may_match;
use precedent_cedar::engine::{EntityData, Holder, Policy, SchemaPath, Types, example};
use precedent_cedar::official::{BinaryOp, EntityType, EntityUID, Expr, ExprKind, Type, Value};
use smol_str::SmolStr;

use super::elements::{Element, ValueEdit};
use super::enum_reads::is_unfollowed;
use super::merged::EditedValue;
use super::version::{Edge, Version};
use crate::environment::{asks_for_groups, specialised};

/// Edited fixed entities that one read is told apart from.
const MOST_PINNED: usize = 100;

pub(super) const TOO_MANY: &str = "changed along with too many other entities";

/// The edits about which nothing can be proved. Each is a cause, and the rest of a sentence that
/// starts with the name of what was edited.
pub(super) type Obstacles = BTreeSet<(usize, String)>;

/// Rewrites for one version and one request environment.
#[derive(Debug)]
pub(super) struct Rewriter<'a> {
    pub(super) version: &'a Version<'a>,
    pub(super) types: Types<'a>,
    pub(super) edges: Vec<Edge<EntityUID>>,
    pub(super) lacking_parents: Vec<Edge<&'a EntityType>>,
    /// The action's groups, as this version has them.
    groups: BTreeSet<EntityUID>,
    /// Why a rewriting is not faithful.
    pub(super) obstacles: RefCell<Obstacles>,
}

/// A use of an attribute or a tag, in both its forms.
struct Read {
    has: Expr,
    get: Expr,
    is_get: bool,
}

impl Read {
    fn plain(&self) -> Expr {
        if self.is_get { self.get.clone() } else { self.has.clone() }
    }
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(version: &'a Version<'a>, types: Types<'a>) -> Self {
        let (edges, lacking_parents) = (version.own_edges(), version.lacking_parents());
        let groups = version.groups(&types.env.action);
        Self { version, types, edges, lacking_parents, groups, obstacles: RefCell::default() }
    }

    /// Nothing if its scope cannot match.
    pub(super) fn policy<'p>(&self, policy: Cow<'p, Policy>) -> Option<Cow<'p, Policy>> {
        let (merged, env) = (self.version.merged, self.types.env);
        let lineage = Vec::from_iter([&env.action].into_iter().chain(&self.groups));
        if !may_match(&policy.reach, env, &lineage, None) {
            return None;
        }
        if policy.effect == Effect::Forbid {
            self.give_up_on_required_reads(&policy.condition);
        }
        let mut condition = self.expr(&policy.condition);
        if let Some((_, &cause)) = merged.elements.iter().find(|(it, _)| it.action().is_some()) {
            let with_own_groups = specialised(&condition, env, &lineage);
            if asks_for_groups(&with_own_groups, self.types) {
                self.cannot_follow(cause, "asks about action groups");
            } else if self.groups != merged.project.groups(&env.action) {
                condition = with_own_groups;
            }
        }
        let is_same = condition == policy.condition;
        Some(if is_same { policy } else { Cow::Owned(policy.with_condition(condition)) })
    }

    pub(super) fn enum_guard(&self) -> Option<Policy> {
        Some(self.policy(Cow::Owned(self.version.enum_guard(self.types.env)?))?.into_owned())
    }

    pub(super) fn give_up(&self, cause: usize, why: &str) {
        self.obstacles.borrow_mut().insert((cause, why.to_owned()));
    }

    pub(super) fn cannot_follow(&self, cause: usize, what: &str) {
        let why = format!("changed, and a policy {what} in a way that the proof cannot follow");
        self.give_up(cause, &why);
    }

    /// Data that a schema does not declare can still arrive, unless it is held to that schema.
    pub(super) fn give_up_unless_binding(&self, cause: usize) {
        if self.version.project(Some(cause)).data_schema().is_none() {
            self.give_up(cause, "changed, a policy reads it, and the data need not fit the schema");
        }
    }

    pub(super) fn give_up_unless_fixed(&self, cause: usize, uid: &EntityUID) {
        if !self.version.merged.project.assume.fixes(uid) {
            self.give_up(cause, "changed, and only one version says that it is fixed");
        }
    }

    /// A version refuses a request that lacks a value which its schema requires. A permit that fails
    /// on such a request acts the same, but a forbid that fails lets it through.
    fn give_up_on_required_reads(&self, forbid: &Expr) {
        for value in self.version.merged.values.iter().filter(|it| self.alone_requires(it)) {
            if forbid.subexpressions().any(|it| self.types.path(it).as_ref() == Some(&value.path)) {
                self.give_up(value.cause, "is required in only one version, and a forbid reads it");
            }
        }
    }

    fn alone_requires(&self, value: &EditedValue) -> bool {
        let is_new = self.version.has_made(Some(value.cause));
        value.edit == if is_new { ValueEdit::NowRequired } else { ValueEdit::NowOptional }
    }

    pub(super) fn expr(&self, expr: &Expr) -> Expr {
        let merged = self.version.merged;
        if let Some(path) = self.types.path(expr) {
            for value in merged.values.iter().filter(|it| it.path.is_inside(&path)) {
                let why = "changed, and a policy uses the record that holds it as a whole";
                self.give_up(value.cause, why);
            }
        }
        for (element, &cause) in &merged.elements {
            let Element::Type(name) = element else { continue };
            if self.version.fewer_values(name).is_some() && is_unfollowed(expr, name, self.types) {
                self.cannot_follow(cause, "reads it");
            }
        }
        self.owner(expr)
    }

    /// Like `expr`, for a record or an entity of which only one field is read.
    fn owner(&self, expr: &Expr) -> Expr {
        match expr.expr_kind() {
            ExprKind::GetAttr { expr: owner, attr } | ExprKind::HasAttr { expr: owner, attr } => {
                self.attribute(owner, attr, is_get(expr))
            }
            ExprKind::ExtHasAttr { .. } => self.expr(&expression::has_by_steps(expr)),
            ExprKind::BinaryApp { op: BinaryOp::GetTag | BinaryOp::HasTag, arg1, arg2 } => {
                self.tag(arg1, arg2, is_get(expr))
            }
            ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } => self.membership(arg1, arg2),
            _ => expression::map_operands(expr, |operand| self.expr(operand)),
        }
    }

    fn attribute(&self, written: &Expr, key: &SmolStr, is_get: bool) -> Expr {
        let owner = self.owner(written);
        let [has, get] = [Expr::has_attr, Expr::get_attr].map(|it| it(owner.clone(), key.clone()));
        let read = Read { has, get, is_get };
        let mut edited = self.differing(|data| data.attrs.get(key).cloned());
        let Some(path) = self.types.owner(written).map(|path| path.child(key)) else {
            self.give_up_on_read(|path| path.steps.last() == Some(key), &edited);
            return read.plain();
        };
        let mut expr = self.declared_value(&path, &read);
        let may_be_owner = |uid: &EntityUID| {
            path == SchemaPath::of(Holder::Entity(uid.entity_type().clone())).child(key)
                && literal(&owner).is_none_or(|it| it == uid)
        };
        edited.retain(|(uid, ..)| may_be_owner(uid));
        let is_lacking = self.edited_value(&path).is_some_and(|it| self.version.lacks_value(it));
        if edited.is_empty() || is_lacking {
            return expr;
        }
        // Wherever the owner is an edited fixed entity, the read gives this version's own value.
        let Some((declared, is_required)) = path.declared(self.types.schema) else {
            let why = "changed in an attribute that the schema does not declare";
            edited.iter().for_each(|(_, cause, _)| self.give_up(*cause, why));
            return expr;
        };
        // The validator no longer sees the `has` that came before.
        if is_get && !is_required {
            expr = self.guarded(&read, declared);
        }
        if let Some((_, cause, _)) = edited.get(MOST_PINNED) {
            self.give_up(*cause, TOO_MANY);
        }
        for (uid, cause, value) in edited.into_iter().take(MOST_PINNED) {
            self.give_up_unless_fixed(cause, uid);
            let own = match value {
                Some(value) if is_get => Expr::from(value),
                None if is_get => self.failing(declared),
                _ => Expr::val(value.is_some()),
            };
            expr = Expr::ite(Expr::is_eq(owner.clone(), entity(uid)), own, expr);
        }
        expr
    }

    fn tag(&self, written: &Expr, key: &Expr, is_get: bool) -> Expr {
        let (owner, key) = (self.expr(written), self.expr(key));
        let [has, get] = [Expr::has_tag, Expr::get_tag].map(|it| it(owner.clone(), key.clone()));
        let read = Read { has, get, is_get };
        let tags = |it: EntityData| (!it.tags.is_empty()).then(|| Value::record(it.tags, None));
        let edited = self.differing(tags);
        let Some(name) = self.types.entity_type(written) else {
            self.give_up_on_read(|path| matches!(path.holder, Holder::Tag(_)), &edited);
            return read.plain();
        };
        for (_, cause, _) in edited.iter().filter(|(uid, ..)| *uid.entity_type() == name) {
            self.give_up(*cause, "has other tags, and a policy reads tags of its type");
        }
        self.declared_value(&SchemaPath::of(Holder::Tag(name)), &read)
    }

    fn edited_value(&self, path: &SchemaPath) -> Option<&'a EditedValue> {
        self.version.merged.values.iter().find(|value| value.path == *path)
    }

    /// A read, as this version's schema has the value.
    fn declared_value(&self, path: &SchemaPath, read: &Read) -> Expr {
        let edited = self.edited_value(path).zip(path.declared(self.types.schema));
        let Some((value, (declared, _))) = edited else { return read.plain() };
        if self.version.lacks_value(value) {
            self.give_up_unless_binding(value.cause);
            let is_absent = Expr::and(read.has.clone(), Expr::val(false));
            return if read.is_get { self.failing(declared) } else { is_absent };
        }
        if read.is_get && matches!(value.edit, ValueEdit::NowRequired | ValueEdit::NowOptional) {
            return self.guarded(read, declared);
        } else if value.edit == ValueEdit::Retyped {
            self.give_up(value.cause, "changed its type, and a policy reads it");
        } else if self.alone_requires(value) {
            let why = "is required in only one version, and a policy tests whether it is there";
            self.give_up(value.cause, why);
        }
        read.plain()
    }

    /// The fixed entities in which this version has another value than the merged project.
    fn differing(&self, value_of: impl Fn(EntityData) -> Option<Value>) -> Vec<OwnValue<'a>> {
        let (merged, mut differing) = (self.version.merged, Vec::new());
        for (uid, cause) in merged.entities() {
            let projects = [self.version.project(Some(cause)), &merged.project];
            let [own, common] = projects.map(|it| value_of(it.store.data(uid)?));
            differing.extend((own != common).then_some((uid, cause, own)));
        }
        differing
    }

    /// For a read whose owner's type is not known.
    fn give_up_on_read(&self, may_be: impl Fn(&SchemaPath) -> bool, edited: &[OwnValue<'_>]) {
        let values = self.version.merged.values.iter().filter(|value| may_be(&value.path));
        for cause in values.map(|it| it.cause).chain(edited.iter().map(|(_, cause, _)| *cause)) {
            self.cannot_follow(cause, "may read it");
        }
    }

    fn guarded(&self, read: &Read, declared: &Type) -> Expr {
        Expr::ite(read.has.clone(), read.get.clone(), self.failing(declared))
    }

    /// An expression of this type that fails, as reading an absent value does.
    fn failing(&self, declared: &Type) -> Expr {
        match declared {
            Type::Bool(_) => expression::failure(),
            // The validator refuses an empty set.
            Type::Set { element_type: Some(member) } => Expr::set([self.failing(member)]),
            _ => {
                let any = Expr::from(example::value(declared, self.types.schema.enums()));
                Expr::ite(expression::failure(), any.clone(), any)
            }
        }
    }
}

/// An edited fixed entity, its cause, and a version's value in it.
type OwnValue<'a> = (&'a EntityUID, usize, Option<Value>);
