//! An example request in words: where it came from, and the facts that matter in it.

use precedent_base::model::{AssumedLink, Fact, FactValue, Origin, Witness};
use serde::Serialize;

use super::privacy::Privacy;

/// Values that an example is said to depend on. What it changes is always named in full.
const MOST_DEPENDENCIES: usize = 8;

/// Things of one kind that an example depends on.
#[derive(Debug)]
pub(super) struct Circumstance {
    lead: &'static str,
    items: Vec<String>,
    /// How many more there are.
    unnamed: usize,
}

/// A link that an example needs.
#[derive(Debug, Serialize)]
pub(super) struct LinkJson<'a> {
    template: &'a str,
    principal: Option<&'a str>,
    resource: Option<&'a str>,
}

impl Circumstance {
    /// `format` marks up each item.
    pub(super) fn sentence(&self, format: impl Fn(&str) -> String) -> String {
        let items: Vec<String> = self.items.iter().map(|item| format(item)).collect();
        match self.unnamed {
            0 => format!("{} {}", self.lead, items.join(", ")),
            others => format!("{} {} and {others} more", self.lead, items.join(", ")),
        }
    }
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

/// The links that would have to be made, and the facts that the decisions depend on.
pub(super) fn circumstances(witness: &Witness, privacy: Privacy) -> Vec<Circumstance> {
    let (mut shown, mut absent, mut private) = (Vec::new(), Vec::new(), Vec::new());
    for fact in witness.facts.iter().filter(|fact| fact.matters) {
        match (&fact.value, open(fact, privacy)) {
            (FactValue::Absent, _) => absent.push(fact.name.clone()),
            (_, Some(_)) => shown.push(text(fact, privacy)),
            (_, None) if fact.is_changed => shown.push(text(fact, privacy)),
            (_, None) => private.push(fact.name.clone()),
        }
    }
    let links = witness.links.iter().map(link).collect();
    let unnamed = private.split_off(private.len().min(MOST_DEPENDENCIES)).len();
    let all = [
        ("given the link", links, 0),
        ("without", absent, 0),
        ("with", shown, 0),
        ("depending on", private, unnamed),
    ];
    all.into_iter()
        .filter(|(_, items, _)| !items.is_empty())
        .map(|(lead, items, unnamed)| Circumstance { lead, items, unnamed })
        .collect()
}

/// The facts that set it apart from the user's data.
pub(super) fn changed_facts(witness: &Witness, privacy: Privacy) -> Vec<String> {
    witness.facts.iter().filter(|fact| fact.is_changed).map(|fact| text(fact, privacy)).collect()
}

/// The facts that its decisions depend on.
pub(super) fn deciding_facts(witness: &Witness, privacy: Privacy) -> Vec<String> {
    witness.facts.iter().filter(|fact| fact.matters).map(|fact| text(fact, privacy)).collect()
}

pub(super) fn link(link: &AssumedLink) -> String {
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
