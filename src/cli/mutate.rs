//! `precedent mutate`.

use std::ffi::OsString;
use std::path::PathBuf;

use super::arguments::{Common, Format, ReportKind, Sources};
use super::{Output, Status, Usage};
use crate::analysis::mutation::{self, Options};
use crate::analysis::{Percent, Shard};
use crate::input::paths;
use crate::workspace::Tests;
use crate::workspace::init::{refuse_existing, save_fixture};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Files of tests, folders or archives [default: authorization.tests.yaml]
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
    /// Fail if the tests notice a smaller share of the mutants
    #[arg(long, value_name = "PERCENT", conflicts_with = "shard")]
    min_score: Option<Percent>,
    /// Set aside the survivors that change no decision. For Cedar this needs a schema and cvc5
    #[arg(long)]
    prove: bool,
    /// Write a new fixture whose tests kill the survivors
    #[arg(long, value_name = "FILE")]
    suggest: Option<PathBuf>,
    /// List the mutants without trying them
    #[arg(long, conflicts_with_all = ["min_score", "prove", "suggest"])]
    list: bool,
    /// Try only the I-th of N parts of the mutants
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Usage> {
    let output = Output::new(&arguments.common, &[Format::Github], &[ReportKind::Html])?;
    let (paths, settings) = arguments.sources.resolve(&arguments.paths)?;
    let options = Options {
        list: arguments.list,
        prove: arguments.prove,
        suggest: arguments.suggest.as_deref().map(paths::absolute),
        shard: arguments.shard,
        min_score: arguments.min_score,
        coverage: output.wants(ReportKind::Html),
        show_values: arguments.common.show_values,
    };
    if let Some(Err(error)) = options.suggest.as_deref().map(refuse_existing) {
        return Ok(output.show(&vec![error]));
    }
    let mut mutation =
        mutation::mutate(&Tests::find(&paths, &settings), &options, output.progress());
    if let Some(Err(errors)) = mutation
        .suggestions
        .as_ref()
        .filter(|it| it.tests > 0)
        .map(|it| save_fixture(&it.path, &it.text))
    {
        mutation.errors.extend(errors);
        mutation.suggestions = None;
    }
    Ok(output.show(&mutation))
}
