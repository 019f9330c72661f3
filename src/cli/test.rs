//! `precedent test`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use precedent_base::input::paths;
use precedent_base::system::interrupt;
use precedent_conformance::known::Known;

use super::arguments::{Common, ReportKind, not_blank};
use super::engine::EngineOptions;
use super::output::Output;
use super::project::Sources;
use super::status::{Status, Usage};
use super::watch;
use crate::analysis::run::Run;
use crate::analysis::{Percent, Shard};
use crate::report;
use crate::workspace::baseline::Baseline;
use crate::workspace::find::Tests;
use crate::workspace::test::{self, Options};
use crate::workspace::update::{Rewrite, update};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Files of tests, folders or .tar.gz archives [default: authorization.tests.yaml]
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
    /// Run only the tests whose id contains this, in any letter case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Run only the I-th of N parts of the tests
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Leave out the `forAll` tests, which need the solver
    #[arg(long)]
    no_proofs: bool,
    /// Keep going, and rerun what a saved file affects
    #[arg(long, conflicts_with_all = ["update", "update_all"])]
    watch: bool,
    /// Rewrite the `allow` blocks of matrices to today's decisions
    #[arg(long, conflicts_with_all = ["shard", "engine"])]
    update: bool,
    /// Like --update, and also rewrite the `expect` of single requests
    #[arg(long, conflicts_with_all = ["shard", "engine"])]
    update_all: bool,
    /// When a test fails, suspect first the policies that were edited since this git revision
    #[arg(long, value_name = "GIT_REV", value_parser = not_blank, conflicts_with = "engine")]
    base: Option<String>,
    /// Show the policies and conditions that the tests leave out
    #[arg(long)]
    coverage: bool,
    /// Fail if coverage is lower
    #[arg(long, value_name = "PERCENT", conflicts_with = "shard")]
    min_coverage: Option<Percent>,
    #[command(flatten)]
    engine: EngineOptions,
    /// Let the engine fail the tests whose ids this file lists, as `corpus triage` writes it
    #[arg(long, value_name = "FILE", requires = "engine")]
    known: Option<PathBuf>,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments, output: &Output<'_>) -> Result<Status, Usage> {
    let (paths, mut settings) = arguments.sources.resolve(&arguments.paths)?;
    settings.no_proofs = arguments.no_proofs;
    let engine = arguments.engine.engine();
    let known =
        match arguments.known.as_deref().map(|it| Known::read(&paths::absolute(it))).transpose() {
            Ok(known) => known,
            Err(error) => return Ok(output.show(&Run { errors: vec![error], ..Run::default() })),
        };
    let near = paths::absolute(paths.first().map_or(Path::new("."), PathBuf::as_path));
    let base = match arguments.base.as_deref().map(|it| Baseline::open(&near, it)).transpose() {
        Ok(base) => base,
        Err(error) => return Ok(output.show(&Run { errors: vec![error], ..Run::default() })),
    };
    let wants_coverage = arguments.coverage || arguments.min_coverage.is_some();
    let options = Options {
        filter: arguments.filter.as_deref().filter(|text| !text.trim().is_empty()),
        shard: arguments.shard,
        engine: engine.as_ref(),
        base: base.as_ref(),
        coverage: wants_coverage
            || output.wants(ReportKind::Lcov)
            || output.wants(ReportKind::Html),
        min_coverage: arguments.min_coverage,
        is_final: !arguments.watch,
    };
    let run_tests = |tests: &Tests| {
        let mut run = test::run(tests, &options);
        if let Some(coverage) = &mut run.coverage {
            coverage.is_wanted = wants_coverage;
        }
        if let (Some(known), Some(engine)) = (&known, &engine) {
            test::excuse(&mut run, known, engine);
        }
        run
    };
    if arguments.watch {
        let is_all_or_nothing =
            options.coverage || options.shard.is_some() || !arguments.common.report.is_empty();
        let reports =
            arguments.common.report.iter().map(|(_, path)| paths::absolute(path)).collect();
        return Ok(
            watch::Watch { paths, settings, reports, is_all_or_nothing }.run(output, run_tests)
        );
    }
    if engine.is_some() {
        let tests = Tests::find(&paths, &settings);
        interrupt::defer();
        return Ok(show_engine_run(output, run_tests(&tests), &tests));
    }
    let mut refusals = Vec::new();
    if arguments.update || arguments.update_all {
        let rewrite = if arguments.update_all { Rewrite::All } else { Rewrite::Matrices };
        let updated = update(&Tests::find(&paths, &settings), options.filter, rewrite);
        for line in report::updated(&updated) {
            output.say(&line);
        }
        refusals = updated.errors;
    }
    let mut run = run_tests(&Tests::find(&paths, &settings));
    if !refusals.is_empty() && run.is_single {
        run.suites[0].results.clear();
    }
    run.errors.extend(refusals);
    let status = output.show(&run);
    // The process is about to end, which frees a large run much faster.
    std::mem::forget(run);
    Ok(status)
}

fn show_engine_run(output: &Output<'_>, mut run: Run, tests: &Tests) -> Status {
    run.groups_by_symptom = true;
    if !interrupt::requested() {
        return output.show(&run);
    }
    // If no test ran, report files from an earlier run are kept and not overwritten.
    if run.selected() > 0 {
        output.show(&run);
    } else {
        output.say(&format!("Cancelled after 0 of {} files.", tests.count()));
    }
    Status::Cancelled
}
