//! The ancestors of every node of a hierarchy, unless there are too many.

use precedent_base::input::limits;

/// Whether a node may be its own ancestor. An entity type may; an entity may not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cycles {
    Allowed,
    Refused,
}

/// Why a hierarchy is refused.
#[derive(Debug)]
pub enum Flaw {
    /// This node is its own ancestor.
    Cycle(usize),
    TooLarge,
}

/// `parents` has a list for each node.
pub fn ancestors(parents: &[Vec<u32>], cycles: Cycles) -> Result<Vec<Vec<u32>>, Flaw> {
    // In a dense hierarchy, a traversal crosses many more edges than it finds ancestors.
    const STEPS_PER_PAIR: usize = 400;
    let mut reached_from = vec![usize::MAX; parents.len()];
    let (mut pairs, mut steps) = (0, 0);
    let mut all = Vec::with_capacity(parents.len());
    for node in 0..parents.len() {
        let (mut found, mut next, mut from) = (Vec::new(), 0, node);
        loop {
            steps += parents[from].len();
            for &parent in &parents[from] {
                if reached_from[parent as usize] != node {
                    reached_from[parent as usize] = node;
                    found.push(parent);
                }
            }
            let Some(&ancestor) = found.get(next) else { break };
            from = ancestor as usize;
            next += 1;
        }
        pairs += found.len();
        if reached_from[node] == node && cycles == Cycles::Refused {
            return Err(Flaw::Cycle(node));
        }
        if pairs > limits::ANCESTOR_PAIRS || steps > STEPS_PER_PAIR * limits::ANCESTOR_PAIRS {
            return Err(Flaw::TooLarge);
        }
        all.push(found);
    }
    Ok(all)
}
