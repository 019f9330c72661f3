//! A version of the project, or a mix of the two, deciding requests of the merged project.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::model::{Decision, Effect, Outcome, Truth};
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::request::Request;
use precedent_cedar::engine::schema::{RequestEnv, Schema};
use precedent_cedar::engine::scope::ACTION;
use precedent_cedar::engine::store::{EntityData, Record};
use precedent_cedar::engine::types::{Holder, SchemaPath};
use precedent_cedar::engine::{expression, policies};
use precedent_cedar::official::{EntityType, EntityUID, SlotEnv, Template};
use smol_str::SmolStr;

use super::both::Both;
use super::edits::{Element, Rule, StatementPair, direct_groups};
use super::entity_edits::compared_data;
use super::merged::{EditedValue, Merged};
use super::schema_edits::ValueEdit;
use crate::cedar::analysis::search::links;
use crate::cedar::analysis::search::location::{self, Location};

/// The old version with some of the causes made. With all of them it is the new version.
#[derive(Clone, Debug)]
pub(super) struct Version<'a> {
    pub(super) merged: &'a Merged<'a>,
    made: Cow<'a, [bool]>,
}

/// A link that neither version lists.
#[derive(Clone, Debug)]
pub(super) struct ExtraLink {
    /// An index into the statement pairs.
    pub(super) statement: usize,
    pub(super) values: SlotEnv,
}

/// How one version decided a request.
#[derive(Debug)]
pub(super) struct Decided<'a> {
    pub(super) decision: Decision,
    /// The request as the version sees it.
    pub(super) view: Request,
    /// The policies whose scope it meets, each with the causes that edit it.
    pub(super) policies: Vec<(Cow<'a, Policy>, Vec<usize>)>,
}

impl<'a> Version<'a> {
    /// The two versions that are compared.
    pub(super) fn both(merged: &'a Merged<'a>) -> Both<Self> {
        let old = Self { merged, made: Cow::Borrowed(&merged.made) };
        let new = Self { merged, made: Cow::Owned(vec![true; merged.made.len()]) };
        Both { old, new }
    }

    /// This version with one cause made, or taken back.
    pub(super) fn toggled(&self, cause: usize) -> Self {
        let mut version = self.clone();
        version.made.to_mut()[cause] = !self.made[cause];
        version
    }

