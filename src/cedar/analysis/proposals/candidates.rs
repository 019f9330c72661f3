//! Guesses guarantees: from each forbid, from the checks that permits share, and from who can ever
//! do an action.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::model::{Effect, Name};
use precedent_cedar::engine::expression::{literal, literal_targets};
use precedent_cedar::engine::scope::part_of;
use precedent_cedar::engine::{
    ACTION, PRINCIPAL, Policy, Project, RESOURCE, RequestEnv, Schema, Selection, Types,
};
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::{BinaryOp, EntityUID, ExprKind, Var};
use precedent_proof::links::LinkKind;

use crate::cedar::analysis::condition::{Check, Condition, read_name, reads, words};

/// A claim with more checks than this, guards aside, is too long to judge.
const MOST_CHECKS: usize = 8;
const MOST_EXCEPTIONS: usize = 3;

/// A guess that some requests are always denied.
#[derive(Debug)]
pub(super) struct Candidate {
    pub(super) id: String,
    pub(super) selection: Selection,
    /// Those of the schema that are selected, sorted.
    pub(super) envs: Vec<RequestEnv>,
    pub(super) form: Form,
    pub(super) condition: Condition,
    /// The permits that may be named as exceptions, if they break it.
    pub(super) may_except: Vec<Name>,
}

impl Candidate {
    pub(super) fn has(&self, env: &RequestEnv) -> bool {
        self.envs.binary_search(env).is_ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// A request is denied when the condition holds.
    NeverWhen,
    /// A request is denied unless the condition holds.
    OnlyIf,
}

/// A static policy, or the widest link of a template.
struct Statement {
    id: Name,
    is_template: bool,
    is_named: bool,
    policy: Policy,
    /// What it asks beyond the types and the action.
    condition: Condition,
    /// Indexes of the request environments that its scope admits.
    envs: BTreeSet<usize>,
}

struct Guesser<'a> {
    project: &'a Project,
    schema: &'a Schema,
    envs: &'a [RequestEnv],
    permits: Vec<Statement>,
}

/// At most `most`, the most general first.
pub(super) fn list(project: &Project, schema: &Schema, most: usize) -> Vec<Candidate> {
    let envs = schema.envs();
    let (permits, forbids): (Vec<_>, Vec<_>) =
        statements(project, envs).into_iter().partition(|it| it.policy.effect == Effect::Permit);
    let guesser = Guesser { project, schema, envs, permits };
    let shared = guesser.of_shared_checks();
    let by_action = guesser.of_actions(&shared);
    let by_forbid = forbids.iter().filter(|it| !it.is_template).map(|it| guesser.of_forbid(it));
    let all = by_forbid.chain(shared).chain(by_action);
    let usable = all.filter(|it| length(&it.condition) <= MOST_CHECKS && !it.envs.is_empty());
    usable.take(most).collect()
}

fn statements(project: &Project, envs: &[RequestEnv]) -> Vec<Statement> {
    let mut statements = Vec::new();
    for statement in &project.policies.statements {
        let is_template = !statement.template.is_static();
        let policy = match project.policies.of(statement) {
            [policy] if !is_template => Some(policy.clone()),
            _ => LinkKind::WIDEST.policy(&statement.template),
        };
        let Some(policy) = policy else { continue };
        let scope = [
            policy.policy.principal_constraint().as_expr(),
            policy.policy.resource_constraint().as_expr(),
        ];
        let scope = Condition::all(scope.iter().map(Condition::of));
        let relations = scope
            .given(&|check| matches!(check.expr.expr_kind(), ExprKind::Is { .. }).then_some(true));
        let clauses = without_repeated_guards(Condition::of_clauses(&policy));
        statements.push(Statement {
            id: statement.id.clone(),
            is_template,
            is_named: !statement.goes_by_position,
            condition: Condition::all([relations, clauses]),
            policy,
            envs: BTreeSet::new(),
        });
    }
    for (index, env) in envs.iter().enumerate() {
        let may_apply = project.may_apply(env);
        for statement in statements.iter_mut().filter(|it| may_apply(&it.policy)) {
            statement.envs.insert(index);
        }
    }
    statements
}

/// `has a && (!has a || b)` as `has a && b`.
fn without_repeated_guards(condition: Condition) -> Condition {
    let Condition::All(parts) = &condition else { return condition };
    let is_known =
        |check: &Check| check.is_guard() && parts.contains(&Condition::Check(check.clone()));
    let known = |check: &Check| is_known(&check.negated()).then_some(false);
    Condition::all(parts.iter().map(|part| part.given(&known)))
}

