//! One version of a project, or a mix of the two, as seen from the merged project.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::model::{Both, Effect};
use precedent_cedar::engine::types::parent_types;
use precedent_cedar::engine::{Host, Policy, Project, RequestEnv, Schema, expression};
use precedent_cedar::official::{EntityType, EntityUID, Template};

use super::edits::{Rule, StatementPair};
use super::elements::{Element, ValueEdit, compared_data, direct_groups};
use super::merged::{EditedValue, Merged};

/// The old version with some of the causes made. With all of them it is the new version.
#[derive(Clone, Debug)]
pub struct Version<'a> {
    pub merged: &'a Merged<'a>,
    made: Vec<bool>,
}

/// A parent, of an entity or of a type, that only one version has.
#[derive(Debug)]
pub(super) struct Edge<T> {
    pub(super) child: T,
    pub(super) parent: T,
    pub(super) cause: usize,
}

impl<'a> Version<'a> {
    /// The two versions that are compared.
    pub fn both(merged: &'a Merged<'a>) -> Both<Self> {
        let made = Both { old: merged.made.clone(), new: vec![true; merged.made.len()] };
        made.map(|made| Self { merged, made })
    }

    /// This version with one cause made, or taken back.
    pub fn toggled(&self, cause: usize) -> Self {
        let mut version = self.clone();
        version.made[cause] = !self.made[cause];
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

    /// The project from which this version takes an element. `None` if that is not compared.
    pub fn source_of(&self, element: &Element) -> Option<&'a Project> {
        Some(self.project(Some(*self.merged.elements.get(element)?)))
    }

    /// `None` if this version lacks it, or if it is a static policy.
    pub fn template(&self, pair: &StatementPair) -> Option<&'a Arc<Template>> {
        let index = if self.has_made(pair.cause) { pair.new } else { pair.old };
        let template = &self.project(pair.cause).policies.statements[index?].template;
        if template.is_static() { None } else { Some(template) }
    }

    pub fn policy(&self, rule: &Rule) -> Option<Cow<'a, Policy>> {
        let (edits, pair) = (self.merged.edits, &self.merged.edits.statements[rule.statement]);
        let both = edits.projects().zip(Both { old: rule.old, new: rule.new });
        let both = both.map(|(project, index)| Some(&project.policies.all[index?]));
        let is_new = self.has_made(rule.link.or(pair.cause));
        let listed = if is_new { both.new? } else { both.old? };
        if pair.cause.is_none() || is_new == self.has_made(pair.cause) {
            return Some(Cow::Borrowed(listed));
        }
        // A slot that only the other version's template has is filled as that version fills it.
        let values = both.iter().flatten().chain([&listed]).flat_map(|it| it.policy.env().clone());
        let mut mixed = Policy::link(self.template(pair)?, &values.collect())?;
        mixed.id = listed.id.clone();
        Some(Cow::Owned(mixed))
    }

    /// Whether its schema lacks a request environment that the other version's has.
    pub fn refuses(&self, env: &RequestEnv) -> bool {
        let is_lacking = |schema: &Schema| !schema.declares(env);
        if let Some(own) = self.source_of(&Element::Action(env.action.clone()))
            && self.merged.project.schema.as_ref().is_some_and(|it| it.declares(env))
        {
            return own.schema.as_deref().is_some_and(is_lacking) && !self.has_undeclared(own, env);
        }
        self.source_of(&Element::Binding).and_then(Project::data_schema).is_some_and(is_lacking)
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
        let reads = self.merged.enum_reads.get(env)?.iter();
        let tests = reads.filter_map(|it| Some(it.is_outside(self.fewer_values(&it.name)?)));
        let tests = Vec::from_iter(tests);
        (!tests.is_empty()).then(|| Policy::invented(Effect::Forbid, expression::any(&tests)))
    }

    /// This version's values of an enumerated type, if it refuses some that the other version has.
    pub(super) fn fewer_values(&self, name: &EntityType) -> Option<&'a [EntityUID]> {
        let cause = *self.merged.elements.get(&Element::Type(name.clone()))?;
        let version = self.project(Some(cause));
        // Removing a value from a schema that does not bind the data does not stop it from arriving.
        let binds = !self.made[cause] || version.data_schema().is_some();
        let own = version.schema.as_ref().filter(|_| binds)?.enums().get(name)?;
        let all = self.merged.project.schema.as_ref()?.enums().get(name);
        if all.is_some_and(|all| all.len() == own.len()) { None } else { Some(own) }
    }

    /// The parents that only this version gives to fixed entities.
    pub(super) fn own_edges(&self) -> Vec<Edge<EntityUID>> {
        let mut edges = Vec::new();
        for (child, cause) in self.merged.entities() {
            let parents = |project| compared_data(project, child).unwrap_or_default().parents;
            let common = parents(&self.merged.project);
            let own = parents(self.project(Some(cause))).into_iter();
            for parent in own.filter(|parent| !common.contains(parent)) {
                edges.push(Edge { child: child.clone(), parent, cause });
            }
        }
        edges
    }

    /// The types of group that only the other version lets a type of member be in.
    pub(super) fn lacking_parents(&self) -> Vec<Edge<&'a EntityType>> {
        let mut lacking = Vec::new();
        let Some(schema) = &self.merged.project.schema else { return lacking };
        for (element, &cause) in &self.merged.elements {
            let Element::Parents(child) = element else { continue };
            let all = parent_types(schema, child).into_iter();
            lacking.extend(all.map(|parent| Edge { child, parent, cause }));
        }
        lacking.retain(|edge| self.lacks_parent(edge.child, edge.parent));
        lacking
    }

    /// Whether only the other version lets one type be in another.
    pub fn lacks_parent(&self, member: &EntityType, group: &EntityType) -> bool {
        let allows = |it: &Project| it.schema.iter().any(|it| it.may_be_in(member, group));
        self.source_of(&Element::Parents(member.clone())).is_some_and(|own| !allows(own))
            && (allows(self.merged.edits.old) || allows(self.merged.edits.new))
    }

    pub fn lacks_value(&self, value: &EditedValue) -> bool {
        value.edit == if self.made[value.cause] { ValueEdit::Removed } else { ValueEdit::Added }
    }

    /// The groups that an action is in, in this version, at any depth.
    pub(super) fn groups(&self, action: &EntityUID) -> BTreeSet<EntityUID> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![action.clone()]);
        while let Some(member) = pending.pop() {
            let groups = self.direct_groups(&member).into_iter();
            pending.extend(groups.filter(|it| found.insert(it.clone())));
        }
        found
    }

    pub fn direct_groups(&self, action: &EntityUID) -> BTreeSet<EntityUID> {
        let own = self.source_of(&Element::Action(action.clone()));
        direct_groups(own.unwrap_or(self.merged.edits.new), action)
    }
}
