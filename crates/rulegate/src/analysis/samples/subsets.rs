//! The collections that are worth trying for an attribute.

use foldhash::HashSet;

use crate::engine::requirement::{Leaf, Operand, Operator};
use crate::engine::value::Value;

/// With more items than this, not every subset is tried.
pub(super) const MOST_ITEMS: usize = 10;

/// Subsets, smallest first and the empty one last. With too many items, only each single item, all
/// but one, and all.
pub(super) fn of<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    const MOST_SINGLES: usize = 1_000;
    let mut subsets: Vec<Vec<T>> = Vec::new();
    if items.len() <= MOST_ITEMS {
        for item in items {
            subsets.push(vec![item.clone()]);
            for earlier in 0..subsets.len() - 1 {
                subsets.push([&subsets[earlier][..], std::slice::from_ref(item)].concat());
            }
        }
    } else {
        for (index, item) in items.iter().enumerate().take(MOST_SINGLES) {
            subsets.push(vec![item.clone()]);
            subsets.push([&items[..index], &items[index + 1..]].concat());
        }
        subsets.push(items.to_vec());
    }
    subsets.sort_by_key(Vec::len);
    subsets.push(Vec::new());
    subsets
}

/// Lists whose unions stand for every collection of these elements, for leaves that read one
/// attribute.
///
/// Elements that the same leaves name are interchangeable, so one represents them all. Only
/// `containsAll` distinguishes some of them from all of them, so its list is added whole.
pub(super) fn blocks(leaves: &[&Leaf], elements: &[Value]) -> Vec<Vec<Value>> {
    let literals: Vec<Literal> = leaves.iter().flat_map(|leaf| literals(leaf)).collect();
    let mut seen = HashSet::default();
    let mut blocks = Vec::new();
    for element in elements {
        let named_by: Vec<bool> = literals.iter().map(|literal| literal.has(element)).collect();
        if seen.insert(named_by) {
            blocks.push(vec![element.clone()]);
        }
    }
    let kind = elements.first().map(Value::scalar);
    for list in leaves.iter().filter_map(|leaf| wanted_in_full(leaf)) {
        if list.len() > 1 && list.first().map(Value::scalar) == kind {
            blocks.push(list.to_vec());
        }
    }
    blocks
}

/// Whether some leaf asks an attribute for all of a list.
pub(super) fn asks_for_all(leaves: &[&Leaf]) -> bool {
    leaves.iter().any(|leaf| wanted_in_full(leaf).is_some())
}

fn wanted_in_full(leaf: &Leaf) -> Option<&[Value]> {
    match leaf {
        Leaf::Compare {
            operator: Operator::ContainsAll,
            right: Some(Operand::Literal(list)),
            ..
        } => Some(list.elements()),
        _ => None,
    }
}

/// The elements of a literal that a collection's members are looked up in.
#[derive(Debug)]
struct Literal {
    elements: HashSet<Value>,
    ignore_case: bool,
}

impl Literal {
    fn has(&self, element: &Value) -> bool {
        self.elements.contains(&*element.folded_if(self.ignore_case))
    }
}

fn literals(leaf: &Leaf) -> Vec<Literal> {
    let Leaf::Compare { left, operator, right: Some(right), ignore_case } = leaf else {
        return Vec::new();
    };
    let facing_a_collection = match operator {
        Operator::Contains => vec![right],
        Operator::In | Operator::NotIn => vec![left],
        Operator::ContainsAny | Operator::ContainsAll | Operator::Intersects => vec![left, right],
        _ => Vec::new(),
    };
    let mut literals = Vec::new();
    for operand in facing_a_collection {
        if let Operand::Literal(value) = operand {
            let elements = value.folded_if(*ignore_case).elements().iter().cloned().collect();
            literals.push(Literal { elements, ignore_case: *ignore_case });
        }
    }
    literals
}
