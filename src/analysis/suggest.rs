//! Picks a few requests that between them kill the surviving mutants, and names them.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;

use crate::input::Span;
use crate::model::{Edited, Example, Mutant, NewTest, Search, Suite};
use crate::system::progress::Progress;

/// Survivors searched at once. Later ones are often killed by what earlier ones found.
const AT_ONCE: usize = 8;
const LONGEST_QUOTE: usize = 70;

const HEADER: &str = "\
# Written by `precedent mutate --suggest`. Each test expects what the policies decide today,
# which may not be what they should decide: review every one before you keep it.
";

pub(crate) struct Suggestions {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) tests: usize,
    pub(crate) kills: usize,
}

type Survivor<'s> = (&'s Mutant, Box<dyn Edited + 's>);

/// Requests that kill survivors, each with the one that it was found for, and each survivor's fate.
pub(super) fn examples(
    survivors: &[Survivor<'_>],
    progress: Progress,
) -> (Vec<(usize, Example)>, Vec<Search<()>>) {
    let bar = progress.bar(survivors.len(), "survivors");
    let (mut examples, mut searches): (Vec<(usize, Example)>, Vec<_>) = (Vec::new(), Vec::new());
    for chunk in survivors.chunks(AT_ONCE) {
        let search = |(_, edited): &Survivor<'_>| {
            let is_known = examples.iter().any(|(_, example)| edited.changes(example));
            if is_known { Search::Found(None) } else { edited.witness().map(Some) }
        };
        for found in chunk.par_iter().with_max_len(1).map(search).collect::<Vec<_>>() {
            let survivor = searches.len();
            searches.push(
                found.map(|example| examples.extend(example.map(|example| (survivor, example)))),
            );
            bar.inc(1);
        }
    }
    (examples, searches)
}

pub(super) fn choose(
    suite: &dyn Suite,
    path: &Path,
    survivors: &[Survivor<'_>],
    examples: &[(usize, Example)],
) -> Suggestions {
    let killed_by = |(_, example): &(usize, Example)| {
        (0..survivors.len()).filter(|it| survivors[*it].1.changes(example)).collect()
    };
    let mut kills: Vec<Vec<usize>> = examples.par_iter().map(killed_by).collect();
    let mut chosen = Vec::new();
    while let Some(best) =
        (0..kills.len()).rev().filter(|it| !kills[*it].is_empty()).max_by_key(|it| kills[*it].len())
    {
        let killed = std::mem::take(&mut kills[best]);
        kills.iter_mut().for_each(|others| others.retain(|survivor| !killed.contains(survivor)));
        chosen.push((best, killed));
    }
    chosen.sort_by_key(|(example, _)| {
        let mutant = survivors[examples[*example].0].0;
        (&mutant.source.path, mutant.span.start)
    });
    let mut ids = HashSet::default();
    let name = |(example, killed): &(usize, Vec<usize>)| {
        let (survivor, example) = &examples[*example];
        let mutant = survivors[*survivor].0;
        let stem = id(mutant);
        let numbered = (2..).map(|count| format!("{stem}-{count}"));
        let id = [stem.clone()]
            .into_iter()
            .chain(numbered)
            .find(|id| ids.insert(id.clone()))
            .unwrap_or_default();
        NewTest { id, description: description(mutant, killed.len() - 1), example }
    };
    let tests: Vec<NewTest<'_>> = chosen.iter().map(name).collect();
    let text = format!("{HEADER}{}", suite.fixture_for(path, &tests));
    Suggestions {
        path: path.to_owned(),
        text,
        tests: tests.len(),
        kills: chosen.iter().map(|(_, killed)| killed.len()).sum(),
    }
}

/// The policy, the kind of mistake and the first word that it touches.
fn id(mutant: &Mutant) -> String {
    let is_noise = |word: &&str| {
        word.is_empty()
            || word.len() > 24
            || ["principal", "resource", "context", "source", "name", "when", "unless", "id"]
                .contains(word)
    };
    let words = |span| {
        mutant.source.slice(span).split(|it: char| !it.is_alphanumeric()).filter(|it| !is_noise(it))
    };
    // An operator or a number says little, so the name before it is taken.
    let before = Span::new(mutant.source.lines_of(mutant.span).start, mutant.span.start);
    let word = words(mutant.span).find(|word| word.len() > 2).or_else(|| words(before).next_back());
    let word = word.filter(|_| !mutant.operator.starts_with("delete")).map(str::to_lowercase);
    [mutant.policy_id.to_string(), mutant.operator.into()]
        .into_iter()
        .chain(word)
        .collect::<Vec<_>>()
        .join("-")
}

fn description(mutant: &Mutant, others: usize) -> String {
    let quote = |text: &str| {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let text = text.trim_matches([' ', ',', '&', '|', '-']);
        let cut = text.floor_char_boundary(LONGEST_QUOTE);
        format!("`{}{}`", &text[..cut], if cut < text.len() { "…" } else { "" })
    };
    let (id, original) = (&mutant.policy_id, quote(mutant.source.slice(mutant.span)));
    let line = mutant.place().line;
    let mistake = match &*mutant.replacement {
        _ if mutant.operator.starts_with("delete") => format!("{id} is deleted"),
        "" => format!("{id} loses {original} on line {line}"),
        added if mutant.span.start == mutant.span.end => {
            format!("{id} gains {} on line {line}", quote(added))
        }
        replacement => format!("{original} becomes {} in {id}, line {line}", quote(replacement)),
    };
    let more = if others > 0 { format!(", and on {others} more like it") } else { String::new() };
    format!("Fails if {mistake}{more}.")
}
