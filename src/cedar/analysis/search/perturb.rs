//! Small changes to a request that the user has, aimed at what the policies read.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashSet;

use super::location::{Location, Root, with_entity};
use super::{Finder, Found, Question, can_prove, ordinary};
use crate::cedar::engine::expression::operands;
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::RequestType;
use crate::cedar::engine::scope::{PRINCIPAL, RESOURCE};
use crate::cedar::engine::store::uid_of;
use crate::cedar::official::{
    BinaryOp, EntityUID, Evaluator, Expr, ExprKind, Literal, SlotEnv, Type, UnaryOp, Value,
    ValueKind, Var,
};
use crate::model::Origin;

/// Requests tried for one request type, and for all types together where there is no solver to fall back on.
const TRIES: usize = 300;
const TRIES_WITHOUT_SOLVER: usize = 8_000;
const MOST_BASES: usize = 6;
const MOST_POLICIES: usize = 40;
const MOST_VALUES: usize = 12;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Edit {
    Set(Location, Option<Value>),
    /// Gives an entity a parent, or takes it away.
    Parent(EntityUID, EntityUID, bool),
}

impl Finder<'_> {
    /// `searches` is how many of these calls one answer may take.
    pub(super) fn perturb(
        &self,
        question: &Question<'_>,
        kind: &RequestType,
        searches: usize,
    ) -> Option<Found> {
        question.perturbs.then_some(())?;
        let mut seen = HashSet::default();
        let applying = question
            .policies()
            .filter(|policy| self.may_apply(policy, kind) && seen.insert(&policy.condition));
        let policies: Vec<&Policy> = applying.take(MOST_POLICIES).collect();
        let bases = self.bases(question, kind);
        let mut tries =
            TRIES + can_prove(self.project).map_or(TRIES_WITHOUT_SOLVER / searches.max(1), |()| 0);
        let mut queue: VecDeque<(usize, Request, Vec<Edit>)> = bases
            .iter()
            .map(|it| it.query.clone())
            .zip(0..)
            .map(|(query, base)| (base, query, Vec::new()))
            .collect();
        let mut tried = BTreeSet::new();
        while let Some((base, query, edits)) = queue.pop_front() {
            let standing = self.standing(&policies, &query);
            for edit in self.edits(&policies, &query) {
                let mut edits = [&edits[..], std::slice::from_ref(&edit)].concat();
                edits.sort();
                let Some(changed) = tried
                    .insert((base, edits.clone()))
                    .then(|| self.apply(&query, &edit))
                    .flatten()
                else {
                    continue;
                };
                if question.holds(&changed) {
                    return Some(Found {
                        query: changed,
                        origin: Origin::Search,
                        test: bases[base].test,
                        is_from_test: bases[base].is_from_test,
                        base: Some(bases[base].query.clone()),
                    });
                }
                tries = tries.checked_sub(1)?;
                // Building on a change that no condition notices would only repeat the search.
                if self.standing(&policies, &changed) != standing {
                    queue.push_back((base, changed, edits));
                }
            }
        }
        None
    }

    /// Requests to start from: those that meet a scope in focus first, and one of each outcome.
    fn bases(&self, question: &Question<'_>, kind: &RequestType) -> Vec<Found> {
        let unfocused = Question::new(question.allows, question.denies);
        let others =
            self.combinations(question, kind, 50).chain(self.combinations(&unfocused, kind, 4));
        let mut all: Vec<Found> = self.tests(kind).take(500).chain(others).collect();
        all.sort_by_cached_key(|found| {
            let in_scope =
                question.focus.iter().any(|policy| policy.admits(&found.query.lineages()));
            (!in_scope, !question.allows.allows(&found.query), found.origin)
        });
        let mut seen = HashSet::default();
        all.retain(|found| {
            seen.insert(self.standing(&question.focus, &found.query))
                || found.origin == Origin::Test && seen.len() < 2
        });
        all.truncate(MOST_BASES);
        all
    }

    /// The value of every part of the policies that is true or false.
    fn standing(&self, policies: &[&Policy], query: &Request) -> Vec<Option<bool>> {
        query.evaluate(policies, |evaluator| {
            let parts = policies.iter().flat_map(|policy| conditions(&policy.condition));
            parts
                .map(|part| match value(evaluator, part)?.value {
                    ValueKind::Lit(Literal::Bool(truth)) => Some(truth),
                    _ => None,
                })
                .collect()
        })
    }

    fn edits(&self, policies: &[&Policy], query: &Request) -> Vec<Edit> {
        let mut edits = Vec::new();
        query.evaluate(policies, |evaluator| {
            for condition in policies.iter().flat_map(|policy| conditions(&policy.condition)) {
                let parts: Vec<&Expr> = condition.subexpressions().take(200).collect();
                let nearby = nearby_values(evaluator, condition, &parts);
                for part in parts {
                    if let ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } = part.expr_kind() {
                        edits.extend(membership_edits(
                            query,
                            value(evaluator, arg1),
                            value(evaluator, arg2),
                        ));
                    }
                    if let Some(location) = locate(evaluator, part).filter(|it| !it.path.is_empty())
                    {
                        edits.extend(
                            self.values_for(&location, query, &nearby)
                                .into_iter()
                                .map(|it| Edit::Set(location.clone(), it)),
                        );
                    }
                }
            }
        });
        edits
    }

    /// Other values for a location. `None` takes it out.
    fn values_for(
        &self,
        location: &Location,
        query: &Request,
        nearby: &[Value],
    ) -> Vec<Option<Value>> {
        let declared = self.schema.and_then(|schema| location.declared(schema, query));
        let current = location.get(query);
        let model =
            current.clone().or_else(|| Some(ordinary::value(declared?.0, &self.samples.entities)));
        let mut values: Vec<Value> = match model.as_ref().map(|model| (model, model.value_kind())) {
            None if self.schema.is_none() => nearby
                .iter()
                .cloned()
                .chain([true.into(), false.into(), Value::set(nearby.to_vec(), None)])
                .collect(),
            None => Vec::new(),
            Some((_, ValueKind::Set(members))) => {
                let member_type = declared.and_then(|(it, _)| {
                    if let Type::Set { element_type } = it { element_type.as_deref() } else { None }
                });
                let like = member_type
                    .map(|it| ordinary::value(it, &self.samples.entities))
                    .or_else(|| members.iter().next().cloned());
                let addable = nearby
                    .iter()
                    .filter(|it| like.as_ref().is_none_or(|like| ordinary::same_type(it, like)));
                let addable: Vec<Value> = addable.cloned().chain(like.clone()).collect();
                let added = addable
                    .iter()
                    .map(|new| Value::set(members.iter().chain([new]).cloned(), None));
                let removed = members
                    .iter()
                    .map(|old| Value::set(members.iter().filter(|it| *it != old).cloned(), None));
                added
                    .chain(removed)
                    .chain([Value::empty_set(None), Value::set(addable.clone(), None)])
                    .collect()
            }
            Some((model, ValueKind::Record(_))) => vec![model.clone()],
            Some((model, _)) => {
                let others = uid_of(model)
                    .and_then(|uid| self.samples.entities.get(uid.entity_type()))
                    .into_iter()
                    .flatten()
                    .take(3);
                let typed = nearby.iter().filter(|it| ordinary::same_type(it, model)).cloned();
                typed
                    .chain(others.cloned().map(Value::from))
                    .chain(ordinary::like(model).into_iter().take(3))
                    .collect()
            }
        };
        let mut seen = BTreeSet::from_iter(current.clone());
        values.retain(|value| seen.insert(value.clone()));
        let is_optional = current.is_some()
            && declared.map_or(self.schema.is_none(), |(_, is_required)| !is_required);
        values.into_iter().take(MOST_VALUES).map(Some).chain(is_optional.then_some(None)).collect()
    }

    /// The changed request, if the schema still accepts it.
    fn apply(&self, query: &Request, edit: &Edit) -> Option<Request> {
        let (changed, uid) = match edit {
            Edit::Set(location, value) => {
                let uid = if let Root::Attrs(uid) | Root::Tags(uid) = &location.root {
                    Some(uid)
                } else {
                    None
                };
                (location.set(query, value.clone()), uid)
            }
            Edit::Parent(child, parent, true) => {
                self.schema
                    .is_none_or(|schema| {
                        schema.may_be_in(child.entity_type(), parent.entity_type())
                    })
                    .then_some(())?;
                (with_entity(query, child, |parts| parts.parents.push(parent.clone())), Some(child))
            }
            Edit::Parent(child, parent, false) => (
                with_entity(query, child, |parts| parts.parents.retain(|it| it != parent)),
                Some(child),
            ),
        };
        let fits = match (self.project.data_schema(), uid) {
            (_, Some(uid)) if uid.is_action() => false,
            (Some(schema), Some(uid)) => schema.check_entity(changed.store.get(uid)?).is_ok(),
            (Some(schema), None) => changed.fits(schema),
            (None, _) => true,
        };
        (fits && changed.store.cycle().is_none()).then_some(changed)
    }
}

