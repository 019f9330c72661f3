//! Values that must have the same type, kept as a union-find structure.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use smol_str::SmolStr;

use super::kind::{Kind, Kinds};
use crate::official::{EntityType, Expr};

/// Names a class. It stays valid when the class is merged into another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ClassId(usize);

/// Leads from a value to one that it holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Attribute(SmolStr),
    /// Any tag of an entity.
    Tag,
    /// Any member of a set.
    Member,
}

/// An operation in a policy, and the kinds of value with which it makes sense.
#[derive(Clone, Debug)]
pub(super) struct Use {
    pub(super) kinds: Kinds,
    pub(super) statement: usize,
    pub(super) operation: Expr,
}

/// Two uses of one class that no type satisfies.
#[derive(Clone, Debug)]
pub(super) struct Conflict {
    pub(super) class: ClassId,
    pub(super) earlier: Use,
    pub(super) later: Use,
}

/// What is known of some values.
#[derive(Clone, Debug, Default)]
pub(super) struct Class {
    /// The first use with each list of kinds.
    pub(super) uses: Vec<Use>,
    pub(super) fields: BTreeMap<Key, Field>,
    /// The types of the entities that it is, or is compared with.
    pub(super) entity_types: Vec<EntityType>,
    /// Whether it includes a value from the data, and not only values that policies write out.
    pub(super) is_data: bool,
    pub(super) is_compared: bool,
    /// The kinds of its values in the entities and tests.
    pub(super) sample_kinds: Vec<Kind>,
    /// How many sample records or entities it has.
    pub(super) samples: usize,
}

/// An attribute, the tags or the members of a class.
#[derive(Clone, Debug)]
pub(super) struct Field {
    pub(super) class: ClassId,
    /// Whether a policy tests for it with `has`.
    pub(super) is_tested: bool,
    /// Whether a policy would not validate if it were optional.
    pub(super) is_needed: bool,
    /// How many of the owner's samples have it.
    pub(super) samples: usize,
    /// The types of the entities that the samples have here.
    pub(super) sample_types: Vec<EntityType>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Classes {
    parents: Vec<ClassId>,
    classes: Vec<Class>,
}

impl Classes {
    pub(super) fn add(&mut self, class: Class) -> ClassId {
        let id = ClassId(self.classes.len());
        self.parents.push(id);
        self.classes.push(class);
        id
    }

    pub(super) fn root(&self, mut id: ClassId) -> ClassId {
        while self.parents[id.0] != id {
            id = self.parents[id.0];
        }
        id
    }

    pub(super) fn roots(&self) -> Vec<ClassId> {
        (0..self.parents.len()).map(ClassId).filter(|id| self.parents[id.0] == *id).collect()
    }

    /// A field of a class, which is added if it is new.
    pub(super) fn field(&mut self, owner: ClassId, key: &Key) -> &mut Field {
        let class = match self[owner].fields.get(key) {
            Some(field) => field.class,
            None => self.add(Class { is_data: self[owner].is_data, ..Class::default() }),
        };
        self[owner].fields.entry(key.clone()).or_insert_with(|| Field {
            class,
            is_tested: false,
            is_needed: false,
            samples: 0,
            sample_types: Vec::new(),
        })
    }

    /// Records a use, and returns its conflicts with earlier ones.
    pub(super) fn add_use(&mut self, id: ClassId, later: Use) -> Vec<Conflict> {
        let uses = &mut self[id].uses;
        let contradicted = uses.iter().filter(|earlier| !overlap(earlier.kinds, later.kinds));
        let conflicts = contradicted
            .map(|earlier| Conflict { class: id, earlier: earlier.clone(), later: later.clone() })
            .collect();
        if uses.iter().all(|earlier| earlier.kinds != later.kinds) {
            uses.push(later);
        }
        conflicts
    }

    /// Makes two classes one, with their fields. The uses of `second` count as the later ones.
    pub(super) fn merge(&mut self, first: ClassId, second: ClassId) -> Vec<Conflict> {
        let (mut pending, mut conflicts) = (vec![(first, second)], Vec::new());
        while let Some((first, second)) = pending.pop() {
            let (first, second) = (self.root(first), self.root(second));
            if first == second {
                continue;
            }
            let other = std::mem::take(&mut self.classes[second.0]);
            let own_uses = self[first].uses.clone();
            for later in other.uses {
                // A conflict within either class was reported when it arose.
                let is_known = own_uses.iter().any(|it| it.kinds == later.kinds);
                let found = self.add_use(first, later).into_iter();
                conflicts.extend(found.filter(|conflict| {
                    !is_known && own_uses.iter().any(|it| it.kinds == conflict.earlier.kinds)
                }));
            }
            // The older class stays the root, which keeps the chains short.
            let (root, merged) = (first.min(second), first.max(second));
            self.classes.swap(first.0, root.0);
            self.parents[merged.0] = root;
            let class = &mut self.classes[root.0];
            add_new(&mut class.entity_types, other.entity_types);
            add_new(&mut class.sample_kinds, other.sample_kinds);
            class.is_data |= other.is_data;
            class.is_compared |= other.is_compared;
            class.samples += other.samples;
            for (key, field) in other.fields {
                let Some(own) = class.fields.get_mut(&key) else {
                    class.fields.insert(key, field);
                    continue;
                };
                own.is_tested |= field.is_tested;
                own.is_needed |= field.is_needed;
                own.samples += field.samples;
                add_new(&mut own.sample_types, field.sample_types);
                pending.push((own.class, field.class));
            }
        }
        conflicts
    }
}

impl Index<ClassId> for Classes {
    type Output = Class;

    fn index(&self, id: ClassId) -> &Class {
        &self.classes[self.root(id).0]
    }
}

impl IndexMut<ClassId> for Classes {
    fn index_mut(&mut self, id: ClassId) -> &mut Class {
        let root = self.root(id);
        &mut self.classes[root.0]
    }
}

impl Class {
    /// For each group of uses that agree, the kinds that satisfy all of them. A class that is used
    /// as one type has one group.
    pub(super) fn alternatives(&self) -> Vec<Vec<Kind>> {
        let mut uses: Vec<Kinds> = self.uses.iter().map(|it| it.kinds).collect();
        uses.sort_by_key(|kinds| kinds.len());
        let mut groups: Vec<Vec<Kind>> = Vec::new();
        for kinds in uses {
            match groups.iter_mut().find(|group| overlap(group, kinds)) {
                Some(group) => group.retain(|kind| kinds.contains(kind)),
                None => groups.push(kinds.to_vec()),
            }
        }
        groups
    }

    /// The likeliest kind, and whether anything confirms it.
    pub(super) fn kind(&self) -> (Kind, bool) {
        let alternatives = self.alternatives();
        let is_possible = |kind: &&Kind| {
            alternatives.is_empty() || alternatives.iter().any(|it| it.contains(kind))
        };
        if let Some(kind) = self.sample_kinds.iter().find(is_possible) {
            return (*kind, true);
        }
        match alternatives.first() {
            Some(kinds) => (self.likeliest(kinds), kinds.len() == 1),
            None => (Kind::String, false),
        }
    }

    pub(super) fn likeliest(&self, kinds: &[Kind]) -> Kind {
        // Policies compare entities far more often than records.
        if self.is_compared && kinds.contains(&Kind::Entity) { Kind::Entity } else { kinds[0] }
    }
}

pub(super) fn overlap(a: &[Kind], b: &[Kind]) -> bool {
    a.iter().any(|kind| b.contains(kind))
}

/// Appends the items that a list does not have yet.
pub(super) fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
