//! Every combination of outcomes that a group of related conditions can have, each with a request.

use foldhash::{HashMap, HashSet};
use smol_str::SmolStr;

use super::samples;
use crate::model::{Fact, FactValue, Outcome};
use crate::rulegate::engine::requirement::{Attribute, Holder, Leaf, Request};
use crate::rulegate::engine::time::{self, DAY, Instant, MINUTE, SECOND};
use crate::rulegate::engine::value::Value;

/// Requests tried for one group.
const MOST_TRIES: usize = 30_000;

/// One change to a request.
#[derive(Clone)]
pub(crate) enum RequestEdit {
    Role(SmolStr, bool),
    Permission(SmolStr, bool),
    Attribute(Attribute, Option<Value>),
    /// A time stamp, by how long before the evaluation time it lies.
    Age(Attribute, i64),
    Now(Instant),
}

pub(crate) struct Choices {
    /// Sorted.
    pub(crate) leaves: Vec<usize>,
    /// An outcome for each leaf, and the changes that bring them info. The first needs none.
    pub(crate) options: Vec<(Vec<Outcome>, Vec<RequestEdit>)>,
    /// Whether no request has a combination that is not listed.
    pub(crate) complete: bool,
}

/// A number for each leaf, equal for those that are linked through what they read.
pub(crate) fn groups(leaves: &[&Leaf]) -> Vec<usize> {
    let mut groups: Vec<usize> = (0..leaves.len()).collect();
    // `None` is the clock.
    let mut first_reader: HashMap<Option<&Attribute>, usize> = HashMap::default();
    for (index, leaf) in leaves.iter().enumerate() {
        let clock =
            matches!(leaf, Leaf::TimeWindow { .. } | Leaf::DateTimeWindow { .. }).then_some(None);
        for read in leaf.attributes().into_iter().filter(Option::is_some).chain(clock) {
            let (joined, own) = (groups[*first_reader.entry(read).or_insert(index)], groups[index]);
            if joined != own {
                groups[..=index]
                    .iter_mut()
                    .filter(|group| **group == own)
                    .for_each(|group| *group = joined);
            }
        }
    }
    groups
}

pub(crate) fn choices(all: &[&Leaf], members: Vec<usize>, base: &Request) -> Choices {
    let leaves: Vec<&Leaf> = members.iter().map(|index| all[*index]).collect();
    let (axes, mut complete) = match leaves[0] {
        Leaf::Role(name) => {
            (vec![vec![RequestEdit::Role(name.clone(), !base.roles.contains(name))]], true)
        }
        Leaf::Permission(name) => (
            vec![vec![RequestEdit::Permission(name.clone(), !base.permissions.contains(name))]],
            true,
        ),
        Leaf::TimeWindow { .. } | Leaf::DateTimeWindow { .. } => moments(&leaves),
        Leaf::Compare { .. } | Leaf::ContextAge { .. } => attribute_values(&leaves, base),
    };
    let longest = (1..=MOST_TRIES)
        .take_while(|length| length.saturating_pow(axes.len() as u32) <= MOST_TRIES)
        .count();
    let mut tries: Vec<Vec<&RequestEdit>> = vec![Vec::new()];
    for axis in &axes {
        complete &= axis.len() < longest;
        let axis = &axis[..axis.len().min(longest.max(3) - 1)];
        let extended = tries.iter().flat_map(|earlier| {
            axis.iter().map(move |next| [earlier.as_slice(), &[next]].concat())
        });
        tries.extend(extended.take(MOST_TRIES.saturating_sub(tries.len())).collect::<Vec<_>>());
    }
    // Fewest changes first, except that well-formed requests go before odd ones.
    tries
        .sort_by_key(|edits| (edits.iter().filter(|edit| edit.is_odd(&axes)).count(), edits.len()));
    let mut seen = HashSet::default();
    let options = tries.into_iter().filter_map(|edits| {
        let request = apply(base, edits.iter().copied());
        let outcomes: Vec<Outcome> =
            leaves.iter().map(|leaf| leaf.decide(&request).outcome).collect();
        seen.insert(outcomes.clone()).then(|| (outcomes, edits.into_iter().cloned().collect()))
    });
    Choices { options: options.collect(), leaves: members, complete }
}

fn attribute_values(leaves: &[&Leaf], base: &Request) -> (Vec<Vec<RequestEdit>>, bool) {
    let mut attributes: Vec<&Attribute> =
        leaves.iter().flat_map(|leaf| leaf.attributes()).flatten().collect();
    attributes.sort();
    attributes.dedup();
    let present: Vec<&Value> =
        attributes.iter().filter_map(|attribute| base.attribute(attribute)).collect();
    let (values, mut complete) = samples::values(leaves, attributes.len(), &present);
    let mut axis = |attribute: &&Attribute| {
        let mut ages = Vec::new();
        for leaf in leaves {
            if let Leaf::ContextAge { stamp, maximum } = leaf
                && stamp == *attribute
            {
                ages.extend([
                    *maximum,
                    maximum.saturating_add(SECOND),
                    maximum.saturating_add(1),
                    -MINUTE,
                ]);
            }
        }
        // A stamp that is also compared ties this group to the clock.
        complete &=
            ages.is_empty() || leaves.iter().all(|leaf| matches!(leaf, Leaf::ContextAge { .. }));
        complete &= ages.iter().all(|age| base.now.plus(-age).is_some());
        let ages = ages.into_iter().map(|age| RequestEdit::Age((*attribute).clone(), age));
        ages.chain(
            values.iter().map(|value| RequestEdit::Attribute((*attribute).clone(), value.clone())),
        )
        .collect()
    };
    (attributes.iter().map(&mut axis).collect(), complete)
}

