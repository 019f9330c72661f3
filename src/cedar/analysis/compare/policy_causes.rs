//! Describes the edits to policies, templates and links.

use std::cmp::Reverse;

use foldhash::HashSet;
use precedent_base::model::{Cause, CauseKind};
use precedent_cedar::engine::{Policy, PolicySet, Statement};
use precedent_cedar::syntax::tokens::tokens;

/// With more pairs of unmatched policies than this, none is taken for an edit of another.
const MOST_GUESSES: usize = 250_000;

/// Pairs of an old and a new policy without ids that share most of their words, the most alike first.
pub(super) fn similar(
    old: &[Statement],
    new: &[Statement],
    old_left: &[usize],
    new_left: &[usize],
) -> Vec<(usize, usize)> {
    if old_left.len().saturating_mul(new_left.len()) > MOST_GUESSES {
        return Vec::new();
    }
    let new_words: Vec<_> = new_left.iter().map(|index| words(&new[*index])).collect();
    let mut candidates = Vec::new();
    for &first in old_left {
        let old_words = words(&old[first]);
        for (&second, new_words) in new_left.iter().zip(&new_words) {
            let (a, b) = (&old[first], &new[second]);
            let percent = old_words.intersection(new_words).count() * 100
                / old_words.union(new_words).count().max(1);
            if a.goes_by_position
                && b.goes_by_position
                && a.template.effect() == b.template.effect()
                && percent >= 50
            {
                candidates.push((Reverse(percent), first, second));
            }
        }
    }
    candidates.sort();
    candidates.into_iter().map(|(_, first, second)| (first, second)).collect()
}

fn words(statement: &Statement) -> HashSet<&str> {
    let is_telling = |word: &&str| word.len() > 1 || word.chars().all(char::is_alphanumeric);
    let text = statement.source.slice(statement.span);
    tokens(text, 0).map(|(_, word)| word).filter(is_telling).collect()
}

pub(super) fn statement_cause(old: Option<&Statement>, new: Option<&Statement>) -> Option<Cause> {
    let shown = new.or(old)?;
    let kind = if shown.template.is_static() { CauseKind::Policy } else { CauseKind::Template };
    let content = |it: &Statement| {
        let name = if it.template.is_static() || it.goes_by_position { "" } else { &it.id };
        format!("{name:?} {} {}", it.template.effect(), it.template.condition())
    };
    let text = |it: &Statement| it.source.slice(it.span).to_owned();
    let [old_content, new_content] = [old, new].map(|it| it.map(content).unwrap_or_default());
    let [before, after] = [old, new].map(|it| it.map(text).unwrap_or_default());
    let id = Cause::id_of(kind, &old_content, &new_content);
    Some(Cause { id, kind, name: shown.id.to_string(), place: shown.place(), before, after })
}

pub(super) fn link_cause(
    old: Option<(&PolicySet, &Policy)>,
    new: Option<(&PolicySet, &Policy)>,
) -> Option<Cause> {
    let (policies, shown) = new.or(old)?;
    let text = |link: Option<(&PolicySet, &Policy)>| {
        let Some((policies, link)) = link else { return String::new() };
        let named = ["?principal", "?resource"].into_iter().zip(link.slot_values());
        let values: Vec<String> =
            named.filter_map(|(slot, uid)| Some(format!("{slot} = {}", uid?))).collect();
        format!("{} with {}", policies.statements[link.statement].id, values.join(", "))
    };
    let (before, after) = (text(old), text(new));
    let in_file = shown.link.as_ref().map(|(source, span)| {
        // The span may include a neighbouring comma.
        let text = source.slice(*span);
        let trimmed = text.trim_start_matches([',', ' ', '\t', '\r', '\n']);
        source.place(span.start + text.len() - trimmed.len())
    });
    let place = in_file.unwrap_or_else(|| policies.statements[shown.statement].place());
    let id = Cause::id_of(CauseKind::Link, &before, &after);
    Some(Cause { id, kind: CauseKind::Link, name: shown.id.to_string(), place, before, after })
}
