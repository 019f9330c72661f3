//! Finds entities in a list by their uids. A copy of each uid would add a tenth to a store.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;

use crate::official::{Entity, EntityUID};

/// An index of one list of distinct entities, which each call is given.
#[derive(Debug, Default)]
pub(super) struct Positions {
    /// A hash table with linear probing, from a uid to its position.
    by_hash: HashMap<u64, usize>,
}

impl Positions {
    pub(super) fn reserve(&mut self, count: usize) {
        self.by_hash.reserve(count);
    }

    pub(super) fn get(&self, uid: &EntityUID, list: &[Arc<Entity>]) -> Option<usize> {
        self.search(uid, list).ok()
    }

    /// Adds the entity to the list, or else says where one with its uid already is.
    pub(super) fn push(
        &mut self,
        entity: &Arc<Entity>,
        list: &mut Vec<Arc<Entity>>,
    ) -> Option<usize> {
        match self.search(entity.uid(), list) {
            Ok(position) => Some(position),
            Err(free) => {
                self.by_hash.insert(free, list.len());
                list.push(Arc::clone(entity));
                None
            }
        }
    }

    /// The position, or else the key that it would have.
    fn search(&self, uid: &EntityUID, list: &[Arc<Entity>]) -> Result<usize, u64> {
        let mut key = self.by_hash.hasher().hash_one(uid);
        while let Some(&position) = self.by_hash.get(&key) {
            if list[position].uid() == uid {
                return Ok(position);
            }
            key = key.wrapping_add(1);
        }
        Err(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uids_with_one_hash_stay_apart() {
        let [first, second] =
            [r#"A::"a""#, r#"A::"b""#].map(|uid| Arc::new(Entity::with_uid(uid.parse().unwrap())));
        let (mut positions, mut list) = (Positions::default(), vec![first]);
        let taken = positions.by_hash.hasher().hash_one(second.uid());
        positions.by_hash.insert(taken, 0);
        assert_eq!(positions.get(second.uid(), &list), None);
        assert_eq!(positions.push(&second, &mut list), None);
        assert_eq!(positions.push(&second, &mut list), Some(1));
    }
}
