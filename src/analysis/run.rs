//! Decides the tests of a suite, and holds the results of a run.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::{HashMap, HashSet};
use precedent_base::input::{Diagnostic, ErrorList, Place, Position, Source};
use precedent_base::model::{
    Answer, Answers, Case, Check, Decision, Effect, Explanation, FileInfo, Focus, Mismatch,
    Outcome, PolicyNote, Suite, Suspect, TestedRequest,
};
use rayon::prelude::*;

use super::Shard;
use super::coverage::Coverage;
use crate::language::{Checked, Prove};

/// The results of all files of a run, in the order of the files.
#[derive(Debug, Default)]
pub(crate) struct Run {
    /// Whether the user named exactly one file of tests.
    pub(crate) is_single: bool,
    pub(crate) filter: Option<String>,
    pub(crate) shard: Option<Shard>,
    pub(crate) suites: Vec<SuiteRun>,
    /// Those that belong to no suite.
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) coverage: Option<Coverage>,
    /// Whether the text report may group failures by their symptoms, as it does for `--engine`.
    pub(crate) groups_by_symptom: bool,
}

/// The results of one file.
#[derive(Debug)]
pub(crate) struct SuiteRun {
    pub(crate) info: FileInfo,
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) cases: Arc<Vec<Case>>,
    pub(crate) results: Vec<TestResult>,
    /// See [`Answers::unchecked`].
    pub(crate) unchecked: BTreeMap<&'static str, usize>,
    /// Where its policies start, if coverage was measured.
    pub(crate) policies: Vec<Position>,
    source: Option<Arc<Source>>,
}

/// The answer that one test got, and how it differs from the expectation.
#[derive(Debug)]
pub(crate) struct TestResult {
    pub(crate) case: usize,
    pub(crate) answer: Answer,
    pub(crate) mismatch: Option<Mismatch>,
    /// For a failure.
    pub(crate) explanation: Option<Box<Explanation>>,
    /// For a failure, best first.
    pub(crate) suspects: Vec<Suspect>,
}

/// Answers the tests of one suite.
pub(crate) struct Runner<'s, P: Prove> {
    pub(super) suite: &'s Suite<P>,
    /// Made on first use, since most suites never search for a request.
    finder: OnceLock<P::Finder<'s>>,
}

impl<'s, P: Prove> Runner<'s, P> {
    pub(crate) fn new(suite: &'s Suite<P>) -> Self {
        Self { suite, finder: OnceLock::new() }
    }

    pub(super) fn finder(&self) -> &P::Finder<'s> {
        self.finder.get_or_init(|| self.suite.policies.finder(self.suite.samples()))
    }

    pub(crate) fn answer(&self, case: usize) -> Answer {
        self.check(case).map(|(decision, _)| decision)
    }

    fn check(&self, case: usize) -> Checked<P::Request> {
        match &self.suite.checks[case] {
            Check::Request(request) | Check::Unvalidated(request) => {
                Ok((self.suite.policies.decide(request), None))
            }
            Check::Rejected(_, validation_errors) => {
                Ok((Decision::invalid(validation_errors.clone()), None))
            }
            Check::Claim(claim) => P::check(self.finder(), claim, &self.suite.cases[case]),
            Check::Broken(why) => Err(why.clone()),
        }
    }

    /// `old` gives the version that `--base` names. It is called only if a test fails.
    pub(crate) fn run(
        &self,
        mut info: FileInfo,
        selected: &[usize],
        old: impl FnOnce(&mut FileInfo) -> Option<Arc<P>>,
    ) -> SuiteRun {
        let counterexamples = Mutex::new(HashMap::default());
        let decide = |case: &usize| {
            let keep_request = |(decision, request)| {
                if let Some(request) = request {
                    let mut kept = counterexamples.lock().unwrap_or_else(PoisonError::into_inner);
                    kept.insert(*case, request);
                }
                decision
            };
            self.judge(*case, self.check(*case).map(keep_request))
        };
        let mut results: Vec<TestResult> = selected.par_iter().map(decide).collect();
        let counterexamples = counterexamples.into_inner().unwrap_or_else(PoisonError::into_inner);
        if results.iter().any(|result| result.mismatch.is_some()) {
            self.explain_failures(&mut results, &counterexamples, old(&mut info).as_deref());
        }
        self.finish(info, results)
    }

    fn explain_failures(
        &self,
        results: &mut [TestResult],
        counterexamples: &HashMap<usize, P::Request>,
        old: Option<&P>,
    ) {
        let Suite { policies, cases, .. } = self.suite;
        let tested = |case: usize| {
            let request = self.suite.request(case).or(counterexamples.get(&case))?;
            Some(TestedRequest { request, expect: &cases[case].expect })
        };
        let failures = results.iter_mut().filter(|result| result.mismatch.is_some());
        let (failed, results): (Vec<_>, Vec<_>) =
            failures.filter_map(|result| Some((tested(result.case)?, result))).unzip();
        let failed_cases: HashSet<usize> = results.iter().map(|result| result.case).collect();
        let others: Vec<_> = (0..cases.len())
            .filter(|case| !failed_cases.contains(case))
            .filter_map(tested)
            .collect();
        let suspects = policies.suspects(&failed, &others, old);
        (results, &failed, suspects).into_par_iter().for_each(|(result, test, suspects)| {
            let explained = &suspects[..suspects.len().min(Suspect::MOST_EXPLAINED)];
            let focus = Focus::Failure(test.expect, explained);
            result.explanation = Some(Box::new(policies.explain(test.request, focus)));
            result.suspects = suspects;
            result.suspect_assumed_links();
        });
    }

    /// Failures get no explanation, since it would describe our decision and not the engine's.
    pub(crate) fn run_with(&self, info: FileInfo, answers: Answers) -> SuiteRun {
        let own = answers.left.iter().map(|case| (*case, self.answer(*case)));
        let all = answers.given.into_iter().chain(own);
        let mut results: Vec<_> = all.map(|(case, answer)| self.judge(case, answer)).collect();
        results.sort_by_key(|result| result.case);
        SuiteRun { unchecked: answers.unchecked, ..self.finish(info, results) }
    }

    fn judge(&self, case: usize, answer: Answer) -> TestResult {
        let mismatch = self.suite.cases[case].expect.mismatch(&answer);
        TestResult { case, answer, mismatch, explanation: None, suspects: Vec::new() }
    }

    fn finish(&self, mut info: FileInfo, results: Vec<TestResult>) -> SuiteRun {
        let decisions = results.iter().filter_map(|result| result.answer.as_ref().ok());
        info.warnings.extend(decisions.flat_map(|decision| decision.warnings.clone()));
        let is_named = |result: &TestResult| {
            result.mismatch.is_some() || self.suite.cases[result.case].cell.is_some()
        };
        if results.iter().any(is_named) {
            info.short_names = self.suite.policies.short_names();
        }
        let (cases, source) = (Arc::clone(&self.suite.cases), Arc::clone(&self.suite.source));
        SuiteRun { cases, results, source: Some(source), ..SuiteRun::empty(info) }
    }
}

