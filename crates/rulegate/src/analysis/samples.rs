//! Representative values for an attribute: enough to cover every case that some conditions
//! distinguish.

mod subsets;

use foldhash::HashSet;
use precedent_base::input::fold_case;
use rust_decimal::Decimal;

use crate::engine::requirement::{Leaf, Operand, Operator};
use crate::engine::time::{DAY, Instant, SECOND};
use crate::engine::value::{MOST_ELEMENTS, Scalar, Value};

/// Values to try for an attribute.
#[derive(Debug)]
pub(super) struct Samples {
    /// The likeliest first. `None` is missing.
    pub(super) values: Vec<Option<Value>>,
    /// Whether they can bring about every possible combination of outcomes.
    pub(super) is_complete: bool,
}

/// Values to try for each attribute that `leaves` read. `present` are their current values.
pub(super) fn values(leaves: &[&Leaf], attribute_count: usize, present: &[&Value]) -> Samples {
    let mut sampler = Sampler { attribute_count, is_complete: true, ..Sampler::default() };
    for leaf in leaves {
        sampler.add_leaf(leaf);
    }
    let hints = sampler.literals.iter().chain(present.iter().flat_map(|value| value.elements()));
    let mut kinds: Vec<Scalar> = hints.filter_map(Value::scalar).collect();
    if sampler.is_ordered {
        kinds.push(Scalar::Number);
    }
    kinds.extend([Scalar::String, Scalar::Number, Scalar::DateTime, Scalar::Boolean, Scalar::Null]);
    let collections_first = sampler.reads_members && sampler.infixes.is_empty()
        || present.iter().any(|value| value.scalar().is_none());
    let mut values = Vec::new();
    for kind in distinct(kinds) {
        let scalars = sampler.scalars(kind);
        let collections =
            if kind == Scalar::Null { Vec::new() } else { sampler.collections(leaves, &scalars) };
        let both = if collections_first { [collections, scalars] } else { [scalars, collections] };
        values.extend(both.into_iter().flatten().map(Some));
        values.push(None);
    }
    Samples { values: distinct(values), is_complete: sampler.is_complete }
}

/// Removes duplicates and keeps the order.
fn distinct<T: Clone + Eq + std::hash::Hash>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::default();
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// The distinctions that some conditions make between values.
#[derive(Debug, Default)]
struct Sampler {
    attribute_count: usize,
    /// Scalars, and the elements of collections.
    literals: Vec<Value>,
    prefixes: Vec<String>,
    suffixes: Vec<String>,
    infixes: Vec<String>,
    is_ordered: bool,
    /// Whether it matters which members a collection attribute has.
    reads_members: bool,
    /// Whether an attribute is looked for inside other text.
    is_substring: bool,
    /// Whether some comparison is case-sensitive, and whether some is not.
    matches_case: bool,
    ignores_case: bool,
    /// Whether the samples so far cover every case.
    is_complete: bool,
}

impl Sampler {
    fn add_leaf(&mut self, leaf: &Leaf) {
        use Operator::{
            Contains, ContainsAll, ContainsAny, EndsWith, In, Intersects, NotIn, StartsWith,
        };
        let Leaf::Compare { left, operator, right: Some(right), ignore_case } = leaf else {
            return;
        };
        for operand in [left, right] {
            if let Operand::Literal(value) = operand {
                self.literals.extend(value.elements().iter().cloned());
            }
        }
        self.is_ordered |= operator.is_ordering();
        self.ignores_case |= *ignore_case;
        self.matches_case |= !*ignore_case;
        let [on_left, on_right] = leaf.attributes().map(|attribute| attribute.is_some());
        self.reads_members |= match operator {
            Contains => on_left,
            In | NotIn => on_right,
            _ => matches!(operator, ContainsAll | ContainsAny | Intersects),
        };
        let parts = match operator {
            StartsWith => &mut self.prefixes,
            EndsWith => &mut self.suffixes,
            Contains => &mut self.infixes,
            _ => return,
        };
        match (left, right) {
            (_, Operand::Literal(Value::String(part))) => parts.push(part.to_string()),
            (Operand::Literal(Value::Collection(_)), _) | (_, Operand::Literal(_)) => {}
            _ => self.is_substring = true,
        }
    }

