//! `precedent validate` and `precedent lint`.

use std::ffi::OsString;
use std::path::PathBuf;

use super::arguments::{Common, named_paths};
use super::output::Output;
use super::project::ProjectFlags;
use super::status::{Status, Usage};
use crate::workspace::check::{Depth, check, rules};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Folders, RuleGate manifests, Cedar fixtures or `.cedar` files [default: rulegate.yaml, else authorization.tests.yaml, else this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
    #[command(flatten)]
    project: ProjectFlags,
    #[command(flatten)]
    pub(super) common: Common,
}

#[derive(clap::Args)]
#[command(after_long_help = rule_list())]
pub(super) struct LintArguments {
    /// Also fail on advice
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    pub(super) check: Arguments,
}

fn rule_list() -> String {
    let mut text = String::from("Rules, the most harmful first:");
    for rule in rules() {
        text += &format!("\n  {} ({})\n          {}", rule.code, rule.level.name(), rule.summary);
    }
    text
}

pub(super) fn validate(arguments: &Arguments, output: &Output<'_>) -> Result<Status, Usage> {
    run(arguments, output, Depth::Validate)
}

pub(super) fn lint(arguments: &LintArguments, output: &Output<'_>) -> Result<Status, Usage> {
    run(&arguments.check, output, if arguments.strict { Depth::StrictLint } else { Depth::Lint })
}

fn run(arguments: &Arguments, output: &Output<'_>, depth: Depth) -> Result<Status, Usage> {
    let paths = named_paths(&arguments.paths);
    let flags = arguments.project.resolve(paths.first().map(PathBuf::as_path))?;
    Ok(output.show(&check(&paths, &flags, depth)))
}
