//! Pairs the policies, templates and links of two versions. Each is in exactly one pair.

use std::collections::BTreeSet;
use std::hash::Hash;

use foldhash::HashMap;
use precedent_cedar::engine::Statement;
use precedent_cedar::official::{CedarEffect, Expr};

/// An index into the old version and one into the new. A version that lacks the item has none.
type Pair = (Option<usize>, Option<usize>);

/// The items of two versions, by their indexes: those that are paired, and those that are left.
#[derive(Debug)]
pub(super) struct Matching {
    pairs: Vec<Pair>,
    old: BTreeSet<usize>,
    new: BTreeSet<usize>,
}

/// A policy is known by what it says. A template is known by its id, which the application's links name.
pub(super) fn statements(
    old: &[Statement],
    new: &[Statement],
    guess: impl FnOnce(&[usize], &[usize]) -> Vec<(usize, usize)>,
) -> Vec<Pair> {
    let start = |is_static: bool| {
        let [old, new] = [old, new]
            .map(|all| (0..all.len()).filter(move |it| all[*it].template.is_static() == is_static));
        Matching::of(old, new)
    };
    let (mut policies, mut templates) = (start(true), start(false));
    policies.by(old, new, |it| Some((&it.id, meaning(it))));
    policies.by(old, new, |it| Some(meaning(it)));
    policies.by(old, new, |it| if it.goes_by_position { None } else { Some(&it.id) });
    let left = |indexes: &BTreeSet<usize>| Vec::from_iter(indexes.clone());
    for (first, second) in guess(&left(&policies.old), &left(&policies.new)) {
        policies.pair(first, second);
    }

    templates.by(old, new, |it| Some(&it.id));
    // When an `@id` is given up, its links reach nothing, whatever takes the template's place.
    let renamed = Vec::from_iter(templates.old.extract_if(.., |it| !old[*it].goes_by_position));
    templates.by(old, new, |it| Some(meaning(it)));
    templates.old.extend(renamed);

    let mut all = [policies.finish(), templates.finish()].concat();
    all.sort_by_key(|(old, new)| (new.is_none(), *new, *old));
    all
}

pub(super) fn meaning(statement: &Statement) -> (CedarEffect, Expr) {
    (statement.template.effect(), statement.template.condition())
}

impl Matching {
    pub(super) fn of(old: impl Iterator<Item = usize>, new: impl Iterator<Item = usize>) -> Self {
        Self { pairs: Vec::new(), old: old.collect(), new: new.collect() }
    }

    /// Pairs those that are left and have the same key, in order.
    pub(super) fn by<'t, T, K: Hash + Eq>(
        &mut self,
        old: &'t [T],
        new: &'t [T],
        key: impl Fn(&'t T) -> Option<K>,
    ) {
        let mut waiting: HashMap<Option<K>, Vec<usize>> = HashMap::default();
        for index in self.old.iter().rev() {
            waiting.entry(key(&old[*index])).or_default().push(*index);
        }
        waiting.remove(&None);
        for index in self.new.clone() {
            if let Some(partner) = waiting.get_mut(&key(&new[index])).and_then(Vec::pop) {
                self.pair(partner, index);
            }
        }
    }

    /// Does nothing unless both are left.
    fn pair(&mut self, old: usize, new: usize) {
        if self.new.contains(&new) && self.old.remove(&old) {
            self.new.remove(&new);
            self.pairs.push((Some(old), Some(new)));
        }
    }

    /// In the new version's order, then what only the old one has.
    pub(super) fn finish(mut self) -> Vec<Pair> {
        self.pairs.extend(self.new.iter().map(|index| (None, Some(*index))));
        self.pairs.sort_by_key(|(_, new)| *new);
        self.pairs.extend(self.old.iter().map(|index| (Some(*index), None)));
        self.pairs
    }
}
