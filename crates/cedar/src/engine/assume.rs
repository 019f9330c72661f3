//! What a fixture says is true of production, under `assume`.

use std::collections::BTreeSet;

use precedent_base::input::Place;
use precedent_base::model::Truth;

use super::policy::Policy;
use super::request::Request;
use super::schema::RequestEnv;
use super::store::EntityData;
use crate::official::{EntityType, EntityUID};

/// The assumptions that every proof about a project may use.
#[derive(Clone, Debug, Default)]
pub struct Assume {
    /// In production, the listed entities of these types are exactly as listed.
    pub fixed_types: BTreeSet<EntityType>,
    pub fixed_entities: BTreeSet<EntityUID>,
    pub facts: Vec<AssumedFact>,
    pub links: Links,
    /// Whether the entity files are test data, and so are not deployed.
    pub entities_are_samples: bool,
}

/// An expression that is true of every real request.
#[derive(Clone, Debug)]
pub struct AssumedFact {
    pub text: String,
    pub place: Place,
    /// A permit that applies where the fact holds.
    pub test: Policy,
    /// Those for which it type-checks. It says nothing of others.
    pub request_envs: BTreeSet<RequestEnv>,
    /// Without a schema it is about all requests, and says nothing of those on which it fails.
    pub is_typed: bool,
}

impl AssumedFact {
    pub fn is_about(&self, env: &RequestEnv) -> bool {
        !self.is_typed || self.request_envs.contains(env)
    }

    pub(crate) fn is_broken_by(&self, request: &Request) -> bool {
        match request.result(&self.test) {
            Truth::True => false,
            Truth::False => true,
            Truth::Error | Truth::Skipped => self.is_typed,
        }
    }
}

/// Which template links the application may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Links {
    #[default]
    Any,
    Listed,
}

impl Assume {
    /// Whether an entity is fixed, if the project lists it.
    pub fn fixes(&self, uid: &EntityUID) -> bool {
        self.fixed_types.contains(uid.entity_type()) || self.fixed_entities.contains(uid)
    }

    pub fn fixes_any(&self) -> bool {
        !self.fixed_types.is_empty() || !self.fixed_entities.is_empty()
    }

    /// The facts that rule a request out.
    pub fn broken_facts(&self, request: &Request) -> Vec<&AssumedFact> {
        if self.facts.is_empty() {
            return Vec::new();
        }
        let env = request.request_env();
        self.facts.iter().filter(|fact| fact.is_about(&env) && fact.is_broken_by(request)).collect()
    }

    /// A fixed entity that a request has in another form than the project.
    pub fn altered_entity<'r>(&self, request: &'r Request) -> Option<&'r EntityUID> {
        let store = &request.store;
        let mut changed = store.changes.iter().filter(|(uid, _)| self.fixes(uid));
        let (uid, _) = changed.find(|(uid, entity)| {
            store
                .base
                .get(uid)
                .is_some_and(|listed| EntityData::of(listed) != EntityData::of(entity))
        })?;
        Some(uid)
    }

    /// Whether production could see this request.
    pub fn allow(&self, request: &Request) -> bool {
        self.altered_entity(request).is_none() && self.broken_facts(request).is_empty()
    }
}