fn value(evaluator: &Evaluator<'_>, expr: &Expr) -> Option<Value> {
    evaluator.interpret(expr, &SlotEnv::new()).ok()
}

/// The parts of an expression below its `&&`, `||`, `!` and `if`.
fn conditions(expr: &Expr) -> Vec<&Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        match expr.expr_kind() {
            ExprKind::And { .. }
            | ExprKind::Or { .. }
            | ExprKind::If { .. }
            | ExprKind::UnaryApp { op: UnaryOp::Not, .. } => {
                pending.extend(operands(expr).into_iter().rev());
            }
            ExprKind::Lit(_) => {}
            _ => found.push(expr),
        }
    }
    found
}

/// The scalars that a condition works with on this request, and their neighbours.
fn nearby_values(evaluator: &Evaluator<'_>, condition: &Expr, parts: &[&Expr]) -> Vec<Value> {
    let mut values = ordinary::spelt_out(condition);
    for found in parts.iter().skip(1).filter_map(|part| value(evaluator, part)) {
        match found.value_kind() {
            ValueKind::Set(members) => values.extend(members.iter().take(MOST_VALUES).cloned()),
            ValueKind::Record(_) => {}
            _ => values.extend(ordinary::with_neighbours(found)),
        }
    }
    // Arithmetic may overflow, and a forbid that fails is skipped.
    if parts.iter().any(|it| {
        matches!(
            it.expr_kind(),
            ExprKind::BinaryApp { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, .. }
        )
    }) {
        values.extend([i64::MAX, i64::MIN].map(Value::from));
    }
    values
}

