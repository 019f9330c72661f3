//! Picks a few requests that between them kill the surviving mutants, and names them.

mod naming;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::model::{Mutant, NewTest};
use rayon::prelude::*;

use crate::language::Mutate;

const HEADER: &str = "\
# Written by `precedent mutate --suggest`. Each test expects what the policies decide today,
# which may not be what they should decide: review every one before you keep it.
";

/// A fixture of new tests, not yet saved. With no tests, it has no path or text.
#[derive(Debug, Default)]
pub(crate) struct Suggestions {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) tests: usize,
    pub(crate) kills: usize,
    /// The survivors whose tests did not fit in the file.
    pub(super) left_out: usize,
}

/// A mutant that no test notices.
pub(super) struct Survivor<P: Mutate> {
    pub(super) mutant: Mutant,
    pub(super) edit: Arc<P::Edit>,
}

/// Tells whether an edit changes the outcome of a request.
pub(super) fn kills<'a, P: Mutate>(
    policies: &'a P,
    request: &'a P::Request,
) -> impl Fn(&P::Edit) -> bool {
    let baseline = P::baseline(request);
    move |edit| {
        let edited = policies.decide_edited(edit, &baseline);
        edited.is_some_and(|edited| edited.outcome != policies.decide(request).outcome)
    }
}

/// `examples` are requests, each with the index of the survivor that it was found for.
pub(super) fn choose<P: Mutate>(
    policies: &P,
    path: &Path,
    survivors: &[Survivor<P>],
    examples: &[(usize, P::Request)],
) -> Suggestions {
    let killed_by = |(_, request): &(usize, P::Request)| {
        let kills = kills(policies, request);
        (0..survivors.len()).filter(|it| kills(&survivors[*it].edit)).collect()
    };
    let mut chosen = cover(examples.par_iter().map(killed_by).collect());
    let too_many = chosen.split_off(chosen.len().min(P::MOST_TESTS));
    let mutant_of = |example: usize| &survivors[examples[example].0].mutant;
    chosen.sort_by_cached_key(|(example, _)| {
        let mutant = mutant_of(*example);
        mutant.source.position(mutant.span.start)
    });
    let (mut tests, mut ids) = (Vec::new(), HashSet::default());
    for (example, _) in &chosen {
        let request = &examples[*example].1;
        let title = naming::title(policies, mutant_of(*example), request);
        let (mut id, mut count) = (title.id.clone(), 1);
        while !ids.insert(id.clone()) {
            count += 1;
            id = format!("{}-{count}", title.id);
        }
        tests.push(NewTest { id, description: title.description, request });
    }
    Suggestions {
        path: path.to_owned(),
        text: format!("{HEADER}{}", policies.fixture_for(path, &tests)),
        tests: tests.len(),
        kills: chosen.iter().map(|(_, kills)| kills).sum(),
        left_out: too_many.iter().map(|(_, kills)| kills).sum(),
    }
}

/// A greedy set cover. Returns the index of each chosen set, and how many members it adds.
fn cover(mut sets: Vec<BTreeSet<usize>>) -> Vec<(usize, usize)> {
    let mut chosen = Vec::new();
    // Of equals, `max_by_key` takes the last.
    while let Some(best) = (0..sets.len()).rev().max_by_key(|set| sets[*set].len()) {
        let members = std::mem::take(&mut sets[best]);
        if members.is_empty() {
            break;
        }
        for set in &mut sets {
            set.retain(|member| !members.contains(member));
        }
        chosen.push((best, members.len()));
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_that_adds_nothing_is_left_out() {
        let sets = vec![[0].into(), [0, 1, 2].into(), [2, 3].into(), [1].into()];
        assert_eq!(cover(sets), [(1, 3), (2, 1)]);
    }
}
