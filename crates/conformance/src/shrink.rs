//! Cuts a test that an engine fails down to a few lines that it still fails in the same way.

mod cuts;
mod pieces;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Private};
use precedent_base::model::{Answer, Case, Outcome};
use precedent_base::system::progress;
use precedent_cedar::formats::reference::{self, Verdict};
use precedent_cedar::formats::refusal::Part;
use precedent_cedar::formats::written::{Step, Test};

use super::Engine;
use super::behaviours::{self, Behaviour, Focus};
use super::corpus::{self, Stored};
use super::redact::redact_values_of;
use super::symptom::Symptom;

/// The result of `corpus shrink`.
#[derive(Debug)]
pub struct Shrunk {
    pub path: PathBuf,
    /// Shrinking writes values from the entities and the context into them.
    pub policies: Private<Arc<str>>,
    /// The keys that are left in the context, which the failure needs, and its text.
    pub context: Option<(Vec<String>, Private<String>)>,
    pub case: Case,
    pub answer: Answer,
    /// The bytes of the policies, the schema and the entities, before and after.
    pub sizes: [usize; 2],
}

/// A test with one request at most and the official answers, and the step that the engine fails.
#[derive(Debug)]
pub struct Failure {
    pub test: Test,
    pub case: Case,
    pub answer: Answer,
    pub(super) step: Step,
    pub(super) verdict: Verdict,
}

pub fn shrink(path: &Path, id: &str, engine: &Engine, out: &Path) -> Result<Shrunk, ErrorList> {
    corpus::check_apart(path, out)?;
    corpus::check_replaceable(out, &[])?;
    let stored = corpus::read_one(path, id)?;
    let start = first_failure(&stored, id, engine).map_err(|error| error.in_file(path))?;
    let bar = progress::bar(stored.test.size(), "bytes cut");
    let show =
        |test: &Test| bar.set_position(stored.test.size().saturating_sub(test.size()) as u64);
    let Failure { test, case, answer, .. } = start.smallest(engine, &show);
    corpus::write(out, std::slice::from_ref(&test), &[("command", "shrink".into())])?;
    let context = test.requests.first().map(|request| {
        let fields: serde_json::Map<_, _> =
            serde_json::from_str(&request.context).unwrap_or_default();
        (fields.keys().cloned().collect::<Vec<_>>(), Private::new(request.context.clone()))
    });
    Ok(Shrunk {
        path: out.to_owned(),
        sizes: [stored.test.size(), test.size()],
        policies: Private::new(test.policies.text),
        context: context.filter(|(keys, _)| !keys.is_empty()),
        case,
        answer,
    })
}

/// Of the steps that the id names.
fn first_failure(stored: &Stored, id: &str, engine: &Engine) -> Result<Failure, Diagnostic> {
    let mut steps = stored.test.steps();
    let labels: Vec<String> = steps.iter().map(|step| step.label()).collect();
    if let Some((_, label)) = id.rsplit_once('#') {
        steps.retain(|step| step.label() == label);
    }
    if steps.is_empty() {
        let message = format!("no test has the id `{id}`");
        let error = Diagnostic::new(Category::Selection, Code::TestNotFound, message);
        return Err(error.help(format!("that file has `#{}`", labels.join("`, `#"))));
    }
    let failure = steps.into_iter().find_map(|step| Failure::of_step(&stored.test, step, engine));
    failure.ok_or_else(|| {
        let message = format!("the engine does not fail `{id}`, so there is nothing to shrink");
        let help =
            "`precedent test --engine` lists the tests that it fails, given the same protocol";
        Diagnostic::new(Category::Selection, Code::EngineAgrees, message).help(help)
    })
}

impl Failure {
    /// Nothing if the engine passes the step when it is asked by itself.
    pub(super) fn of_step(test: &Test, step: Step, engine: &Engine) -> Option<Self> {
        let (requests, step) = match step {
            Step::Request(index) => (vec![test.requests[index].clone()], Step::Request(0)),
            _ => (Vec::new(), step),
        };
        let (test, verdict) = reference::answer(Test { requests, about: None, ..test.clone() })?;
        Self::new(test, verdict, step, engine)
    }

    /// Nothing if the engine passes the step.
    fn new(test: Test, verdict: Verdict, step: Step, engine: &Engine) -> Option<Self> {
        let (mut case, answer) = ask(&test, &verdict, step, engine)?;
        case.expect.mismatch(&answer)?;
        case.id.insert_str(0, &corpus::path_of(&test));
        Some(Self { test, case, answer, step, verdict })
    }

