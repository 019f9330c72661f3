//! `test`: runs every file of tests, some hundreds at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::system::{interrupt, progress};
use precedent_conformance::known::Known;
use precedent_conformance::{Engine, NOT_ASKED, corpus};
use rayon::prelude::*;

use super::baseline::Baseline;
use super::find::{Tests, no_tests};
use super::load::{AnySuite, Loaded};
use crate::analysis::coverage::{Coverage, PolicyCoverage};
use crate::analysis::run::{Run, Runner, SuiteRun};
use crate::analysis::{Percent, Shard};

/// Files held in memory at once.
const FILES_AT_ONCE: usize = 512;

const KNOWN_FAILURE: &str = "the engine is known to fail";

/// What the user asked of `test`.
#[derive(Default)]
pub(crate) struct Options<'a> {
    pub(crate) filter: Option<&'a str>,
    pub(crate) shard: Option<Shard>,
    pub(crate) engine: Option<&'a Engine>,
    pub(crate) base: Option<&'a Baseline>,
    pub(crate) coverage: bool,
    pub(crate) min_coverage: Option<Percent>,
    /// Whether the process ends after this run, and so need not free what it loads last.
    pub(crate) is_final: bool,
}

pub(crate) fn run(tests: &Tests, options: &Options<'_>) -> Run {
    let (bar, failed) = (progress::bar(tests.count(), "files"), AtomicUsize::new(0));
    let select = |loaded: Loaded| (loaded.select(options.filter), loaded);
    let (mut suites, mut coverage, mut matching) = (Vec::new(), Coverage::default(), 0);
    for start in (0..tests.count()).step_by(FILES_AT_ONCE) {
        let end = tests.count().min(start + FILES_AT_ONCE);
        let finish = |(selected, loaded): (Vec<usize>, Loaded)| {
            let finished = match options.engine {
                None => run_file(&loaded, &selected, options),
                Some(engine) => {
                    let run = ask_engine(engine, tests, start..end, &loaded, &selected);
                    let so_far = failed.fetch_add(run.failed(), Ordering::Relaxed) + run.failed();
                    bar.set_message(format!("with {so_far} failing"));
                    with_coverage(run, &loaded, &selected, options)
                }
            };
            if options.is_final && tests.count() == 1 {
                // Freeing a large suite takes a tenth of the run, on one thread.
                std::mem::forget(loaded);
            }
            bar.inc(1);
            finished
        };
        let loaded = tests.load(start..end).map(select);
        let finished: Vec<_> = if let Some(shard) = options.shard {
            // Tests are assigned to shards round-robin, so all earlier files must be counted first.
            let mut loaded: Vec<_> = loaded.collect();
            for (selected, _) in &mut loaded {
                for case in std::mem::take(selected) {
                    if shard.holds(matching) {
                        selected.push(case);
                    }
                    matching += 1;
                }
            }
            loaded.into_par_iter().map(finish).collect()
        } else {
            loaded.map(finish).collect()
        };
        for (suite, measured) in finished {
            suites.push(suite);
            coverage.add(measured);
        }
        if interrupt::requested() {
            return stopped(suites, options, tests.count());
        }
        bar.set_position(end as u64);
    }
    coverage.minimum = options.min_coverage;
    conclude(tests.run_of(suites), options, matching, coverage)
}

/// The partial run after Ctrl-C. It fails even if all its tests passed.
fn stopped(suites: Vec<SuiteRun>, options: &Options<'_>, files: usize) -> Run {
    let done = suites.iter().filter(|suite| !suite.results.is_empty()).count();
    let message = format!("the run was cancelled after {done} of {files} files");
    Run {
        filter: options.filter.map(str::to_owned),
        shard: options.shard,
        suites,
        errors: vec![Diagnostic::new(Category::Selection, Code::TestsLeftOut, message)],
        ..Run::default()
    }
}

