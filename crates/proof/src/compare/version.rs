//! One version of a project, or a mix of the two, as seen from the merged project.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::model::Effect;
use precedent_cedar::engine::{Host, Policy, Project, RequestEnv, Schema, expression};
use precedent_cedar::official::{EntityType, EntityUID, SlotEnv, Template};

use super::both::Both;
use super::edits::{Rule, StatementPair};
use super::elements::{Element, ValueEdit, direct_groups};
use super::merged::{EditedValue, Merged};
use crate::links;

/// The old version with some of the causes made. With all of them it is the new version.
#[derive(Clone, Debug)]
pub struct Version<'a> {
    pub merged: &'a Merged<'a>,
    made: Cow<'a, [bool]>,
}

impl<'a> Version<'a> {
    /// The two versions that are compared.
    pub fn both(merged: &'a Merged<'a>) -> Both<Self> {
        let old = Self { merged, made: Cow::Borrowed(&merged.made) };
        let new = Self { merged, made: Cow::Owned(vec![true; merged.made.len()]) };
        Both { old, new }
    }

    /// This version with one cause made, or taken back.
    pub fn toggled(&self, cause: usize) -> Self {
        let mut version = self.clone();
        version.made.to_mut()[cause] = !self.made[cause];
        version
    }

    /// The project from which this version takes the thing that a cause edits.
    pub fn project(&self, cause: Option<usize>) -> &'a Project {
        if self.has_made(cause) { self.merged.edits.new } else { self.merged.edits.old }
    }

    /// What no cause edits is taken from the new version.
    pub fn has_made(&self, cause: Option<usize>) -> bool {
        cause.is_none_or(|cause| self.made[cause])
    }

    pub fn host(&self) -> Host {
        self.project(self.merged.edits.host).host()
    }

    fn project_of(&self, element: &Element) -> &'a Project {
        self.project(self.merged.elements.get(element).copied())
    }

    pub fn template(&self, pair: &StatementPair) -> Option<&'a Arc<Template>> {
        let index = if self.has_made(pair.cause) { pair.new } else { pair.old };
        Some(&self.project(pair.cause).policies.statements[index?].template)
    }

    pub fn policy(&self, rule: &Rule) -> Option<Cow<'a, Policy>> {
        let pair = &self.merged.edits.statements[rule.statement];
        let deciding = rule.link.or(pair.cause);
        let index = if self.has_made(deciding) { rule.new? } else { rule.old? };
        let listed = &self.project(deciding).policies.all[index];
        if pair.cause.is_none() || self.has_made(deciding) == self.has_made(pair.cause) {
            return Some(Cow::Borrowed(listed));
        }
        let mut mixed = links::link(self.template(pair)?, &self.slot_values(rule, listed))?;
        mixed.id = listed.id.clone();
        Some(Cow::Owned(mixed))
    }

    /// A slot that only the other version's template has is filled as that version fills it.
    fn slot_values(&self, rule: &Rule, listed: &Policy) -> SlotEnv {
        let edits = self.merged.edits;
        let mut values = SlotEnv::new();
        for (project, index) in [(edits.old, rule.old), (edits.new, rule.new)] {
            if let Some(index) = index {
                values.extend(project.policies.all[index].policy.env().clone());
            }
        }
        values.extend(listed.policy.env().clone());
        values
    }

    /// Whether its schema lacks a request environment that the other version's has.
    pub fn refuses(&self, env: &RequestEnv) -> bool {
        let declares = |schema: &Schema| schema.applies(&env.principal, &env.action, &env.resource);
        let element = Element::Action(env.action.clone());
        if self.merged.elements.contains_key(&element)
            && self.merged.project.schema.as_deref().is_some_and(declares)
        {
            let own = self.project_of(&element);
            return own.schema.as_deref().is_some_and(|schema| !declares(schema))
                && !self.has_undeclared(own, env);
        }
        self.merged.elements.contains_key(&Element::Binding)
            && self.project_of(&Element::Binding).data_schema().is_some_and(|it| !declares(it))
    }

    /// Whether requests that a schema does not declare may still arrive, because it does not bind them.
    fn has_undeclared(&self, version: &Project, env: &RequestEnv) -> bool {
        let (Some(schema), None) = (&version.schema, version.data_schema()) else { return false };
        let has_action = schema.action(&env.action).is_some();
        let is_only_stored = !has_action && version.store.get(&env.action).is_some();
        let is_new = std::ptr::eq(version, self.merged.edits.new);
        is_only_stored || is_new && (has_action || self.merged.tested.contains(env))
    }

    /// A forbid for the requests with a value that only the other version's enumerated type has.
    pub fn enum_guard(&self, env: &RequestEnv) -> Option<Policy> {
        let mut tests = Vec::new();
        for read in self.merged.enum_reads.get(env)? {
            tests.extend(self.fewer_values(&read.name).map(|values| read.is_outside(values)));
        }
        if tests.is_empty() {
            return None;
        }
        Some(Policy::invented(Effect::Forbid, expression::any(&tests)))
    }

    /// The enumerated types of which this version refuses some values, each with its cause.
    pub(crate) fn smaller_enums(&self) -> impl Iterator<Item = (&'a EntityType, usize)> {
        self.merged.elements.iter().filter_map(|(element, cause)| match element {
            Element::Type(name) if self.fewer_values(name).is_some() => Some((name, *cause)),
            _ => None,
        })
    }

    /// This version's values of an enumerated type, if it refuses some that the other version has.
    fn fewer_values(&self, name: &EntityType) -> Option<&'a [EntityUID]> {
        let cause = *self.merged.elements.get(&Element::Type(name.clone()))?;
        let version = self.project(Some(cause));
        // Removing a value from a schema that does not bind the data does not stop it from arriving.
        let schema =
            if self.made[cause] { version.data_schema() } else { version.schema.as_deref() };
        let own = schema?.enums().get(name)?;
        let all = self.merged.project.schema.as_ref()?.enums().get(name);
        if all.is_some_and(|all| all.len() == own.len()) { None } else { Some(own) }
    }

    /// Whether only the other version lets one type be in another.
    pub fn lacks_parent(&self, member: &EntityType, group: &EntityType) -> bool {
        let element = Element::Parents(member.clone());
        let allows = |project: &Project| {
            project.schema.as_ref().is_some_and(|it| it.may_be_in(member, group))
        };
        self.merged.elements.contains_key(&element)
            && !allows(self.project_of(&element))
            && (allows(self.merged.edits.old) || allows(self.merged.edits.new))
    }

    pub fn lacks_value(&self, value: &EditedValue) -> bool {
        value.edit == if self.made[value.cause] { ValueEdit::Removed } else { ValueEdit::Added }
    }

    /// The groups that an action is in, in this version, at any depth.
    pub fn groups(&self, action: &EntityUID) -> BTreeSet<EntityUID> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![action.clone()]);
        while let Some(member) = pending.pop() {
            for group in self.direct_groups(&member) {
                if found.insert(group.clone()) {
                    pending.push(group);
                }
            }
        }
        found
    }

    pub fn direct_groups(&self, action: &EntityUID) -> BTreeSet<EntityUID> {
        direct_groups(self.project_of(&Element::Action(action.clone())), action)
    }
}
