//! The policies and links that differ from an old version's, and what that does to one request.

use foldhash::{HashMap, HashSet};
use precedent_base::model::{Effect, Name, Truth};

use crate::engine::{Policy, PolicySet, Request};
use crate::official::Expr;

/// The differences between two versions.
#[derive(Debug)]
pub(super) struct Edits<'p> {
    old: &'p PolicySet,
    new: &'p PolicySet,
    /// In order: an index into the new policies, with the old policy that it replaces, if any.
    edited: Vec<(usize, Option<&'p Policy>)>,
    removed: Vec<&'p Policy>,
}

/// The edits that matter to one request.
#[derive(Debug, Default)]
pub(super) struct Effects<'p> {
    /// The new policies whose result differs from before.
    pub(super) changed: Vec<usize>,
    /// The old policies that are gone, and that applied or failed to evaluate.
    pub(super) removed: Vec<(&'p PolicySet, &'p Policy)>,
}

/// What makes two policies the same. An id that comes from a position shifts when others are added.
type Identity<'p> = (Option<&'p Name>, bool, &'p Expr);

fn identity<'p>(set: &PolicySet, policy: &'p Policy) -> Identity<'p> {
    (stable_id(set, policy), policy.effect == Effect::Permit, &policy.condition)
}

fn stable_id<'p>(set: &PolicySet, policy: &'p Policy) -> Option<&'p Name> {
    let is_numbered =
        policy.policy.is_static() && set.statements[policy.statement].goes_by_position;
    if is_numbered { None } else { Some(&policy.id) }
}

/// The indexes of the policies of `set` that `other` lacks.
fn only_in(set: &PolicySet, other: &PolicySet) -> Vec<usize> {
    let known: HashSet<Identity<'_>> = other.all.iter().map(|it| identity(other, it)).collect();
    (0..set.all.len()).filter(|index| !known.contains(&identity(set, &set.all[*index]))).collect()
}

impl<'p> Edits<'p> {
    pub(super) fn between(old: &'p PolicySet, new: &'p PolicySet) -> Self {
        let (gone, added) = (only_in(old, new), only_in(new, old));
        // Policies without an id share one entry, and are paired in order.
        let mut unpaired: HashMap<Option<&Name>, Vec<usize>> = HashMap::default();
        for index in gone.into_iter().rev() {
            unpaired.entry(stable_id(old, &old.all[index])).or_default().push(index);
        }
        let mut edited = Vec::new();
        for index in added {
            let before = unpaired.get_mut(&stable_id(new, &new.all[index])).and_then(Vec::pop);
            edited.push((index, before.map(|index| &old.all[index])));
        }
        let mut removed: Vec<usize> = unpaired.into_values().flatten().collect();
        removed.sort_unstable();
        Self { old, new, edited, removed: removed.into_iter().map(|it| &old.all[it]).collect() }
    }

    pub(super) fn is_edited(&self, policy: usize) -> bool {
        self.edited.binary_search_by_key(&policy, |(index, _)| *index).is_ok()
    }

    pub(super) fn effects_on(&self, request: &Request) -> Effects<'p> {
        let lineages = request.lineages();
        // Nothing if the policy takes no part in the decision.
        let part_played = |policy: &Policy| {
            let result =
                if policy.admits(&lineages) { request.result(policy) } else { Truth::False };
            if result == Truth::False { None } else { Some((policy.effect, result)) }
        };
        let mut effects = Effects::default();
        for (index, before) in &self.edited {
            if part_played(&self.new.all[*index]) != before.and_then(part_played) {
                effects.changed.push(*index);
            }
        }
        for policy in self.removed.iter().filter(|policy| part_played(policy).is_some()) {
            effects.removed.push((self.old, policy));
        }
        effects
    }
}
