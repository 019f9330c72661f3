//! A version of the project, or a mix of the two, deciding requests of their common world.

use smol_str::SmolStr;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::edits::{Piece, Rule, StatementPair, direct_groups};
use super::entity_edits::listed_data;
use super::schema_edits::ValueEdit;
use super::world::World;
use crate::cedar::analysis::search::links;
use crate::cedar::analysis::search::location::{self, Location};
use crate::cedar::analysis::search::types::{Holder, SchemaPath};
use crate::cedar::engine::policies;
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::{RequestType, Schema};
use crate::cedar::engine::scope::ACTION;
use crate::cedar::engine::store::{EntityData, Record};
use crate::cedar::official::{EntityType, EntityUID, SlotEnv, Template};
use crate::model::{Decision, Outcome};

/// Indexes into a pair of sides.
pub(super) const OLD: usize = 0;
pub(super) const NEW: usize = 1;

/// The old version with some of the causes made. With all of them it is the new version.
#[derive(Clone, Debug)]
pub(super) struct Side<'a> {
    pub(super) world: &'a World<'a>,
    made: Cow<'a, [bool]>,
}

/// A link that neither version lists.
#[derive(Clone, Debug)]
pub(super) struct ExtraLink {
    /// An index into the statement pairs.
    pub(super) statement: usize,
    pub(super) values: SlotEnv,
}

/// How one side decided a request.
#[derive(Debug)]
pub(super) struct Decided<'a> {
    pub(super) decision: Decision,
    /// The request as the side sees it.
    pub(super) view: Request,
    /// The policies whose scope it meets, each with the causes that edit it.
    pub(super) policies: Vec<(Cow<'a, Policy>, Vec<usize>)>,
}

impl<'a> Side<'a> {
    /// The two sides that are compared.
    pub(super) fn both(world: &'a World<'a>) -> [Self; 2] {
        [Cow::Borrowed(&world.made[..]), Cow::Owned(vec![true; world.made.len()])]
            .map(|made| Self { world, made })
    }

    /// This side with one cause made, or taken back.
    pub(super) fn toggled(&self, cause: usize) -> Self {
        let mut side = self.clone();
        side.made.to_mut()[cause] ^= true;
        side
    }

