//! Cuts a test that an engine fails down to a few lines that it still fails in the same way.

mod cuts;
mod pieces;

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Private};
use precedent_base::model::{Answer, Case};
use precedent_base::system::{interrupt, progress};
use precedent_cedar::formats::reference::{self, Verdict};
use precedent_cedar::formats::refusal::Refusal;
use precedent_cedar::formats::written::{Request, Step, Test};

use super::corpus::{self, Stored};
use super::failure::{self, Failure};
use super::operation::Operation;
use super::symptom::gist;
use super::{Engine, behaviours, engine, protocol};

/// How many cuts of one test may fail to shorten it. Every other cut must, so shrinking ends
/// whatever the engine answers.
const MOST_GROWTHS: usize = 16;

/// The result of `corpus shrink`.
#[derive(Debug)]
pub struct Shrunk {
    pub path: PathBuf,
    /// Private, since shrinking inlines values from the entities and the context.
    pub policies: Private<Arc<str>>,
    /// The keys that are left in the context, which the failure needs, and its text.
    pub context: Option<(Vec<String>, Private<String>)>,
    pub case: Case,
    pub answer: Answer,
    /// The bytes of the policies, the schema and the entities, before and after.
    pub sizes: [usize; 2],
    pub was_cancelled: bool,
}

/// After Ctrl-C it writes the smallest test so far.
pub fn shrink(path: &Path, id: &str, engine: &Engine, out: &Path) -> Result<Shrunk, ErrorList> {
    corpus::check_apart(path, out)?;
    corpus::check_replaceable(out, &[])?;
    let (stored, is_generated) = (corpus::read_one(path, id)?, corpus::is_generated(path));
    let start = first_failure(&stored, id, engine).map_err(|error| error.in_file(path))?;
    let bar = progress::bar(stored.test.size(), "bytes cut");
    interrupt::defer();
    let smallest = smallest(start, engine, &|smaller| {
        bar.set_position(stored.test.size().saturating_sub(smaller.test.size()) as u64);
        true
    });
    let id = smallest.id();
    let Failure { test, case, mut answer, .. } = smallest;
    let settings =
        [("command", "shrink".into()), (corpus::ALL_GENERATED, is_generated.to_string())];
    corpus::write(out, std::slice::from_ref(&test), &settings)?;
    if !is_generated {
        protocol::withhold(&mut answer, |id| engine::may_name(&test, id));
    }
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
        case: Case { id, ..case },
        answer,
        was_cancelled: interrupt::requested(),
    })
}

/// The first failure among the steps that the id names.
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

/// Applies cuts that preserve the failure until none is left, or until Ctrl-C. `approve` can veto
/// each of them.
pub(super) fn smallest(
    mut failure: Failure,
    engine: &Engine,
    approve: &dyn Fn(&Failure) -> bool,
) -> Failure {
    let operation_in = |failure: &Failure| Operation::behind(failure, engine).map(|it| it.mistake);
    let operation = operation_in(&failure);
    let (mut growths, mut tried) = (0, HashSet::default());
    // Cuts are listed in a stable order, so after a success we resume at the same index.
    let mut resume = 0;
    loop {
        let cuts = cuts::of(&failure.test);
        let untried = cuts.iter().enumerate().skip(resume);
        let smaller =
            untried.take_while(|_| !interrupt::requested()).find_map(|(position, cut)| {
                let test = cut.apply(&failure.test, &failure.verdict)?;
                if !tried.insert(fingerprint(&test)) {
                    return None;
                }
                // This can undo the cut: if Cedar refuses a file, the others are reset to defaults.
                let (test, verdict) = reference::answer(test)?;
                let may_grow = cut.may_grow() && growths < MOST_GROWTHS;
                if length(&test) >= length(&failure.test) && !may_grow {
                    return None;
                }
                let other = failing_alike(&failure, test, verdict, engine)?;
                let is_kept = operation_in(&other) == operation && approve(&other);
                if is_kept && !interrupt::requested() { Some((position, other)) } else { None }
            });
        match smaller {
            Some((position, other)) => {
                growths += usize::from(length(&other.test) >= length(&failure.test));
                (resume, failure) = (position, other);
            }
            None if resume == 0 => return failure,
            None => resume = 0,
        }
    }
}

