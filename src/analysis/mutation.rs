//! Makes each small mistake in turn, and sees whether a test notices.

mod reached;
mod survivors;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::coverage::Coverage;
use super::exemptions::{self, Exemption};
use super::run::{self, Inputs, Run};
use super::suggest::Suggestions;
use super::{Percent, Shard};
use crate::input::{Category, Diagnostic};
use crate::model::{Edited, Loaded, Mutant, Policy, Suite};
use crate::system::progress::Progress;
use reached::Reached;

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) list: bool,
    pub(crate) prove: bool,
    pub(crate) suggest: Option<PathBuf>,
    pub(crate) shard: Option<Shard>,
    pub(crate) min_score: Option<Percent>,
    pub(crate) coverage: bool,
    pub(crate) show_values: bool,
}

pub(crate) struct Mutation {
    /// The tests on the policies as they are.
    pub(crate) baseline: Run,
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// Those that can widen access first, then by place.
    pub(crate) trials: Vec<Trial>,
    pub(crate) exemptions: Vec<Exemption>,
    pub(crate) suggestions: Option<Suggestions>,
    pub(crate) minimum: Option<Percent>,
    pub(crate) was_asked_to_prove: bool,
}

pub(crate) struct Trial {
    pub(crate) mutant: Mutant,
    pub(crate) status: Status,
    /// The file and offset of the policy or template.
    pub(crate) policy: (Arc<Path>, usize),
    /// The suites that have the policy, each with its index there.
    users: Vec<(usize, usize)>,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Status {
    Listed,
    /// By the first test that fails.
    Killed(String),
    Invalid,
    Equivalent,
    Survived,
}

pub(crate) fn mutate(inputs: &dyn Inputs, options: &Options, progress: Progress) -> Mutation {
    let loaded: Vec<Loaded> =
        (0..inputs.count()).into_par_iter().filter_map(|index| inputs.load(index)).collect();
    let mut mutation = Mutation {
        baseline: baseline(inputs, &loaded, options),
        errors: Vec::new(),
        warnings: Vec::new(),
        trials: Vec::new(),
        exemptions: Vec::new(),
        suggestions: None,
        minimum: options.min_score,
        was_asked_to_prove: options.prove,
    };
    let suites: Vec<&dyn Suite> =
        loaded.iter().filter_map(|loaded| loaded.suite.as_deref().ok()).collect();
    if mutation.baseline.all_errors().is_empty()
        && let Err(error) = mutation.run(&suites, options, progress)
    {
        mutation.trials.clear();
        mutation.errors.push(error);
    }
    mutation
}

fn baseline(inputs: &dyn Inputs, loaded: &[Loaded], options: &Options) -> Run {
    let run_options = run::Options { show_values: options.show_values, ..run::Options::default() };
    let all = |suite: &dyn Suite| run::filtered(suite, None);
    let run_one = |it: &Loaded| {
        run::run_suite(
            it.about.clone(),
            it.suite.as_deref(),
            &it.suite.as_deref().map_or(Vec::new(), all),
            &run_options,
        )
    };
    let mut coverage = options.coverage.then(Coverage::default);
    if let Some(coverage) = &mut coverage {
        loaded
            .iter()
            .filter_map(|it| it.suite.as_deref().ok())
            .for_each(|suite| coverage.add(Coverage::measure(suite, &all(suite))));
    }
    Run::new(inputs, loaded.par_iter().map(run_one).collect(), &run_options, 0, coverage)
}

impl Mutation {
    fn run(
        &mut self,
        suites: &[&dyn Suite],
        options: &Options,
        progress: Progress,
    ) -> Result<(), Diagnostic> {
        let error = |code, message| Diagnostic::new(Category::Analysis, code, message);
        if !options.list && self.baseline.failed() > 0 {
            return Err(error("TESTS_FAIL", "mutation needs a green suite, and some tests fail")
                .help("fix them first"));
        }
        if options.prove {
            suites.iter().try_for_each(|suite| suite.can_prove())?;
        }
        if options.suggest.is_some() {
            suites.iter().try_for_each(|suite| suite.can_suggest())?;
        }
        self.collect(suites)?;
        let total = self.trials.len();
        if total == 0 {
            let why = if self.exemptions.is_empty() {
                "there is no policy to mutate"
            } else {
                "every policy is exempt from mutation"
            };
            return Err(error("NO_MUTANTS", why));
        }
        if let Some(shard) = options.shard {
            let mut positions = 0..;
            self.trials.retain(|_| positions.next().is_some_and(|position| shard.holds(position)));
            (!self.trials.is_empty())
                .then_some(())
                .ok_or_else(|| shard.is_empty_error("mutants", total))?;
        }
        if options.list {
            return Ok(());
        }
        let reached: Vec<Reached> = suites.par_iter().map(|suite| Reached::new(*suite)).collect();
        let bar = progress.bar(self.trials.len(), "mutants");
        let statuses = self
            .trials
            .par_iter()
            .with_max_len(4)
            .map(|trial| (trial.judge(suites, &reached), bar.inc(1)).0);
        let statuses: Vec<_> = statuses.collect();
        drop(bar);
        for (trial, status) in self.trials.iter_mut().zip(statuses) {
            trial.status = status?;
        }
        if options.prove || options.suggest.is_some() {
            self.examine_survivors(suites, options, progress);
        }
        Ok(())
    }

