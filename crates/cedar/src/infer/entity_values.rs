//! Finds the types of the entities that attributes hold, such as `resource.owner`.

use std::collections::BTreeSet;

use super::classes::{ClassId, Key};
use super::environments::{Environments, TypeInfo};
use super::kind::Kind;
use super::usage::{Holder, Usage};
use crate::official::EntityType;

impl Environments {
    /// Gives each value that is an entity a type, and that type the attributes and parents that
    /// the value is used with. Returns whether a type gained a parent.
    pub(super) fn resolve_entities(&mut self, usage: &mut Usage) -> bool {
        while self.move_fields(usage) {}
        let mut has_grown = false;
        for (member, group) in std::mem::take(&mut usage.memberships) {
            let group = match usage.classes[group].kind().0 {
                Kind::Set => usage.classes.field(group, &Key::Member).class,
                _ => group,
            };
            let members = self.entity_types(usage, member, "Entity");
            let parents = members.iter().flat_map(|name| self.types[name].parents.keys());
            if usage.classes[group].entity_types.is_empty() {
                usage.classes[group].entity_types.extend(parents.take(1).cloned());
            }
            for group in self.entity_types(usage, group, "Group") {
                for member in members.iter().filter(|member| **member != group) {
                    has_grown |= self.add_parent(member, &group, false);
                }
            }
        }
        while self.move_fields(usage) {}
        while let Some(class) = untyped_entity(usage)
            && !self.entity_types(usage, class, "Entity").is_empty()
        {
            while self.move_fields(usage) {}
        }
        has_grown
    }

    /// The types of a class of entities. If nothing shows any, it gets one named `base`.
    fn entity_types(&mut self, usage: &mut Usage, class: ClassId, base: &str) -> Vec<EntityType> {
        let types = &mut usage.classes[class].entity_types;
        if types.is_empty()
            && let Some(action) = self.actions.keys().next().cloned()
        {
            types.extend(self.invent(base, action.entity_type()));
        }
        let declarable: Vec<EntityType> =
            types.iter().filter(|it| !it.is_action()).cloned().collect();
        declarable.iter().for_each(|name| _ = self.info(name));
        declarable
    }

    /// Moves the attributes that are read on a class of entities to their types. Returns whether
    /// there were any, since moving them can reveal the type of another class.
    fn move_fields(&mut self, usage: &mut Usage) -> bool {
        let mut has_moved = false;
        for id in usage.classes.roots() {
            let class = &mut usage.classes[id];
            if class.entity_types.is_empty() || class.kind().0 != Kind::Entity {
                continue;
            }
            let types = class.entity_types.clone();
            for (key, moved) in std::mem::take(&mut class.fields) {
                if key == Key::Member {
                    continue;
                }
                has_moved = true;
                // If the samples give the attribute to some of the types, it is theirs alone.
                let has_it = |name: &&EntityType| match (&key, self.types.get(*name)) {
                    (Key::Attribute(attribute), Some(TypeInfo { sampled: Some(all), .. })) => {
                        all.contains(attribute)
                    }
                    _ => false,
                };
                let is_sampled = types.iter().any(|name| has_it(&name));
                for name in types.iter().filter(|name| !is_sampled || has_it(name)) {
                    let holder = usage.holder(Holder::Entity(name.clone()));
                    let field = usage.classes.field(holder, &key);
                    field.is_tested |= moved.is_tested;
                    field.is_needed |= moved.is_needed;
                    let own = field.class;
                    let conflicts = usage.classes.merge(own, moved.class);
                    usage.add_conflicts(conflicts);
                }
            }
        }
        has_moved
    }
}

/// A value that the draft would declare as an entity, and whose type is not known.
fn untyped_entity(usage: &Usage) -> Option<ClassId> {
    let (mut pending, mut seen) =
        (Vec::from_iter(usage.holders.values().copied()), BTreeSet::new());
    while let Some(id) = pending.pop() {
        let class = &usage.classes[id];
        if class.kind().0 == Kind::Entity && class.entity_types.is_empty() {
            return Some(id);
        }
        if seen.insert(usage.classes.root(id)) {
            pending.extend(class.fields.values().map(|field| field.class));
        }
    }
    None
}