/// With the built-in engine.
pub(super) fn run_file(
    loaded: &Loaded,
    selected: &[usize],
    options: &Options<'_>,
) -> (SuiteRun, Vec<PolicyCoverage>) {
    let info = loaded.info.clone();
    let run = match &loaded.suite {
        Ok(AnySuite::Cedar(suite)) => {
            Runner::new(suite).run(info, selected, |info| options.base?.project(suite, info))
        }
        Ok(AnySuite::RuleGate(suite)) => Runner::new(suite).run(info, selected, |_| None),
        Err(errors) => SuiteRun::broken(info, errors.clone()),
    };
    with_coverage(run, loaded, selected, options)
}

/// `range` is the part of `tests` that the file was loaded from.
fn ask_engine(
    engine: &Engine,
    tests: &Tests,
    range: Range<usize>,
    loaded: &Loaded,
    selected: &[usize],
) -> SuiteRun {
    let info = loaded.info.clone();
    let suite = match &loaded.suite {
        Ok(AnySuite::Cedar(suite)) => suite,
        Ok(AnySuite::RuleGate(suite)) => {
            let message = "`--engine` runs Cedar tests only";
            let error = Diagnostic::new(Category::Fixture, Code::EngineUnsupported, message);
            return SuiteRun::broken(info, error.in_file(&suite.source.path).into());
        }
        Err(errors) => return SuiteRun::broken(info, errors.clone()),
    };
    let wants_files = !selected.is_empty() && engine.wants_files(suite);
    let (path, files) = (&info.path, tests.files_of(range, &info.path));
    let is_generated = files.is_some_and(|files| corpus::is_generated_test(files, path));
    let written = match files {
        Some(files) if wants_files => {
            corpus::as_written(files, path, tests.root_in(files).as_deref())
        }
        _ => Ok(None),
    };
    match written {
        Ok(written) => Runner::new(suite)
            .run_with(info, engine.answers(suite, written.as_ref(), selected, is_generated)),
        Err(errors) => SuiteRun::broken(info, errors),
    }
}

fn with_coverage(
    mut run: SuiteRun,
    loaded: &Loaded,
    selected: &[usize],
    options: &Options<'_>,
) -> (SuiteRun, Vec<PolicyCoverage>) {
    let mut measured = Vec::new();
    if options.coverage
        && let Ok(suite) = &loaded.suite
    {
        match suite.coverage(selected) {
            Ok(coverage) => measured = coverage,
            Err(errors) => run.errors.extend(errors),
        }
    }
    run.policies = measured.iter().map(|it| it.policy.position()).collect();
    (run, measured)
}

/// Removes known failures from the results, and counts them as unchecked. Nothing is excused if the
/// engine failed on every message.
pub(crate) fn excuse(run: &mut Run, known: &Known, engine: &Engine) {
    if !engine.has_answered() {
        return;
    }
    let warning = |code, message: String| Diagnostic::warning(Category::Selection, code, message);
    let mut unmatched = known.0.clone();
    for suite in &mut run.suites {
        for case in suite.cases.iter() {
            unmatched.remove(&case.id);
        }
        for result in std::mem::take(&mut suite.results) {
            let id = &suite.cases[result.case].id;
            match (known.0.get(id), result.mismatch) {
                (Some(_), Some(_)) => *suite.unchecked.entry(KNOWN_FAILURE).or_default() += 1,
                (Some(place), None) => {
                    let passes = warning(Code::KnownFailurePasses, format!("`{id}` now passes"));
                    run.warnings.push(passes.help("take it off the list").at(place.clone()));
                    suite.results.push(result);
                }
                (None, _) => suite.results.push(result),
            }
        }
    }
    if let Some((id, place)) = unmatched.first_key_value()
        && run.errors.is_empty()
    {
        let message = match unmatched.len() {
            1 => format!("no test has the id `{id}`"),
            count => format!("{count} known failures match no test, such as `{id}`"),
        };
        run.warnings.push(warning(Code::TestNotFound, message).at(place.clone()));
    }
}

/// Fails a run in which nothing was tested. `matching` counts the selected tests of all shards.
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
            let mut reasons = Vec::new();
            for (what, count) in run.unchecked() {
                reasons.push(format!("{what} {count} test{}", if count == 1 { "" } else { "s" }));
            }
            Diagnostic::new(Category::Selection, Code::NoTests, "the engine answered no test")
                .help(reasons.join("; "))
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
