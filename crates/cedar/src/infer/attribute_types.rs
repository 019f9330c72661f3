//! The types that each attribute is used as, whatever entity or record holds it.
//!
//! Going by name needs no guess about entity types, or about which expressions name the same entity.

use super::classes::{Class, Key, add_new};
use super::kind::{ENTITY_OR_SET, Kind};
use super::samples;
use super::usage::{Holder, Usage};
use crate::engine::Project;
use crate::official::Expr;

/// What the policies use each attribute as, and what the entities give it as.
#[derive(Clone, Debug)]
pub struct AttributeTypes(Usage);

/// The types that a value may have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueType {
    /// At least one.
    pub kinds: Vec<Kind>,
    /// Those of its members, if it is a set.
    pub members: Vec<Kind>,
}

impl AttributeTypes {
    pub fn new(project: &Project) -> Self {
        let mut types = Self::in_condition(&Expr::val(true));
        let statements = project.policies.statements.iter();
        types.extend(statements.filter_map(|it| it.template.non_scope_constraints()));
        samples::add(&mut types.0, project, &samples::entities(project, &[]), &[]);
        types
    }

    /// The types that one condition shows by itself.
    pub fn in_condition(condition: &Expr) -> Self {
        let mut types = Self(Usage::default());
        types.0.holder(Holder::Anything);
        types.extend([condition]);
        types
    }

    /// Also counts the uses in these conditions.
    pub fn extend<'e>(&mut self, conditions: impl IntoIterator<Item = &'e Expr>) {
        for condition in conditions {
            self.0.add(usize::MAX, condition, None);
        }
        self.0.mistakes.clear();
        self.0.memberships.clear();
    }

    /// The type of an attribute, or of all tags.
    pub fn of(&self, key: &Key) -> ValueType {
        let (classes, unused) = (&self.0.classes, Class::default());
        let field =
            |owner: &Class, key| owner.fields.get(key).map_or(&unused, |it| &classes[it.class]);
        let anything = self.0.holders.get(&Holder::Anything).map_or(&unused, |id| &classes[*id]);
        let class = field(anything, key);
        ValueType { kinds: kinds(class), members: kinds(field(class, &Key::Member)) }
    }
}

/// Where the uses allow several kinds, one can represent them all: a number represents any value
/// that is only ordered, and a string any value that is only compared.
fn kinds(class: &Class) -> Vec<Kind> {
    let mut kinds = Vec::new();
    for choice in class.alternatives() {
        if choice == ENTITY_OR_SET {
            add_new(&mut kinds, choice);
        } else {
            let sampled = class.sample_kinds.iter().find(|kind| choice.contains(kind));
            add_new(&mut kinds, [sampled.copied().unwrap_or(class.likeliest(&choice))]);
        }
    }
    add_new(&mut kinds, class.sample_kinds.iter().copied());
    if kinds.is_empty() || class.uses.is_empty() && kinds == [Kind::Bool] {
        kinds.push(Kind::String);
    }
    kinds
}
