//! `precedent validate` and `precedent lint`.

use std::ffi::OsString;

use super::arguments::{Common, Format, named_paths};
use super::{Output, Status, Usage};
use crate::workspace::check::check;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// RuleGate manifests, Cedar fixtures or folders [default: rulegate.yaml, else authorization.tests.yaml]
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments, is_lint: bool) -> Result<Status, Usage> {
    let output = Output::new(&arguments.common, &[Format::Github], &[])?;
    Ok(output.show(&check(&named_paths(&arguments.paths), is_lint)))
}
