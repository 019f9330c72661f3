//! The ancestors of every node of a hierarchy, unless there are too many.

use crate::input::limits;

pub(crate) enum Flaw {
    /// This node is its own ancestor.
    Cycle(usize),
    TooLarge,
}

/// `parents` has a list for each node. Entity types may form cycles; entities may not.
pub(crate) fn ancestors(parents: &[Vec<u32>], cycles_allowed: bool) -> Result<Vec<Vec<u32>>, Flaw> {
    // A dense hierarchy makes each walk cross many more edges than it finds ancestors.
    const STEPS_PER_PAIR: usize = 400;
    let mut reached_from = vec![usize::MAX; parents.len()];
    let (mut pairs, mut steps) = (0, 0);
    let walk = |node: usize| {
        let (mut found, mut next, mut from) = (Vec::new(), 0, node);
        loop {
            steps += parents[from].len();
            let unseen = |parent: &&u32| {
                std::mem::replace(&mut reached_from[**parent as usize], node) != node
            };
            found.extend(parents[from].iter().filter(unseen));
            let Some(ancestor) = found.get(next) else { break };
            (from, next) = (*ancestor as usize, next + 1);
        }
        pairs += found.len();
        if reached_from[node] == node && !cycles_allowed {
            return Err(Flaw::Cycle(node));
        }
        if pairs > limits::ANCESTOR_PAIRS || steps > STEPS_PER_PAIR * limits::ANCESTOR_PAIRS {
            return Err(Flaw::TooLarge);
        }
        Ok(found)
    };
    (0..parents.len()).map(walk).collect()
}