    /// Lists each edit once, however many suites share its file and however many operators make it.
    fn collect(&mut self, suites: &[&dyn Suite]) -> Result<(), Diagnostic> {
        let key = |policy: &Policy| (Arc::clone(&policy.source.path), policy.span.start);
        let mut users: HashMap<_, Vec<(usize, usize)>> = HashMap::default();
        let mut exempt = Vec::new();
        for (suite, (index, policy)) in suites
            .iter()
            .zip(0..)
            .flat_map(|(it, suite)| it.policies().iter().enumerate().map(move |it| (suite, it)))
        {
            let sharers = users.entry(key(policy)).or_default();
            sharers.push((suite, index));
            if let (1, Some(exemption)) = (sharers.len(), exemptions::of(policy)?) {
                self.exemptions.push(exemption);
                exempt.push(key(policy));
            }
        }
        exempt.iter().for_each(|key| drop(users.remove(key)));
        let mut positions = HashMap::default();
        for (index, suite) in suites.iter().enumerate() {
            for mutant in suite.mutants() {
                let policy = &suite.policies()[mutant.policy];
                let (Some(sharers), Some(outcome)) =
                    (users.get(&key(policy)), fingerprint(policy, &mutant))
                else {
                    continue;
                };
                // Another suite may have the same template, and other links.
                let (is_link, own) = (mutant.policy_id != policy.id, (index, mutant.policy));
                let position =
                    *positions.entry((key(policy), outcome)).or_insert(self.trials.len());
                match self.trials.get_mut(position) {
                    Some(known) => known.users.extend(is_link.then_some(own)),
                    None => self.trials.push(Trial {
                        mutant,
                        status: Status::Listed,
                        policy: key(policy),
                        users: if is_link { vec![own] } else { sharers.clone() },
                    }),
                }
            }
        }
        self.trials.sort_by(|a, b| {
            (a.mutant.shift, &a.mutant.source.path, a.mutant.span.start).cmp(&(
                b.mutant.shift,
                &b.mutant.source.path,
                b.mutant.span.start,
            ))
        });
        Ok(())
    }

    pub(crate) fn count(&self, status: &Status) -> usize {
        self.trials
            .iter()
            .filter(|trial| std::mem::discriminant(&trial.status) == std::mem::discriminant(status))
            .count()
    }

    /// Nothing unless mutants were tried.
    pub(crate) fn score(&self) -> Option<Percent> {
        let (killed, survived) =
            (self.count(&Status::Killed(String::new())), self.count(&Status::Survived));
        let tried = self.trials.first().is_some_and(|trial| trial.status != Status::Listed);
        tried.then(|| {
            if survived == 0 { Percent(100.0) } else { Percent::of(killed, killed + survived) }
        })
    }

    pub(crate) fn all_errors(&self) -> Vec<&Diagnostic> {
        self.baseline.all_errors().into_iter().chain(&self.errors).collect()
    }

    pub(crate) fn all_warnings(&self) -> Vec<&Diagnostic> {
        self.baseline.all_warnings().into_iter().chain(&self.warnings).collect()
    }

    pub(crate) fn meets_minimum(&self) -> bool {
        self.minimum.is_none_or(|minimum| self.score() >= Some(minimum))
    }

    pub(crate) fn is_success(&self) -> bool {
        self.all_errors().is_empty() && self.meets_minimum()
    }
}

/// The same for edits that leave the same text. Nothing for one that changes none.
fn fingerprint(policy: &Policy, mutant: &Mutant) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    if mutant.policy_id == policy.id && policy.span.contains(mutant.span) {
        let edited = policy.source.edited(policy.span, mutant.span, &mutant.replacement);
        (edited != policy.source.slice(policy.span)).then_some(())?;
        edited
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .for_each(|line| line.hash(&mut hasher));
    } else {
        (&mutant.source.path, mutant.span, &mutant.policy_id).hash(&mut hasher);
    }
    Some(hasher.finish())
}

impl Trial {
    fn edited<'s>(
        &self,
        suites: &[&'s dyn Suite],
        (suite, policy): (usize, usize),
    ) -> Option<Box<dyn Edited + 's>> {
        suites[suite].edited(&Mutant { policy, ..self.mutant.clone() })
    }

    fn judge(&self, suites: &[&dyn Suite], reached: &[Reached]) -> Result<Status, Diagnostic> {
        let Some(edits) =
            self.users.iter().map(|user| self.edited(suites, *user)).collect::<Option<Vec<_>>>()
        else {
            return Ok(Status::Invalid);
        };
        for (&(suite, policy), edited) in self.users.iter().zip(edits) {
            let killed_by = |case: usize| Status::Killed(suites[suite].cases()[case].id.clone());
            for case in
                reached[suite].cases(&suites[suite].policies()[policy], policy, self.mutant.reach)
            {
                if edited.fails(case)? {
                    return Ok(killed_by(case));
                }
            }
            if let Some(case) = edited.breaks() {
                return Ok(killed_by(case));
            }
        }
        Ok(Status::Survived)
    }
}
