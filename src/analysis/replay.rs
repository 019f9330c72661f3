//! The totals of a replay. They add up in any order, whether from threads or from earlier reports.
//!
//! A later run reads these types back, so their JSON is a released format.

pub(crate) mod distinct;
pub(crate) mod moment;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use precedent_base::model::{Direction, Name, Outcome};
use serde::{Deserialize, Serialize};

use self::distinct::Distinct;
use self::moment::Moment;
use super::diff::FailOn;

const MOST_EXAMPLES: usize = 3;
/// The principals that are listed for one group.
pub(crate) const MOST_AFFECTED: usize = 1_000;
const MOST_FAULTS: usize = 5;
const MOST_POLICY_STORES: usize = 10;
/// The most records that an earlier report may claim, so that adding to it cannot overflow.
const MOST_RECORDS: usize = usize::MAX >> 8;

/// All that a replay found.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tally {
    #[serde(flatten)]
    pub(crate) counts: Counts,
    /// In the order of their keys, until [`Tally::rank`].
    pub(crate) groups: Vec<Group>,
    pub(crate) usage: Vec<Usage>,
    pub(crate) broken_facts: Vec<BrokenFact>,
    /// The first few that are unreadable or invalid.
    pub(crate) bad_records: BTreeSet<Fault>,
    /// The first few that could not be read to their end.
    pub(crate) damaged_logs: BTreeSet<Fault>,
    /// The first few that the records name.
    pub(crate) policy_stores: BTreeSet<String>,
}

/// How many records there are of each kind.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Counts {
    /// The sum of the next eight.
    pub(crate) records: usize,
    pub(crate) unchanged: usize,
    pub(crate) gained: usize,
    pub(crate) lost: usize,
    pub(crate) maybe_gained: usize,
    pub(crate) maybe_lost: usize,
    pub(crate) unknown: usize,
    pub(crate) unreadable: usize,
    pub(crate) invalid: usize,
    /// Those of `unknown` that have neither an old version nor a logged decision.
    pub(crate) uncompared: usize,
    pub(crate) drift: usize,
    pub(crate) without_context: usize,
    /// Records whose principal or resource is in neither the store nor the record.
    pub(crate) with_unknown_entities: usize,
    pub(crate) unreadable_times: usize,
    /// CloudTrail events that are not authorization requests. They do not count as records.
    pub(crate) other_events: usize,
}

/// How a record's decision differs between the versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Change {
    Gained,
    Lost,
    MaybeGained,
    MaybeLost,
    Unknown,
}

/// What the records of a group have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) struct GroupKey {
    pub(crate) change: Change,
    pub(crate) action: String,
    pub(crate) policies: Vec<Name>,
}

/// Records that change in one way, for one cause.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Group {
    #[serde(flatten)]
    pub(crate) key: GroupKey,
    pub(crate) count: usize,
    /// The first few by name, so that they do not depend on how the log was split.
    pub(crate) examples: Vec<Example>,
    #[serde(flatten)]
    pub(crate) principals: Distinct,
    /// The first principals by name. Reports of the first release lack this key.
    #[serde(default)]
    pub(crate) affected: Vec<Affected>,
}

/// How many records of a group one principal has, and the first of them.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Affected {
    pub(crate) count: usize,
    #[serde(flatten)]
    pub(crate) example: Example,
}

/// One record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) struct Example {
    pub(crate) principal: String,
    pub(crate) action: String,
    pub(crate) resource: String,
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) column: usize,
}

/// How often a policy or a link played a part.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Usage {
    pub(crate) policy_id: Name,
    pub(crate) determined: usize,
    pub(crate) maybe_determined: usize,
    pub(crate) errors: usize,
    /// The latest record that it determined.
    pub(crate) last_seen: Option<Moment>,
}

/// An assumed fact that real requests break.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct BrokenFact {
    pub(crate) text: String,
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) count: usize,
    pub(crate) examples: Vec<Example>,
}

/// What is wrong at a place in a log. It holds no value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) struct Fault {
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) column: usize,
    pub(crate) message: String,
}

impl Change {
    /// An outcome that is `None` is unknown. `None` if both are known and equal.
    pub(crate) fn between(before: Option<Outcome>, after: Option<Outcome>) -> Option<Self> {
        use Outcome::Allow;
        match (before, after) {
            (None, None) => Some(Self::Unknown),
            _ if before == after => None,
            (Some(Allow), None) => Some(Self::MaybeLost),
            (Some(Allow), _) => Some(Self::Lost),
            (Some(_), None) | (None, Some(Allow)) => Some(Self::MaybeGained),
            (Some(_), _) => Some(Self::Gained),
            (None, _) => Some(Self::MaybeLost),
        }
    }
}

