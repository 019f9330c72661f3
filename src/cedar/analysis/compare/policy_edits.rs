//! Matches the policies, templates and links of two versions.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use precedent_base::model::{Cause, CauseKind};
use precedent_cedar::engine::policies::PolicySet;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::statement::Statement;
use precedent_cedar::official::{CedarEffect, Expr};
use precedent_cedar::syntax::tokens::tokens;

use super::edits::{Edits, Rule, StatementPair};
use crate::cedar::analysis::search::links::slot_values;

/// With more unmatched policies than this on both versions, none is taken for an edit of another.
const MOST_GUESSES: usize = 250_000;

/// The items of two versions, by their indexes: those that are paired, and those that are left.
#[derive(Debug)]
struct Matching {
    pairs: Vec<(Option<usize>, Option<usize>)>,
    old: Vec<usize>,
    new: Vec<usize>,
}

impl Matching {
    fn of(old: impl IntoIterator<Item = usize>, new: impl IntoIterator<Item = usize>) -> Self {
        Self { pairs: Vec::new(), old: old.into_iter().collect(), new: new.into_iter().collect() }
    }

    /// Pairs those that are left and have the same key, in order.
    fn by<'t, T, K: Hash + Eq>(
        &mut self,
        old: &'t [T],
        new: &'t [T],
        key: impl Fn(&'t T) -> Option<K>,
    ) {
        let mut waiting: HashMap<K, Vec<usize>> = HashMap::default();
        for index in self.old.iter().rev() {
            if let Some(key) = key(&old[*index]) {
                waiting.entry(key).or_default().push(*index);
            }
        }
        let mut found = Vec::new();
        for &index in &self.new {
            let alike = key(&new[index]).and_then(|key| waiting.get_mut(&key));
            if let Some(partner) = alike.and_then(Vec::pop) {
                found.push((partner, index));
            }
        }
        self.take(found);
    }

    /// Pairs policies without ids of their own that share most of their words, the most alike first.
    fn by_likeness(&mut self, old: &[Statement], new: &[Statement]) {
        if self.old.len().saturating_mul(self.new.len()) > MOST_GUESSES {
            return;
        }
        let new_words: Vec<_> = self.new.iter().map(|index| words(&new[*index])).collect();
        let mut candidates = Vec::new();
        for &first in &self.old {
            let old_words = words(&old[first]);
            for (&second, new_words) in self.new.iter().zip(&new_words) {
                let (a, b) = (&old[first], &new[second]);
                let percent = old_words.intersection(new_words).count() * 100
                    / old_words.union(new_words).count().max(1);
                if a.goes_by_position
                    && b.goes_by_position
                    && a.template.effect() == b.template.effect()
                    && percent >= 50
                {
                    candidates.push((std::cmp::Reverse(percent), first, second));
                }
            }
        }
        candidates.sort();
        let mut found: Vec<(usize, usize)> = Vec::new();
        for (_, first, second) in candidates {
            if found.iter().all(|taken| taken.0 != first && taken.1 != second) {
                found.push((first, second));
            }
        }
        self.take(found);
    }

    fn take(&mut self, found: Vec<(usize, usize)>) {
        let (old, new): (HashSet<usize>, HashSet<usize>) = found.iter().copied().unzip();
        self.old.retain(|index| !old.contains(index));
        self.new.retain(|index| !new.contains(index));
        self.pairs.extend(found.into_iter().map(|(old, new)| (Some(old), Some(new))));
    }

    /// In the new version's order, then what only the old one has.
    fn finish(mut self) -> Vec<(Option<usize>, Option<usize>)> {
        self.pairs.extend(self.new.iter().map(|index| (None, Some(*index))));
        self.pairs.sort_by_key(|(_, new)| *new);
        self.pairs.extend(self.old.iter().map(|index| (Some(*index), None)));
        self.pairs
    }
}

pub(super) fn add(edits: &mut Edits<'_>) {
    let (old, new) = (&*edits.old.policies, &*edits.new.policies);
    for (first, second) in match_statements(&old.statements, &new.statements) {
        let (before, after) =
            (first.map(|it| &old.statements[it]), second.map(|it| &new.statements[it]));
        let cause = statement_cause(before, after).map(|cause| edits.add(cause));
        let statement = edits.statements.len();
        edits.statements.push(StatementPair { old: first, new: second, cause });

        let policies = |it: Option<&Statement>| it.map_or(0..0, |it| it.policies.clone());
        let mut links = Matching::of(policies(before), policies(after));
        links.by(&old.all, &new.all, |policy| Some(slot_values(policy)));
        links.by(&old.all, &new.all, |policy| Some(&policy.id));
        for (first, second) in links.finish() {
            let cause = link_cause(
                first.map(|it| (old, &old.all[it])),
                second.map(|it| (new, &new.all[it])),
            );
            let link = cause.map(|cause| edits.add(cause));
            edits.rules.push(Rule { statement, old: first, new: second, link });
        }
    }
}