    /// How many values that no literal names are needed. Two sets can overlap in three ways.
    fn unnamed_count(&self) -> usize {
        if self.reads_members && self.attribute_count > 1 {
            self.attribute_count.max(3)
        } else {
            self.attribute_count.max(1)
        }
    }

    fn scalars(&mut self, kind: Scalar) -> Vec<Value> {
        let mut named: Vec<Value> =
            self.literals.iter().filter(|it| it.scalar() == Some(kind)).cloned().collect();
        named.sort();
        named.dedup();
        let others = match kind {
            Scalar::Null => vec![Value::Null],
            Scalar::Boolean => vec![Value::Boolean(true), Value::Boolean(false)],
            Scalar::Number => self.numbers(&named),
            Scalar::DateTime => self.instants(&named),
            Scalar::String => {
                self.strings(&named).into_iter().map(|text| Value::String(text.into())).collect()
            }
        };
        distinct([named, others].concat())
    }

    /// Enough numbers below, between and above the named ones for attributes to be in any order.
    fn numbers(&mut self, named: &[Value]) -> Vec<Value> {
        let number = |it: &Value| if let Value::Number(number) = it { Some(*number) } else { None };
        let named: Vec<Decimal> = named.iter().filter_map(number).collect();
        let mut gaps = vec![match named.first() {
            Some(lowest) => Gap { from: *lowest, sign: -1, below: None },
            None => Gap { from: Decimal::ZERO, sign: 1, below: None },
        }];
        for (index, low) in named.iter().enumerate() {
            gaps.push(Gap { from: *low, sign: 1, below: named.get(index + 1).copied() });
        }
        let mut numbers = Vec::new();
        for gap in gaps {
            let count = self.unnamed_count() as i64;
            match (0..=Decimal::MAX_SCALE).find_map(|scale| gap.numbers(count, scale)) {
                Some(found) => numbers.extend(found.into_iter().map(Value::Number)),
                None => self.is_complete = false,
            }
        }
        numbers
    }

    fn instants(&self, named: &[Value]) -> Vec<Value> {
        let instant = |it: &Value| if let Value::DateTime(at) = it { Some(*at) } else { None };
        let named: Vec<Instant> = named.iter().filter_map(instant).collect();
        let (anchors, steps) = if named.is_empty() {
            (vec![Instant::ORDINARY], vec![DAY])
        } else {
            (named, vec![SECOND, -SECOND, 1, -1])
        };
        let mut instants = Vec::new();
        for step in steps {
            for count in 1..=self.unnamed_count() as i64 {
                instants.extend(anchors.iter().filter_map(|anchor| anchor.plus(count * step)));
            }
        }
        instants.into_iter().map(Value::DateTime).collect()
    }

    fn strings(&mut self, named: &[Value]) -> Vec<String> {
        let named: Vec<String> = named.iter().flat_map(Value::strings).map(str::to_owned).collect();
        let folded: HashSet<String> = named.iter().map(|text| fold_case(text)).collect();
        let numbered = (2..).map(|count| format!("other-{count}"));
        let candidates = std::iter::once("other".to_owned()).chain(numbered);
        let unnamed = candidates.filter(|text| !folded.contains(&fold_case(text)));
        let mut texts: Vec<String> = unnamed.take(self.unnamed_count()).collect();
        let has_parts =
            !(self.prefixes.is_empty() && self.suffixes.is_empty() && self.infixes.is_empty());
        let mixes_case = self.matches_case && self.ignores_case;
        if has_parts || self.is_substring {
            let bases =
                if self.is_substring { [&named[..], &texts[..1]].concat() } else { named.clone() };
            for base in bases {
                texts.extend([format!("{base}-x"), format!("x-{base}"), format!("x-{base}-x")]);
            }
            texts.extend(self.assembled(&named));
            texts.push(String::new());
            self.is_complete &= self.attribute_count == 1 && !self.is_substring && !mixes_case;
        }
        if mixes_case {
            for text in named.iter().chain(&texts.clone()) {
                let variants: Vec<String> =
                    case_variants(text).into_iter().filter(|it| !named.contains(it)).collect();
                self.is_complete &= variants.len() >= self.unnamed_count()
                    || !text.chars().any(char::is_alphabetic);
                texts.extend(variants.into_iter().take(self.unnamed_count()));
            }
        }
        texts
    }

