//! Runs suites in parallel, and keeps their results in a fixed order.

use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::coverage::Coverage;
use super::{Percent, Shard};
use crate::conformance::Engine;
use crate::input::{Category, Diagnostic, Place, Source, fold_case};
use crate::model::{About, Answer, Case, Detail, Errors, Explanation, Loaded, Mismatch, Suite};
use crate::system::progress::Progress;

/// Files held in memory at once.
const FILES_AT_ONCE: usize = 512;

/// The files that a run is to read.
pub(crate) trait Inputs: Sync {
    fn count(&self) -> usize;

    /// Nothing if the file turns out to hold no tests.
    fn load(&self, index: usize) -> Option<Loaded>;

    /// Whether the user named exactly one file of tests.
    fn is_single(&self) -> bool;

    /// Errors, then warnings, that belong to no suite. Complete once all files have been loaded.
    fn remarks(&self) -> [Vec<Diagnostic>; 2];
}

#[derive(Default)]
pub(crate) struct Options<'a> {
    pub(crate) filter: Option<&'a str>,
    pub(crate) shard: Option<Shard>,
    pub(crate) engine: Option<&'a Engine>,
    pub(crate) coverage: bool,
    pub(crate) min_coverage: Option<Percent>,
    pub(crate) show_values: bool,
    /// Whether the process ends after this run, and so need not free what it loads last.
    pub(crate) is_final: bool,
}

pub(crate) struct Run {
    pub(crate) is_single: bool,
    pub(crate) filter: Option<String>,
    pub(crate) suites: Vec<SuiteRun>,
    /// Those that belong to no suite.
    pub(crate) errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    pub(crate) coverage: Option<Coverage>,
}

pub(crate) struct SuiteRun {
    pub(crate) about: About,
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) cases: Arc<[Case]>,
    pub(crate) results: Vec<TestResult>,
    pub(crate) unchecked: Unchecked,
    source: Option<Arc<Source>>,
}

pub(crate) struct TestResult {
    pub(crate) case: usize,
    pub(crate) answer: Answer,
    pub(crate) mismatch: Option<Mismatch>,
    /// For a failure.
    pub(crate) explanation: Option<Box<Explanation>>,
}

/// What an engine did not tell us, as counts of tests.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Unchecked {
    pub(crate) validation: usize,
    pub(crate) error_ids: usize,
    pub(crate) rejected_parts: usize,
    pub(crate) not_sent: usize,
}

pub(crate) fn run(inputs: &dyn Inputs, options: &Options<'_>, progress: Progress) -> Run {
    let bar = progress.bar(inputs.count(), "files");
    let (mut suites, mut coverage, mut matching) = (Vec::new(), Coverage::default(), 0);
    let indexes: Vec<usize> = (0..inputs.count()).collect();
    let finish = |(loaded, selected): (Loaded, Vec<usize>)| {
        let coverage = loaded
            .suite
            .as_ref()
            .ok()
            .filter(|_| options.coverage)
            .map(|suite| Coverage::measure(&**suite, &selected));
        let run = run_suite(loaded.about, loaded.suite.as_deref(), &selected, options);
        if options.is_final && inputs.count() == 1 {
            // Freeing a large suite takes a tenth of the run, on one thread.
            std::mem::forget(loaded.suite);
        }
        (run, coverage)
    };
    for chunk in indexes.chunks(FILES_AT_ONCE) {
        let loaded = chunk.par_iter().with_max_len(8).filter_map(|index| {
            bar.inc(1);
            let loaded = inputs.load(*index)?;
            let selected =
                loaded.suite.as_deref().map_or(Vec::new(), |suite| filtered(suite, options.filter));
            Some((loaded, selected))
        });
        let finished: Vec<_> = if let Some(shard) = options.shard {
            // Tests are dealt out in turn, so all earlier files have to be counted first.
            let mut loaded: Vec<_> = loaded.collect();
            for (_, selected) in &mut loaded {
                selected.retain(|_| (shard.holds(matching), matching += 1).0);
            }
            loaded.into_par_iter().map(finish).collect()
        } else {
            loaded.map(finish).collect()
        };
        for (suite, measured) in finished {
            suites.push(suite);
            measured.into_iter().for_each(|measured| coverage.add(measured));
        }
    }
    coverage.minimum = options.min_coverage;
    Run::new(inputs, suites, options, matching, options.coverage.then_some(coverage))
}