/// A policy is known by what it says. A template is known by its id, which the application's links name.
fn match_statements(old: &[Statement], new: &[Statement]) -> Vec<(Option<usize>, Option<usize>)> {
    let of_kind = |kind: CauseKind| {
        let indexes = |all: &[Statement]| -> Vec<usize> {
            (0..all.len()).filter(|it| kind_of(&all[*it]) == kind).collect()
        };
        Matching::of(indexes(old), indexes(new))
    };
    let (mut policies, mut templates) = (of_kind(CauseKind::Policy), of_kind(CauseKind::Template));
    policies.by(old, new, |it| Some((&it.id, meaning(it))));
    policies.by(old, new, |it| Some(meaning(it)));
    policies.by(old, new, |it| if it.goes_by_position { None } else { Some(&it.id) });
    policies.by_likeness(old, new);
    templates.by(old, new, |it| Some(&it.id));
    // The links to an id that is given up reach nothing, whatever takes the template's place.
    let renamed: Vec<usize> =
        templates.old.extract_if(.., |index| !old[*index].goes_by_position).collect();
    templates.by(old, new, |it| Some(meaning(it)));
    templates.old.extend(renamed);
    templates.by_likeness(old, new);
    let mut all = [policies.finish(), templates.finish()].concat();
    all.sort_by_key(|(old, new)| (new.is_none(), *new, *old));
    all
}

fn kind_of(statement: &Statement) -> CauseKind {
    if statement.template.is_static() { CauseKind::Policy } else { CauseKind::Template }
}

fn meaning(statement: &Statement) -> (CedarEffect, Expr) {
    (statement.template.effect(), statement.template.condition())
}

fn words(statement: &Statement) -> HashSet<&str> {
    let is_telling = |word: &&str| word.len() > 1 || word.chars().all(char::is_alphanumeric);
    tokens(statement.source.slice(statement.span), 0)
        .map(|(_, word)| word)
        .filter(is_telling)
        .collect()
}

fn statement_cause(old: Option<&Statement>, new: Option<&Statement>) -> Option<Cause> {
    if old.map(meaning) == new.map(meaning) {
        return None;
    }
    let shown = new.or(old)?;
    let kind = kind_of(shown);
    let content = |statement: Option<&Statement>| {
        statement.map_or(String::new(), |it| {
            let name = if it.template.is_static() || it.goes_by_position { "" } else { &it.id };
            format!("{name:?} {} {}", it.template.effect(), it.template.condition())
        })
    };
    let text = |statement: Option<&Statement>| {
        statement.map_or(String::new(), |it| it.source.slice(it.span).to_owned())
    };
    Some(Cause {
        id: Cause::id_of(kind, &content(old), &content(new)),
        kind,
        name: shown.id.to_string(),
        place: shown.place(),
        before: text(old),
        after: text(new),
    })
}

fn link_cause(
    old: Option<(&PolicySet, &Policy)>,
    new: Option<(&PolicySet, &Policy)>,
) -> Option<Cause> {
    let (policies, shown) = new.or(old)?;
    if shown.policy.is_static()
        || old.map(|(_, it)| slot_values(it)) == new.map(|(_, it)| slot_values(it))
    {
        return None;
    }
    let text = |link: Option<(&PolicySet, &Policy)>| {
        let Some((policies, link)) = link else { return String::new() };
        let named = ["?principal", "?resource"].into_iter().zip(slot_values(link));
        let values: Vec<String> =
            named.filter_map(|(slot, uid)| Some(format!("{slot} = {}", uid?))).collect();
        format!("{} with {}", policies.statements[link.statement].id, values.join(", "))
    };
    let (before, after) = (text(old), text(new));
    let in_file = shown.link.as_ref().map(|(source, span)| {
        // The span takes a neighbouring comma along.
        let text = source.slice(*span);
        source.place(
            span.start + text.len() - text.trim_start_matches([',', ' ', '\t', '\r', '\n']).len(),
        )
    });
    Some(Cause {
        id: Cause::id_of(CauseKind::Link, &before, &after),
        kind: CauseKind::Link,
        name: shown.id.to_string(),
        place: in_file.unwrap_or_else(|| policies.statements[shown.statement].place()),
        before,
        after,
    })
}
