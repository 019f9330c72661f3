//! Generates tests, keeps those that show new behaviour, and changes kept ones to find more.

mod author;
mod conditions;
mod dice;
mod expressions;
mod literals;
mod variants;
mod variation;
mod world;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use rayon::prelude::*;

use super::corpus::{self, Saved, Test};
use super::features::{Feature, Observed};
use super::minimize::{self, Measured};
use super::reference::Parsed;
use crate::input::{Category, Code, Diagnostic, ErrorList, Files, paths};
use crate::system::{interrupt, progress};
use dice::Dice;

/// Runs that see the same kept tests. It is fixed, so that the number of threads changes nothing.
const ROUND: usize = 128;

pub(crate) struct Options {
    pub(crate) seed: u64,
    pub(crate) budget: Budget,
    pub(crate) from: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub(crate) enum Budget {
    Runs(usize),
    Time(Duration),
}

#[derive(Default)]
struct Kept {
    tests: Vec<Test>,
    seen: HashSet<Feature>,
}

pub(crate) fn generate(out: &Path, options: &Options) -> Result<Saved, ErrorList> {
    corpus::check_replaceable(out)?;
    let (started, mut kept) = (Instant::now(), Kept::default());
    let from = options.from.as_ref().map(|path| minimize::read_measured(path));
    for (test, features) in from.transpose()?.unwrap_or_default() {
        kept.tests.push(test);
        kept.seen.extend(features);
    }
    let (earlier, mut runs) = (kept.tests.len(), 0);
    let (bar, most) = match options.budget {
        Budget::Runs(runs) => (progress::bar(runs, "runs"), runs),
        Budget::Time(time) => (progress::bar(time.as_secs() as usize, "seconds"), usize::MAX),
    };
    let is_late = || matches!(options.budget, Budget::Time(time) if started.elapsed() >= time);
    interrupt::defer();
    // One round is always run, since a corpus without a test is not valid.
    while runs == 0 || runs < most && !is_late() && !interrupt::requested() {
        let round = runs..most.min(runs + ROUND);
        runs = round.end;
        // With `earlier` in the seed, going on from a corpus does not repeat the runs that made it.
        let run = |run: usize| kept.run(Dice::seeded([options.seed, earlier as u64, run as u64]));
        for (test, features) in round.into_par_iter().filter_map(run).collect::<Vec<_>>() {
            if !features.is_subset(&kept.seen) {
                kept.seen.extend(features);
                kept.tests.push(test);
            }
        }
        bar.set_position(if most == usize::MAX {
            started.elapsed().as_secs()
        } else {
            runs as u64
        });
        bar.set_message(format!("{} tests kept, {} behaviours", kept.tests.len(), kept.seen.len()));
    }
    let settings = [
        ("command", "generate".into()),
        ("seed", options.seed.to_string()),
        ("runs", runs.to_string()),
        ("earlierTests", earlier.to_string()),
    ];
    corpus::write(out, &kept.tests, &settings)?;
    Ok(Saved {
        was_cancelled: interrupt::requested(),
        ..Saved::new(out, &kept.tests, kept.seen.len(), runs)
    })
}

impl Kept {
    /// A test that shows something new, if this run finds one.
    fn run(&self, mut dice: Dice<'_>) -> Option<Measured> {
        let (test, parsed) = if !self.tests.is_empty() && dice.chance(25) {
            // Of two, one that validates, so that ill-typed tests do not breed.
            let [first, second] = [(); 2].map(|()| dice.pick_from(&self.tests));
            variation::vary(if first.should_validate { first } else { second }, dice)?
        } else {
            author::write_test(dice)?
        };
        let features = Observed::of(&parsed).features;
        (!features.is_subset(&self.seen)).then_some(())?;
        Some((parsed.answered(test)?, features))
    }
}

/// The test that a fuzzer's input stands for, with the official answers.
pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Test> {
    let (test, parsed) = author::write_test(Dice::from_bytes(bytes))?;
    parsed.answered(test)
}

/// Writes the tests that a folder of a fuzzer's inputs stands for. Each is kept, since the fuzzer
/// saved it for reaching new code.
pub(crate) fn import(folder: &Path, out: &Path) -> Result<Saved, ErrorList> {
    corpus::check_replaceable(out)?;
    let inputs = Files::disk().below(folder, |_| false)?;
    let read = |path: &PathBuf| {
        Files::bytes_on_disk(path)
            .map(|it| from_bytes(&it))
            .map_err(|error| error.about(Category::Load, path))
    };
    let read: Vec<_> = inputs.par_iter().map(read).collect();
    let mut tests: Vec<Test> =
        read.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
    let mut names = HashSet::default();
    tests.retain(|test| names.insert(test.files()[0].0.clone()));
    if tests.is_empty() {
        let message = format!("`{}` holds no input of a fuzzer", paths::short(folder));
        return Err(Diagnostic::new(Category::Selection, Code::NoTests, message)
            .in_file(folder)
            .into());
    }
    corpus::write(
        out,
        &tests,
        &[("command", "import".into()), ("inputs", inputs.len().to_string())],
    )?;
    let seen =
        tests.par_iter().filter_map(Parsed::new).flat_map_iter(|it| Observed::of(&it).features);
    Ok(Saved::new(out, &tests, seen.collect::<HashSet<_>>().len(), inputs.len()))
}
