//! `precedent diff`.

use std::path::PathBuf;

use precedent_base::input::paths;

use super::arguments::{Common, ReportKind};
use super::output::Output;
use super::project::{OldFlags, ProjectFlags};
use super::status::{Status, Usage};
use crate::analysis::diff::FailOn;
use crate::workspace::diff::diff;

#[derive(clap::Args)]
#[command(mut_group("before", |group| group.required(true)))]
pub(super) struct Arguments {
    /// The fixture that names the new policies, or a folder of projects [default: authorization.tests.yaml]
    #[arg(value_name = "FIXTURE")]
    path: Option<PathBuf>,
    #[command(flatten)]
    old: OldFlags,
    /// Which changes fail the run. One that cannot be ruled out counts
    #[arg(long, value_name = "CHANGE", default_value = "any")]
    fail_on: FailOn,
    /// Take the causes whose ids start a line of this file as already made
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
    #[command(flatten)]
    project: ProjectFlags,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments, output: &Output<'_>) -> Result<Status, Usage> {
    let source = arguments.project.resolve(arguments.path.as_deref())?;
    if source.entities.is_some() && source.path().is_dir() {
        return Err(Usage("`--entities` is for one project, and not for a folder".into()));
    }
    let old = arguments.old.resolve().ok_or(Usage("give `--base` or `--old`".into()))?;
    let accept = arguments.accept.as_deref().map(paths::absolute);
    let counts_affected = output.wants(ReportKind::Html);
    Ok(output.show(&diff(&source, &old, accept.as_deref(), arguments.fail_on, counts_affected)))
}
