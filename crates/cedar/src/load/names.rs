//! The names that a fixture may use: short forms of types and actions, and the known entities.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use smol_str::SmolStr;

use crate::engine::{PolicySet, Schema, Store, store};
use crate::official::{Eid, EntityType, EntityUID, to_unescaped_string};
use crate::syntax::tokens;

/// Resolves names that leave out their namespace. The default knows none, and takes names as written.
#[derive(Clone, Debug, Default)]
pub struct Names {
    full: HashMap<String, EntityType>,
    short: HashMap<String, BTreeSet<EntityType>>,
    actions: HashMap<SmolStr, BTreeSet<EntityUID>>,
}

impl Names {
    pub fn new<'a>(
        uids: impl IntoIterator<Item = &'a EntityUID>,
        types: impl IntoIterator<Item = &'a EntityType>,
    ) -> Self {
        let mut names = Self::default();
        for uid in uids {
            names.learn(uid);
        }
        for entity_type in types {
            names.learn_type(entity_type);
        }
        names
    }

    pub fn learn_type(&mut self, entity_type: &EntityType) {
        let short = entity_type.name().basename_as_ref().as_ref();
        if !self.short.get(short).is_some_and(|types| types.contains(entity_type)) {
            self.short.entry(short.to_owned()).or_default().insert(entity_type.clone());
            self.full.insert(entity_type.to_string(), entity_type.clone());
        }
    }

    pub fn learn(&mut self, uid: &EntityUID) {
        self.learn_type(uid.entity_type());
        if uid.is_action() {
            self.actions.entry(id_of(uid).into()).or_default().insert(uid.clone());
        }
    }

    pub fn entity_type(&self, written: &str) -> Result<EntityType, String> {
        match (self.full.get(written), self.short.get(written)) {
            (Some(exact), _) => Ok(exact.clone()),
            (None, Some(candidates)) => only(written, candidates),
            (None, None) => EntityType::from_normalized_str(written)
                .map_err(|_| "this is not the name of an entity type".into()),
        }
    }

    pub fn uid(&self, entity_type: &str, id: &str) -> Result<EntityUID, String> {
        let exact =
            || Ok(EntityUID::from_components(self.entity_type(entity_type)?, Eid::new(id), None));
        if entity_type != "Action" {
            return exact();
        }
        match self.actions.get(id) {
            Some(candidates) => {
                let unqualified =
                    candidates.iter().find(|uid| uid.entity_type().name().is_unqualified());
                unqualified.map_or_else(|| only(id, candidates), |uid| Ok(uid.clone()))
            }
            None if !self.full.contains_key("Action") => {
                // An unknown action belongs to no namespace in particular.
                exact().or_else(|_: String| Self::default().uid(entity_type, id))
            }
            None => exact(),
        }
    }

    pub fn has_type(&self, written: &str) -> bool {
        self.full.contains_key(written) || self.short.contains_key(written)
    }

    pub fn type_names(&self) -> impl Iterator<Item = &str> {
        self.full.keys().chain(self.short.keys()).map(String::as_str)
    }

    /// Sorted.
    pub fn actions(&self) -> BTreeSet<&EntityUID> {
        self.actions.values().flatten().collect()
    }

    /// An action's id alone, if that is enough to name it.
    pub fn short_action<'u>(&self, action: &'u EntityUID) -> Option<&'u str> {
        let id = id_of(action);
        let is_enough = !id.contains("::\"") && self.uid("Action", id).as_ref() == Ok(action);
        if is_enough { Some(id) } else { None }
    }
}

fn only<T: Clone + Ord + std::fmt::Display>(
    written: &str,
    candidates: &BTreeSet<T>,
) -> Result<T, String> {
    match candidates.first() {
        Some(candidate) if candidates.len() == 1 => Ok(candidate.clone()),
        _ => {
            let candidates: Vec<String> = candidates.iter().map(|it| format!("`{it}`")).collect();
            Err(format!("`{written}` could be {}; write its namespace", candidates.join(" or ")))
        }
    }
}

pub fn id_of(uid: &EntityUID) -> &str {
    uid.eid().as_ref()
}

/// A Cedar string literal.
pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.escape_debug())
}

/// The hash that goes into a generated name.
pub(super) fn sha256_hex(text: &str) -> String {
    hmac_sha256::Hash::hash(text.as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The type and the id in `Type::"id"`.
pub fn split_uid(text: &str) -> Option<(&str, SmolStr)> {
    let (entity_type, rest) = text.split_once("::\"")?;
    let id = rest.strip_suffix('"')?;
    let is_name = |part: &str| {
        !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    if !entity_type.split("::").all(is_name) {
        return None;
    }
    if id.contains(['\\', '"']) {
        let mut tokens = tokens::tokens(text, entity_type.len() + 2);
        tokens.next().filter(|(span, _)| span.end == text.len())?;
        return to_unescaped_string(id).ok().map(|id| (entity_type, id));
    }
    Some((entity_type, id.into()))
}

/// The entities that exist, or that something other than a fixture names.
pub fn known_entities(
    store: &Store,
    policies: &PolicySet,
    schema: Option<&Schema>,
) -> HashSet<EntityUID> {
    let mut known = Vec::new();
    for entity in &store.all {
        known.push(entity.uid());
        if !store.inline.contains(entity.uid()) {
            known.extend(entity.parents());
            store::values(entity).for_each(|value| store::all_uids(value, &mut known));
        }
    }
    let known: HashSet<&EntityUID> = known.into_iter().collect();
    known.into_iter().cloned().chain(in_schema(schema)).chain(policies.named_entities()).collect()
}

pub(super) fn in_schema(schema: Option<&Schema>) -> impl Iterator<Item = EntityUID> {
    let actions = schema.into_iter().flat_map(|it| &it.actions).map(|action| action.uid());
    actions.chain(schema.into_iter().flat_map(|it| it.enums().values().flatten())).cloned()
}
