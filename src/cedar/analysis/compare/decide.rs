//! Decides a request of the merged project as one version would, with no rewriting.

use std::borrow::Cow;
use std::sync::Arc;

use precedent_base::model::{Both, Decision, HostRule, Outcome, Truth};
use precedent_cedar::engine::store::{get_in, set_in};
use precedent_cedar::engine::{ACTION, EntityData, Holder, Policy, Record, Request, SchemaPath};
use precedent_cedar::official::{EntityUID, SlotEnv};
use precedent_proof::compare::{Edits, Element, ValueEdit, Version, compared_data};
use smol_str::SmolStr;

use crate::cedar::analysis::search::location::Location;

/// Decides for one version.
#[derive(Debug)]
pub(super) struct Decider<'a> {
    pub(super) version: Version<'a>,
    index: &'a RuleIndex,
}

/// Finds the rules whose scope a request meets.
#[derive(Debug)]
pub(super) struct RuleIndex {
    /// For each policy of the old and of the new version, its rule.
    rule_of: Both<Vec<usize>>,
    /// Links that were edited along with their template.
    doubly_edited: Vec<usize>,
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
    pub(super) access: Access,
    /// The request as the version sees it.
    pub(super) view: Request,
    /// The policies whose scope it meets, each with the causes that edit it.
    pub(super) policies: Vec<(Cow<'a, Policy>, Vec<usize>)>,
}

/// How much a decision lets through, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Denied,
    LeftToRbac,
    Allowed,
}

impl RuleIndex {
    pub(super) fn new(edits: &Edits<'_>) -> Self {
        let mut rule_of = edits.projects().map(|project| vec![0; project.policies.all.len()]);
        let mut doubly_edited = Vec::new();
        for (index, rule) in edits.rules.iter().enumerate() {
            if let Some(policy) = rule.old {
                rule_of.old[policy] = index;
            }
            if let Some(policy) = rule.new {
                rule_of.new[policy] = index;
            }
            if edits.causes_of(rule).count() == 2 {
                doubly_edited.push(index);
            }
        }
        Self { rule_of, doubly_edited }
    }

    pub(super) fn deciders<'a>(&'a self, versions: Both<Version<'a>>) -> Both<Decider<'a>> {
        versions.map(|version| Decider { version, index: self })
    }
}

impl<'a> Decider<'a> {
    /// The decider with one cause made, or taken back.
    pub(super) fn toggled(&self, cause: usize) -> Self {
        Self { version: self.version.toggled(cause), index: self.index }
    }

    /// This version's decision, with some further links. Nothing if that is not known, because the
    /// request has no form that the version could be given.
    pub(super) fn decide(&self, request: &Request, extra: &[ExtraLink]) -> Option<Decided<'a>> {
        if !self.version.merged.elements.is_empty() && self.rejects(request) {
            return Some(Decided {
                decision: Decision::of(Outcome::Deny),
                access: Access::Denied,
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
        let decision = self.version.host().decide(&in_scope, &view);
        let access = match (decision.outcome, decision.host_rule) {
            (Outcome::Allow, _) => Access::Allowed,
            (_, Some(HostRule::LeftToRbac)) => Access::LeftToRbac,
            _ => Access::Denied,
        };
        Some(Decided { decision, access, view, policies })
    }

    /// Whether this version's schema rejects a request.
    fn rejects(&self, request: &Request) -> bool {
        let env = request.request_env();
        let applies = |guard: Policy| self.view(request, &[&guard]).result(&guard) == Truth::True;
        self.version.refuses(&env) || self.version.enum_guard(&env).is_some_and(applies)
    }

    fn admitting(&self, view: &Request, extra: &[ExtraLink]) -> Vec<(Cow<'a, Policy>, Vec<usize>)> {
        let (edits, lineages) = (self.version.merged.edits, view.lineages());
        let mut rules = self.index.doubly_edited.clone();
        for (project, rule_of) in edits.projects().zip(self.index.rule_of.each_ref()).iter() {
            let admitting = project.policies.admitting(&lineages);
            rules.extend(admitting.into_iter().map(|index| rule_of[index]));
        }
        rules.sort_unstable();
        rules.dedup();
        let mut found = Vec::new();
        for rule in rules.into_iter().map(|index| &edits.rules[index]) {
            let policy = self.version.policy(rule);
            found.extend(policy.map(|policy| (policy, edits.causes_of(rule).collect())));
        }
        for link in extra {
            let pair = &edits.statements[link.statement];
            let policy = self.version.template(pair).and_then(|it| Policy::link(it, &link.values));
            found.extend(policy.map(|policy| (Cow::Owned(policy), Vec::from_iter(pair.cause))));
        }
        found.retain(|(policy, _)| policy.admits(&lineages));
        found
    }

    /// Requests have the new type, and nothing says which old value stands for a new one.
    fn reads_retyped_value(&self, policy: &Policy, view: &Request) -> bool {
        let mut retyped: Vec<&SchemaPath> = Vec::new();
        for value in &self.version.merged.values {
            if value.edit == ValueEdit::Retyped && !self.version.has_made(Some(value.cause)) {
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
        if self.version.merged.elements.is_empty() {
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
        let values = self.version.merged.values.iter();
        values.filter(|value| self.version.lacks_value(value)).map(|value| &value.path)
    }

    fn entity(&self, uid: &EntityUID, mut data: EntityData) -> Option<EntityData> {
        if let Some(project) = self.version.source_of(&Element::Entity(uid.clone())) {
            let own = compared_data(project, uid)?;
            data = if uid.is_action() { EntityData { parents: data.parents, ..own } } else { own };
        }
        if uid.is_action() {
            // A test may bring groups of its own, which stay unless some action was edited.
            if self.version.merged.elements.keys().any(|it| it.action().is_some()) {
                data.parents = self.version.direct_groups(uid).into_iter().collect();
            }
            return Some(data);
        }
        data.parents
            .retain(|parent| !self.version.lacks_parent(uid.entity_type(), parent.entity_type()));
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
    if get_in(record, path).is_some() {
        set_in(record, path, None);
    }
}
