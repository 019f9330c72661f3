//! `precedent test`.

use std::ffi::OsString;

use super::arguments::{Common, Format, ReportKind, Sources};
use super::engine::EngineOptions;
use super::output::Output;
use super::status::{Status, Usage};
use super::watch;
use crate::analysis::{Percent, Shard};
use crate::input::paths;
use crate::report;
use crate::workspace::find::Tests;
use crate::workspace::test::{self, Options};
use crate::workspace::update::update;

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
    /// Keep going, and rerun what a saved file affects
    #[arg(long, conflicts_with = "update")]
    watch: bool,
    /// Rewrite the `allow` blocks of matrices to today's decisions
    #[arg(long, conflicts_with_all = ["shard", "engine"])]
    update: bool,
    /// Show the policies and conditions that the tests leave out
    #[arg(long)]
    coverage: bool,
    /// Fail if coverage is lower
    #[arg(long, value_name = "PERCENT", conflicts_with = "shard")]
    min_coverage: Option<Percent>,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Usage> {
    let output = Output::new(
        &arguments.common,
        &[Format::Github],
        &[ReportKind::Junit, ReportKind::Lcov, ReportKind::Html],
    )?;
    let (paths, settings) = arguments.sources.resolve(&arguments.paths)?;
    let engine = arguments.engine.engine();
    let wants_coverage = arguments.coverage || arguments.min_coverage.is_some();
    let options = Options {
        filter: arguments.filter.as_deref().filter(|text| !text.trim().is_empty()),
        shard: arguments.shard,
        engine: engine.as_ref(),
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
        run
    };
    if arguments.watch {
        let is_all_or_nothing =
            options.coverage || options.shard.is_some() || !arguments.common.report.is_empty();
        let reports =
            arguments.common.report.iter().map(|(_, path)| paths::absolute(path)).collect();
        return Ok(
            watch::Watch { paths, settings, reports, is_all_or_nothing }.run(&output, run_tests)
        );
    }
    let mut refusals = Vec::new();
    if arguments.update {
        let updated = update(&Tests::find(&paths, &settings), options.filter);
        for line in updated.files.iter().flat_map(report::updated_file) {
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
