//! The facts of an example request, as text.

use super::privacy;
use crate::model::{Fact, FactValue, Witness};

/// Those that set it apart from the user's data.
pub(super) fn changed_facts(witness: &Witness) -> Vec<String> {
    witness.facts.iter().filter(|fact| fact.is_changed).map(text).collect()
}

fn text(fact: &Fact) -> String {
    let value = match &fact.value {
        FactValue::Open(value) => value,
        FactValue::FromData(value) => {
            privacy::open(value).map_or("a value from your data", String::as_str)
        }
    };
    format!("{} = {value}", fact.name)
}