pub(crate) fn filtered(suite: &dyn Suite, filter: Option<&str>) -> Vec<usize> {
    let filter = filter.map(fold_case);
    let matches =
        |case: &Case| filter.as_ref().is_none_or(|text| fold_case(&case.id).contains(text));
    suite
        .cases()
        .iter()
        .zip(0..)
        .filter(|(case, _)| matches(case))
        .map(|(_, index)| index)
        .collect()
}

pub(super) fn run_suite(
    about: About,
    suite: Result<&dyn Suite, &Vec<Diagnostic>>,
    selected: &[usize],
    options: &Options<'_>,
) -> SuiteRun {
    let mut run = SuiteRun {
        about,
        errors: Vec::new(),
        cases: Arc::default(),
        results: Vec::new(),
        unchecked: Unchecked::default(),
        source: None,
    };
    let suite = match suite {
        Ok(suite) => suite,
        Err(errors) => return SuiteRun { errors: errors.clone(), ..run },
    };
    (run.cases, run.source) = (Arc::clone(suite.cases()), Some(Arc::clone(suite.source())));
    let judge = |(case, answer): (usize, Answer)| {
        let mismatch = suite.cases()[case].expect.mismatch(&answer);
        // The explanation is of our own engine's decision, so it would mislead beside another's.
        let explains = mismatch.is_some() && options.engine.is_none();
        let explanation = explains.then(|| {
            suite.explain(case, Detail { every_policy: false, values: options.show_values })
        });
        TestResult { case, answer, mismatch, explanation: explanation.flatten().map(Box::new) }
    };
    match options.engine.map(|engine| ask_engine(engine, suite, selected, &mut run.unchecked)) {
        None => {
            run.results =
                selected.par_iter().map(|case| judge((*case, suite.decide(*case)))).collect()
        }
        Some(Ok(answers)) => run.results = answers.into_iter().map(judge).collect(),
        Some(Err(error)) => run.errors.push(error),
    }
    run
}

fn ask_engine(
    engine: &Engine,
    suite: &dyn Suite,
    selected: &[usize],
    unchecked: &mut Unchecked,
) -> Result<Vec<(usize, Answer)>, Diagnostic> {
    let unsupported = || {
        Diagnostic::new(Category::Fixture, "ENGINE_UNSUPPORTED", "`--engine` runs Cedar tests only")
            .in_file(&suite.source().path)
    };
    let batches = suite.batches(selected).ok_or_else(unsupported)?;
    let replies: Vec<_> =
        batches.par_iter().flat_map_iter(|batch| engine.answer(batch, suite.cases()).0).collect();
    let sent: HashSet<usize> = replies.iter().map(|(case, _)| *case).collect();
    let mut answers = Vec::new();
    for (case, answer) in replies {
        let expect = &suite.cases()[case].expect;
        match &answer {
            None => unchecked.validation += 1,
            Some(Ok(_)) if expect.rejected_at.is_some() => unchecked.rejected_parts += 1,
            Some(Ok(decision))
                if matches!(
                    (&decision.errors, &expect.errors),
                    (Errors::Counted(1..), Errors::Named(_))
                ) =>
            {
                unchecked.error_ids += 1
            }
            Some(_) => {}
        }
        answers.extend(answer.map(|answer| (case, answer)));
    }
    for case in selected.iter().filter(|case| !sent.contains(case)) {
        let answer = suite.decide(*case);
        unchecked.not_sent += usize::from(answer.is_ok());
        answers.push((*case, answer));
    }
    answers.sort_by_key(|(case, _)| *case);
    Ok(answers)
}

