//! `precedent schema`.

use std::path::PathBuf;

use super::arguments::Common;
use super::output::Output;
use super::project::ProjectFlags;
use super::status::{Status, Usage};
use crate::workspace::questions::schema::schema;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A fixture, or a folder [default: authorization.tests.yaml, else the policies in this folder]
    #[arg(value_name = "FIXTURE")]
    path: Option<PathBuf>,
    #[command(flatten)]
    project: ProjectFlags,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments, output: &Output<'_>) -> Result<Status, Usage> {
    let source = arguments.project.resolve_one(arguments.path.as_deref())?;
    Ok(output.show(&schema(&source)))
}
