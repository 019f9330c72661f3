//! Runs a whole corpus on an engine, and notes the behaviours of what it fails and what it passes.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use precedent_base::input::Diagnostic;
use precedent_base::system::progress;
use precedent_cedar::formats::reference::Parsed;
use precedent_cedar::formats::written::Step;
use rayon::prelude::*;

use crate::Engine;
use crate::behaviours::{self, Behaviour, Focus, Observed, Topic};
use crate::corpus::Stored;
use crate::symptom::{Symptom, suspects};

/// Tests whose behaviours are held in memory at once.
const TESTS_AT_ONCE: usize = 1024;

/// The steps of one test that fail alike.
#[derive(Debug)]
pub(super) struct Finding {
    /// An index into the corpus.
    pub(super) test: usize,
    /// The first of them.
    pub(super) step: Step,
    pub(super) ids: Vec<String>,
    pub(super) symptom: Symptom,
    pub(super) behaviours: HashSet<Behaviour>,
    pub(super) topics: HashSet<Topic>,
}

/// What an engine made of a corpus, or of some of its tests.
#[derive(Debug, Default)]
pub(super) struct Survey {
    pub(super) asked: usize,
    pub(super) findings: Vec<Finding>,
    /// For each behaviour, how many tests show it in a step that passes.
    pub(super) passing: HashMap<Behaviour, usize>,
    pub(super) unchecked: BTreeMap<&'static str, usize>,
    pub(super) first_error: Option<Diagnostic>,
}

impl Finding {
    fn add(&mut self, observed: &Observed) {
        self.behaviours.extend(observed.topics.keys());
        self.topics.extend(observed.topics.values());
    }
}

impl Survey {
    pub(super) fn new(stored: &[Stored], engine: &Engine) -> Self {
        let bar = progress::bar(stored.len(), "files");
        let mut all = Self::default();
        for start in (0..stored.len()).step_by(TESTS_AT_ONCE) {
            let indexes = start..stored.len().min(start + TESTS_AT_ONCE);
            let survey = |index: usize| {
                bar.inc(1);
                Self::of_test(index, &stored[index], engine)
            };
            for one in indexes.into_par_iter().map(survey).collect::<Vec<_>>() {
                all.add(one);
            }
        }
        all
    }

    fn of_test(index: usize, Stored { name, test }: &Stored, engine: &Engine) -> Self {
        let (verdict, steps, cases) = (Parsed::new(test), test.steps(), test.cases(name));
        let all: Vec<usize> = (0..cases.len()).collect();
        let answers = engine.answers_to(test, verdict.as_ref().ok(), &cases, &all);
        let (asked, unchecked) = (answers.given.len(), answers.unchecked);
        let mut survey = Self { asked, unchecked, ..Self::default() };
        let of_files = behaviours::of_files(test, &verdict);
        let mut passing = HashSet::default();
        let mut last_error = None;
        for (position, answer) in &answers.given {
            let (case, step) = (&cases[*position], steps[*position]);
            if case.expect.mismatch(answer).is_none() {
                passing
                    .extend(behaviours::of_step(test, &verdict, step, Focus::Shown).behaviours());
                continue;
            }
            let error = answer.as_ref().err();
            let is_repeated = error.is_some() && error == last_error;
            last_error = error;
            let suspects = suspects(case, answer);
            let observed = behaviours::of_step(test, &verdict, step, Focus::Suspects(&suspects));
            match survey.findings.last_mut() {
                // A crash, or the refusal of a file, fails every step.
                Some(finding) if is_repeated => {
                    finding.ids.push(case.id.clone());
                    finding.add(&observed);
                }
                _ => {
                    let mut finding = Finding {
                        test: index,
                        step,
                        ids: vec![case.id.clone()],
                        symptom: Symptom::of(case, answer),
                        behaviours: HashSet::default(),
                        topics: HashSet::default(),
                    };
                    finding.add(&observed);
                    finding.add(&of_files);
                    survey.findings.push(finding);
                }
            }
        }
        if asked > 0 && survey.findings.is_empty() {
            passing.extend(of_files.behaviours());
        }
        survey.passing = passing.into_iter().map(|behaviour| (behaviour, 1)).collect();
        survey.first_error = last_error.cloned();
        survey
    }

    fn add(&mut self, other: Self) {
        self.asked += other.asked;
        self.findings.extend(other.findings);
        for (behaviour, count) in other.passing {
            *self.passing.entry(behaviour).or_default() += count;
        }
        for (what, count) in other.unchecked {
            *self.unchecked.entry(what).or_default() += count;
        }
        self.first_error = self.first_error.take().or(other.first_error);
    }
}
