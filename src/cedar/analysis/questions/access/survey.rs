//! Decides every combination of the axes, on all threads.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, Place, limits};
use precedent_base::model::{Effect, Outcome, Possible};
use precedent_base::system::progress;
use precedent_cedar::engine::{
    ACTION, Lineages, PRINCIPAL, PatchedStore, Policy, Project, RESOURCE, Request, Results,
};
use precedent_cedar::official::EntityUID;
use rayon::prelude::*;

use super::axes::{Action, Axes};
use crate::cedar::analysis::questions::decider::Decider;
use crate::cedar::analysis::questions::evaluation::{Evaluation, evaluate};
use crate::cedar::analysis::questions::possible;
use crate::cedar::analysis::questions::question::{Question, Unlisted};
use crate::cedar::analysis::questions::residual::{Reason, reason};

/// How many combinations one thread takes at a time.
const CHUNK: usize = 2_048;

/// One principal may do one action to one resource. The numbers are positions in the axes.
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
    /// The permits that apply in every context or, if none does, those that may. Then the forbids
    /// that may apply.
    pub(crate) reasons: Vec<Reason>,
    is_always: bool,
}

impl Basis {
    pub(crate) fn is_always(&self) -> bool {
        self.is_always
    }

    pub(crate) fn permits(&self) -> impl Iterator<Item = &str> {
        self.reasons.iter().filter(|reason| !reason.forbids).map(|reason| &*reason.policy)
    }
}

/// The combinations on which a policy fails in every context.
struct Failures {
    count: usize,
    first: [Arc<EntityUID>; 3],
}