impl Run {
    /// `matching` is the number of tests that were dealt out to shards.
    pub(super) fn new(
        inputs: &dyn Inputs,
        suites: Vec<SuiteRun>,
        options: &Options<'_>,
        matching: usize,
        coverage: Option<Coverage>,
    ) -> Self {
        let [errors, warnings] = inputs.remarks();
        let filter = options.filter.map(str::to_owned);
        let mut run = Self {
            is_single: inputs.is_single() && suites.len() == 1,
            filter,
            suites,
            errors,
            warnings,
            coverage,
        };
        if run.selected() == 0 && run.all_errors().is_empty() {
            run.errors.push(match (options.shard, options.filter) {
                _ if run.suites.is_empty() => no_tests(),
                _ if run.unchecked().validation > 0 => {
                    Diagnostic::new(Category::Selection, "NO_TESTS", "the engine answered no test")
                }
                (Some(shard), _) if matching > 0 => shard.is_empty_error("tests", matching),
                (_, filter) => {
                    let message =
                        format!("no test has an id that contains `{}`", filter.unwrap_or_default());
                    Diagnostic::new(Category::Filter, "RGTEST_FILTER_NO_MATCH", message)
                }
            });
        }
        run
    }

    pub(crate) fn results(&self) -> impl Iterator<Item = (&SuiteRun, &TestResult)> {
        self.suites.iter().flat_map(|suite| suite.results.iter().map(move |result| (suite, result)))
    }

    pub(crate) fn total(&self) -> usize {
        self.suites.iter().map(|suite| suite.about.test_count).sum()
    }

    pub(crate) fn selected(&self) -> usize {
        self.suites.iter().map(|suite| suite.results.len()).sum()
    }

    pub(crate) fn failed(&self) -> usize {
        self.suites.iter().map(SuiteRun::failed).sum()
    }

    pub(crate) fn unchecked(&self) -> Unchecked {
        self.suites.iter().map(|suite| suite.unchecked).fold(Unchecked::default(), |sum, one| {
            Unchecked {
                validation: sum.validation + one.validation,
                error_ids: sum.error_ids + one.error_ids,
                rejected_parts: sum.rejected_parts + one.rejected_parts,
                not_sent: sum.not_sent + one.not_sent,
            }
        })
    }

    pub(crate) fn all_errors(&self) -> Vec<&Diagnostic> {
        distinct(self.suites.iter().flat_map(|suite| &suite.errors).chain(&self.errors))
    }

    pub(crate) fn all_warnings(&self) -> Vec<&Diagnostic> {
        distinct(
            self.warnings.iter().chain(self.suites.iter().flat_map(|suite| &suite.about.warnings)),
        )
    }

    pub(crate) fn is_success(&self) -> bool {
        self.all_errors().is_empty()
            && self.failed() == 0
            && self.coverage.as_ref().is_none_or(Coverage::meets_minimum)
    }
}

/// Suites that share a file would each report its problems.
pub(crate) fn distinct<'d>(
    diagnostics: impl Iterator<Item = &'d Diagnostic>,
) -> Vec<&'d Diagnostic> {
    let mut seen = HashSet::default();
    diagnostics.filter(|diagnostic| seen.insert(*diagnostic)).collect()
}

pub(crate) fn no_tests() -> Diagnostic {
    Diagnostic::new(Category::Selection, "NO_TESTS", "no tests were found").help(
        "a folder is searched for `*.tests.yaml` and Cedar integration tests; `precedent init` \
         writes a first fixture",
    )
}

impl SuiteRun {
    pub(crate) fn failed(&self) -> usize {
        self.results.iter().filter(|result| result.mismatch.is_some()).count()
    }

    pub(crate) fn place(&self, result: &TestResult) -> Place {
        let start = || Place { file: self.about.path.as_path().into(), line: 1, column: 1 };
        self.source
            .as_ref()
            .map_or_else(start, |source| source.place(self.cases[result.case].offset))
    }
}