    /// `show` is told of each smaller test.
    pub(super) fn smallest(mut self, engine: &Engine, show: &dyn Fn(&Test)) -> Self {
        let original = self.test.clone();
        // Cuts come in a steady order, so after a success it pays to go on from the same place.
        let mut resume = 0;
        loop {
            let cuts = cuts::of(&self.test);
            let mut untried = cuts.iter().enumerate().skip(resume);
            let smaller = untried.find_map(|(position, cut)| {
                let test = cut.apply(&self.test, &self.verdict)?;
                Some((position, self.alike(test, engine)?))
            });
            match smaller {
                Some(found) => (resume, self) = found,
                None if resume == 0 => break,
                None => resume = 0,
            }
            show(&self.test);
        }
        // A cut may have moved a value into a policy, which the engine quotes after our own words.
        if let Err(error) = &mut self.answer
            && let Some((heading, quoted)) = error.message.split_once(':')
        {
            error.message = format!("{heading}:{}", redact_values_of(quoted, &original));
        }
        self
    }

    /// For each behaviour, how many tests show it that are one cut away and that the engine passes.
    pub(super) fn passing_neighbours(&self, engine: &Engine) -> HashMap<Behaviour, usize> {
        let mut counts = HashMap::default();
        for cut in cuts::of(&self.test) {
            let smaller = cut.apply(&self.test, &self.verdict).and_then(reference::answer);
            let Some((test, verdict)) = smaller else { continue };
            let Some((case, answer)) = ask(&test, &verdict, self.step, engine) else { continue };
            if case.expect.mismatch(&answer).is_none() {
                let mut observed = behaviours::of_files(&test, &verdict);
                // Whatever the cut left in place is less likely the cause, even if it has no say now.
                observed.add(behaviours::of_step(&test, &verdict, self.step, Focus::Suspects(&[])));
                for behaviour in observed.behaviours() {
                    *counts.entry(behaviour).or_default() += 1;
                }
            }
        }
        counts
    }

    /// The failure of another test, if nothing suggests that it has another cause.
    fn alike(&self, test: Test, engine: &Engine) -> Option<Self> {
        let (test, verdict) = reference::answer(test)?;
        let index = test.steps().iter().position(|it| *it == self.step)?;
        if test.cases("")[index].expect.outcome != self.case.expect.outcome {
            return None;
        }
        let earlier = objections(&self.test, &self.verdict, self.step);
        if !objections(&test, &verdict, self.step).is_subset(&earlier) {
            return None;
        }
        let other = Self::new(test, verdict, self.step, engine)?;
        let is_alike = other.outcome() == self.outcome() && other.symptom() == self.symptom();
        if is_alike { Some(other) } else { None }
    }

    fn outcome(&self) -> Option<Outcome> {
        self.answer.as_ref().ok().map(|decision| decision.outcome)
    }

    fn symptom(&self) -> Symptom {
        Symptom::of(&self.case, &self.answer)
    }
}

/// Nothing if the test has no such step, or the protocol cannot carry it.
fn ask(test: &Test, verdict: &Verdict, step: Step, engine: &Engine) -> Option<(Case, Answer)> {
    let index = test.steps().iter().position(|it| *it == step)?;
    let mut cases = test.cases("");
    let (_, answer) =
        engine.answers_to(test, verdict.as_ref().ok(), &cases, &[index]).given.pop()?;
    Some((cases.swap_remove(index), answer))
}

/// What Cedar finds wrong. A cut may mend some of it, but must not add to it.
fn objections(test: &Test, verdict: &Verdict, step: Step) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    match (verdict, step) {
        (Err(refusal), _) => {
            let text =
                if refusal.part == Part::Schema { test.schema_text() } else { &test.policies.text };
            let [_, token] = behaviours::around(text, refusal);
            let token = if refusal.is_of_syntax() { token } else { "" };
            found.insert(format!("{} {} {token}", refusal.part.name(), refusal.kind));
        }
        (Ok(parsed), Step::Validation) => {
            found.extend(parsed.invalid_policies().values().flatten().map(|it| it.kind.to_owned()));
            let warnings = parsed.validation.iter().flat_map(|it| it.validation_warnings());
            found.extend(warnings.map(|it| format!("{:?}", std::mem::discriminant(it))));
        }
        (Ok(_), _) => {}
    }
    found
}
