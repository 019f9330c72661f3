//! Runs a whole corpus on an engine. It diagnoses each failure, and counts the behaviours that pass.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use precedent_base::model::{Answer, Case, Name};
use precedent_base::system::{interrupt, progress};
use precedent_cedar::formats::reference::{Parsed, Verdict};
use precedent_cedar::formats::written::{Step, Test};
use rayon::prelude::*;

use super::category::{Category, essence};
use super::response;
use crate::Engine;
use crate::behaviours::{self, Behaviour, Focus};
use crate::corpus::Stored;
use crate::failure::{self, Harm};
use crate::operation::{Mistake, Operation, Traits};
use crate::symptom::{Symptom, suspects};

/// Tests whose behaviours are held in memory at once.
const TESTS_AT_ONCE: usize = 1024;

/// For each behaviour, how many tests show it in a step that passes.
pub(super) type Passing = HashMap<Behaviour, usize>;

/// What is known of a failure before it is shrunk.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Diagnosis {
    /// The engine gets one operation of a condition wrong.
    Operation(Mistake),
    /// Its response has this mistake, though it is right about each condition by itself.
    Response(&'static str),
    /// It accepts what Cedar refuses, with an error of this category.
    Accepted(Category),
    /// It crashes, or refuses what Cedar accepts.
    Error(Symptom),
}

impl Diagnosis {
    /// Whether it is so vague that only the behaviours of the failing tests can tell bugs apart.
    pub(super) fn needs_sign(&self) -> bool {
        matches!(self, Self::Error(_))
    }
}

/// The steps of one test that fail alike.
#[derive(Debug)]
pub(super) struct Finding {
    /// An index into the corpus.
    pub(super) test: usize,
    pub(super) steps: Vec<Step>,
    pub(super) ids: Vec<String>,
    /// The answer to the first step, and its harm.
    pub(super) answer: Answer,
    pub(super) harm: Harm,
    pub(super) diagnosis: Diagnosis,
    /// What may tell it from others with its diagnosis: the traits of an operation, the constructs
    /// behind a response, or the error that the engine overlooks.
    pub(super) traits: Traits,
    /// Empty unless the diagnosis needs a sign.
    pub(super) behaviours: HashSet<Behaviour>,
}

/// What an engine made of a corpus, or of some of its tests.
#[derive(Debug, Default)]
pub(super) struct Survey {
    pub(super) asked: usize,
    pub(super) findings: Vec<Finding>,
    pub(super) passing: Passing,
    pub(super) unchecked: BTreeMap<&'static str, usize>,
}

impl Survey {
    pub(super) fn new(stored: &[Stored], engine: &Engine) -> Self {
        let bar = progress::bar(stored.len(), "files");
        let mut all = Self::default();
        for start in (0..stored.len()).step_by(TESTS_AT_ONCE) {
            let indexes = start..stored.len().min(start + TESTS_AT_ONCE);
            let survey = |index: usize| {
                bar.inc(1);
                if interrupt::requested() {
                    Self::default()
                } else {
                    Self::of_test(index, &stored[index], engine)
                }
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
        if asked == 0 {
            return Self { unchecked, ..Self::default() };
        }
        let of_files = behaviours::of_files(test, &verdict).behaviours();
        let (mut findings, mut passing) = (Vec::<Finding>::new(), HashSet::default());
        let mut operations: BTreeMap<Vec<Name>, Option<Operation>> = BTreeMap::new();
        for (position, answer) in answers.given {
            let (case, step) = (&cases[position], steps[position]);
            let shown = |focus| behaviours::of_step(test, &verdict, step, focus).behaviours();
            if case.expect.mismatch(&answer).is_none() {
                passing.extend(shown(Focus::Shown));
                continue;
            }
            let (harm, suspects) = (Harm::of(case, &answer), suspects(case, &answer));
            // A crash, or the refusal of a file, fails every step.
            if let (Some(last), Err(error)) = (findings.last_mut(), &answer)
                && last.answer.as_ref().err() == Some(error)
            {
                last.steps.push(step);
                last.ids.push(case.id.clone());
                if harm == Harm::Crash {
                    last.behaviours.extend(shown(Focus::Suspects(&suspects)));
                }
                continue;
            }
            let mut operation = None;
            if let (true, Step::Request(request), Ok(parsed)) =
                (harm.is_of_evaluation(), step, &verdict)
            {
                // Requests that fail in the same policies nearly always do so for the same reason.
                let find = || Operation::find(test, parsed, request, &suspects, engine);
                operation.clone_from(operations.entry(suspects.clone()).or_insert_with(find));
            }
            let (diagnosis, traits) = match operation {
                Some(found) => (Diagnosis::Operation(found.mistake), found.traits),
                None => diagnose(test, &verdict, step, case, &answer),
            };
            let mut behaviours = HashSet::default();
            if diagnosis.needs_sign() {
                behaviours = &shown(Focus::Suspects(&suspects)) | &of_files;
            }
            let (steps, ids) = (vec![step], vec![case.id.clone()]);
            findings.push(Finding {
                test: index,
                steps,
                ids,
                answer,
                harm,
                diagnosis,
                traits,
                behaviours,
            });
        }
        if !findings.iter().any(|it| it.diagnosis.needs_sign()) {
            passing.extend(of_files);
        }
        let passing = passing.into_iter().map(|behaviour| (behaviour, 1)).collect();
        Self { asked, findings, passing, unchecked }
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
    }
}

/// The diagnosis and the traits of a failure that no single operation explains.
fn diagnose(
    test: &Test,
    verdict: &Verdict,
    step: Step,
    case: &Case,
    answer: &Answer,
) -> (Diagnosis, Traits) {
    let harm = Harm::of(case, answer);
    if harm.is_of_evaluation() {
        let constructs = |parsed| response::constructs(test, parsed, &suspects(case, answer));
        let traits = verdict.iter().flat_map(constructs).collect();
        return (Diagnosis::Response(response::mistake(case, answer)), traits);
    }
    match failure::refusal(verdict, step, case, answer) {
        Some(refusal) if harm == Harm::AcceptsInvalid => {
            let is_link = |id: &Name| test.links.iter().any(|link| link.new_id == *id);
            let category = Category::of(&refusal, test, suspects(case, answer).iter().any(is_link));
            (Diagnosis::Accepted(category), [essence(&refusal.message)].into())
        }
        _ => (Diagnosis::Error(Symptom::of(case, answer)), Traits::new()),
    }
}
