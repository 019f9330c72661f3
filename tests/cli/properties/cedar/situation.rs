//! A request with all that its decision depends on, other than the policies. Values are Cedar text.

use std::collections::{BTreeMap, BTreeSet};

pub type Record = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entity {
    pub attrs: Record,
    pub tags: Record,
    pub parents: BTreeSet<String>,
}

/// A template takes the values of the slots that it has.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub template: String,
    pub principal: Option<String>,
    pub resource: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Situation {
    pub principal: String,
    pub action: String,
    pub resource: String,
    pub context: Record,
    pub entities: BTreeMap<String, Entity>,
    /// Links that the application has made, and that no file lists.
    pub links: Vec<Link>,
}

impl Situation {
    /// Applies a line of a change's `with`, such as `User::"0".level = 2`.
    pub fn lay_over(&mut self, fact: &str) {
        let (name, value) = fact.split_once(" = ").unwrap_or_else(|| panic!("no fact: {fact}"));
        if let Some(uid) = name.strip_prefix("parents of ") {
            let parents = value.trim_matches(['[', ']']).split_terminator(", ");
            self.entity(uid).parents = parents.map(str::to_owned).collect();
        } else if let Some(key) = name.strip_prefix("context.") {
            set(&mut self.context, key, value);
        } else if let Some((uid, key)) = name.split_once(" tag ") {
            set(&mut self.entity(uid).tags, key, value);
        } else {
            let (uid, key) = name.rsplit_once('.').unwrap_or_else(|| panic!("no fact: {fact}"));
            set(&mut self.entity(uid).attrs, key, value);
        }
    }

    fn entity(&mut self, uid: &str) -> &mut Entity {
        self.entities.entry(uid.to_owned()).or_default()
    }
}

fn set(record: &mut Record, key: &str, value: &str) {
    if value == "absent" {
        record.remove(key);
    } else {
        record.insert(key.to_owned(), value.to_owned());
    }
}

pub fn type_of(uid: &str) -> &str {
    uid.split_once("::\"").unwrap().0
}