/// Each edge of each window, and the moments just before it.
fn moments(leaves: &[&Leaf]) -> (Vec<Vec<RequestEdit>>, bool) {
    let (mut dates, mut clock_edges) = (Vec::new(), Vec::new());
    for leaf in leaves {
        match leaf {
            Leaf::DateTimeWindow { starts, ends } => {
                dates.extend(starts.iter().chain(ends).copied())
            }
            Leaf::TimeWindow { start, end, zone, .. } => {
                clock_edges.extend([(zone, *start), (zone, *end)])
            }
            _ => {}
        }
    }
    let mut edges = Vec::new();
    // Half a year on, zones may be a different distance apart.
    for anchor in [Instant::ORDINARY]
        .into_iter()
        .chain(Instant::ORDINARY.plus(182 * DAY))
        .chain(dates.iter().copied())
    {
        for day in (0..8).chain(-8..0).filter_map(|days| anchor.plus(days * DAY)) {
            edges.extend(
                clock_edges
                    .iter()
                    .filter_map(|(zone, edge)| day.plus(edge - day.on_the_wall(zone).1)),
            );
        }
    }
    let one_zone = clock_edges.windows(2).all(|pair| pair[0].0 == pair[1].0);
    let complete = clock_edges.is_empty() || dates.is_empty() && one_zone;
    edges.extend(dates);
    let moments = [0, -SECOND, -1]
        .into_iter()
        .flat_map(|step| edges.iter().filter_map(move |edge| edge.plus(step)));
    (vec![moments.map(RequestEdit::Now).collect()], complete)
}

pub(crate) fn apply<'s>(
    base: &Request,
    edits: impl IntoIterator<Item = &'s RequestEdit> + Clone,
) -> Request {
    let mut request = base.clone();
    for edit in edits.clone() {
        if let RequestEdit::Now(now) = edit {
            move_clock(&mut request, *now);
        }
    }
    for edit in edits {
        let (attribute, value) = match edit {
            RequestEdit::Role(name, held) | RequestEdit::Permission(name, held) => {
                let names = if matches!(edit, RequestEdit::Role(..)) {
                    &mut request.roles
                } else {
                    &mut request.permissions
                };
                names.retain(|other| other != name);
                names.extend(held.then(|| name.clone()));
                continue;
            }
            RequestEdit::Now(_) => continue,
            RequestEdit::Attribute(attribute, value) => (attribute, value.clone()),
            RequestEdit::Age(attribute, age) => {
                (attribute, request.now.plus(-age).map(Value::DateTime))
            }
        };
        request.attributes.retain(|(other, _)| other != attribute);
        request.attributes.extend(value.map(|value| (attribute.clone(), value)));
    }
    request
}

/// Sets the evaluation time, and keeps the time stamps as old as they were.
fn move_clock(request: &mut Request, now: Instant) {
    for (attribute, value) in &mut request.attributes {
        let is_stamp =
            matches!(&*attribute.name, "authenticationTime" | "multiFactorAuthenticationTime");
        if let (Holder::Context, true, Value::DateTime(stamp)) = (attribute.holder, is_stamp, value)
        {
            *stamp = stamp.plus(now.since(request.now)).unwrap_or(*stamp);
        }
    }
    request.now = now;
}

impl RequestEdit {
    /// Whether this leaves an attribute out, or gives it another type than its axis starts with.
    fn is_odd(&self, axes: &[Vec<Self>]) -> bool {
        match (self, axes.first().and_then(|axis| axis.first())) {
            (Self::Attribute(_, Some(value)), Some(Self::Attribute(_, Some(usual)))) => {
                value.scalar().is_some()
                    && usual.scalar().is_some()
                    && value.scalar() != usual.scalar()
            }
            _ => matches!(self, Self::Attribute(..)),
        }
    }

    pub(crate) fn fact(&self) -> Fact {
        let held = |held: &bool| if *held { "held" } else { "not held" }.to_owned();
        let (name, value) = match self {
            Self::Role(name, is_held) => (format!("role {name}"), held(is_held)),
            Self::Permission(name, is_held) => (format!("permission {name}"), held(is_held)),
            Self::Attribute(attribute, value) => {
                (attribute.to_string(), value.as_ref().map_or("missing".into(), Value::to_string))
            }
            Self::Age(attribute, age) if *age < 0 => {
                (attribute.to_string(), "in the future".into())
            }
            Self::Age(attribute, age) => {
                (attribute.to_string(), format!("{} ago", time::age_text(*age)))
            }
            Self::Now(now) => ("evaluationTime".into(), now.to_string()),
        };
        Fact { name, value: FactValue::Open(value), is_changed: true, matters: true }
    }
}