impl TestResult {
    /// A counterexample may need a link that the project does not list. This adds its template as a
    /// suspect, since no existing policy represents it.
    fn suspect_assumed_links(&mut self) {
        let Ok(Decision { counterexample: Some(witness), outcome, .. }) = &self.answer else {
            return;
        };
        let effect = if *outcome == Outcome::Allow { Effect::Permit } else { Effect::Forbid };
        for (id, place) in &witness.breakers {
            if witness.links.iter().any(|link| link.template == *id)
                && self.suspects.iter().all(|suspect| suspect.id != *id)
            {
                let (id, place, rank) = (id.clone(), place.clone(), self.suspects.len() + 1);
                self.suspects.push(Suspect { id, link: None, effect, place, rank, revised: None });
            }
        }
    }

    pub(crate) fn policy_notes(&self) -> Option<&[PolicyNote]> {
        match self.explanation.as_deref()? {
            Explanation::Policies(notes) => Some(notes),
            Explanation::Requirements(_) => None,
        }
    }
}

impl Run {
    pub(crate) fn results(&self) -> impl Iterator<Item = (&SuiteRun, &TestResult)> {
        self.suites.iter().flat_map(|suite| suite.results.iter().map(move |result| (suite, result)))
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = (&SuiteRun, &TestResult)> {
        self.results().filter(|(_, result)| result.mismatch.is_some())
    }

    /// The results, if one file was named.
    pub(crate) fn single(&self) -> Option<&SuiteRun> {
        if self.is_single { self.suites.first() } else { None }
    }

    pub(crate) fn total(&self) -> usize {
        self.suites.iter().map(|suite| suite.info.test_count).sum()
    }

    pub(crate) fn proofs_left_out(&self) -> usize {
        self.suites.iter().map(|suite| suite.info.proofs_left_out).sum()
    }

    pub(crate) fn selected(&self) -> usize {
        self.suites.iter().map(|suite| suite.results.len()).sum()
    }

    pub(crate) fn failed(&self) -> usize {
        self.suites.iter().map(SuiteRun::failed).sum()
    }

    pub(crate) fn unchecked(&self) -> BTreeMap<&'static str, usize> {
        let mut totals = BTreeMap::new();
        for (what, count) in self.suites.iter().flat_map(|suite| &suite.unchecked) {
            *totals.entry(*what).or_default() += count;
        }
        totals
    }

    pub(crate) fn all_errors(&self) -> Vec<&Diagnostic> {
        distinct(self.suites.iter().flat_map(|suite| &suite.errors).chain(&self.errors))
    }

    pub(crate) fn all_warnings(&self) -> Vec<&Diagnostic> {
        distinct(
            self.warnings.iter().chain(self.suites.iter().flat_map(|suite| &suite.info.warnings)),
        )
    }

    pub(crate) fn is_success(&self) -> bool {
        self.all_errors().is_empty()
            && self.failed() == 0
            && self.coverage.as_ref().is_none_or(Coverage::meets_minimum)
    }
}

impl SuiteRun {
    /// For a file that cannot be run.
    pub(crate) fn broken(info: FileInfo, errors: ErrorList) -> Self {
        Self { errors: errors.into_iter().collect(), ..Self::empty(info) }
    }

    fn empty(info: FileInfo) -> Self {
        Self {
            info,
            errors: Vec::new(),
            cases: Arc::default(),
            results: Vec::new(),
            unchecked: BTreeMap::new(),
            policies: Vec::new(),
            source: None,
        }
    }

    pub(crate) fn failed(&self) -> usize {
        self.results.iter().filter(|result| result.mismatch.is_some()).count()
    }

    pub(crate) fn place(&self, result: &TestResult) -> Place {
        match &self.source {
            Some(source) => source.place(self.cases[result.case].offset),
            None => Place { file: self.info.path.as_path().into(), line: 1, column: 1 },
        }
    }
}

/// Removes duplicates, since suites that share a file each report its problems.
pub(crate) fn distinct<'a, T: Eq + Hash + ?Sized>(
    items: impl Iterator<Item = &'a T>,
) -> Vec<&'a T> {
    let mut seen = HashSet::default();
    items.filter(|item| seen.insert(*item)).collect()
}
