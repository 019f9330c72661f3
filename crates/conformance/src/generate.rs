//! Generates tests, keeps those that show new behaviour, and changes kept ones to find more.

mod author;
mod conditions;
mod expressions;
mod forms;
mod literals;
mod near_misses;
mod probe;
mod respell;
mod rng;
mod samples;
mod schema;
mod variants;
mod variation;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Files, paths};
use precedent_base::system::{interrupt, progress};
use precedent_cedar::formats::reference::{self, Parsed};
use precedent_cedar::formats::written::{Format, Test, Text};
use rayon::prelude::*;
use rng::Rng;
use samples::Sample;

use super::behaviours::{self, Behaviour};
use super::corpus::{self, Saved};
use super::minimize::{self, Measured};

/// The runs of a round all see the same kept tests. Its size is fixed, so that the number of
/// threads does not affect the corpus.
const ROUND: usize = 128;

/// What the user asked of `corpus generate`.
#[derive(Debug)]
pub struct Options {
    pub seed: u64,
    pub budget: Budget,
    pub from: Option<PathBuf>,
}

/// When to stop.
#[derive(Clone, Copy, Debug)]
pub enum Budget {
    Runs(usize),
    Time(Duration),
}

/// The corpus so far.
#[derive(Debug, Default)]
struct Kept {
    tests: Vec<Test>,
    /// The positions of the tests that others are made from.
    parents: Vec<usize>,
    /// The policies of those tests.
    policy_files: HashSet<Text>,
    seen: HashSet<Behaviour>,
}

pub fn generate(out: &Path, options: &Options) -> Result<Saved, ErrorList> {
    corpus::check_replaceable(out, &[])?;
    let (started, mut kept) = (Instant::now(), Kept::default());
    if let Some(path) = &options.from {
        for measured in minimize::read_measured(path)? {
            kept.add(measured);
        }
    }
    let (earlier, mut runs) = (kept.tests.len(), 0);
    // With `earlier` in the seed, going on from a corpus does not repeat the runs that made it.
    let rng = |run: usize| Rng::seeded([options.seed, earlier as u64, run as u64]);
    let samples = rng(usize::MAX).shuffled(samples::all());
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
        let run = |run: usize| kept.run(rng(run), samples.get(run));
        for measured in round.into_par_iter().flat_map_iter(run).collect::<Vec<_>>() {
            if kept.should_keep(&measured) {
                kept.add(measured);
            }
        }
        bar.set_position(match options.budget {
            Budget::Runs(_) => runs as u64,
            Budget::Time(_) => started.elapsed().as_secs(),
        });
        bar.set_message(format!("{} tests kept, {} behaviours", kept.tests.len(), kept.seen.len()));
    }
    let is_generated = options.from.as_deref().is_none_or(corpus::is_generated);
    let settings = [
        ("command", "generate".into()),
        ("seed", options.seed.to_string()),
        ("runs", runs.to_string()),
        ("earlierTests", earlier.to_string()),
        (corpus::ALL_GENERATED, is_generated.to_string()),
    ];
    corpus::write(out, &kept.tests, &settings)?;
    Ok(Saved {
        was_cancelled: interrupt::requested(),
        ..Saved::new(out, &kept.tests, kept.seen.len(), runs)
    })
}

impl Kept {
    /// Whether to keep a test. One that repeats another's policies is dropped, since its new
    /// behaviour will turn up again with other policies.
    fn should_keep(&self, (test, behaviours): &Measured) -> bool {
        let is_repeat =
            test.format == Format::Upstream && self.policy_files.contains(&test.policies);
        !is_repeat && !behaviours.is_subset(&self.seen)
    }

    fn add(&mut self, (test, behaviours): Measured) {
        if test.format == Format::Upstream {
            self.parents.push(self.tests.len());
            self.policy_files.insert(test.policies.clone());
        }
        self.seen.extend(behaviours);
        self.tests.push(test);
    }