impl Counts {
    pub(crate) fn count(&mut self, change: Option<Change>) {
        self.records += 1;
        let count = match change {
            None => &mut self.unchanged,
            Some(Change::Gained) => &mut self.gained,
            Some(Change::Lost) => &mut self.lost,
            Some(Change::MaybeGained) => &mut self.maybe_gained,
            Some(Change::MaybeLost) => &mut self.maybe_lost,
            Some(Change::Unknown) => &mut self.unknown,
        };
        *count += 1;
    }

    pub(crate) fn bad(&self) -> usize {
        self.unreadable.saturating_add(self.invalid)
    }

    /// Whether any record had something to be compared with.
    pub(crate) fn are_compared(&self) -> bool {
        self.records > self.uncompared.saturating_add(self.bad())
    }

    /// Whether records were decided, and none had anything to be compared with.
    pub(crate) fn are_usage_only(&self) -> bool {
        self.uncompared > 0 && !self.are_compared()
    }

    /// A change that cannot be ruled out counts.
    pub(crate) fn pass(&self, fail_on: FailOn) -> bool {
        fail_on.directions().iter().all(|direction| match direction {
            Direction::Gain => [self.gained, self.maybe_gained, self.unknown] == [0; 3],
            Direction::Loss => [self.lost, self.maybe_lost, self.unknown] == [0; 3],
            // Cedar has only one way to refuse.
            Direction::Sideways => true,
        })
    }

    fn add(&mut self, other: &Self) {
        for (own, more) in [
            (&mut self.records, other.records),
            (&mut self.unchanged, other.unchanged),
            (&mut self.gained, other.gained),
            (&mut self.lost, other.lost),
            (&mut self.maybe_gained, other.maybe_gained),
            (&mut self.maybe_lost, other.maybe_lost),
            (&mut self.unknown, other.unknown),
            (&mut self.unreadable, other.unreadable),
            (&mut self.invalid, other.invalid),
            (&mut self.uncompared, other.uncompared),
            (&mut self.drift, other.drift),
            (&mut self.without_context, other.without_context),
            (&mut self.with_unknown_entities, other.with_unknown_entities),
            (&mut self.unreadable_times, other.unreadable_times),
            (&mut self.other_events, other.other_events),
        ] {
            add(own, more);
        }
    }
}

impl Group {
    /// Keeps the principals that sort first. One that is kept for the whole log is also kept for
    /// each part of it, so its count is exact however the log is split.
    fn add_affected(&mut self, example: &Example, count: usize) {
        match self.affected.binary_search_by(|it| it.example.principal.cmp(&example.principal)) {
            Ok(position) => {
                let own = &mut self.affected[position];
                add(&mut own.count, count);
                if *example < own.example {
                    own.example = example.clone();
                }
            }
            Err(position @ ..MOST_AFFECTED) => {
                self.affected.insert(position, Affected { count, example: example.clone() });
                self.affected.truncate(MOST_AFFECTED);
            }
            Err(_) => {}
        }
    }

    /// The records that `affected` does not count.
    pub(crate) fn unlisted(&self) -> usize {
        self.affected.iter().fold(self.count, |left, it| left.saturating_sub(it.count))
    }
}

impl Usage {
    /// Whether the policy certainly determined no decision.
    pub(crate) fn is_none(&self) -> bool {
        self.determined == 0 && self.maybe_determined == 0
    }
}

impl Tally {
    pub(crate) fn new(policies: impl Iterator<Item = Name>) -> Self {
        let usage = policies.map(|policy_id| Usage { policy_id, ..Usage::default() }).collect();
        Self { usage, ..Self::default() }
    }

    pub(crate) fn add_to_group(&mut self, key: GroupKey, example: &Example) {
        let group = self.group(key);
        group.count += 1;
        group.principals.insert(&example.principal);
        add_example(&mut group.examples, example);
        group.add_affected(example, 1);
    }

    fn group(&mut self, key: GroupKey) -> &mut Group {
        let position = match self.groups.binary_search_by(|group| group.key.cmp(&key)) {
            Ok(position) => position,
            Err(position) => {
                let principals = Distinct::default();
                self.groups.insert(
                    position,
                    Group { key, count: 0, examples: vec![], principals, affected: vec![] },
                );
                position
            }
        };
        &mut self.groups[position]
    }

