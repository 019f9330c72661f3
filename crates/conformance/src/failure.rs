//! One step of a test, with an answer of the engine that fails it.

use cedar_policy::{AuthorizationError, Authorizer};
use precedent_base::input::Code;
use precedent_base::model::{Answer, Case, Outcome};
use precedent_cedar::formats::protocol::{Batch, batch_of};
use precedent_cedar::formats::reference::{self, Parsed, Verdict};
use precedent_cedar::formats::refusal::Refusal;
use precedent_cedar::formats::written::{Step, Test};

use crate::behaviours::is_suspect;
use crate::protocol::OVERLOOKS;
use crate::symptom::{Symptom, suspects};
use crate::{Engine, corpus};

/// A test with one request at most, and the step of it that the engine fails.
#[derive(Debug)]
pub struct Failure {
    pub test: Test,
    pub step: Step,
    pub case: Case,
    pub answer: Answer,
    pub(crate) verdict: Verdict,
}

/// What a failure would do to the engine's users, from the worst to the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    WrongAllow,
    WrongDeny,
    /// The right decision, with the wrong determining policies or errors.
    WrongReasons,
    Crash,
    RefusesValid,
    AcceptsInvalid,
}

impl Harm {
    pub(crate) fn of(case: &Case, answer: &Answer) -> Self {
        let expected = &case.expect;
        match answer {
            Err(error) => match error.code {
                Code::EngineFailed | Code::EngineError => Self::Crash,
                _ if error.message.starts_with(OVERLOOKS) => Self::AcceptsInvalid,
                _ => Self::RefusesValid,
            },
            Ok(decision) => match decision.outcome {
                _ if decision.outcome == expected.outcome => Self::WrongReasons,
                _ if expected.outcome == Outcome::Invalid => Self::AcceptsInvalid,
                Outcome::Allow => Self::WrongAllow,
                Outcome::Deny => Self::WrongDeny,
                _ => Self::RefusesValid,
            },
        }
    }

    /// Whether the engine decided the request, but not as Cedar does.
    pub(crate) fn is_of_evaluation(self) -> bool {
        self <= Self::WrongReasons
    }
}

impl Failure {
    /// Asks the engine the step by itself. Nothing if it passes.
    pub(crate) fn of_step(test: &Test, step: Step, engine: &Engine) -> Option<Self> {
        let (test, step) = only(test, step);
        let (test, verdict) = reference::answer(test)?;
        Self::new(test, verdict, step, engine)
    }

    /// For a test that has Cedar's answers. Nothing if the engine passes the step.
    pub(crate) fn new(test: Test, verdict: Verdict, step: Step, engine: &Engine) -> Option<Self> {
        let (case, answer) = ask(&test, &verdict, step, engine)?;
        case.expect.mismatch(&answer)?;
        Some(Self { test, step, case, answer, verdict })
    }

    /// For an answer that the engine gave earlier. Nothing if the test has no such step.
    pub(crate) fn recorded(test: &Test, step: Step, answer: Answer) -> Option<Self> {
        let (test, step) = only(test, step);
        let case = test.cases("").swap_remove(position(&test, step)?);
        Some(Self { verdict: Parsed::new(&test), test, step, case, answer })
    }

    /// The step's id in a corpus that holds the test.
    pub fn id(&self) -> String {
        format!("{}#{}", corpus::path_of(&self.test), self.step.label())
    }

    pub fn harm(&self) -> Harm {
        Harm::of(&self.case, &self.answer)
    }

    pub(crate) fn symptom(&self) -> Symptom {
        Symptom::of(&self.case, &self.answer)
    }

    /// The line that the engine is sent for this step.
    pub(crate) fn message(&self, engine: &Engine) -> Option<String> {
        let cases = [position(&self.test, self.step)?];
        let batch = batch_of(&self.test, self.verdict.as_ref().ok(), &cases, engine.protocol());
        batch.map(|Batch { message, .. }| message())
    }

    pub(crate) fn refusal(&self) -> Option<Refusal> {
        refusal(&self.verdict, self.step, &self.case, &self.answer)
    }

    /// Cedar's own messages on this step: why it refuses something, or why policies fail to evaluate.
    pub fn cedar_errors(&self) -> Vec<String> {
        if let (Step::Request(index), Ok(parsed)) = (self.step, &self.verdict)
            && let Ok(request) = &parsed.scene.requests[index]
        {
            let response =
                Authorizer::new().is_authorized(request, &parsed.policies, &parsed.scene.entities);
            let errors = response.diagnostics().errors();
            let mut errors = Vec::from_iter(errors.map(AuthorizationError::to_string));
            errors.sort();
            return errors;
        }
        Vec::from_iter(self.refusal().map(|refusal| refusal.message))
    }
}

/// Cedar's reason to refuse what a step asks about. Of several invalid policies, it is that of the
/// one which the engine is wrong about.
pub(crate) fn refusal(
    verdict: &Verdict,
    step: Step,
    case: &Case,
    answer: &Answer,
) -> Option<Refusal> {
    match (verdict, step) {
        (Err(refusal), _) => Some(refusal.clone()),
        (Ok(_), Step::Reading) => None,
        (Ok(parsed), Step::Request(index)) => parsed.scene.requests[index].as_ref().err().cloned(),
        (Ok(parsed), Step::Validation) => {
            let suspects = suspects(case, answer);
            let mut invalid = parsed.invalid_policies().into_iter();
            let (_, errors) = invalid.find(|(id, _)| is_suspect(&suspects, id))?;
            errors.into_iter().next()
        }
    }
}

/// Nothing if the test has no such step, or the engine is not asked it.
pub(crate) fn ask(
    test: &Test,
    verdict: &Verdict,
    step: Step,
    engine: &Engine,
) -> Option<(Case, Answer)> {
    let (index, mut cases) = (position(test, step)?, test.cases(""));
    let mut answers = engine.answers_to(test, verdict.as_ref().ok(), &cases, &[index]);
    let (_, answer) = answers.given.pop()?;
    Some((cases.swap_remove(index), answer))
}

/// Whether the engine is asked the step, and answers as Cedar does.
pub(crate) fn passes(test: &Test, verdict: &Verdict, step: Step, engine: &Engine) -> bool {
    let asked = ask(test, verdict, step, engine);
    asked.is_some_and(|(case, answer)| case.expect.mismatch(&answer).is_none())
}

/// Where a step is among the test's cases.
pub(crate) fn position(test: &Test, step: Step) -> Option<usize> {
    test.steps().iter().position(|it| *it == step)
}

/// The test without the requests of other steps.
fn only(test: &Test, step: Step) -> (Test, Step) {
    let (requests, step) = match step {
        Step::Request(index) => (vec![test.requests[index].clone()], Step::Request(0)),
        _ => (Vec::new(), step),
    };
    (Test { requests, about: None, ..test.clone() }, step)
}