    /// Text with each choice of one prefix, some infixes and one suffix, and no other match.
    fn assembled(&mut self, named: &[String]) -> Vec<String> {
        const MOST: usize = 5_000;
        let unused = "-_~#|§".chars().find(|mark| !named.iter().any(|text| text.contains(*mark)));
        let mark = unused.unwrap_or('-').to_string();
        let infixes = distinct(self.infixes.clone());
        self.is_complete &= infixes.len() <= subsets::MOST_ITEMS;
        let middles = subsets::of(&infixes);
        let none = String::new();
        let mut texts = Vec::new();
        for prefix in self.prefixes.iter().chain([&none]) {
            for suffix in self.suffixes.iter().chain([&none]) {
                let whole = middles
                    .iter()
                    .map(|middle| format!("{prefix}{mark}{}{mark}{suffix}", middle.join(&mark)));
                texts.extend(whole.take(MOST.saturating_sub(texts.len())));
            }
        }
        self.is_complete &= unused.is_some() && texts.len() < MOST;
        texts
    }

    fn collections(&mut self, leaves: &[&Leaf], scalars: &[Value]) -> Vec<Value> {
        let singly = |members: &[Value]| members.iter().map(|it| vec![it.clone()]).collect();
        let blocks: Vec<Vec<Value>> = if !self.reads_members {
            singly(&scalars[..scalars.len().min(1)])
        } else if self.attribute_count > 1 {
            self.is_complete &= self.attribute_count == 2;
            singly(scalars)
        } else if self.matches_case && self.ignores_case && subsets::asks_for_all(leaves) {
            singly(scalars)
        } else {
            subsets::blocks(leaves, scalars)
        };
        self.is_complete &= blocks.len() <= subsets::MOST_ITEMS;
        let mut collections = Vec::new();
        for chosen in subsets::of(&blocks) {
            let elements = distinct(chosen.concat());
            if elements.len() <= MOST_ELEMENTS {
                collections.push(Value::Collection(elements));
            } else {
                self.is_complete = false;
            }
        }
        collections
    }
}

/// The open interval between a literal and the next one.
#[derive(Debug)]
struct Gap {
    from: Decimal,
    sign: i64,
    below: Option<Decimal>,
}

impl Gap {
    /// The first numbers with this many decimal places. `None` if there are too few.
    fn numbers(&self, count: i64, scale: u32) -> Option<Vec<Decimal>> {
        let mut numbers = Vec::new();
        for step in 1..=count {
            let distance = Decimal::new(self.sign * step, scale);
            let number = self.from.checked_add(distance)?;
            let is_rounded = number.checked_sub(self.from) != Some(distance);
            if is_rounded || self.below.is_some_and(|end| number >= end) {
                return None;
            }
            numbers.push(number);
        }
        Some(numbers)
    }
}

/// Other spellings that are equal when letter case is ignored.
fn case_variants(text: &str) -> Vec<String> {
    let mut variants = vec![text.to_uppercase(), text.to_lowercase()];
    for capital in 0..3 {
        let recased = |(index, letter): (usize, char)| {
            if index == capital {
                letter.to_uppercase().next()
            } else {
                letter.to_lowercase().next()
            }
        };
        variants.push(text.chars().enumerate().filter_map(recased).collect());
    }
    variants.retain(|variant| variant != text && fold_case(variant) == fold_case(text));
    distinct(variants)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_gap_needs_more_places() {
        let gap = Gap { from: Decimal::ONE, sign: 1, below: Some(Decimal::TWO) };
        assert_eq!(gap.numbers(2, 0), None);
        assert_eq!(gap.numbers(2, 1).unwrap(), [Decimal::new(11, 1), Decimal::new(12, 1)]);
    }

    #[test]
    fn only_letters_have_variants() {
        assert_eq!(case_variants("ab"), ["AB", "Ab", "aB"]);
        assert!(case_variants("12").is_empty());
    }
}
