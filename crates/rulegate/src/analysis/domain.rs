//! Every combination of outcomes that some related conditions can have, each with a request.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use precedent_base::model::Outcome;

use super::request_edit::{self, RequestEdit};
use super::samples;
use crate::engine::requirement::{Attribute, Leaf, Request};
use crate::engine::time::{DAY, Instant, MINUTE, SECOND};
use crate::engine::value::Value;

/// Requests tried for one set of conditions.
const MOST_TRIES: usize = 30_000;

/// The conditions of a search, and a cache of the outcomes that they can have together.
#[derive(Debug)]
pub(super) struct Domain<'a> {
    pub(super) leaves: &'a [&'a Leaf],
    /// For each leaf, the number of its group. Leaves that read the same input are in one group.
    pub(super) groups: Vec<usize>,
    base: &'a Request,
    known: HashMap<Vec<usize>, Rc<Choices>>,
    completeness: HashMap<Vec<usize>, bool>,
    /// How many requests have been tried.
    pub(super) tries: usize,
}

/// The combinations of outcomes that were found for some leaves.
#[derive(Debug)]
pub(super) struct Choices {
    /// Sorted.
    leaves: Vec<usize>,
    /// The first needs no change to the request.
    pub(super) all: Vec<Choice>,
    /// Whether the list is exhaustive.
    pub(super) is_complete: bool,
}

/// An outcome for each of some leaves, and the changes that bring them about.
#[derive(Debug)]
pub(super) struct Choice {
    outcomes: Vec<Outcome>,
    pub(super) edits: Vec<RequestEdit>,
}

/// For each part of a request that some leaves read, the changes worth trying.
#[derive(Debug)]
struct Axes {
    all: Vec<Vec<RequestEdit>>,
    /// Whether together they can bring about every possible combination of outcomes.
    is_complete: bool,
}

/// A part of a request that several conditions can read.
#[derive(Debug, PartialEq, Eq, Hash)]
enum Input<'a> {
    Attribute(&'a Attribute),
    Clock,
}

impl<'a> Domain<'a> {
    pub(super) fn new(leaves: &'a [&'a Leaf], base: &'a Request) -> Self {
        Self {
            leaves,
            groups: groups(leaves),
            base,
            known: HashMap::default(),
            completeness: HashMap::default(),
            tries: 0,
        }
    }

    /// All leaves in the same group as this one.
    pub(super) fn group_of(&self, leaf: usize) -> Vec<usize> {
        (0..self.leaves.len()).filter(|other| self.groups[*other] == self.groups[leaf]).collect()
    }

    /// Like [`Self::choices`], but nothing is tried unless the list would be complete.
    pub(super) fn all_choices(&mut self, members: Vec<usize>) -> Option<Rc<Choices>> {
        let is_complete = match self.completeness.get(&members) {
            Some(known) => *known,
            None => axes(&self.leaves_at(&members), self.base).can_be_listed(),
        };
        self.completeness.insert(members.clone(), is_complete);
        if is_complete { Some(self.choices(members)) } else { None }
    }

    /// The combinations of outcomes for some leaves of a group, ignoring its other leaves.
    pub(super) fn choices(&mut self, members: Vec<usize>) -> Rc<Choices> {
        if let Some(known) = self.known.get(&members) {
            return Rc::clone(known);
        }
        let leaves = self.leaves_at(&members);
        let axes = axes(&leaves, self.base);
        let tries = axes.combinations();
        self.tries += tries.len();
        let mut seen = HashSet::default();
        let mut all = Vec::new();
        for edits in tries {
            let request = request_edit::apply(self.base, edits.iter().copied());
            let outcomes: Vec<_> = leaves.iter().map(|it| it.decide(&request).outcome).collect();
            if seen.insert(outcomes.clone()) {
                all.push(Choice { outcomes, edits: edits.into_iter().cloned().collect() });
            }
        }
        let is_complete = axes.can_be_listed();
        let choices = Rc::new(Choices { leaves: members.clone(), all, is_complete });
        self.known.insert(members, Rc::clone(&choices));
        choices
    }

    fn leaves_at(&self, indexes: &[usize]) -> Vec<&'a Leaf> {
        indexes.iter().map(|index| self.leaves[*index]).collect()
    }
}

impl Choices {
    /// Nothing if the leaf is not one of these.
    pub(super) fn outcome(&self, choice: &Choice, leaf: usize) -> Option<Outcome> {
        let position = self.leaves.binary_search(&leaf).ok()?;
        Some(choice.outcomes[position])
    }
}

/// Numbers the leaves, so that those which read one input have one number.
fn groups(leaves: &[&Leaf]) -> Vec<usize> {
    let mut groups: Vec<usize> = (0..leaves.len()).collect();
    let mut first_reader: HashMap<Input<'_>, usize> = HashMap::default();
    for (index, leaf) in leaves.iter().enumerate() {
        let inputs = match leaf {
            Leaf::TimeWindow { .. } | Leaf::DateTimeWindow { .. } => vec![Input::Clock],
            _ => leaf.attributes().into_iter().flatten().map(Input::Attribute).collect(),
        };
        for input in inputs {
            let joined = groups[*first_reader.entry(input).or_insert(index)];
            let own = groups[index];
            for group in &mut groups[..=index] {
                if *group == own {
                    *group = joined;
                }
            }
        }
    }
    groups
}

