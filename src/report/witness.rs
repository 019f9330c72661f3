//! An example request in words: where it came from, and the facts that matter in it.

use precedent_base::model::{AssumedLink, Fact, FactValue, Origin, Witness};
use serde::Serialize;

use super::privacy::Privacy;
use super::words::first_few;

/// How many private values are named that an example depends on. Those it changes are all named.
const MOST_DEPENDENCIES: usize = 8;

/// A link that an example needs.
#[derive(Debug, Serialize)]
pub(super) struct LinkJson<'a> {
    template: &'a str,
    principal: Option<&'a str>,
    resource: Option<&'a str>,
}

impl<'a> LinkJson<'a> {
    pub(super) fn new(link: &'a AssumedLink) -> Self {
        Self {
            template: &link.template,
            principal: link.principal.as_deref(),
            resource: link.resource.as_deref(),
        }
    }
}

/// Phrases for the links that an example needs, and for the facts that its decisions depend on.
/// `format` marks up each item.
pub(super) fn circumstances(
    witness: &Witness,
    privacy: Privacy,
    format: impl Fn(&str) -> String,
) -> Vec<String> {
    let (mut shown, mut absent, mut private) = (Vec::new(), Vec::new(), Vec::new());
    for fact in witness.facts.iter().filter(|fact| fact.matters) {
        match (&fact.value, open(fact, privacy)) {
            (FactValue::Absent, _) => absent.push(fact.name.clone()),
            (_, Some(_)) => shown.push(text(fact, privacy)),
            (_, None) if fact.is_changed => shown.push(text(fact, privacy)),
            (_, None) => private.push(fact.name.clone()),
        }
    }
    let mut phrases = Vec::new();
    for (lead, items, most) in [
        ("given the link", witness.links.iter().map(link).collect(), usize::MAX),
        ("without", absent, usize::MAX),
        ("with", shown, usize::MAX),
        ("depending on", private, MOST_DEPENDENCIES),
    ] {
        if !items.is_empty() {
            phrases.push(format!("{lead} {}", first_few(&items, most, &format)));
        }
    }
    phrases
}

/// The facts that set it apart from the user's data.
pub(super) fn changed_facts(witness: &Witness, privacy: Privacy) -> Vec<String> {
    witness.facts.iter().filter(|fact| fact.is_changed).map(|fact| text(fact, privacy)).collect()
}

/// The facts that its decisions depend on.
pub(super) fn deciding_facts(witness: &Witness, privacy: Privacy) -> Vec<String> {
    witness.facts.iter().filter(|fact| fact.matters).map(|fact| text(fact, privacy)).collect()
}

fn link(link: &AssumedLink) -> String {
    let slots: Vec<&str> =
        link.principal.iter().chain(&link.resource).map(String::as_str).collect();
    format!("{}({})", link.template, slots.join(", "))
}

pub(super) fn origin(witness: &Witness) -> String {
    match (witness.origin, &witness.test, witness.relevant_context()) {
        (Origin::Search, Some(test), _) => format!("search, from test {test}"),
        (_, Some(test), _) => format!("test {test}"),
        (Origin::Test | Origin::Entities, None, Some(test)) => {
            format!("your entities, in the context of test {test}")
        }
        (Origin::Test | Origin::Entities, None, None) => "your entities".into(),
        (Origin::Search, None, Some(test)) => format!("search, in the context of test {test}"),
        (Origin::Search, None, None) => "search".into(),
        (Origin::Solver, None, _) => "solver".into(),
    }
}

fn text(fact: &Fact, privacy: Privacy) -> String {
    format!("{} = {}", fact.name, open(fact, privacy).unwrap_or("a value from your data"))
}

fn open(fact: &Fact, privacy: Privacy) -> Option<&str> {
    match &fact.value {
        FactValue::Absent => Some("absent"),
        FactValue::Open(value) => Some(value),
        FactValue::FromData(value) => privacy.open(value).map(String::as_str),
    }
}
