//! Records the outcome of each requirement that was evaluated for a request.

use precedent_base::input::{Private, Source};
use precedent_base::model::{Outcome, RequirementNote};

use super::requirement::{HOLDERS, Kind, Leaf, OPERATORS, Operand, Request, Requirement, spelling};
use super::time::{self, DAYS};
use super::value::Value;

/// `source` is the manifest that holds the requirement.
pub fn explain(root: &Requirement, request: &Request, source: &Source) -> Option<RequirementNote> {
    let mut finished: Vec<(usize, RequirementNote)> = Vec::new();
    root.observe(request, &mut |requirement, verdict| {
        let outside = finished.partition_point(|(start, _)| *start <= requirement.span.start);
        let (attributes, text, topic) = match &requirement.kind {
            Kind::Leaf(leaf) => {
                (leaf.attributes(), text(leaf), topic(leaf, request, verdict.outcome))
            }
            _ => ([None, None], requirement.key.to_owned(), String::new()),
        };
        let values = attributes.iter().flatten().map(|attribute| {
            let value = request.attribute(attribute).map_or("missing".into(), Value::to_string);
            (attribute.to_string(), value)
        });
        let note = RequirementNote {
            kind: requirement.key,
            id: requirement.id.clone(),
            place: source.place(requirement.span.start),
            text,
            topic,
            outcome: verdict.outcome,
            codes: verdict.codes(),
            values: Private::new(values.collect()),
            attributes: attributes
                .map(|read| read.map(|it| (spelling(HOLDERS, it.holder), it.name.clone()))),
            children: finished.drain(outside..).map(|(_, child)| child).collect(),
        };
        finished.push((requirement.span.start, note));
    });
    finished.pop().map(|(_, root)| root)
}

/// A condition in a few of the manifest's own words.
fn text(leaf: &Leaf) -> String {
    match leaf {
        Leaf::Permission(name) => format!("permission {name}"),
        Leaf::Role(name) => format!("role {name}"),
        Leaf::Compare { left, operator, right, .. } => {
            let mut words = vec![operand(left), spelling(OPERATORS, *operator).to_owned()];
            words.extend(right.as_ref().map(operand));
            words.join(" ")
        }
        Leaf::TimeWindow { days, start, end, zone } => {
            let days: Vec<_> =
                (0..DAYS.len()).filter(|it| days[*it]).map(|it| &DAYS[it][..3]).collect();
            let [start, end] = [*start, *end].map(time::clock_text);
            let zone = zone.iana_name().unwrap_or("UTC");
            format!("timeWindow {} {start}-{end} {zone}", days.join(","))
        }
        Leaf::DateTimeWindow { starts, ends } => {
            let mut words = vec!["dateTimeWindow".to_owned()];
            words.extend(starts.map(|instant| format!("from {instant}")));
            words.extend(ends.map(|instant| format!("until {instant}")));
            words.join(" ")
        }
        Leaf::ContextAge { stamp, maximum } => {
            format!("{stamp} at most {} ago", time::age_text(*maximum))
        }
    }
}

fn operand(operand: &Operand) -> String {
    match operand {
        Operand::Attribute(attribute) => attribute.to_string(),
        Operand::Literal(value) => value.to_string(),
    }
}

/// A few words on how this request meets or misses the condition, for the id of a test.
fn topic(leaf: &Leaf, request: &Request, outcome: Outcome) -> String {
    match leaf {
        Leaf::Permission(name) | Leaf::Role(name) if outcome == Outcome::Allow => name.to_string(),
        Leaf::Permission(name) | Leaf::Role(name) => format!("without {name}"),
        Leaf::TimeWindow { zone, .. } => {
            let (day, time) = request.now.local_time(zone);
            format!("{} {}", DAYS[day], time::clock_text(time).replace(':', ""))
        }
        Leaf::DateTimeWindow { .. } => {
            request.now.to_string().chars().take_while(|it| *it != 'T').collect()
        }
        Leaf::Compare { .. } | Leaf::ContextAge { .. } => {
            let first = leaf.attributes().into_iter().flatten().next();
            first.map(|attribute| attribute.name.to_string()).unwrap_or_default()
        }
    }
}
