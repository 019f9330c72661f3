//! `precedent mutate`.

use std::ffi::OsString;
use std::path::PathBuf;

use precedent_base::input::paths;

use super::arguments::{Common, Format, ReportKind};
use super::output::Output;
use super::project::Sources;
use super::status::{Status, Usage};
use crate::analysis::mutation::{Options, Trial};
use crate::analysis::{Percent, Shard};
use crate::report;
use crate::workspace::find::Tests;
use crate::workspace::mutate::mutate;
use crate::workspace::save::{refuse_existing, save_fixture};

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
    /// Leave out the `forAll` tests, which need the solver
    #[arg(long)]
    no_proofs: bool,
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

pub(super) fn run(arguments: &Arguments, output: &Output<'_>) -> Result<Status, Usage> {
    let (paths, mut settings) = arguments.sources.resolve(&arguments.paths)?;
    settings.no_proofs = arguments.no_proofs;
    let options = Options {
        list: arguments.list,
        prove: arguments.prove,
        suggest: arguments.suggest.as_deref().map(paths::absolute),
        shard: arguments.shard,
        min_score: arguments.min_score,
        coverage: output.wants(ReportKind::Html),
    };
    if let Some(path) = &options.suggest {
        output.refuse_as_report(path)?;
        if let Err(error) = refuse_existing(path) {
            return Ok(output.show(&vec![error]));
        }
    }
    let print =
        |trials: &[Trial]| output.show_early(|screen| report::settled_trials(screen, trials));
    let mut mutation = mutate(&Tests::find(&paths, &settings), &options, &print);
    mutation.are_trials_printed = arguments.common.format == Format::Text;
    if let Some(suggestions) = &mutation.suggestions
        && suggestions.tests > 0
        && let Err(errors) = save_fixture(&suggestions.path, &suggestions.text)
    {
        mutation.errors.extend(errors);
        mutation.suggestions = None;
    }
    Ok(output.show(&mutation))
}
