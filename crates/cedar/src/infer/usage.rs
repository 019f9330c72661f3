//! Walks a policy's expression, and records what each operation says of its operands.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::SmolStr;

use super::classes::{Class, ClassId, Classes, Conflict, Key, Use, add_new, overlap};
use super::environments::Environment;
use super::kind::{ENTITY_OR_SET, Kind, Kinds, ORDERED, WITH_ATTRIBUTES, signature};
use crate::engine::expression::has_by_steps;
use crate::engine::extension;
use crate::official::{BinaryOp, EntityType, EntityUID, Expr, ExprKind, Literal, UnaryOp, Var};

/// What the walks so far have found.
#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    pub(super) classes: Classes,
    /// The class whose fields are the attributes of each holder.
    pub(super) holders: BTreeMap<Holder, ClassId>,
    /// The operands of each `in`.
    pub(super) memberships: BTreeSet<(ClassId, ClassId)>,
    pub(super) mistakes: Vec<Mistake>,
    /// The classes that hold a value from the project's entities, as opposed to its tests.
    pub(super) in_entities: BTreeSet<ClassId>,
}

/// What has attributes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holder {
    Entity(EntityType),
    /// The context of this action.
    Context(EntityUID),
    /// Every entity and record at once, for a walk without an environment.
    Anything,
}

/// An operation that cannot do what its author meant.
#[derive(Clone, Debug)]
pub(super) struct Mistake {
    pub(super) statement: usize,
    pub(super) operation: Expr,
    pub(super) problem: Problem,
}

#[derive(Clone, Debug)]
pub(super) enum Problem {
    /// The operation fails, because an operand can never be what it takes.
    WrongOperand {
        found: Kind,
        wanted: Kinds,
    },
    /// An extension function fails on the arguments that are written out.
    WrongArguments,
    /// The operation compares values that are never equal.
    NeverEqual(Kind, Kind),
    TwoTypes(Box<Conflict>),
}

impl Usage {
    /// Without an environment, all attributes of one name are taken for one value.
    pub(super) fn add(
        &mut self,
        statement: usize,
        condition: &Expr,
        environment: Option<Environment<'_>>,
    ) {
        Walk { usage: self, statement, environment, guards: Vec::new() }.condition(condition);
    }

    /// Looks for mistakes in a policy that applies in no environment, and learns nothing from it.
    pub(super) fn check_alone(&mut self, statement: usize, condition: &Expr) {
        let mut alone = Self::default();
        alone.add(statement, condition, None);
        alone.mistakes.retain(|it| !matches!(it.problem, Problem::TwoTypes(_)));
        self.mistakes.append(&mut alone.mistakes);
    }

    pub(super) fn holder(&mut self, holder: Holder) -> ClassId {
        let data = || Class { is_data: true, ..Class::default() };
        *self.holders.entry(holder).or_insert_with(|| self.classes.add(data()))
    }

    /// The class that holds a field. Without an environment, one class holds all attributes.
    pub(super) fn owner_of(&self, owner: ClassId, key: &Key) -> ClassId {
        match self.holders.get(&Holder::Anything) {
            Some(anything) if *key != Key::Member => *anything,
            _ => owner,
        }
    }

    /// Records conflicts that arose away from any one operation.
    pub(super) fn add_conflicts(&mut self, conflicts: Vec<Conflict>) {
        for conflict in conflicts {
            let Use { statement, operation, .. } = conflict.later.clone();
            self.mistakes.push(Mistake {
                statement,
                operation,
                problem: Problem::TwoTypes(Box::new(conflict)),
            });
        }
    }
}

/// One pass over one policy.
struct Walk<'a> {
    usage: &'a mut Usage,
    statement: usize,
    environment: Option<Environment<'a>>,
    /// The reads that a `has` has made safe at this point.
    guards: Vec<Expr>,
}

