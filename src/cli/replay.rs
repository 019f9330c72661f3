//! `precedent replay`.

use std::path::PathBuf;

use precedent_base::input::paths;

use super::arguments::{Common, Format, ReportKind};
use super::output::Output;
use super::project::{OldFlags, ProjectFlags};
use super::status::{Status, Usage};
use crate::analysis::diff::FailOn;
use crate::workspace::questions::replay::{Options, replay};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The fixture that names the new policies [default: authorization.tests.yaml]
    #[arg(value_name = "FIXTURE")]
    path: Option<PathBuf>,
    /// JSON lines, a JSON array or a CloudTrail file, gzipped or not; an earlier replay's JSON; a
    /// folder of those; or `-` for stdin
    #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
    log: Vec<PathBuf>,
    #[command(flatten)]
    old: OldFlags,
    /// Which changes fail the run. A maybe counts [default: any]
    #[arg(long, value_name = "CHANGE")]
    fail_on: Option<FailOn>,
    /// How many records may be unreadable or invalid
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_unreadable: usize,
    /// Write a fixture with one test for each group of changed records
    #[arg(long, value_name = "FILE")]
    suggest: Option<PathBuf>,
    #[command(flatten)]
    project: ProjectFlags,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments, output: &Output<'_>) -> Result<Status, Usage> {
    if let Some(path) = &arguments.suggest {
        output.refuse_as_report(path)?;
    }
    for log in &arguments.log {
        output.refuse_replacing(log)?;
    }
    let source = arguments.project.resolve_one(arguments.path.as_deref())?;
    let options = Options {
        logs: arguments.log.clone(),
        old: arguments.old.resolve(),
        fail_on: arguments.fail_on,
        max_unreadable: arguments.max_unreadable,
        suggest: arguments.suggest.as_deref().map(paths::absolute),
        keeps_changed: arguments.common.format == Format::Csv,
        wants_provenance: output.wants(ReportKind::Html),
    };
    Ok(output.show(&replay(&source, &options)))
}
