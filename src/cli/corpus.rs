//! `precedent corpus`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use precedent_base::input::ErrorList;
use precedent_base::input::paths::absolute;
use precedent_base::system::interrupt;
use precedent_conformance::generate::{self, Budget};
use precedent_conformance::{minimize, shrink, stats, triage};

use super::arguments::{Common, absolute_paths, not_blank, seconds};
use super::engine::EngineOptions;
use super::output::Output;
use super::status::{Status, Usage};
use crate::report::Report;

#[derive(clap::Args)]
pub(super) struct Target {
    /// The folder or .tar.gz to write. A corpus that is there is replaced, and nothing else is
    #[arg(long, value_name = "CORPUS")]
    out: PathBuf,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Generate tests, keeping each that shows new behaviour
    Generate {
        /// The same seed and runs give the same corpus
        #[arg(long, value_name = "N", default_value = "0")]
        seed: u64,
        /// How many tests to try
        #[arg(long, value_name = "N", default_value = "20000")]
        runs: NonZeroUsize,
        /// Try tests for this long instead
        #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "runs")]
        time: Option<Duration>,
        /// Keep this corpus's tests, and go on from them
        #[arg(long, value_name = "CORPUS")]
        from: Option<PathBuf>,
        #[command(flatten)]
        target: Target,
    },
    /// Merge corpora into few tests that show all their behaviours
    Minimize {
        /// The folders or .tar.gz files to merge
        #[arg(value_name = "CORPUS", required = true)]
        corpora: Vec<PathBuf>,
        #[command(flatten)]
        target: Target,
    },
    /// Cut a test that an engine fails to a few lines that it still fails
    #[command(mut_arg("engine", |engine| engine.required(true)))]
    Shrink {
        /// The folder or .tar.gz that holds the test
        corpus: PathBuf,
        /// The test's id, as `precedent test` prints it
        #[arg(long, value_name = "ID", value_parser = not_blank)]
        test: String,
        #[command(flatten)]
        engine: EngineOptions,
        #[command(flatten)]
        target: Target,
    },
    /// Group an engine's failures by cause, and shrink one test of each
    #[command(mut_arg("engine", |engine| engine.required(true)))]
    Triage {
        /// A folder or .tar.gz
        corpus: PathBuf,
        #[command(flatten)]
        engine: EngineOptions,
        /// The folder for the shrunk tests, triage.md and known.txt
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        common: Common,
    },
    /// Count what a corpus holds
    Stats {
        /// A folder or .tar.gz
        corpus: PathBuf,
        /// Compare with this corpus
        #[arg(long, value_name = "CORPUS")]
        original: Option<PathBuf>,
        #[command(flatten)]
        common: Common,
    },
    /// Turn the inputs that `cargo fuzz run generator` saved into a corpus
    Import {
        /// The fuzzer's folder, such as fuzz/corpus/generator
        #[arg(value_name = "DIR")]
        inputs: PathBuf,
        #[command(flatten)]
        target: Target,
    },
}

impl Command {
    pub(super) fn common(&self) -> &Common {
        match self {
            Self::Generate { target, .. }
            | Self::Minimize { target, .. }
            | Self::Shrink { target, .. }
            | Self::Import { target, .. } => &target.common,
            Self::Triage { common, .. } | Self::Stats { common, .. } => common,
        }
    }
}

pub(super) fn run(command: &Command, output: &Output<'_>) -> Result<Status, Usage> {
    let out = |path: &Path| output.refuse_as_report(path).map(|()| absolute(path));
    let required =
        |flags: &EngineOptions| flags.engine().ok_or(Usage("`--engine` is missing".into()));
    Ok(match command {
        Command::Generate { seed, runs, time, from, target } => {
            let budget = time.map_or(Budget::Runs(runs.get()), Budget::Time);
            let options =
                generate::Options { seed: *seed, budget, from: from.as_deref().map(absolute) };
            show(output, generate::generate(&out(&target.out)?, &options))
        }
        Command::Minimize { corpora, target } => {
            show(output, minimize::minimize(&absolute_paths(corpora), &out(&target.out)?))
        }
        Command::Shrink { corpus, test, engine, target } => {
            let (out, engine) = (out(&target.out)?, required(engine)?);
            show(output, shrink::shrink(&absolute(corpus), test, &engine, &out))
        }
        Command::Triage { corpus, engine, out: folder, .. } => {
            let (out, engine) = (out(folder)?, required(engine)?);
            let triage = triage::triage(&absolute(corpus), &engine, &out);
            let saved = triage.and_then(|triage| {
                triage.save(triage.markdown(output.privacy()).unwrap_or_default())?;
                Ok(triage)
            });
            show(output, saved)
        }
        Command::Stats { corpus, original, .. } => {
            show(output, measure(corpus, original.as_deref()))
        }
        Command::Import { inputs, target } => {
            show(output, generate::import(&absolute(inputs), &out(&target.out)?))
        }
    })
}

fn measure(corpus: &Path, original: Option<&Path>) -> Result<stats::Comparison, ErrorList> {
    let original = original.map(|path| stats::measure(&absolute(path))).transpose()?;
    Ok(stats::Comparison { original, new: stats::measure(&absolute(corpus))? })
}

fn show(output: &Output<'_>, result: Result<impl Report, ErrorList>) -> Status {
    let status = match &result {
        Ok(report) => output.show(report),
        Err(errors) => output.show(&errors.to_vec()),
    };
    if interrupt::requested() { Status::Cancelled } else { status }
}