impl Walk<'_> {
    /// Returns the result if the environment settles it. Like Cedar's validator, it skips what is
    /// then not evaluated.
    fn condition(&mut self, expr: &Expr) -> Option<bool> {
        let guards_before = self.guards.len();
        match expr.expr_kind() {
            ExprKind::And { left, right } => match self.condition(left) {
                Some(false) => Some(false),
                Some(true) => self.condition(right),
                None => self.condition(right).filter(|result| !result),
            },
            ExprKind::Or { left, right } => {
                let first = self.condition(left);
                if first == Some(true) {
                    return first;
                }
                let mut guards = self.guards.split_off(guards_before);
                let second = self.condition(right);
                let other_guards = self.guards.split_off(guards_before);
                if first == Some(false) {
                    guards = other_guards;
                } else if second != Some(false) {
                    guards.retain(|guard| other_guards.contains(guard));
                }
                self.guards.append(&mut guards);
                if first == Some(false) { second } else { second.filter(|result| *result) }
            }
            ExprKind::UnaryApp { op: UnaryOp::Not, arg } => {
                let result = self.condition(arg);
                self.guards.truncate(guards_before);
                result.map(|result| !result)
            }
            ExprKind::ExtHasAttr { .. } => self.condition(&has_by_steps(expr)),
            _ => {
                if let Some(result) = self.environment.and_then(|it| it.result_of_test(expr)) {
                    return Some(result);
                }
                if let ExprKind::HasAttr { expr: owner, attr } = expr.expr_kind() {
                    let (holder, key) = self.attribute(owner, attr, expr);
                    self.usage.classes.field(holder, &key).is_tested = true;
                    self.guards.push(Expr::get_attr(Expr::clone(owner), attr.clone()));
                } else {
                    self.operand(expr, Kind::Bool.alone(), expr);
                }
                None
            }
        }
    }

    /// The class of an expression's value.
    fn value(&mut self, expr: &Expr) -> ClassId {
        let kind = match expr.expr_kind() {
            ExprKind::Lit(Literal::EntityUID(uid)) => {
                return self.entity(Some(uid.entity_type()), expr);
            }
            ExprKind::Lit(literal) => Kind::of_literal(literal),
            ExprKind::Var(Var::Context) => Kind::Record,
            ExprKind::Var(var) => {
                return self.entity(self.environment.and_then(|it| it.entity_type(*var)), expr);
            }
            ExprKind::Slot(_) | ExprKind::Unknown(_) => Kind::Entity,
            ExprKind::GetAttr { expr: owner, attr } => {
                let (holder, key) = self.attribute(owner, attr, expr);
                let is_needed = !self.guards.contains(expr);
                let field = self.usage.classes.field(holder, &key);
                field.is_needed |= is_needed;
                return field.class;
            }
            ExprKind::If { test_expr, then_expr, else_expr } => {
                return self.branches(test_expr, then_expr, else_expr);
            }
            ExprKind::And { .. }
            | ExprKind::Or { .. }
            | ExprKind::UnaryApp { op: UnaryOp::Not, .. }
            | ExprKind::HasAttr { .. }
            | ExprKind::ExtHasAttr { .. } => {
                let guards_before = self.guards.len();
                self.condition(expr);
                self.guards.truncate(guards_before);
                Kind::Bool
            }
            ExprKind::UnaryApp { op: UnaryOp::Neg, arg } => {
                self.operand(arg, Kind::Long.alone(), expr);
                Kind::Long
            }
            ExprKind::UnaryApp { op: UnaryOp::IsEmpty, arg } => {
                self.operand(arg, Kind::Set.alone(), expr);
                Kind::Bool
            }
            ExprKind::Like { expr: text, .. } => {
                self.operand(text, Kind::String.alone(), expr);
                Kind::Bool
            }
            ExprKind::Is { expr: entity, entity_type } => {
                let class = self.operand(entity, Kind::Entity.alone(), expr);
                add_new(&mut self.usage.classes[class].entity_types, [entity_type.clone()]);
                Kind::Bool
            }
            ExprKind::BinaryApp { op, arg1, arg2 } => return self.binary(*op, arg1, arg2, expr),
            ExprKind::ExtensionFunctionApp { fn_name, args } => {
                return self.call(&fn_name.to_string(), args, expr);
            }
            ExprKind::Set(members) => {
                return self.literal(Kind::Set, members.iter().map(|it| (Key::Member, it)), expr);
            }
            ExprKind::Record(fields) => {
                let fields = fields.iter().map(|(name, it)| (Key::Attribute(name.clone()), it));
                return self.literal(Kind::Record, fields, expr);
            }
        };
        self.known(kind, expr)
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, expr: &Expr) -> ClassId {
        let (set, entity) = (Kind::Set.alone(), Kind::Entity.alone());
        match op {
            BinaryOp::Eq => {
                let (left, right) = (self.value(left), self.value(right));
                self.compare(left, right, expr);
            }
            BinaryOp::Less | BinaryOp::LessEq => {
                let mistakes_before = self.usage.mistakes.len();
                let [left, right] = [left, right].map(|it| self.operand(it, ORDERED, expr));
                if self.usage.mistakes.len() == mistakes_before {
                    self.compare(left, right, expr);
                }
            }
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => {
                self.operand(left, Kind::Long.alone(), expr);
                self.operand(right, Kind::Long.alone(), expr);
                return self.known(Kind::Long, expr);
            }
            BinaryOp::Contains => {
                let (set, value) = (self.operand(left, set, expr), self.value(right));
                let member = self.members(set);
                self.compare(member, value, expr);
            }
            BinaryOp::ContainsAll | BinaryOp::ContainsAny => {
                let sets = [left, right].map(|it| self.operand(it, set, expr));
                let [left, right] = sets.map(|set| self.members(set));
                self.compare(left, right, expr);
            }
            BinaryOp::In => {
                let (member, mistakes_before) = (self.value(left), self.usage.mistakes.len());
                let group = self.operand(right, ENTITY_OR_SET, expr);
                let groups = self.members(group);
                self.require(groups, entity, expr);
                // In `rank in ["a"]`, the list is the mistake, and `rank` is no entity.
                if self.usage.mistakes.len() == mistakes_before {
                    self.require(member, entity, expr);
                    self.usage.memberships.insert((member, group));
                }
            }
            BinaryOp::HasTag | BinaryOp::GetTag => {
                let owner = self.operand(left, entity, expr);
                self.operand(right, Kind::String.alone(), expr);
                let holder = self.holder(left, owner, &Key::Tag);
                let tags = self.usage.classes.field(holder, &Key::Tag).class;
                if op == BinaryOp::GetTag {
                    return tags;
                }
            }
        }
        self.known(Kind::Bool, expr)
    }

    fn call(&mut self, function: &str, arguments: &[Expr], expr: &Expr) -> ClassId {
        let Some((parameters, result)) = signature(function) else {
            return self.usage.classes.add(Class::default());
        };
        for (argument, kind) in arguments.iter().zip(parameters) {
            self.operand(argument, kind.alone(), expr);
        }
        let is_malformed = match arguments.first().map(Expr::expr_kind) {
            Some(ExprKind::Lit(Literal::String(text))) if parameters == [Kind::String] => {
                extension::construct(function, text).is_none()
            }
            _ => false,
        };
        if is_malformed || arguments.len() != parameters.len() {
            self.report(Problem::WrongArguments, expr);
        }
        self.known(result, expr)
    }

    fn branches(&mut self, test: &Expr, then: &Expr, otherwise: &Expr) -> ClassId {
        let guards_before = self.guards.len();
        let result = self.condition(test);
        let first = if result == Some(false) { None } else { Some(self.value(then)) };
        self.guards.truncate(guards_before);
        match first {
            Some(first) if result == Some(true) => first,
            Some(first) => {
                let second = self.value(otherwise);
                self.join(first, second);
                first
            }
            None => self.value(otherwise),
        }
    }

    /// A set or a record that is written out.
    fn literal<'e>(
        &mut self,
        kind: Kind,
        fields: impl Iterator<Item = (Key, &'e Expr)>,
        expr: &Expr,
    ) -> ClassId {
        let class = self.known(kind, expr);
        for (key, value) in fields {
            let (value, owner) = (self.value(value), self.usage.owner_of(class, &key));
            let field = self.usage.classes.field(owner, &key);
            field.is_needed = true;
            let field = field.class;
            self.join(field, value);
        }
        class
    }

    /// The class that has an attribute among its fields, and the attribute's key.
    fn attribute(&mut self, owner: &Expr, name: &SmolStr, expr: &Expr) -> (ClassId, Key) {
        let (class, key) =
            (self.operand(owner, WITH_ATTRIBUTES, expr), Key::Attribute(name.clone()));
        (self.holder(owner, class, &key), key)
    }

    /// The attributes of a variable or a literal belong to its type. Those of another value stay
    /// with its class until its type is known.
    fn holder(&mut self, owner: &Expr, class: ClassId, key: &Key) -> ClassId {
        let Some(environment) = self.environment else {
            return self.usage.holder(Holder::Anything);
        };
        let holder = match owner.expr_kind() {
            ExprKind::Var(Var::Context) => environment.action.cloned().map(Holder::Context),
            ExprKind::Var(var) => environment.entity_type(*var).cloned().map(Holder::Entity),
            ExprKind::Lit(Literal::EntityUID(uid)) => {
                Some(Holder::Entity(uid.entity_type().clone()))
            }
            _ => None,
        };
        match holder {
            Some(holder) => self.usage.holder(holder),
            None => self.usage.owner_of(class, key),
        }
    }

    fn members(&mut self, set: ClassId) -> ClassId {
        self.usage.classes.field(set, &Key::Member).class
    }

    fn known(&mut self, kind: Kind, expr: &Expr) -> ClassId {
        let uses = vec![self.use_as(kind.alone(), expr)];
        self.usage.classes.add(Class { uses, ..Class::default() })
    }

    fn entity(&mut self, name: Option<&EntityType>, expr: &Expr) -> ClassId {
        let class = self.known(Kind::Entity, expr);
        self.usage.classes[class].entity_types.extend(name.cloned());
        class
    }

    fn use_as(&self, kinds: Kinds, operation: &Expr) -> Use {
        Use { kinds, statement: self.statement, operation: operation.clone() }
    }

    fn operand(&mut self, operand: &Expr, kinds: Kinds, operation: &Expr) -> ClassId {
        let class = self.value(operand);
        self.require(class, kinds, operation);
        class
    }

    fn require(&mut self, class: ClassId, wanted: Kinds, operation: &Expr) {
        if self.usage.classes[class].is_data {
            let usage = self.use_as(wanted, operation);
            let conflicts = self.usage.classes.add_use(class, usage);
            self.usage.add_conflicts(conflicts);
        } else if let Some(found) =
            self.usage.classes[class].uses.iter().find(|it| !overlap(it.kinds, wanted))
        {
            self.report(Problem::WrongOperand { found: found.kinds[0], wanted }, operation);
        }
    }

    /// Two values that an operation compares.
    fn compare(&mut self, left: ClassId, right: ClassId, operation: &Expr) {
        let classes = &mut self.usage.classes;
        if !classes[left].is_data && !classes[right].is_data {
            let (left, right) = (&classes[left].uses, &classes[right].uses);
            let can_be_equal = left.iter().any(|a| right.iter().any(|b| overlap(a.kinds, b.kinds)));
            if let (Some(a), Some(b), false) = (left.first(), right.first(), can_be_equal) {
                let problem = Problem::NeverEqual(a.kinds[0], b.kinds[0]);
                return self.report(problem, operation);
            }
        }
        // If a literal's type conflicts with the data's, the error names this operation.
        for class in [left, right] {
            let class = &mut classes[class];
            class.is_compared = true;
            if !class.is_data {
                class.uses.iter_mut().for_each(|it| it.operation = operation.clone());
            }
        }
        for conflict in self.join(left, right) {
            self.report(Problem::TwoTypes(Box::new(conflict)), operation);
        }
    }

    /// Merges two classes, and returns the conflicts that this makes in the data.
    fn join(&mut self, left: ClassId, right: ClassId) -> Vec<Conflict> {
        let classes = &mut self.usage.classes;
        let (first, second) = if classes[left].is_data { (left, right) } else { (right, left) };
        let mut conflicts = classes.merge(first, second);
        conflicts.retain(|conflict| classes[conflict.class].is_data);
        conflicts
    }

    fn report(&mut self, problem: Problem, operation: &Expr) {
        let (statement, operation) = (self.statement, operation.clone());
        self.usage.mistakes.push(Mistake { statement, operation, problem });
    }
}