fn axes(leaves: &[&Leaf], base: &Request) -> Axes {
    let only = |edit| Axes { all: vec![vec![edit]], is_complete: true };
    match leaves[0] {
        Leaf::Role(name) => {
            only(RequestEdit::Role { name: name.clone(), is_held: !base.roles.contains(name) })
        }
        Leaf::Permission(name) => {
            let is_held = !base.permissions.contains(name);
            only(RequestEdit::Permission { name: name.clone(), is_held })
        }
        Leaf::TimeWindow { .. } | Leaf::DateTimeWindow { .. } => moments(leaves),
        Leaf::Compare { .. } | Leaf::ContextAge { .. } => attribute_values(leaves, base),
    }
}

impl Axes {
    fn can_be_listed(&self) -> bool {
        self.is_complete && self.combination_count() <= MOST_TRIES
    }

    fn combination_count(&self) -> usize {
        self.all.iter().fold(1, |count, axis| count.saturating_mul(axis.len() + 1))
    }

    /// Combinations of at most one change per axis. If there are too many, only the first changes
    /// of each axis are used.
    fn combinations(&self) -> Vec<Vec<&RequestEdit>> {
        let mut longest = MOST_TRIES;
        if self.combination_count() > MOST_TRIES {
            let fits = |length: &usize| length.saturating_pow(self.all.len() as u32) <= MOST_TRIES;
            longest = (1..=MOST_TRIES).take_while(fits).count().max(3) - 1;
        }
        let mut tries: Vec<Vec<&RequestEdit>> = vec![Vec::new()];
        for axis in &self.all {
            for earlier in 0..tries.len() {
                for edit in axis.iter().take(longest.min(MOST_TRIES - tries.len())) {
                    tries.push([tries[earlier].as_slice(), &[edit]].concat());
                }
            }
        }
        // Fewest changes first, except that well-formed requests go before odd ones.
        let usual = self.all.first().and_then(|axis| axis.first());
        tries.sort_by_cached_key(|edits| {
            (edits.iter().filter(|edit| is_odd(edit, usual)).count(), edits.len())
        });
        tries
    }
}

/// Whether a change removes an attribute, or gives it a different type than the `usual` change.
fn is_odd(edit: &RequestEdit, usual: Option<&RequestEdit>) -> bool {
    match (edit, usual) {
        (RequestEdit::Attribute(_, Some(value)), Some(RequestEdit::Attribute(_, Some(usual)))) => {
            value.scalar().is_some() && usual.scalar().is_some() && value.scalar() != usual.scalar()
        }
        _ => matches!(edit, RequestEdit::Attribute(..)),
    }
}

fn attribute_values(leaves: &[&Leaf], base: &Request) -> Axes {
    let mut attributes: Vec<&Attribute> =
        leaves.iter().flat_map(|leaf| leaf.attributes()).flatten().collect();
    attributes.sort();
    attributes.dedup();
    let present: Vec<&Value> = attributes.iter().filter_map(|it| base.attribute(it)).collect();
    let samples = samples::values(leaves, attributes.len(), &present);
    let has_operands = leaves.iter().any(|it| matches!(it, Leaf::Compare { right: Some(_), .. }));
    let mut axes = Axes { all: Vec::new(), is_complete: samples.is_complete };
    for attribute in attributes {
        let mut axis = Vec::new();
        for age in ages(leaves, attribute) {
            // If a timestamp is also compared with a value, these conditions depend on the
            // evaluation time.
            if has_operands || base.now.plus(-age).is_none() {
                axes.is_complete = false;
            }
            axis.push(RequestEdit::Age(attribute.clone(), age));
        }
        for value in &samples.values {
            axis.push(RequestEdit::Attribute(attribute.clone(), value.clone()));
        }
        axes.all.push(axis);
    }
    axes
}

/// Each side of each limit on a time stamp's age, and an age in the future.
fn ages(leaves: &[&Leaf], attribute: &Attribute) -> Vec<i64> {
    let mut ages = Vec::new();
    for leaf in leaves {
        if let Leaf::ContextAge { stamp, maximum } = leaf
            && stamp == attribute
        {
            ages.extend([0, SECOND, 1].map(|step| maximum.saturating_add(step)));
            ages.push(-MINUTE);
        }
    }
    ages
}

/// Each edge of each window, and the moments just before it.
///
/// For a single time zone this is exhaustive, because the weeks tried include one without a
/// daylight-saving change. Offsets between zones and dates vary over the years, and are only
/// sampled.
fn moments(leaves: &[&Leaf]) -> Axes {
    let mut dates = Vec::new();
    let mut clock_edges = Vec::new();
    for leaf in leaves {
        match leaf {
            Leaf::DateTimeWindow { starts, ends } => dates.extend(starts.iter().chain(ends)),
            Leaf::TimeWindow { start, end, zone, .. } => {
                clock_edges.extend([(zone, *start), (zone, *end)])
            }
            _ => {}
        }
    }
    // Six months later, daylight saving may have changed the offset between zones.
    let mut anchors = vec![Instant::ORDINARY];
    anchors.extend(Instant::ORDINARY.plus(182 * DAY));
    anchors.extend(&dates);
    let mut edges: Vec<Instant> = Vec::new();
    for anchor in anchors {
        for day in (0..8).chain(-8..0).filter_map(|days| anchor.plus(days * DAY)) {
            for (zone, edge) in &clock_edges {
                let (_, time) = day.local_time(zone);
                edges.extend(day.plus(edge - time));
            }
        }
    }
    let has_one_zone = clock_edges.windows(2).all(|pair| pair[0].0 == pair[1].0);
    let is_complete = clock_edges.is_empty() || dates.is_empty() && has_one_zone;
    edges.extend(dates);
    let mut axis = Vec::new();
    for step in [0, -SECOND, -1] {
        axis.extend(edges.iter().filter_map(|edge| edge.plus(step)).map(RequestEdit::Now));
    }
    Axes { all: vec![axis], is_complete }
}
