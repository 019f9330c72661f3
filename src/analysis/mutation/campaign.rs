//! Lists the mutants of some suites, and tries each against the tests that can reach it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Position};
use precedent_base::model::{Mutant, PolicyOutline, Suite};
use precedent_base::system::progress;
use rayon::prelude::*;

use super::reached::Reached;
use super::{Mutation, Options, Status, Trial, sort};
use crate::analysis::Shard;
use crate::analysis::exemptions::{self, Exemption};
use crate::analysis::run::Runner;
use crate::language::Mutate;

/// The suites of one language, and their mutants.
pub(crate) struct Campaign<'s, P: Mutate> {
    pub(super) runners: Vec<Runner<'s, P>>,
    pub(super) trials: Vec<Trial>,
    pub(super) exemptions: Vec<Exemption>,
}

/// A mutant as it applies to one suite.
pub(super) struct Applied<P: Mutate> {
    pub(super) suite: usize,
    policy: usize,
    pub(super) edit: Arc<P::Edit>,
}

/// What the tests made of one mutant.
enum Fate {
    Invalid,
    KilledBy(String),
    Survived,
    /// No test failed, but a claim could not be settled, for this reason.
    Undecided(String),
}

impl<'s, P: Mutate> Campaign<'s, P> {
    /// Lists each edit once, however many suites share its file and however many operators make it.
    pub(crate) fn new(suites: &[&'s Suite<P>], options: &Options) -> Result<Self, ErrorList> {
        let runners = suites.iter().map(|suite| Runner::new(suite)).collect();
        let mut campaign = Self { runners, trials: Vec::new(), exemptions: Vec::new() };
        let mut users: HashMap<Position, Vec<(usize, usize)>> = HashMap::default();
        // For each distinct set of policies, the suites that have it.
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (index, suite) in suites.iter().enumerate() {
            if options.prove {
                suite.policies.can_prove().map_err(|error| error.in_file(&suite.source.path))?;
            }
            if options.suggest.is_some() {
                suite.policies.can_suggest()?;
            }
            for (position, policy) in suite.policies.outline()?.iter().enumerate() {
                users.entry(policy.position()).or_default().push((index, position));
            }
            match groups
                .iter_mut()
                .find(|it| suites[it[0]].policies.shares_policies(&suite.policies))
            {
                Some(group) => group.push(index),
                None => groups.push(vec![index]),
            }
        }
        let mut exemptions: BTreeMap<Position, Vec<Exemption>> = BTreeMap::new();
        let mut known: HashMap<(Position, u64), usize> = HashMap::default();
        for group in groups {
            let policies = &suites[group[0]].policies;
            let outline = policies.outline()?;
            for policy in outline {
                exemptions.insert(policy.position(), exemptions::of(policy)?);
            }
            for mutant in policies.mutants() {
                let policy = &outline[mutant.policy];
                let position = policy.position();
                let Some(fingerprint) = fingerprint(policy, &mutant) else { continue };
                if exemptions[&position].iter().any(|exemption| exemption.covers(&mutant)) {
                    continue;
                }
                // Another suite may have the same template, and other links.
                let is_link = mutant.policy_id != policy.id;
                let in_group: Vec<_> = group.iter().map(|suite| (*suite, mutant.policy)).collect();
                let next = campaign.trials.len();
                let index = *known.entry((position.clone(), fingerprint)).or_insert(next);
                if index == next {
                    let users = if is_link { in_group } else { users[&position].clone() };
                    campaign.trials.push(Trial {
                        mutant,
                        status: Status::Listed,
                        killed_by: None,
                        policy: position,
                        users,
                    });
                } else if is_link {
                    campaign.trials[index].users.extend(in_group);
                }
            }
        }
        campaign.exemptions = exemptions.into_values().flatten().collect();
        sort(&mut campaign.trials);
        Ok(campaign)
    }

    pub(crate) fn len(&self) -> usize {
        self.trials.len()
    }

    pub(crate) fn has_exemptions(&self) -> bool {
        !self.exemptions.is_empty()
    }

    /// Keeps one shard's mutants. `earlier` counts the mutants that were assigned to shards before
    /// these.
    pub(crate) fn keep(&mut self, shard: Shard, earlier: usize) {
        let numbered = std::mem::take(&mut self.trials).into_iter().zip(earlier..);
        self.trials = numbered.filter(|(_, at)| shard.holds(*at)).map(|(trial, _)| trial).collect();
    }

    pub(super) fn judge_all(&mut self, mutation: &mut Mutation) {
        let reached: Vec<Reached<'_, P>> =
            self.runners.par_iter().map(|it| Reached::new(it.suite)).collect();
        let bar = progress::bar(self.trials.len(), "mutants");
        let judge = |trial: &Trial| {
            let fate = self.judge(trial, &reached);
            bar.inc(1);
            fate
        };
        let fates: Vec<Fate> = self.trials.par_iter().with_max_len(4).map(judge).collect();
        let mut undecided = Vec::new();
        for (trial, fate) in self.trials.iter_mut().zip(fates) {
            trial.status = match fate {
                Fate::Invalid => Status::Invalid,
                Fate::KilledBy(test) => {
                    trial.killed_by = Some(test);
                    Status::Killed
                }
                Fate::Undecided(why) => {
                    undecided.push(why);
                    Status::Survived
                }
                Fate::Survived => Status::Survived,
            };
        }
        if let Some(why) = undecided.first() {
            let count = undecided.len();
            let message = format!(
                "{count} mutant(s) count as survivors because a claim could be neither proved nor refuted with them: {why}"
            );
            let warning = Diagnostic::warning(Category::Analysis, Code::NotProved, message);
            mutation.warnings.push(warning);
        }
    }

    /// The mutant in each suite that has its policy. Nothing if it is invalid in any.
    pub(super) fn apply(&self, trial: &Trial) -> Option<Vec<Applied<P>>> {
        let mut applied: Vec<Applied<P>> = Vec::new();
        for &(suite, policy) in &trial.users {
            let policies = &self.runners[suite].suite.policies;
            let is_alike = |other: &&Applied<P>| {
                policies.shares_policies(&self.runners[other.suite].suite.policies)
            };
            let edit = match applied.iter().find(is_alike) {
                Some(other) => Arc::clone(&other.edit),
                None => Arc::new(policies.edit(&Mutant { policy, ..trial.mutant.clone() })?),
            };
            applied.push(Applied { suite, policy, edit });
        }
        Some(applied)
    }

    fn judge(&self, trial: &Trial, reached: &[Reached<'_, P>]) -> Fate {
        let Some(applied) = self.apply(trial) else { return Fate::Invalid };
        for Applied { suite: index, policy, edit } in &applied {
            let suite = self.runners[*index].suite;
            for (case, baseline) in reached[*index].requests(*policy, trial.mutant.reach) {
                let (test, decision) =
                    (&suite.cases[*case], suite.policies.decide_edited(edit, baseline));
                if decision.is_some_and(|it| test.expect.mismatch(&Ok(it)).is_some()) {
                    return Fate::KilledBy(test.id.clone());
                }
            }
        }
        // Claims come last, since they may take the solver.
        let mut fate = Fate::Survived;
        for Applied { suite: index, edit, .. } in &applied {
            let (runner, Reached { claims, claim_cases, .. }) =
                (&self.runners[*index], &reached[*index]);
            if claims.is_empty() {
                continue;
            }
            match P::refuted(runner.finder(), edit, claims) {
                Ok(Some(claim)) => {
                    return Fate::KilledBy(runner.suite.cases[claim_cases[claim]].id.clone());
                }
                Ok(None) => {}
                Err(why) => fate = Fate::Undecided(why),
            }
        }
        fate
    }
}

/// A hash that is equal for edits with the same resulting text. `None` for an edit that changes
/// nothing.
fn fingerprint(policy: &PolicyOutline, mutant: &Mutant) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    if mutant.policy_id != policy.id || !policy.span.contains(mutant.span) {
        (mutant.source.position(mutant.span.start), mutant.span, &mutant.policy_id)
            .hash(&mut hasher);
        return Some(hasher.finish());
    }
    let edited = policy.source.edited(policy.span, mutant.span, &mutant.replacement);
    if edited == policy.source.slice(policy.span) {
        return None;
    }
    for line in edited.lines().map(str::trim).filter(|line| !line.is_empty()) {
        line.hash(&mut hasher);
    }
    Some(hasher.finish())
}
