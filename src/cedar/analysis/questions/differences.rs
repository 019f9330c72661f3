//! How two versions differ in all but their policies: in entities, action groups and schema.

use foldhash::HashSet;
use precedent_cedar::engine::{ACTION, Policy, Project, Schema, Store, store};
use precedent_cedar::official::{EntityType, EntityUID, Type};

use super::question::Question;

/// What differs between the data of two versions.
#[derive(Debug)]
pub(super) struct DataDifferences<'p> {
    old_schema: Option<&'p Schema>,
    new_schema: Option<&'p Schema>,
    changed: HashSet<&'p EntityUID>,
    /// Whether any changed entity is not an action.
    pub(super) in_entities: bool,
    /// Whether the attributes, tags or possible parents of some entity type differ.
    in_entity_types: bool,
    /// Whether one schema would take a request that the other does not, or read it another way.
    in_requests: bool,
}

impl<'p> DataDifferences<'p> {
    pub(super) fn new(old: &'p Project, new: &'p Project) -> Self {
        let (old_schema, new_schema) = (old.data_schema(), new.data_schema());
        let changed = changed_entities(&old.store, &new.store);
        let (in_entity_types, in_requests) = match (old_schema, new_schema) {
            (Some(old), Some(new)) => (!same_entity_types(old, new), !same_requests(old, new)),
            (None, None) => (false, false),
            _ => (true, true),
        };
        let in_entities = changed.iter().any(|uid| !uid.is_action());
        Self { old_schema, new_schema, changed, in_entities, in_entity_types, in_requests }
    }

    pub(super) fn are_none(&self) -> bool {
        self.changed.is_empty() && !self.in_entity_types && !self.in_requests
    }

    /// Whether a policy that both versions have might read other values in each, whatever the
    /// unknown parts of the question are.
    pub(super) fn may_reach(&self, policy: &Policy, question: &Question) -> bool {
        let request = &question.request;
        let [old_context, new_context] = [self.old_schema, self.new_schema]
            .map(|it| it.and_then(|it| it.context(&request.scope[ACTION])));
        if self.in_entity_types || old_context != new_context {
            return true;
        }
        let may_name_entities = new_context
            .is_none_or(|declared| declared.iter().any(|(_, it)| has_entities(&it.attr_type)));
        if self.in_entities && !question.has_whole_context() && may_name_entities {
            return true;
        }
        let mut level = request.roots(&[policy]);
        let mut seen = HashSet::default();
        for _ in 0..=policy.reads().depth {
            let mut next = Vec::new();
            for uid in level.into_iter().filter(|uid| seen.insert(*uid)) {
                let ancestors = request.store.ancestors(uid);
                for uid in ancestors.into_iter().chain([uid]) {
                    if self.changed.contains(uid) || self.in_entities && question.is_unknown(uid) {
                        return true;
                    }
                }
                for value in request.store.get(uid).into_iter().flat_map(|it| store::values(it)) {
                    store::readable_uids(value, &mut next);
                }
            }
            level = next;
        }
        false
    }
}

/// The entities and actions that only one version has, or that differ in any way.
pub(crate) fn changed_entities<'s>(old: &'s Store, new: &'s Store) -> HashSet<&'s EntityUID> {
    let mut changed = HashSet::default();
    for entity in &old.all {
        if new.get(entity.uid()).is_none_or(|other| !other.deep_eq(entity)) {
            changed.insert(entity.uid());
        }
    }
    changed.extend(new.all.iter().map(|entity| entity.uid()).filter(|uid| old.get(uid).is_none()));
    changed
}

/// Types that only one version has are ignored, since reaching one requires some other difference.
fn same_entity_types(old: &Schema, new: &Schema) -> bool {
    let names: Vec<&EntityType> =
        old.declared().entity_type_names().chain(new.declared().entity_type_names()).collect();
    old.declared().entity_type_names().all(|name| {
        let (Some(before), Some(after)) = (old.entity_type(name), new.entity_type(name)) else {
            return true;
        };
        before.attributes() == after.attributes()
            && before.tag_type() == after.tag_type()
            && old.enums().get(name) == new.enums().get(name)
            && names.iter().all(|group| old.may_be_in(name, group) == new.may_be_in(name, group))
    })
}

fn same_requests(old: &Schema, new: &Schema) -> bool {
    let same_context = |action: &EntityUID| old.context(action) == new.context(action);
    old.envs() == new.envs() && old.actions.iter().all(|action| same_context(action.uid()))
}

fn has_entities(declared: &Type) -> bool {
    match declared {
        Type::Entity(_) => true,
        Type::Record { attrs, .. } => attrs.iter().any(|(_, it)| has_entities(&it.attr_type)),
        _ => false,
    }
}