    /// One run tries a generated test, the next handwritten sample if any is left, and sometimes
    /// another form of a kept test.
    fn run(&self, mut rng: Rng<'_>, sample: Option<&Sample>) -> Vec<Measured> {
        let mut found = Vec::from_iter(self.new_test(rng.fork()));
        found.extend(sample.map(Sample::test).and_then(measure));
        if rng.chance(25) {
            found.extend(self.other_form(&mut rng));
        }
        found
    }

    fn parent(&self, rng: &mut Rng<'_>) -> Option<&Test> {
        if self.parents.is_empty() {
            return None;
        }
        // Prefer a parent that validates, so that ill-typed tests do not multiply.
        let [first, second] = [(); 2].map(|()| &self.tests[rng.pick(&self.parents)]);
        Some(if first.should_validate { first } else { second })
    }

    fn new_test(&self, mut rng: Rng<'_>) -> Option<Measured> {
        let parent = if rng.chance(25) { self.parent(&mut rng) } else { None };
        let (test, parsed) = match parent {
            Some(parent) => variation::vary(parent, rng)?,
            None => author::write_test(rng)?,
        };
        let verdict = Ok(parsed);
        if behaviours::of_answers(&test, &verdict).behaviours().is_subset(&self.seen) {
            return None;
        }
        let behaviours = behaviours::of(&test, &verdict).behaviours();
        Some((verdict.ok()?.answered(test)?, behaviours))
    }

    fn other_form(&self, rng: &mut Rng<'_>) -> Option<Measured> {
        let mut test = self.parent(rng)?.clone();
        let is_near_miss = rng.chance(25);
        if rng.chance(55) {
            respell::respell(&mut test, rng);
        }
        if is_near_miss || rng.chance(70) {
            forms::reshape(&mut test, rng)?;
        }
        if is_near_miss {
            near_misses::corrupt(&mut test, rng)?;
        }
        let (test, verdict) = reference::answer(test)?;
        // A test that is refused by accident may have several faults, so it is dropped.
        if verdict.is_err() && !is_near_miss {
            return None;
        }
        if test.format == Format::Upstream
            && behaviours::of_files(&test, &verdict).behaviours().is_subset(&self.seen)
        {
            return None;
        }
        let behaviours = behaviours::of(&test, &verdict).behaviours();
        Some((test, behaviours))
    }
}

fn measure(test: Test) -> Option<Measured> {
    let (test, verdict) = reference::answer(test)?;
    let behaviours = behaviours::of(&test, &verdict).behaviours();
    Some((test, behaviours))
}

/// The test that a fuzzer's input generates, with the official answers.
pub fn from_bytes(bytes: &[u8]) -> Option<Test> {
    let (test, parsed) = author::write_test(Rng::from_bytes(bytes))?;
    parsed.answered(test)
}

/// Writes the tests that a folder of fuzzer inputs generates. All are kept, since the fuzzer saved
/// each for reaching new code.
pub fn import(folder: &Path, out: &Path) -> Result<Saved, ErrorList> {
    corpus::check_replaceable(out, &[])?;
    let inputs = Files::disk().below(folder, |_| false)?;
    let read = |path: &PathBuf| match Files::bytes_on_disk(path) {
        Ok(bytes) => Ok(from_bytes(&bytes)),
        Err(error) => Err(error.about(Category::Load, path)),
    };
    let mut tests = Vec::new();
    for test in inputs.par_iter().map(read).collect::<Vec<_>>() {
        tests.extend(test?);
    }
    let mut names = HashSet::default();
    tests.retain(|test| names.insert(corpus::path_of(test)));
    if tests.is_empty() {
        let message = format!("`{}` holds no input of a fuzzer", paths::short(folder));
        let error = Diagnostic::new(Category::Selection, Code::NoTests, message);
        return Err(error.in_file(folder).into());
    }
    let settings = [("command", "import".into()), ("inputs", inputs.len().to_string())];
    corpus::write(out, &tests, &settings)?;
    let shown = |test| behaviours::of(test, &Parsed::new(test)).behaviours();
    let seen: HashSet<_> = tests.par_iter().flat_map_iter(shown).collect();
    Ok(Saved::new(out, &tests, seen.len(), inputs.len()))
}