/// Decides the combinations, and holds the state that the threads share.
pub(super) struct Survey<'a> {
    project: &'a Project,
    axes: &'a Axes,
    decider: Decider<'a>,
    bases: Mutex<HashSet<Arc<Basis>>>,
    found: AtomicUsize,
    /// By the policy's position.
    failures: Mutex<BTreeMap<usize, Failures>>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(project: &'a Project, axes: &'a Axes) -> Self {
        let decider = Decider::new(project.policies.all.iter().collect(), project.data_schema());
        Self {
            project,
            axes,
            decider,
            bases: Mutex::default(),
            found: AtomicUsize::new(0),
            failures: Mutex::default(),
        }
    }

    /// Stops early once it has found more than the limit.
    pub(super) fn run(&self) -> Vec<Grant> {
        let bar = progress::bar(self.axes.combinations(), "combinations");
        let mut chunks = Vec::new();
        for (position, action) in self.axes.actions.iter().enumerate() {
            let count = action.principals.len() * action.resources.len();
            for start in (0..count).step_by(CHUNK) {
                chunks.push((position, start..count.min(start + CHUNK)));
            }
        }
        let each = chunks.into_par_iter().flat_map_iter(|(action, chunk)| {
            if self.found.load(Ordering::Relaxed) > limits::ACCESS_GRANTS {
                return Vec::new();
            }
            bar.inc(chunk.len() as u64);
            let grants = self.chunk(action, chunk);
            self.found.fetch_add(grants.len(), Ordering::Relaxed);
            grants
        });
        each.collect()
    }

    /// Decides a range of an action's (principal, resource) pairs.
    fn chunk(&self, position: usize, pairs: std::ops::Range<usize>) -> Vec<Grant> {
        let action = &self.axes.actions[position];
        let mut question = self.question(action);
        let mut lineages: Lineages<'_> = Default::default();
        self.set_lineage(&mut lineages[ACTION], &action.uid);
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
                    self.set_lineage(&mut lineages[part], &axis[at]);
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
        Question { request, unknown_keys: action.unknown_keys.clone(), unlisted: Unlisted::Absent }
    }

    fn set_lineage(&self, lineage: &mut Vec<&'a EntityUID>, uid: &'a EntityUID) {
        lineage.clear();
        lineage.push(uid);
        lineage.extend(self.project.store.get(uid).into_iter().flat_map(|it| it.ancestors()));
    }

    fn decide(&self, question: &Question, lineages: &Lineages<'_>) -> Option<Arc<Basis>> {
        let in_scope = self.decider.in_scope(lineages);
        let policies: Vec<&Policy> = in_scope.iter().map(|it| self.decider.policies[*it]).collect();
        let basis = evaluate(question, self.project.data_schema(), &policies, |evaluation| {
            self.basis(question, &in_scope, evaluation)
        })?;
        let mut bases = self.bases.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(shared) = bases.get(&basis) {
            return Some(Arc::clone(shared));
        }
        let shared = Arc::new(basis);
        bases.insert(Arc::clone(&shared));
        Some(shared)
    }

    fn basis(
        &self,
        question: &Question,
        in_scope: &[usize],
        evaluation: &Evaluation<'_>,
    ) -> Option<Basis> {
        let results_of = |effect| {
            let mut results = Vec::new();
            for position in in_scope {
                let policy = self.decider.policies[*position];
                if policy.effect != effect {
                    continue;
                }
                let result = evaluation.clauses(policy);
                if result == Possible::ERROR {
                    self.note_failure(*position, &question.request.scope);
                }
                if result != Possible::FALSE {
                    results.push((policy, result));
                }
            }
            results.sort_by_key(|(policy, _)| &policy.id);
            results
        };
        let (host, action) = (self.project.host(), &question.request.scope[ACTION]);
        let needs_permit = !host.allows(action, Results::default());
        let permits = results_of(Effect::Permit);
        if needs_permit && !permits.iter().any(|(_, result)| result.can_be_true) {
            return None;
        }
        let forbids = results_of(Effect::Forbid);
        let all = || permits.iter().chain(&forbids);
        let outcome =
            possible::outcome(host, action, all().map(|(it, result)| (it.effect, *result)));
        if outcome == Some(Outcome::Deny) {
            return None;
        }
        let statements = &self.project.policies.statements;
        let describe = |&(policy, result): &(&Policy, Possible)| {
            reason(policy, result, &statements[policy.statement], evaluation)
        };
        let is_permitted = permits.iter().any(|(_, result)| *result == Possible::TRUE);
        let is_shown =
            |result: Possible| result == Possible::TRUE || result.can_be_true && !is_permitted;
        let mut reasons: Vec<Reason> =
            permits.iter().filter(|it| is_shown(it.1)).map(describe).collect();
        if !needs_permit && !is_permitted {
            let file = self.project.policies.files.first().cloned().unwrap_or_default();
            reasons =
                vec![Reason::of_host(host, Place { file: file.into(), line: 1, column: 1 }, None)];
        }
        if outcome.is_none() {
            reasons.extend(forbids.iter().filter(|(_, result)| result.can_be_true).map(describe));
        }
        if outcome.is_none() && host.errors_deny(action, is_permitted || needs_permit) {
            for (policy, _) in all().filter(|(_, result)| result.can_fail) {
                let place = statements[policy.statement].place();
                reasons.push(Reason::of_host(host, place, Some(&policy.id)));
            }
        }
        Some(Basis { reasons, is_always: outcome.is_some() })
    }

    fn note_failure(&self, policy: usize, scope: &[Arc<EntityUID>; 3]) {
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let Failures { count, first } =
            failures.entry(policy).or_insert_with(|| Failures { count: 0, first: scope.clone() });
        *count += 1;
        if *scope < *first {
            first.clone_from(scope);
        }
    }

    /// A warning for each policy that failed to evaluate.
    pub(super) fn skipped(&self) -> Vec<Diagnostic> {
        let failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let mut warnings = Vec::new();
        for (position, Failures { count, first: [principal, action, resource] }) in failures.iter()
        {
            let policy = self.decider.policies[*position];
            let effect = if self.project.host().errors_deny(action, true) {
                "so they are denied"
            } else {
                "and is skipped there"
            };
            let message = format!(
                "the {} `{}` fails to evaluate on {count} combination(s), {effect}",
                policy.effect.name(),
                policy.id
            );
            let help = format!("`precedent explain` says why; try {principal} {action} {resource}");
            let place = self.project.policies.statements[policy.statement].place();
            let warning = Diagnostic::warning(Category::Analysis, Code::PolicySkipped, message);
            warnings.push(warning.help(help).at(place));
        }
        warnings
    }
}
