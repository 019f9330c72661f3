//! Who may do what among a project's entities, always or on a condition.

pub(crate) mod axes;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;
use rayon::prelude::*;

use self::axes::{Action, Axes, Selection};
use super::decider::Decider;
use super::evaluation::{Evaluation, evaluate};
use super::possible::{self, Possible};
use super::question::{Question, Unlisted};
use super::residual::{Residual, residual};
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::scope::{ACTION, Lineages, PRINCIPAL, RESOURCE};
use crate::cedar::engine::store::PatchedStore;
use crate::cedar::official::EntityUID;
use crate::input::{Category, Code, Diagnostic, ErrorList, Node, limits};
use crate::model::{Effect, Name, Outcome};
use crate::system::progress;

/// Combinations that one thread takes at a time.
const STRETCH: usize = 2_048;

/// All that is not denied in every context.
#[derive(Debug)]
pub(crate) struct Grants {
    /// What was looked at. Each list is sorted.
    pub(crate) principals: Vec<String>,
    pub(crate) actions: Vec<String>,
    pub(crate) resources: Vec<String>,
    pub(crate) combinations: usize,
    /// By principal, then action, then resource.
    pub(crate) all: Vec<Grant>,
    /// Possible principals and resources that a permit's scope names, and the store lacks.
    pub(crate) left_out: Vec<String>,
}

/// One principal may do one action to one resource. The numbers are positions in [`Grants`].
#[derive(Debug)]
pub(crate) struct Grant {
    pub(crate) principal: usize,
    pub(crate) action: usize,
    pub(crate) resource: usize,
    pub(crate) basis: Arc<Basis>,
}

/// Why something is allowed. Equal ones are shared.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Basis {
    /// Those that apply in every context or, if none does, those that may.
    pub(crate) permits: Vec<Name>,
    /// One of these permits must apply, and none of these forbids. Empty if it is always allowed.
    pub(crate) residuals: Vec<Residual>,
}

pub(crate) fn grants(
    project: &Project,
    selection: &Selection,
    context: Option<Node<'_>>,
) -> Result<Grants, ErrorList> {
    let axes = Axes::new(project, selection, context)?;
    let combinations = axes.combinations();
    if combinations > limits::ACCESS_COMBINATIONS {
        let what = format!("there are {combinations} combinations to decide");
        return Err(past_limit(&what, limits::ACCESS_COMBINATIONS).into());
    }
    let mut all = Survey::new(project, &axes).run();
    if all.len() > limits::ACCESS_GRANTS {
        return Err(past_limit("there are too many grants to list", limits::ACCESS_GRANTS).into());
    }
    all.par_sort_unstable_by_key(|grant| (grant.principal, grant.action, grant.resource));
    let names = |uids: &[Arc<EntityUID>]| uids.iter().map(ToString::to_string).collect();
    Ok(Grants {
        principals: names(&axes.principals),
        actions: axes.actions.iter().map(|action| action.uid.to_string()).collect(),
        resources: names(&axes.resources),
        combinations,
        all,
        left_out: left_out(project, selection, &axes),
    })
}

fn past_limit(what: &str, limit: usize) -> Diagnostic {
    Diagnostic::new(Category::Selection, Code::LimitExceeded, format!("{what}; the limit is {limit}"))
        .help("ask about fewer, with `--principal`, `--action` or `--resource`")
}

fn left_out(project: &Project, selection: &Selection, axes: &Axes) -> Vec<String> {
    let actions: Vec<_> = axes.actions.iter().map(|action| Arc::clone(&action.uid)).collect();
    let is_enumerated = |uid: &EntityUID| {
        project.schema.as_ref().is_some_and(|it| it.enums().contains_key(uid.entity_type()))
    };
    let mut names = BTreeSet::new();
    for (part, written) in [(PRINCIPAL, &selection.principals), (RESOURCE, &selection.resources)] {
        if written.iter().all(|it| it.contains('"')) && !written.is_empty() {
            continue;
        }
        let types = axes::types(project, &actions, part);
        let permits = project.policies.all.iter().filter(|it| it.effect == Effect::Permit);
        for uid in permits.flat_map(|policy| policy.scope[part].targets.iter().flatten()) {
            let is_listed = project.store.get(uid).is_some() || is_enumerated(uid);
            if !is_listed && axes::takes(types.as_ref(), uid) {
                names.insert(uid.to_string());
            }
        }
    }
    names.into_iter().collect()
}

/// Decides every combination.
struct Survey<'a> {
    project: &'a Project,
    axes: &'a Axes,
    decider: Decider<'a>,
    bases: Mutex<HashSet<Arc<Basis>>>,
    found: AtomicUsize,
}

impl<'a> Survey<'a> {
    fn new(project: &'a Project, axes: &'a Axes) -> Self {
        let decider = Decider::new(project.policies.all.iter().collect(), project.data_schema());
        Self { project, axes, decider, bases: Mutex::default(), found: AtomicUsize::new(0) }
    }