    /// The version from which this side takes what a cause edits.
    pub(super) fn version(&self, cause: Option<usize>) -> &'a Project {
        if self.has(cause) { self.world.edits.new } else { self.world.edits.old }
    }

    fn has(&self, cause: Option<usize>) -> bool {
        cause.is_none_or(|cause| self.made[cause])
    }

    fn version_of(&self, piece: &Piece) -> &'a Project {
        self.version(self.world.pieces.get(piece).copied())
    }

    pub(super) fn template(&self, pair: &StatementPair) -> Option<&'a Arc<Template>> {
        let index = if self.has(pair.cause) { pair.new } else { pair.old };
        Some(&self.version(pair.cause).policies.statements[index?].template)
    }

    pub(super) fn policy(&self, rule: &Rule) -> Option<Cow<'a, Policy>> {
        let pair = &self.world.edits.statements[rule.statement];
        let deciding = rule.link.or(pair.cause);
        let listed = &self.version(deciding).policies.all
            [if self.has(deciding) { rule.new? } else { rule.old? }];
        if pair.cause.is_none() || self.has(deciding) == self.has(pair.cause) {
            return Some(Cow::Borrowed(listed));
        }
        let mut mixed = links::link(self.template(pair)?, listed.policy.env())?;
        mixed.id = listed.id.clone();
        Some(Cow::Owned(mixed))
    }

    /// Whether its schema lacks a type of request that the other side's has.
    pub(super) fn refuses(&self, kind: &RequestType) -> bool {
        let declares =
            |schema: &Schema| schema.applies(&kind.principal, &kind.action, &kind.resource);
        let piece = Piece::Action(kind.action.clone());
        if self.world.pieces.contains_key(&piece)
            && self.world.project.schema.as_deref().is_some_and(declares)
        {
            return self
                .version_of(&piece)
                .schema
                .as_deref()
                .is_some_and(|schema| !declares(schema));
        }
        self.world.pieces.contains_key(&Piece::Binding)
            && self.version_of(&Piece::Binding).data_schema().is_some_and(|it| !declares(it))
    }

    /// The values of an enumerated type, if the sides differ in them.
    pub(super) fn enum_values(&self, name: &EntityType) -> Option<&'a [EntityUID]> {
        let cause = *self.world.pieces.get(&Piece::Type(name.clone()))?;
        Some(self.version(Some(cause)).schema.as_ref()?.enums().get(name)?)
    }

    /// Whether only the other side lets one type be in another.
    pub(super) fn lacks_parent(&self, member: &EntityType, group: &EntityType) -> bool {
        let piece = Piece::Parents(member.clone());
        let allows = |project: &Project| {
            project.schema.as_ref().is_some_and(|it| it.may_be_in(member, group))
        };
        self.world.pieces.contains_key(&piece)
            && !allows(self.version_of(&piece))
            && (allows(self.world.edits.old) || allows(self.world.edits.new))
    }

    pub(super) fn lacks_value(&self, edit: ValueEdit, cause: usize) -> bool {
        edit == if self.made[cause] { ValueEdit::Removed } else { ValueEdit::Added }
    }

    /// At any depth.
    pub(super) fn groups(&self, action: &EntityUID) -> BTreeSet<EntityUID> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![action.clone()]);
        while let Some(member) = pending.pop() {
            pending.extend(
                self.direct_groups(&member).into_iter().filter(|group| found.insert(group.clone())),
            );
        }
        found
    }

    fn direct_groups(&self, action: &EntityUID) -> BTreeSet<EntityUID> {
        direct_groups(self.version_of(&Piece::Action(action.clone())), action)
    }

    /// Nothing if it is not known, because the request has no form that the side could be given.
    pub(super) fn decide(&self, request: &Request, extra: &[ExtraLink]) -> Option<Decided<'a>> {
        let is_outside = |uid: &Arc<EntityUID>| {
            self.enum_values(uid.entity_type()).is_some_and(|values| !values.contains(uid))
        };
        if !self.world.pieces.is_empty()
            && (self.refuses(&request.request_type()) || request.scope.iter().any(is_outside))
        {
            return Some(Decided {
                decision: Decision::of(Outcome::Deny),
                view: request.clone(),
                policies: Vec::new(),
            });
        }
        let policies = self.admitting(&self.view(request, &[]), extra);
        let borrowed: Vec<&Policy> = policies.iter().map(|(policy, _)| &**policy).collect();
        let view = self.view(request, &borrowed);
        if view.store.cycle().is_some()
            || borrowed.iter().any(|policy| self.reads_retyped_value(policy, &view))
        {
            return None;
        }
        Some(Decided { decision: policies::decide(&borrowed, &view), view, policies })
    }

    fn admitting(&self, view: &Request, extra: &[ExtraLink]) -> Vec<(Cow<'a, Policy>, Vec<usize>)> {
        let (edits, lineages) = (self.world.edits, view.lineages());
        let mut rules = self.world.doubly_edited.clone();
        for (project, rule_of) in [edits.old, edits.new].into_iter().zip(&self.world.rule_of) {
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
        let retyped = self
            .world
            .values
            .iter()
            .filter(|(_, edit, cause)| *edit == ValueEdit::Retyped && !self.made[*cause]);
        let retyped: Vec<&SchemaPath> = retyped.map(|(path, ..)| path).collect();
        !retyped.is_empty()
            && view.evaluate(&[policy], |evaluator| {
                let is_retyped = |path: SchemaPath| retyped.iter().any(|it| **it == path);
                let reads = policy
                    .condition
                    .subexpressions()
                    .filter_map(|part| Location::of(evaluator, part));
                reads.map(|location| location.schema_path(view)).any(is_retyped)
            })
    }

    /// The request without what this side's schema lacks, and with its own groups and fixed entities.
    pub(super) fn view(&self, request: &Request, policies: &[&Policy]) -> Request {
        if self.world.pieces.is_empty() {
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
        self.world
            .values
            .iter()
            .filter(|(_, edit, cause)| self.lacks_value(*edit, *cause))
            .map(|(path, ..)| path)
    }

    fn entity(&self, uid: &EntityUID, mut data: EntityData) -> Option<EntityData> {
        if uid.is_action() {
            // A test may bring groups of its own, which stay where no edit touches them.
            if self.world.pieces.keys().any(|piece| matches!(piece, Piece::Action(_))) {
                data.parents = self.direct_groups(uid).into_iter().collect();
            }
            return Some(data);
        }
        if let Some(cause) = self.world.pieces.get(&Piece::Entity(uid.clone())) {
            data = listed_data(self.version(Some(*cause)), uid)?;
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
