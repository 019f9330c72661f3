//! `precedent init`.

use std::path::PathBuf;

use super::arguments::Common;
use super::output::Output;
use super::status::{Status, Usage};
use crate::workspace::init::init;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Usage> {
    Ok(Output::new(&arguments.common, &[], &[])?.show(&init(&arguments.dir)))
}