/// The tests that are one cut away from a failure, and that the engine passes.
pub(super) fn passing_neighbours(failure: &Failure, engine: &Engine) -> Vec<(Test, Verdict)> {
    let (mut neighbours, mut tried) = (Vec::new(), HashSet::default());
    for cut in cuts::of(&failure.test).iter().take_while(|_| !interrupt::requested()) {
        if let Some(test) = cut.apply(&failure.test, &failure.verdict)
            && tried.insert(fingerprint(&test))
            && let Some((test, verdict)) = reference::answer(test)
            && has_same_outcome(failure, &test)
            && failure::passes(&test, &verdict, failure.step, engine)
        {
            neighbours.push((test, verdict));
        }
    }
    neighbours
}

/// The measure that cuts reduce. An empty schema counts for more than none.
fn length(test: &Test) -> usize {
    test.size() + request_text(test).len() + test.links.len() + usize::from(test.schema.is_some())
}

fn fingerprint(test: &Test) -> u64 {
    let rest = (request_text(test), format!("{:?}", test.links));
    FixedState::default().hash_one((&test.policies, &test.schema, &test.entities, rest))
}

fn request_text(test: &Test) -> String {
    let text = |it: &Request| format!("{}{}{}{}", it.principal, it.action, it.resource, it.context);
    test.requests.iter().map(text).collect()
}

/// Whether Cedar's outcome is as before. That does not matter if the engine has no outcome at all.
fn has_same_outcome(failure: &Failure, test: &Test) -> bool {
    failure.answer.is_err()
        || failure::position(test, failure.step).is_some_and(|index| {
            test.cases("")[index].expect.outcome == failure.case.expect.outcome
        })
}

/// The engine's failure on another test, unless something suggests that it has another cause.
fn failing_alike(
    failure: &Failure,
    test: Test,
    verdict: Verdict,
    engine: &Engine,
) -> Option<Failure> {
    let earlier = faults(&failure.test, &failure.verdict, failure.step);
    if !has_same_outcome(failure, &test)
        || !faults(&test, &verdict, failure.step).is_subset(&earlier)
    {
        return None;
    }
    let other = Failure::new(test, verdict, failure.step, engine)?;
    let is_alike = other.harm() == failure.harm() && other.symptom() == failure.symptom();
    if is_alike { Some(other) } else { None }
}

/// What Cedar finds wrong with a test. A cut may fix some of it, but must not add to it.
fn faults(test: &Test, verdict: &Verdict, step: Step) -> BTreeSet<String> {
    let describe = |refusal: &Refusal| {
        let Refusal { part, kind, message, .. } = refusal;
        let token = if refusal.is_of_syntax() { behaviours::around(test, refusal)[1] } else { "" };
        // Nearly every cut in JSON makes some field go missing, so it matters which one.
        let field = message.split_once("field `").and_then(|(_, rest)| rest.split('`').next());
        format!("{part:?} {kind} {token} {field:?} {}", gist(message))
    };
    match (verdict, step) {
        (Err(refusal), _) => [describe(refusal)].into(),
        (Ok(_), Step::Reading) => BTreeSet::new(),
        (Ok(parsed), Step::Request(_)) => {
            parsed.scene.requests.iter().filter_map(|it| it.as_ref().err()).map(describe).collect()
        }
        (Ok(parsed), Step::Validation) => {
            let warnings = parsed.validation.iter().flat_map(|it| it.validation_warnings());
            let warnings = warnings.map(|it| format!("{:?}", std::mem::discriminant(it)));
            parsed.invalid_policies().values().flatten().map(describe).chain(warnings).collect()
        }
    }
}
