//! A failure that has been shrunk, and whether two of them come from one bug.

use foldhash::HashMap;
use precedent_base::system::interrupt;
use precedent_cedar::formats::reference;
use precedent_cedar::formats::written::{Format, Step, Test};

use super::root::RootCause;
use super::sign::{Evidence, Sign};
use super::survey::{Diagnosis, Finding};
use crate::behaviours::{self, Behaviour, Topic};
use crate::failure::{self, Failure, Harm};
use crate::symptom::{Symptom, suspects};
use crate::{Engine, shrink};

/// How far a cause's example got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Shrunk,
    /// Ctrl-C came before it was as small as it can be.
    Cancelled,
    /// The engine passed the test when it was asked again.
    NotRepeated,
}

/// A shrunk failure, and its likely cause.
#[derive(Debug)]
pub(super) struct Example {
    pub(super) failure: Failure,
    pub(super) state: State,
    pub(super) diagnosis: Diagnosis,
    pub(super) root: Option<RootCause>,
    pub(super) sign: Option<Sign>,
    observed: HashMap<Behaviour, Topic>,
}

impl Example {
    /// `test` is the finding's. Nothing if it has none of the finding's steps.
    pub(super) fn new(
        finding: Finding,
        test: &Test,
        evidence: &Evidence<'_>,
        engine: &Engine,
    ) -> Option<Self> {
        let Some(failure) = reproduce(&finding, test, engine) else {
            return Some(Self {
                failure: Failure::recorded(test, *finding.steps.first()?, finding.answer)?,
                state: if interrupt::requested() { State::Cancelled } else { State::NotRepeated },
                diagnosis: finding.diagnosis,
                root: None,
                sign: None,
                observed: HashMap::default(),
            });
        };
        let triggers = |failure: &Failure| {
            let mut shown = behaviours::of_files(&failure.test, &failure.verdict).behaviours();
            shown.retain(|behaviour| evidence.always_fails(*behaviour));
            shown
        };
        // If two bugs get the same message, only this keeps a cut from trading one for the other.
        let own = triggers(&failure);
        let keeps_a_trigger = |smaller: &Failure| {
            if own.is_empty() {
                return true;
            }
            let left = triggers(smaller);
            left.is_empty() || !left.is_disjoint(&own)
        };
        let failure = shrink::smallest(failure, engine, &keeps_a_trigger);
        let root = RootCause::of(&failure, engine);
        let suspects = suspects(&failure.case, &failure.answer);
        let observed =
            behaviours::of_failure(&failure.test, &failure.verdict, failure.step, &suspects).topics;
        let needs_sign = finding.diagnosis.needs_sign();
        let sign = if needs_sign { evidence.best_sign(&failure, &observed, engine) } else { None };
        let state = if interrupt::requested() { State::Cancelled } else { State::Shrunk };
        Some(Self { failure, state, diagnosis: finding.diagnosis, root, sign, observed })
    }

    pub(super) fn has_same_cause(&self, other: &Self) -> bool {
        if self.state != State::Shrunk || other.state != State::Shrunk {
            let is_repeated = |it: &Self| it.state != State::NotRepeated;
            return self.diagnosis == other.diagnosis && is_repeated(self) == is_repeated(other);
        }
        if self.root.is_some() || other.root.is_some() {
            return self.root == other.root;
        }
        let shares_sign = |a: &Self, b: &Self, must_be_trusted: bool| {
            a.sign.is_some_and(|sign| {
                b.observed.contains_key(&sign.behaviour) && (sign.is_trusted || !must_be_trusted)
            })
        };
        let topic = |it: &Self| it.sign.map(|sign| sign.topic);
        match (&self.diagnosis, &other.diagnosis) {
            (a, b) if a == b => {
                shares_sign(self, other, false)
                    || shares_sign(other, self, false)
                    || topic(self) == topic(other)
            }
            // The wording of an error can depend on what is around its cause.
            (Diagnosis::Error(a), Diagnosis::Error(b)) if a.heading == b.heading => {
                shares_sign(self, other, true) || shares_sign(other, self, true)
            }
            _ => false,
        }
    }
}

/// Reproduces the failure by itself, with the simplest form of the test that still fails.
fn reproduce(finding: &Finding, test: &Test, engine: &Engine) -> Option<Failure> {
    let cases = test.cases("");
    let first = failure::position(test, *finding.steps.first()?)?;
    let symptom = Symptom::of(&cases[first], &finding.answer);
    // Unlike upstream's format, a reading test can do without a schema.
    let reading =
        Test { format: Format::Reading, policies: reference::policy_set(test), ..test.clone() };
    let schema_alone = Test { schema: test.schema.clone(), ..Test::plain() };
    let mut forms = Vec::new();
    if finding.harm == Harm::RefusesValid {
        forms.extend([(&schema_alone, Step::Reading), (&reading, Step::Reading)]);
    }
    for form in [&reading, test] {
        forms.extend(finding.steps.iter().map(|step| (form, *step)));
    }
    let untried = forms.into_iter().take_while(|_| !interrupt::requested());
    let mut failures = untried.filter_map(|(test, step)| Failure::of_step(test, step, engine));
    failures.find(|it| it.harm() == finding.harm && it.symptom() == symptom)
}
