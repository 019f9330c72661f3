//! What behaviour a test shows. Behaviours guide the generator, `minimize` keeps them, and `triage`
//! looks among them for the cause of a failure.

pub(super) mod classes;
mod evaluation;
mod forms;
mod observed;
mod relations;
mod spelling;
mod text;
mod validation;

use precedent_base::model::Name;
use precedent_cedar::formats::reference::Verdict;
use precedent_cedar::formats::written::{Format, Step, Test};

pub(super) use self::observed::{Behaviour, Focus, Observed, Topic, is_suspect};
pub(super) use self::text::{around, productions};

/// All behaviours of a test.
pub(super) fn of(test: &Test, verdict: &Verdict) -> Observed {
    let mut observed = of_files(test, verdict);
    if test.about.is_some() {
        // Each handwritten sample counts as a behaviour, since the other measures may not tell it
        // from a similar one.
        let files = (&test.policies, &test.schema, &test.entities);
        let inputs = test.requests.iter().map(|it| (it.scope(), &it.context, it.validate_request));
        let rest = format!("{:?}", (&test.links, inputs.collect::<Vec<_>>()));
        observed.note(("sample", ""), (files, rest));
    }
    observed.add(of_answers(test, verdict));
    observed
}

/// The behaviours of validation and of the requests. Evaluation counts only in upstream's format, so
/// that an engine which reads no other format still meets every behaviour.
pub(super) fn of_answers(test: &Test, verdict: &Verdict) -> Observed {
    let mut observed = Observed::default();
    let Ok(parsed) = verdict else { return observed };
    observed.validation(parsed, Focus::Shown);
    if test.format == Format::Upstream {
        observed.validation_as_a_whole(parsed);
        let accepted: Vec<_> = parsed.scene.requests.iter().flatten().collect();
        observed.evaluation(parsed, &accepted, Focus::Shown);
    } else {
        for refusal in parsed.scene.requests.iter().filter_map(|it| it.as_ref().err()) {
            observed.refusal(test, refusal);
        }
    }
    observed
}

pub(super) fn of_files(test: &Test, verdict: &Verdict) -> Observed {
    let mut observed = Observed::default();
    observed.files(test, verdict);
    observed
}

/// All behaviours that may be behind a failure of this step: the files', and the step's own in the
/// suspected policies.
pub(super) fn of_failure(
    test: &Test,
    verdict: &Verdict,
    step: Step,
    suspects: &[Name],
) -> Observed {
    let mut observed = of_files(test, verdict);
    observed.add(of_step(test, verdict, step, Focus::Suspects(suspects)));
    observed
}

/// The behaviours of one step, beyond those of the test's files.
pub(super) fn of_step(test: &Test, verdict: &Verdict, step: Step, focus: Focus<'_>) -> Observed {
    let mut observed = Observed::default();
    match (step, verdict) {
        (Step::Reading, _) | (_, Err(_)) => {}
        (Step::Validation, Ok(parsed)) => observed.validation(parsed, focus),
        (Step::Request(index), Ok(parsed)) => match &parsed.scene.requests[index] {
            Ok(request) => observed.evaluation(parsed, &[request], focus),
            Err(refusal) => observed.refusal(test, refusal),
        },
    }
    observed
}
