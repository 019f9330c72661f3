//! `test`: runs every file of tests, some hundreds at a time.

use rayon::prelude::*;

use super::find::{Tests, no_tests};
use super::load::{AnySuite, Loaded};
use crate::analysis::coverage::{Coverage, PolicyCoverage};
use crate::analysis::run::{Run, Runner, SuiteRun};
use crate::analysis::{Percent, Shard};
use crate::conformance::{Engine, NOT_ASKED};
use crate::input::{Category, Code, Diagnostic};
use crate::system::progress;

/// Files held in memory at once.
const FILES_AT_ONCE: usize = 512;

/// What the user asked of `test`.
#[derive(Default)]
pub(crate) struct Options<'a> {
    pub(crate) filter: Option<&'a str>,
    pub(crate) shard: Option<Shard>,
    pub(crate) engine: Option<&'a Engine>,
    pub(crate) coverage: bool,
    pub(crate) min_coverage: Option<Percent>,
    /// Whether the process ends after this run, and so need not free what it loads last.
    pub(crate) is_final: bool,
}

pub(crate) fn run(tests: &Tests, options: &Options<'_>) -> Run {
    let bar = progress::bar(tests.count(), "files");
    let select = |loaded: Loaded| {
        let selected = loaded.suite.as_ref().map(|suite| suite.select(options.filter));
        let selected = selected.unwrap_or_default();
        (loaded, selected)
    };
    let finish = |(loaded, selected): (Loaded, Vec<usize>)| {
        let finished = run_file(&loaded, &selected, options);
        if options.is_final && tests.count() == 1 {
            // Freeing a large suite takes a tenth of the run, on one thread.
            std::mem::forget(loaded);
        }
        bar.inc(1);
        finished
    };
    let (mut suites, mut coverage, mut matching) = (Vec::new(), Coverage::default(), 0);
    for start in (0..tests.count()).step_by(FILES_AT_ONCE) {
        let end = tests.count().min(start + FILES_AT_ONCE);
        let loaded = tests.load(start..end).map(select);
        let finished: Vec<_> = if let Some(shard) = options.shard {
            // Tests are dealt out in turn, so all earlier files have to be counted first.
            let mut loaded: Vec<_> = loaded.collect();
            for (_, selected) in &mut loaded {
                let numbered = std::mem::take(selected).into_iter().enumerate();
                let earlier = matching;
                matching += numbered.len();
                selected.extend(
                    numbered.filter(|(at, _)| shard.holds(earlier + at)).map(|(_, case)| case),
                );
            }
            loaded.into_par_iter().map(finish).collect()
        } else {
            loaded.map(finish).collect()
        };
        for (suite, measured) in finished {
            suites.push(suite);
            coverage.add(measured);
        }
        bar.set_position(end as u64);
    }
    coverage.minimum = options.min_coverage;
    conclude(tests.run_of(suites), options, matching, coverage)
}

pub(super) fn run_file(
    loaded: &Loaded,
    selected: &[usize],
    options: &Options<'_>,
) -> (SuiteRun, Vec<PolicyCoverage>) {
    let info = loaded.info.clone();
    let suite = match &loaded.suite {
        Ok(suite) => suite,
        Err(errors) => return (SuiteRun::broken(info, errors.clone()), Vec::new()),
    };
    let mut run = match (options.engine, suite) {
        (None, _) => suite.run(info, selected),
        (Some(engine), AnySuite::Cedar(suite)) => {
            Runner::new(suite).run_with(info, engine.answers(suite, selected))
        }
        (Some(_), AnySuite::RuleGate(suite)) => {
            let error = Diagnostic::new(
                Category::Fixture,
                Code::EngineUnsupported,
                "`--engine` runs Cedar tests only",
            );
            SuiteRun::broken(info, error.in_file(&suite.source.path).into())
        }
    };
    let mut measured = Vec::new();
    if options.coverage {
        match suite.coverage(selected) {
            Ok(coverage) => measured = coverage,
            Err(errors) => run.errors.extend(errors),
        }
    }
    run.policies = measured.iter().map(|it| it.policy.position()).collect();
    (run, measured)
}

/// Fails a run in which nothing was tested. `matching` tests were dealt out to shards.
pub(super) fn conclude(
    mut run: Run,
    options: &Options<'_>,
    matching: usize,
    coverage: Coverage,
) -> Run {
    run.filter = options.filter.map(str::to_owned);
    run.shard = options.shard;
    if options.coverage {
        run.coverage = Some(coverage);
    }
    if !run.all_errors().is_empty() {
        return run;
    }
    let not_asked = run.unchecked().get(NOT_ASKED).copied().unwrap_or(0);
    if run.selected() > not_asked {
        return run;
    }
    run.errors.push(match options.shard {
        _ if run.suites.is_empty() => no_tests(),
        _ if !run.unchecked().is_empty() => {
            Diagnostic::new(Category::Selection, Code::NoTests, "the engine answered no test")
        }
        Some(shard) if matching > 0 => shard.empty_error("tests", matching),
        _ => {
            let message =
                format!("no test has an id that contains `{}`", options.filter.unwrap_or_default());
            Diagnostic::new(Category::Filter, Code::RgTestFilterNoMatch, message)
        }
    });
    run
}
