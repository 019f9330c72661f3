//! `precedent explain`.

use std::ffi::OsString;

use super::arguments::{Common, Sources, not_blank};
use super::output::Output;
use super::status::{Status, Usage};
use crate::workspace::explain::explain_test;
use crate::workspace::find::Tests;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A file of tests, a folder or an archive [default: authorization.tests.yaml]
    path: Option<OsString>,
    /// The test's whole id
    #[arg(long, value_name = "ID", value_parser = not_blank, allow_hyphen_values = true)]
    test: String,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Usage> {
    let output = Output::new(&arguments.common, &[], &[])?;
    let (paths, settings) = arguments.sources.resolve(arguments.path.as_slice())?;
    Ok(output.show(&explain_test(&Tests::find(&paths, &settings), &arguments.test)))
}