    /// The version from which this version takes what a cause edits.
    pub(super) fn project(&self, cause: Option<usize>) -> &'a Project {
        if self.has_made(cause) { self.merged.edits.new } else { self.merged.edits.old }
    }

    /// What no cause edits is taken from the new version.
    fn has_made(&self, cause: Option<usize>) -> bool {
        cause.is_none_or(|cause| self.made[cause])
    }

    fn project_of(&self, element: &Element) -> &'a Project {
        self.project(self.merged.elements.get(element).copied())
    }

    pub(super) fn template(&self, pair: &StatementPair) -> Option<&'a Arc<Template>> {
        let index = if self.has_made(pair.cause) { pair.new } else { pair.old };
        Some(&self.project(pair.cause).policies.statements[index?].template)
    }

    pub(super) fn policy(&self, rule: &Rule) -> Option<Cow<'a, Policy>> {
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

    /// Whether its schema lacks a type of request that the other version's has.
    pub(super) fn refuses(&self, env: &RequestEnv) -> bool {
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

    /// Where the schema does not bind requests, the entities or the tests may still have them, and
    /// to strike a type from an action does not stop its requests from coming.
    fn has_undeclared(&self, version: &Project, env: &RequestEnv) -> bool {
        let (Some(schema), None) = (&version.schema, version.data_schema()) else { return false };
        let has_action = schema.action(&env.action).is_some();
        let is_only_stored = !has_action && version.store.get(&env.action).is_some();
        let is_new = std::ptr::eq(version, self.merged.edits.new);
        is_only_stored || is_new && (has_action || self.merged.tested.contains(env))
    }

    /// A forbid for the requests with a value that only the other version's enumerated type has.
    pub(super) fn enum_guard(&self, env: &RequestEnv) -> Option<Policy> {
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
    pub(super) fn smaller_enums(&self) -> impl Iterator<Item = (&'a EntityType, usize)> {
        self.merged.elements.iter().filter_map(|(element, cause)| match element {
            Element::Type(name) if self.fewer_values(name).is_some() => Some((name, *cause)),
            _ => None,
        })
    }

    /// This version's values of an enumerated type, if it refuses some that the other version has.
    fn fewer_values(&self, name: &EntityType) -> Option<&'a [EntityUID]> {
        let cause = *self.merged.elements.get(&Element::Type(name.clone()))?;
        let version = self.project(Some(cause));
        // To strike a value from a schema that binds nothing does not stop it from coming.
        let schema =
            if self.made[cause] { version.data_schema() } else { version.schema.as_deref() };
        let own = schema?.enums().get(name)?;
        let all = self.merged.project.schema.as_ref()?.enums().get(name);
        if all.is_some_and(|all| all.len() == own.len()) { None } else { Some(own) }
    }

    /// Whether its schema has no room for a request.
    fn rejects(&self, request: &Request) -> bool {
        let env = request.request_env();
        let applies = |guard: Policy| self.view(request, &[&guard]).result(&guard) == Truth::True;
        self.refuses(&env) || self.enum_guard(&env).is_some_and(applies)
    }

    /// Whether only the other version lets one type be in another.
    pub(super) fn lacks_parent(&self, member: &EntityType, group: &EntityType) -> bool {
        let element = Element::Parents(member.clone());
        let allows = |project: &Project| {
            project.schema.as_ref().is_some_and(|it| it.may_be_in(member, group))
        };
        self.merged.elements.contains_key(&element)
            && !allows(self.project_of(&element))
            && (allows(self.merged.edits.old) || allows(self.merged.edits.new))
    }

    pub(super) fn lacks_value(&self, value: &EditedValue) -> bool {
        value.edit == if self.made[value.cause] { ValueEdit::Removed } else { ValueEdit::Added }
    }

    /// The groups that an action is in on this version, at any depth.
    pub(super) fn groups(&self, action: &EntityUID) -> BTreeSet<EntityUID> {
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

    fn direct_groups(&self, action: &EntityUID) -> BTreeSet<EntityUID> {
        direct_groups(self.project_of(&Element::Action(action.clone())), action)
    }

    /// This version's decision, with some further links. Nothing if that is not known, because the
    /// request has no form that the version could be given.
    pub(super) fn decide(&self, request: &Request, extra: &[ExtraLink]) -> Option<Decided<'a>> {
        if !self.merged.elements.is_empty() && self.rejects(request) {
            return Some(Decided {
                decision: Decision::of(Outcome::Deny),
                view: request.clone(),
                policies: Vec::new(),
            });
        }
        let policies = self.admitting(&self.view(request, &[]), extra);
        let in_scope: Vec<&Policy> = policies.iter().map(|(policy, _)| &**policy).collect();
        let view = self.view(request, &in_scope);
        if view.store.cycle().is_some()
            || in_scope.iter().any(|policy| self.reads_retyped_value(policy, &view))
        {
            return None;
        }
        Some(Decided { decision: policies::decide(&in_scope, &view), view, policies })
    }

    fn admitting(&self, view: &Request, extra: &[ExtraLink]) -> Vec<(Cow<'a, Policy>, Vec<usize>)> {
        let (edits, lineages) = (self.merged.edits, view.lineages());
        let mut rules = self.merged.doubly_edited.clone();
        for (project, rule_of) in edits.projects().zip(self.merged.rule_of.each_ref()).iter() {
            rules.extend(
                project.policies.admitting(&lineages).into_iter().map(|index| rule_of[index]),
            );
        }
        rules.sort_unstable();
        rules.dedup();
        let mut found = Vec::new();
        for rule in rules.into_iter().map(|index| &edits.rules[index]) {
            found.extend(self.policy(rule).map(|policy| (policy, edits.causes_of(rule).collect())));
        }
        for link in extra {
            let pair = &edits.statements[link.statement];
            let policy =
                self.template(pair).and_then(|template| links::link(template, &link.values));
            found.extend(policy.map(|policy| (Cow::Owned(policy), Vec::from_iter(pair.cause))));
        }
        found.retain(|(policy, _)| policy.admits(&lineages));
        found
    }

    /// Requests have the new type, and nothing says which old value stands for a new one.
    fn reads_retyped_value(&self, policy: &Policy, view: &Request) -> bool {
        let mut retyped: Vec<&SchemaPath> = Vec::new();
        for value in &self.merged.values {
            if value.edit == ValueEdit::Retyped && !self.made[value.cause] {
                retyped.push(&value.path);
            }
        }
        if retyped.is_empty() {
            return false;
        }
        view.evaluate(&[policy], |evaluator| {
            let parts = policy.condition.subexpressions();
            let mut reads = parts.filter_map(|part| Location::of(evaluator, part));
            reads.any(|location| retyped.contains(&&location.schema_path(view)))
        })
    }

    /// The request without what this version's schema lacks, and with its own groups and fixed entities.
    pub(super) fn view(&self, request: &Request, policies: &[&Policy]) -> Request {
        if self.merged.elements.is_empty() {
            return request.clone();
        }
        let mut view = request.clone();
        let holder = Holder::Context(EntityUID::clone(&request.scope[ACTION]));
        for path in self.lacking().filter(|path| path.holder == holder) {
            remove(Arc::make_mut(&mut view.context), &path.steps);
        }
        view.rebuilt(policies, |uid, data| self.entity(uid, data))
    }

    fn lacking(&self) -> impl Iterator<Item = &'a SchemaPath> {
        self.merged.values.iter().filter(|value| self.lacks_value(value)).map(|value| &value.path)
    }

    fn entity(&self, uid: &EntityUID, mut data: EntityData) -> Option<EntityData> {
        if let Some(cause) = self.merged.elements.get(&Element::Entity(uid.clone())) {
            let own = compared_data(self.project(Some(*cause)), uid)?;
            data = if uid.is_action() { EntityData { parents: data.parents, ..own } } else { own };
        }
        if uid.is_action() {
            // A test may bring groups of its own, which stay unless some action was edited.
            if self.merged.elements.keys().any(|element| matches!(element, Element::Action(_))) {
                data.parents = self.direct_groups(uid).into_iter().collect();
            }
            return Some(data);
        }
        data.parents.retain(|parent| !self.lacks_parent(uid.entity_type(), parent.entity_type()));
        for path in self.lacking() {
            match &path.holder {
                Holder::Entity(name) if name == uid.entity_type() => {
                    remove(&mut data.attrs, &path.steps)
                }
                Holder::Tag(name) if name == uid.entity_type() => {
                    for key in data.tags.keys().cloned().collect::<Vec<_>>() {
                        remove(&mut data.tags, &[&[key], &path.steps[..]].concat());
                    }
                }
                _ => {}
            }
        }
        Some(data)
    }
}

fn remove(record: &mut Record, path: &[SmolStr]) {
    if location::get_in(record, path).is_some() {
        location::set_in(record, path, None);
    }
}