fn membership_edits(query: &Request, member: Option<Value>, groups: Option<Value>) -> Vec<Edit> {
    let Some((member, groups)) = member.as_ref().and_then(uid_of).zip(groups) else {
        return Vec::new();
    };
    let groups: Vec<&EntityUID> = match groups.value_kind() {
        ValueKind::Set(members) => members.iter().filter_map(uid_of).take(MOST_VALUES).collect(),
        _ => uid_of(&groups).into_iter().collect(),
    };
    let ancestors = query.store.ancestors(member);
    let joins = groups
        .iter()
        .filter(|group| **group != member && !ancestors.contains(group))
        .map(|group| (*group, true));
    let parents: BTreeSet<&EntityUID> =
        query.store.get(member).into_iter().flat_map(|entity| entity.parents()).collect();
    let leads_in = |parent: &&EntityUID| {
        groups.iter().any(|group| group == parent || query.store.ancestors(parent).contains(group))
    };
    let leaves = parents.into_iter().filter(leads_in).map(|parent| (parent, false));
    let is_in_request = [PRINCIPAL, RESOURCE].iter().any(|part| *query.scope[*part] == *member)
        || query.store.get(member).is_some();
    joins
        .chain(leaves)
        .filter(|_| is_in_request)
        .map(|(parent, add)| Edit::Parent(member.clone(), parent.clone(), add))
        .collect()
}

/// Where the value lies that an expression reads or tests for.
fn locate(evaluator: &Evaluator<'_>, expr: &Expr) -> Option<Location> {
    let entity = |expr: &Expr| uid_of(&value(evaluator, expr)?).cloned();
    let inside = |owner: &Expr| {
        entity(owner)
            .map(|uid| Location { root: Root::Attrs(uid), path: Vec::new() })
            .or_else(|| locate(evaluator, owner))
    };
    match expr.expr_kind() {
        ExprKind::Var(Var::Context) => Some(Location { root: Root::Context, path: Vec::new() }),
        ExprKind::GetAttr { expr, attr } | ExprKind::HasAttr { expr, attr } => {
            Some(inside(expr)?.child(attr))
        }
        ExprKind::ExtHasAttr { expr, attrs } => Some(inside(expr)?.child(attrs.first())),
        ExprKind::BinaryApp { op: BinaryOp::GetTag | BinaryOp::HasTag, arg1, arg2 } => {
            match value(evaluator, arg2)?.value {
                ValueKind::Lit(Literal::String(key)) => {
                    Some(Location { root: Root::Tags(entity(arg1)?), path: vec![key] })
                }
                _ => None,
            }
        }
        _ => None,
    }
}