    pub(crate) fn add_broken_fact(&mut self, fact: BrokenFact) {
        let Some(own) = self.broken_facts.iter_mut().find(|it| it.text == fact.text) else {
            return self.broken_facts.push(fact);
        };
        add(&mut own.count, fact.count);
        for example in &fact.examples {
            add_example(&mut own.examples, example);
        }
    }

    pub(crate) fn add_unreadable(&mut self, fault: Fault) {
        self.counts.unreadable += 1;
        self.add_bad_record(fault);
    }

    pub(crate) fn add_invalid(&mut self, fault: Fault) {
        self.counts.invalid += 1;
        self.add_bad_record(fault);
    }

    fn add_bad_record(&mut self, fault: Fault) {
        self.counts.records += 1;
        keep_first(&mut self.bad_records, [fault], MOST_FAULTS);
    }

    pub(crate) fn add_damage(&mut self, fault: Fault) {
        keep_first(&mut self.damaged_logs, [fault], MOST_FAULTS);
    }

    pub(crate) fn add_policy_store(&mut self, id: &str) {
        if !self.policy_stores.contains(id) {
            keep_first(&mut self.policy_stores, [id.to_owned()], MOST_POLICY_STORES);
        }
    }

    /// Whether a tally that was read back is for the same policies, and its counts make sense.
    pub(crate) fn can_be_added_to(&self, own: &Self) -> bool {
        let Counts { unchanged, gained, lost, maybe_gained, maybe_lost, unknown, .. } = self.counts;
        let kinds = [unchanged, gained, lost, maybe_gained, maybe_lost, unknown, self.counts.bad()];
        let ids = self.usage.iter().map(|usage| &usage.policy_id);
        ids.eq(own.usage.iter().map(|usage| &usage.policy_id))
            && kinds.into_iter().fold(0, usize::saturating_add) == self.counts.records
            && self.counts.records <= MOST_RECORDS
            && self.counts.uncompared <= unknown
    }

    /// Adds in a tally for the same policies.
    pub(crate) fn add(&mut self, other: Self) {
        self.counts.add(&other.counts);
        for group in other.groups {
            let own = self.group(group.key);
            add(&mut own.count, group.count);
            own.principals.add(group.principals);
            for affected in &group.affected {
                own.add_affected(&affected.example, affected.count);
            }
            for example in &group.examples {
                add_example(&mut own.examples, example);
            }
        }
        for (own, usage) in self.usage.iter_mut().zip(other.usage) {
            add(&mut own.determined, usage.determined);
            add(&mut own.maybe_determined, usage.maybe_determined);
            add(&mut own.errors, usage.errors);
            own.last_seen = own.last_seen.max(usage.last_seen);
        }
        for fact in other.broken_facts {
            self.add_broken_fact(fact);
        }
        keep_first(&mut self.bad_records, other.bad_records, MOST_FAULTS);
        keep_first(&mut self.damaged_logs, other.damaged_logs, MOST_FAULTS);
        keep_first(&mut self.policy_stores, other.policy_stores, MOST_POLICY_STORES);
    }

    /// Puts the largest groups of each kind first. Nothing may be added after this.
    pub(crate) fn rank(&mut self) {
        self.groups.sort_by_key(|group| (group.key.change, Reverse(group.count)));
        self.broken_facts.sort_by(|a, b| (a.line, &a.text).cmp(&(b.line, &b.text)));
    }
}

/// Saturates, since an earlier report may hold any number.
fn add(own: &mut usize, more: usize) {
    *own = own.saturating_add(more);
}

fn add_example(examples: &mut Vec<Example>, example: &Example) {
    let position = examples.partition_point(|it| it < example);
    if position < MOST_EXAMPLES {
        examples.insert(position, example.clone());
        examples.dedup_by(|a, b| {
            (&a.principal, &a.action, &a.resource) == (&b.principal, &b.action, &b.resource)
        });
        examples.truncate(MOST_EXAMPLES);
    }
}

fn keep_first<T: Ord>(set: &mut BTreeSet<T>, more: impl IntoIterator<Item = T>, most: usize) {
    set.extend(more);
    while set.len() > most {
        set.pop_last();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_side_gives_a_maybe_in_the_one_direction_that_is_left() {
        let (allow, deny) = (Some(Outcome::Allow), Some(Outcome::Deny));
        let row = |before| [allow, deny, None].map(|after| Change::between(before, after));
        assert_eq!(row(allow), [None, Some(Change::Lost), Some(Change::MaybeLost)]);
        assert_eq!(row(deny), [Some(Change::Gained), None, Some(Change::MaybeGained)]);
        assert_eq!(row(None), [Change::MaybeGained, Change::MaybeLost, Change::Unknown].map(Some));
    }
}