    /// Stops early once it has found more than the limit.
    fn run(&self) -> Vec<Grant> {
        let bar = progress::bar(self.axes.combinations(), "combinations");
        let mut stretches = Vec::new();
        for (position, action) in self.axes.actions.iter().enumerate() {
            let count = action.principals.len() * action.resources.len();
            for start in (0..count).step_by(STRETCH) {
                stretches.push((position, start..count.min(start + STRETCH)));
            }
        }
        let each = stretches.into_par_iter().flat_map_iter(|(action, stretch)| {
            if self.found.load(Ordering::Relaxed) > limits::ACCESS_GRANTS {
                return Vec::new();
            }
            bar.inc(stretch.len() as u64);
            let grants = self.stretch(action, stretch);
            self.found.fetch_add(grants.len(), Ordering::Relaxed);
            grants
        });
        each.collect()
    }

    /// Some of an action's pairs of principal and resource, by their numbers.
    fn stretch(&self, position: usize, pairs: std::ops::Range<usize>) -> Vec<Grant> {
        let action = &self.axes.actions[position];
        let mut question = self.question(action);
        let mut lineages: Lineages<'_> = Default::default();
        self.fill(&mut lineages[ACTION], &action.uid);
        let (mut grants, mut current) = (Vec::new(), [usize::MAX; 3]);
        for pair in pairs {
            let principal = action.principals[pair / action.resources.len()];
            let resource = action.resources[pair % action.resources.len()];
            for (part, axis, at) in [
                (PRINCIPAL, &self.axes.principals, principal),
                (RESOURCE, &self.axes.resources, resource),
            ] {
                if current[part] != at {
                    current[part] = at;
                    question.request.scope[part] = Arc::clone(&axis[at]);
                    self.fill(&mut lineages[part], &axis[at]);
                }
            }
            if let Some(basis) = self.decide(&question, &lineages) {
                grants.push(Grant { principal, action: position, resource, basis });
            }
        }
        grants
    }

    /// The principal and the resource are yet to be set.
    fn question(&self, action: &Action) -> Question {
        // Threads that share a reference count slow each other down, so these are copies.
        let uid = Arc::new(EntityUID::clone(&action.uid));
        let request = Request {
            scope: [Arc::clone(&uid), Arc::clone(&uid), uid],
            context: Arc::new((*action.context).clone()),
            store: PatchedStore::new(&self.project.store),
        };
        Question { request, untold: action.untold.clone(), unlisted: Unlisted::Absent }
    }

    fn fill(&self, lineage: &mut Vec<&'a EntityUID>, uid: &'a EntityUID) {
        lineage.clear();
        lineage.push(uid);
        lineage.extend(self.project.store.get(uid).into_iter().flat_map(|it| it.ancestors()));
    }

    fn decide(&self, question: &Question, lineages: &Lineages<'_>) -> Option<Arc<Basis>> {
        let in_scope = self.decider.in_scope(lineages);
        let policies: Vec<&Policy> = in_scope.iter().map(|it| self.decider.policies[*it]).collect();
        let basis = evaluate(question, self.project.data_schema(), &policies, |evaluation| {
            self.basis(&policies, evaluation)
        })?;
        let mut bases = self.bases.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(shared) = bases.get(&basis) {
            return Some(Arc::clone(shared));
        }
        let shared = Arc::new(basis);
        bases.insert(Arc::clone(&shared));
        Some(shared)
    }

    fn basis(&self, policies: &[&Policy], evaluation: &Evaluation<'_>) -> Option<Basis> {
        let may_apply = |effect| {
            let with_effect = policies.iter().filter(|policy| policy.effect == effect);
            let results = with_effect.map(|policy| (*policy, evaluation.clauses(policy)));
            results.filter(|(_, result)| result.may_hold).collect::<Vec<_>>()
        };
        let mut results = may_apply(Effect::Permit);
        if results.is_empty() {
            return None;
        }
        if results.iter().any(|(_, result)| *result == Possible::TRUE) {
            results.retain(|(_, result)| *result == Possible::TRUE);
        }
        let mut permits: Vec<Name> = results.iter().map(|(policy, _)| policy.id.clone()).collect();
        permits.sort();
        results.extend(may_apply(Effect::Forbid));
        let outcome = possible::outcome(results.iter().map(|(it, result)| (it.effect, *result)));
        if outcome == Some(Outcome::Deny) {
            return None;
        }
        results.retain(|(_, result)| !result.is_certain());
        let statements = &self.project.policies.statements;
        let describe = |(policy, _): (&Policy, Possible)| {
            residual(policy, &statements[policy.statement], evaluation)
        };
        Some(Basis { permits, residuals: results.into_iter().map(describe).collect() })
    }
}
