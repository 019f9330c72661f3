//! Searches for requests that kill survivors: to suggest them, or to prove that there are none.

use std::collections::BTreeMap;
use std::path::Path;

use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::model::{Proof, Search};
use precedent_base::system::progress;
use rayon::prelude::*;

use super::campaign::Applied;
use super::{Campaign, Mutation, Status, Trial};
use crate::analysis::suggest::{self, Survivor};
use crate::language::{Mutate, Wanted};

/// Survivors searched at once. Later ones are often killed by what earlier ones found.
const AT_ONCE: usize = 16;

/// What the search made of one survivor.
enum Finding<P: Mutate> {
    /// A request in this suite kills it. The request is included if it is new.
    Killable(usize, Option<P::Request>),
    /// Only a template link that the project does not list would show the change.
    NoTestCanShow,
    /// It changes no decision in any suite that has its policy.
    Equivalent(Vec<P::Proof>),
    Undecided(String),
}

/// The survivors of one suite that a test could kill, and the requests that do it.
struct Examples<P: Mutate> {
    killable: Vec<Survivor<P>>,
    /// Each with the index of the survivor that it was found for.
    requests: Vec<(usize, P::Request)>,
}

pub(super) fn examine<P: Mutate>(
    campaign: &mut Campaign<'_, P>,
    mutation: &mut Mutation,
    settled: &dyn Fn(&[Trial]),
) {
    let options = mutation.options.clone();
    let wanted = if options.suggest.is_some() { Wanted::Readable } else { Wanted::Any };
    let survived = |index: &usize| campaign.trials[*index].status == Status::Survived;
    let survivors: Vec<usize> = (0..campaign.trials.len()).filter(survived).collect();
    let mut examples: BTreeMap<usize, Examples<P>> = BTreeMap::new();
    let (mut undecided, mut untestable, mut reported) = (Vec::new(), 0, 0);
    let bar = progress::bar(survivors.len(), "survivors");
    for chunk in survivors.chunks(AT_ONCE) {
        let examine_one = |trial: &usize| {
            let applied = campaign.apply(&campaign.trials[*trial]).unwrap_or_default();
            let finding = search(campaign, &applied, &examples, wanted);
            bar.inc(1);
            (*trial, applied, finding)
        };
        for (index, applied, finding) in
            chunk.par_iter().with_max_len(1).map(examine_one).collect::<Vec<_>>()
        {
            let trial = &mut campaign.trials[index];
            match finding {
                Finding::Killable(suite, request) => {
                    let blank = || Examples { killable: Vec::new(), requests: Vec::new() };
                    let own = examples.entry(suite).or_insert_with(blank);
                    own.requests.extend(request.map(|request| (own.killable.len(), request)));
                    for Applied { edit, .. } in applied.into_iter().filter(|it| it.suite == suite) {
                        own.killable.push(Survivor { mutant: trial.mutant.clone(), edit });
                    }
                }
                Finding::Equivalent(proofs) if options.prove => {
                    trial.status = Status::Equivalent;
                    for assumption in proofs.iter().flat_map(Proof::assumptions) {
                        if !mutation.assumptions.contains(assumption) {
                            mutation.assumptions.push(assumption.clone());
                        }
                    }
                }
                Finding::Equivalent(_) => {}
                Finding::NoTestCanShow => untestable += 1,
                Finding::Undecided(why) => undecided.push(why),
            }
        }
        if options.prove
            && let Some(last) = chunk.last()
        {
            bar.suspend(|| settled(&campaign.trials[reported..=*last]));
            reported = last + 1;
        }
    }
    drop(bar);
    if options.prove {
        settled(&campaign.trials[reported..]);
    }
    if let Some(why) = undecided.first() {
        let count = undecided.len();
        let message = format!(
            "for {count} survivor(s), no request that kills them was found and none was ruled out: {why}"
        );
        mutation.warnings.push(Diagnostic::warning(Category::Analysis, Code::NotProved, message));
    }
    if let Some(path) = &options.suggest {
        add_suggestions(campaign, path, &examples, mutation);
        if untestable > 0 {
            let message = format!(
                "{untestable} survivor(s) change a decision only through a link that the fixture does not list"
            );
            mutation
                .warnings
                .push(partial(message).help("add a typical link of each template to `links`"));
        }
    }
}

fn search<P: Mutate>(
    campaign: &Campaign<'_, P>,
    applied: &[Applied<P>],
    examples: &BTreeMap<usize, Examples<P>>,
    wanted: Wanted,
) -> Finding<P> {
    let mut proofs = Vec::new();
    let mut open = None;
    for Applied { suite, edit, .. } in applied {
        let runner = &campaign.runners[*suite];
        let known = examples.get(suite).into_iter().flat_map(|own| &own.requests);
        // To suggest few tests, all are worth trying. Otherwise only those for nearby mutants are.
        let most = if wanted == Wanted::Readable { usize::MAX } else { AT_ONCE };
        let mut known = known.rev().take(most);
        if known.any(|(_, request)| suggest::kills(&*runner.suite.policies, request)(edit)) {
            return Finding::Killable(*suite, None);
        }
        match P::tell_apart(runner.finder(), edit, wanted) {
            Search::Found(Some(request)) => return Finding::Killable(*suite, Some(request)),
            Search::Found(None) => open = Some(Finding::NoTestCanShow),
            Search::Unknown(why) => open = open.or(Some(Finding::Undecided(why))),
            Search::Impossible(proof) => proofs.push(proof),
        }
    }
    match open {
        Some(finding) => finding,
        None if proofs.is_empty() => Finding::Undecided("the mutant cannot be applied".into()),
        None => Finding::Equivalent(proofs),
    }
}

/// One fixture tests one project, so the first suite that needs tests gets them.
fn add_suggestions<P: Mutate>(
    campaign: &Campaign<'_, P>,
    path: &Path,
    examples: &BTreeMap<usize, Examples<P>>,
    mutation: &mut Mutation,
) {
    let suggestions = mutation.suggestions.get_or_insert_default();
    let mut elsewhere = 0;
    for (suite, own) in examples {
        if suggestions.tests == 0 {
            let policies = &*campaign.runners[*suite].suite.policies;
            *suggestions = suggest::choose(policies, path, &own.killable, &own.requests);
        } else {
            elsewhere += own.killable.len();
        }
    }
    let left_out = std::mem::take(&mut suggestions.left_out);
    let reasons = [
        (elsewhere, "need tests in other projects, and one fixture tests one project".to_owned()),
        (left_out, format!("got no test, since a fixture holds at most {} tests", P::MOST_TESTS)),
    ];
    for (count, reason) in reasons.into_iter().filter(|(count, _)| *count > 0) {
        let message = format!("{count} survivor(s) {reason}");
        mutation.warnings.push(
            partial(message).help("run `--suggest` again, with the new fixture among the tests"),
        );
    }
}

fn partial(message: String) -> Diagnostic {
    Diagnostic::warning(Category::Analysis, Code::SuggestionsPartial, message)
}