impl Guesser<'_> {
    fn of_forbid(&self, forbid: &Statement) -> Candidate {
        let actions = forbid.policy.scope[ACTION].targets.clone().unwrap_or_default();
        let mut candidate =
            self.candidate(&forbid.envs, Some(actions), Form::NeverWhen, forbid.condition.clone());
        if forbid.is_named {
            candidate.id = slug([&*forbid.id]);
        }
        candidate
    }

    /// For a check that most permits make: in all requests that have its values, or else for a type of resource.
    fn of_shared_checks(&self) -> Vec<Candidate> {
        let required: Vec<Vec<&Check>> =
            self.permits.iter().map(|it| it.condition.required()).collect();
        let (mut candidates, mut tried) = (Vec::new(), Vec::new());
        for &check in required.iter().flatten() {
            let makes_it = |index: &usize| required[*index].contains(&check);
            if check.is_guard()
                || matches!(check.expr.expr_kind(), ExprKind::Is { .. })
                || check.mentions(Var::Action)
                || tried.contains(&check)
                || (0..required.len()).filter(makes_it).count() < 2
            {
                continue;
            }
            tried.push(check);
            let guess = |envs: &BTreeSet<usize>| {
                let applying = (0..required.len())
                    .filter(|index| !self.permits[*index].envs.is_disjoint(envs));
                let (making, lacking): (Vec<usize>, Vec<usize>) = applying.partition(makes_it);
                if making.len() < 2
                    || making.len() <= 2 * lacking.len()
                    || lacking.len() > MOST_EXCEPTIONS
                {
                    return None;
                }
                let may_except =
                    lacking.iter().map(|index| self.permits[*index].id.clone()).collect();
                let condition = Condition::Check(check.clone());
                Some(Candidate {
                    may_except,
                    ..self.candidate(envs, None, Form::OnlyIf, condition)
                })
            };
            let values = reads(&check.expr);
            let has_values = |env| {
                values.iter().all(|it| Types { schema: self.schema, env }.declared(it).is_some())
            };
            let readable: BTreeSet<usize> =
                (0..self.envs.len()).filter(|index| has_values(&self.envs[*index])).collect();
            if let Some(candidate) = guess(&readable) {
                candidates.push(candidate);
                continue;
            }
            let mut by_resource: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
            for index in readable {
                by_resource.entry(&self.envs[index].resource).or_default().insert(index);
            }
            candidates.extend(by_resource.values().filter_map(guess));
        }
        candidates
    }

    /// For each action, that only those whom its permits describe can do it. Actions with the same permits share a claim.
    fn of_actions<'s>(&'s self, shared: &[Candidate]) -> impl Iterator<Item = Candidate> + use<'s> {
        let mut applying: Vec<Vec<&Statement>> = vec![Vec::new(); self.envs.len()];
        for permit in &self.permits {
            permit.envs.iter().for_each(|index| applying[*index].push(permit));
        }
        let permitted = self.envs.iter().zip(&applying).filter(|(_, permits)| !permits.is_empty());
        let permitted: BTreeSet<&EntityUID> = permitted.map(|(env, _)| &env.action).collect();
        let mut groups: Vec<(Condition, Vec<Name>, BTreeSet<usize>)> = Vec::new();
        let mut by_types: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (index, env) in self.envs.iter().enumerate() {
            // Anybody may be given a link, so a template says nothing about who.
            let (templates, permits): (Vec<&Statement>, Vec<&Statement>) =
                applying[index].iter().partition(|it| it.is_template);
            let Some(condition) = self.who(&permits, env, shared) else { continue };
            let templates: Vec<Name> = templates.iter().map(|it| it.id.clone()).collect();
            let alike = by_types.entry((&env.principal, &env.resource)).or_default();
            match alike.iter().find(|it| groups[**it].0 == condition && groups[**it].1 == templates)
            {
                Some(group) => _ = groups[*group].2.insert(index),
                None => {
                    alike.push(groups.len());
                    groups.push((condition, templates, BTreeSet::from([index])));
                }
            }
        }
        // That nobody can do an action is a finding of lint. That one type of principal cannot is a guarantee.
        groups
            .retain(|(.., envs)| envs.iter().all(|it| permitted.contains(&self.envs[*it].action)));
        groups.retain(|(condition, ..)| length(condition) <= MOST_CHECKS);
        groups.sort_by_key(|(condition, ..)| *condition == Condition::FALSE);
        groups.into_iter().map(|(condition, may_except, envs)| {
            let actions: Vec<EntityUID> =
                envs.iter().map(|index| self.envs[*index].action.clone()).collect();
            let id = format!("who-may-{}", slug(actions.iter().take(2).map(id_of)));
            let candidate = self.candidate(&envs, Some(actions), Form::OnlyIf, condition);
            Candidate { id, may_except, ..candidate }
        })
    }

    /// What one of the permits asks in a request environment, without what a shared claim says.
    /// Nothing if that is no restriction.
    fn who(
        &self,
        permits: &[&Statement],
        env: &RequestEnv,
        shared: &[Candidate],
    ) -> Option<Condition> {
        let is_shared =
            |check: &Check| shared.iter().any(|it| it.has(env) && it.condition.checks() == [check]);
        let known = |check: &Check| self.result_in(env, check).or(is_shared(check).then_some(true));
        let mut ways: Vec<Condition> = Vec::new();
        for way in permits.iter().map(|permit| permit.condition.given(&known)) {
            if !ways.contains(&way) {
                ways.push(way);
            }
        }
        let mut condition = Condition::any(ways.iter().cloned());
        if length(&condition) > MOST_CHECKS {
            condition = Condition::any(ways.iter().map(about_principal));
        }
        Some(condition).filter(|it| *it != Condition::TRUE)
    }

    /// The result of a check of the action, or of the type of the principal or the resource.
    fn result_in(&self, env: &RequestEnv, check: &Check) -> Option<bool> {
        let result = match check.expr.expr_kind() {
            ExprKind::Is { expr, entity_type } => match part_of(expr)? {
                PRINCIPAL => env.principal == *entity_type,
                RESOURCE => env.resource == *entity_type,
                _ => return None,
            },
            ExprKind::BinaryApp { op, arg1, arg2 } if part_of(arg1) == Some(ACTION) => match op {
                BinaryOp::Eq => env.action == *literal(arg2)?,
                BinaryOp::In => {
                    let lineage = self.project.lineage(&env.action);
                    literal_targets(arg2)?.iter().any(|it| lineage.contains(it))
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(result == check.holds)
    }

    /// A candidate about some request environments. It lists only what is needed to select them, so
    /// that it also covers the types and actions that are added later.
    fn candidate(
        &self,
        indexes: &BTreeSet<usize>,
        actions: Option<Vec<EntityUID>>,
        form: Form,
        condition: Condition,
    ) -> Candidate {
        let own = || indexes.iter().map(|index| &self.envs[*index]);
        let may_drop_actions = actions.is_none();
        let mut selection = Selection {
            principals: sorted(own().map(|env| &env.principal)),
            actions: actions.unwrap_or_else(|| sorted(own().map(|env| &env.action))),
            resources: sorted(own().map(|env| &env.resource)),
        };
        let envs = if indexes.is_empty() { Vec::new() } else { self.selected(&selection) };
        let mut widen = |change: &dyn Fn(&mut Selection)| {
            let mut wider = selection.clone();
            change(&mut wider);
            if self.selected(&wider) == envs {
                selection = wider;
            }
        };
        if may_drop_actions {
            widen(&|it| it.actions.clear());
        }
        widen(&|it| it.principals.clear());
        widen(&|it| it.resources.clear());
        let checks = condition.checks();
        let mut names: Vec<&str> =
            checks.iter().flat_map(|it| reads(&it.expr)).filter_map(read_name).collect();
        names.dedup();
        let start = if form == Form::NeverWhen { "never" } else { "needs" };
        let names = selection.actions.iter().take(1).map(id_of).chain(names.into_iter().take(2));
        let id = slug([start].into_iter().chain(names));
        Candidate { id, selection, envs, form, condition, may_except: Vec::new() }
    }

    fn selected(&self, selection: &Selection) -> Vec<RequestEnv> {
        self.envs.iter().filter(|env| selection.admits(self.project, env)).cloned().collect()
    }
}

fn sorted<'t, T: Clone + Ord + 't>(items: impl Iterator<Item = &'t T>) -> Vec<T> {
    BTreeSet::from_iter(items).into_iter().cloned().collect()
}

fn length(condition: &Condition) -> usize {
    condition.checks().iter().filter(|check| !check.is_guard()).count()
}

/// Only what a condition asks of the principal, if it asks anything.
fn about_principal(condition: &Condition) -> Condition {
    let shorter = condition.given(&|check| (!check.mentions(Var::Principal)).then_some(true));
    if shorter == Condition::TRUE { condition.clone() } else { shorter }
}

fn slug<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    let words: Vec<String> = names.into_iter().flat_map(words).take(10).collect();
    if words.is_empty() { "claim".to_owned() } else { words.join("-") }
}
