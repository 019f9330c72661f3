//! `precedent claims`.

use std::path::PathBuf;

use precedent_base::input::paths;

use super::arguments::Common;
use super::output::Output;
use super::project::ProjectFlags;
use super::status::{Status, Usage};
use crate::workspace::claims::claims;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The fixture that names the policies [default: authorization.tests.yaml, else the project in this folder]
    #[arg(value_name = "FIXTURE")]
    path: Option<PathBuf>,
    /// Save the claims as a new fixture of `forAll` tests
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    #[command(flatten)]
    project: ProjectFlags,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments, output: &Output<'_>) -> Result<Status, Usage> {
    let source = arguments.project.resolve_one(arguments.path.as_deref())?;
    let target = arguments.write.as_deref().map(paths::absolute);
    if let Some(target) = &target {
        output.refuse_as_report(target)?;
    }
    Ok(output.show(&claims(&source, target.as_deref())))
}
