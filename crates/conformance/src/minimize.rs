//! Merges corpora into few tests that show every behaviour that any of theirs does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use precedent_base::input::{Category, Code, Diagnostic, ErrorList};
use precedent_base::system::progress;
use precedent_cedar::formats::reference::{Parsed, Verdict};
use precedent_cedar::formats::written::{Format, Test};
use rayon::prelude::*;

use super::behaviours::{self, Behaviour};
use super::corpus::{self, Expectations, Saved, Stored};

/// A test and the behaviours that it shows.
pub(super) type Measured = (Test, HashSet<Behaviour>);

pub fn minimize(inputs: &[PathBuf], out: &Path) -> Result<Saved, ErrorList> {
    corpus::check_replaceable(out, &[])?;
    let mut all = Vec::new();
    for path in inputs {
        all.extend(read_measured(path)?);
    }
    let settings = [
        ("command", "minimize".to_owned()),
        ("testsRead", all.len().to_string()),
        (corpus::ALL_GENERATED, inputs.iter().all(|path| corpus::is_generated(path)).to_string()),
    ];
    // Ties go to the smaller test, and never depend on the order of the inputs.
    all.par_sort_by_cached_key(|(test, _)| (test.size(), corpus::path_of(test)));
    let sets: Vec<&HashSet<Behaviour>> = all.iter().map(|(_, behaviours)| behaviours).collect();
    let tests: Vec<Test> = cover(&sets).into_iter().map(|index| all[index].0.clone()).collect();
    corpus::write(out, &tests, &settings)?;
    let behaviours = sets.into_iter().flatten().collect::<HashSet<_>>().len();
    Ok(Saved::new(out, &tests, behaviours, all.len()))
}

pub(super) fn read_measured(path: &Path) -> Result<Vec<Measured>, ErrorList> {
    let stored = corpus::read(path, Expectations::MustHold)?;
    let bar = progress::bar(stored.len(), "tests");
    let measure = |stored: Stored| {
        bar.inc(1);
        let behaviours = behaviours::of(&stored.test, &parse(&stored, path)?).behaviours();
        Ok((stored.test, behaviours))
    };
    let measured: Vec<Result<_, Diagnostic>> = stored.into_par_iter().map(measure).collect();
    Ok(measured.into_iter().collect::<Result<_, _>>()?)
}

/// Only a reading test may have files that Cedar refuses.
pub(super) fn parse(stored: &Stored, corpus: &Path) -> Result<Verdict, Diagnostic> {
    let verdict = Parsed::new(&stored.test);
    if verdict.is_err() && stored.test.format == Format::Upstream {
        let message = format!("Cedar cannot read the files of `{}`", stored.name);
        return Err(Diagnostic::new(Category::Fixture, Code::ValueInvalid, message).in_file(corpus));
    }
    Ok(verdict)
}

/// A greedy set cover with no redundant set. A minimum cover would be too costly to find.
fn cover(sets: &[&HashSet<Behaviour>]) -> Vec<usize> {
    let mut holders: HashMap<Behaviour, usize> = HashMap::default();
    let mut queue: BinaryHeap<_> =
        sets.iter().zip(0..).map(|(set, index)| (set.len(), Reverse(index))).collect();
    let mut chosen: Vec<usize> = Vec::new();
    while let Some((promised, Reverse(index))) = queue.pop() {
        let set: &HashSet<Behaviour> = sets[index];
        let gain = set.iter().filter(|behaviour| !holders.contains_key(behaviour)).count();
        if gain == promised {
            for behaviour in set {
                *holders.entry(*behaviour).or_default() += 1;
            }
            chosen.push(index);
        } else if gain > 0 {
            queue.push((gain, Reverse(index)));
        }
    }
    chosen.retain(|index| {
        let is_needed =
            sets[*index].is_empty() || sets[*index].iter().any(|behaviour| holders[behaviour] == 1);
        if !is_needed {
            for behaviour in sets[*index] {
                holders.entry(*behaviour).and_modify(|count| *count -= 1);
            }
        }
        is_needed
    });
    chosen
}
