//! A few values that stand for all that an attribute could hold, as far as some conditions can tell.

mod subsets;

use foldhash::HashSet;
use rust_decimal::Decimal;

use crate::input::fold_case;
use crate::rulegate::engine::requirement::{Leaf, Operand, Operator};
use crate::rulegate::engine::time::{DAY, Instant, SECOND};
use crate::rulegate::engine::value::{MOST_ELEMENTS, Scalar, Value};

/// Values to try for an attribute.
#[derive(Debug)]
pub(super) struct Samples {
    /// The likeliest first. `None` is missing.
    pub(super) values: Vec<Option<Value>>,
    /// Whether they can bring about every possible combination of outcomes.
    pub(super) is_complete: bool,
}

/// Values for each of the `attributes` attributes that `leaves` read, and that now hold `present`.
pub(super) fn values(leaves: &[&Leaf], attributes: usize, present: &[&Value]) -> Samples {
    let mut sampler = Sampler { attributes, complete: true, ..Sampler::default() };
    for leaf in leaves {
        sampler.study(leaf);
    }
    let hints = sampler.literals.iter().chain(present.iter().flat_map(|value| value.elements()));
    let mut kinds: Vec<Scalar> = hints.filter_map(Value::scalar).collect();
    if sampler.ordered {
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
    Samples { values: distinct(values), is_complete: sampler.complete }
}

/// In their order, each once.
fn distinct<T: Clone + Eq + std::hash::Hash>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::default();
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// What some conditions can tell about a value.
#[derive(Debug, Default)]
struct Sampler {
    attributes: usize,
    /// Scalars, and the elements of collections.
    literals: Vec<Value>,
    prefixes: Vec<String>,
    suffixes: Vec<String>,
    infixes: Vec<String>,
    ordered: bool,
    /// Whether it matters which members a collection attribute has.
    reads_members: bool,
    /// Whether an attribute is looked for inside other text.
    is_substring: bool,
    minds_case: bool,
    ignores_case: bool,
    complete: bool,
}

impl Sampler {
    fn study(&mut self, leaf: &Leaf) {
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
        self.ordered |= operator.is_ordering();
        self.ignores_case |= *ignore_case;
        self.minds_case |= !*ignore_case;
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
    fn spare(&self) -> usize {
        if self.reads_members && self.attributes > 1 {
            self.attributes.max(3)
        } else {
            self.attributes.max(1)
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
        let named: Vec<Decimal> = named
            .iter()
            .filter_map(|it| if let Value::Number(n) = it { Some(*n) } else { None })
            .collect();
        let count = self.spare() as i64;
        let mut gaps = vec![(
            named.first().copied().unwrap_or_default(),
            if named.is_empty() { 1 } else { -1 },
            None,
        )];
        gaps.extend(
            named.iter().enumerate().map(|(index, low)| (*low, 1, named.get(index + 1).copied())),
        );
        let mut numbers = Vec::new();
        for (from, sign, before) in gaps {
            let at_scale = |scale: u32| {
                let inside = |step: i64| {
                    let distance = Decimal::new(sign * step, scale);
                    from.checked_add(distance).filter(|it| {
                        it.checked_sub(from) == Some(distance) && before.is_none_or(|end| *it < end)
                    })
                };
                (1..=count).map(inside).collect::<Option<Vec<_>>>()
            };
            let found = (0..=Decimal::MAX_SCALE).find_map(at_scale);
            self.complete &= found.is_some();
            numbers.extend(found.into_iter().flatten().map(Value::Number));
        }
        numbers
    }

    fn instants(&self, named: &[Value]) -> Vec<Value> {
        let named: Vec<Instant> = named
            .iter()
            .filter_map(|it| if let Value::DateTime(at) = it { Some(*at) } else { None })
            .collect();
        let (anchors, steps) = if named.is_empty() {
            (vec![Instant::ORDINARY], vec![DAY])
        } else {
            (named, vec![SECOND, -SECOND, 1, -1])
        };
        let distances = steps
            .into_iter()
            .flat_map(|step| (1..=self.spare() as i64).map(move |count| count * step));
        let around =
            |distance| anchors.iter().filter_map(move |anchor: &Instant| anchor.plus(distance));
        distances.flat_map(around).map(Value::DateTime).collect()
    }

    fn strings(&mut self, named: &[Value]) -> Vec<String> {
        let named: Vec<String> = named
            .iter()
            .filter_map(|it| if let Value::String(s) = it { Some(s.to_string()) } else { None })
            .collect();
        let folded: HashSet<String> = named.iter().map(|text| fold_case(text)).collect();
        let unnamed = (1..)
            .map(|count| if count == 1 { "other".to_owned() } else { format!("other-{count}") });
        let mut texts: Vec<String> =
            unnamed.filter(|text| !folded.contains(&fold_case(text))).take(self.spare()).collect();
        let has_parts =
            !(self.prefixes.is_empty() && self.suffixes.is_empty() && self.infixes.is_empty());
        let mixes_case = self.minds_case && self.ignores_case;
        if has_parts || self.is_substring {
            let bases =
                if self.is_substring { [&named[..], &texts[..1]].concat() } else { named.clone() };
            texts.extend(
                bases
                    .iter()
                    .flat_map(|it| [format!("{it}-x"), format!("x-{it}"), format!("x-{it}-x")]),
            );
            texts.extend(self.assembled(&named));
            texts.push(String::new());
            self.complete &= self.attributes == 1 && !self.is_substring && !mixes_case;
        }
        if mixes_case {
            for text in named.iter().chain(&texts.clone()) {
                let variants: Vec<String> =
                    case_variants(text).into_iter().filter(|it| !named.contains(it)).collect();
                self.complete &=
                    variants.len() >= self.spare() || !text.chars().any(char::is_alphabetic);
                texts.extend(variants.into_iter().take(self.spare()));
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
        self.complete &= infixes.len() <= subsets::MOST_ITEMS;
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
        self.complete &= unused.is_some() && texts.len() < MOST;
        texts
    }

    fn collections(&mut self, leaves: &[&Leaf], scalars: &[Value]) -> Vec<Value> {
        let singly = |members: &[Value]| members.iter().map(|it| vec![it.clone()]).collect();
        let blocks: Vec<Vec<Value>> = if !self.reads_members {
            singly(&scalars[..scalars.len().min(1)])
        } else if self.attributes > 1 {
            self.complete &= self.attributes == 2;
            singly(scalars)
        } else if self.minds_case && self.ignores_case && subsets::asks_for_all(leaves) {
            singly(scalars)
        } else {
            subsets::blocks(leaves, scalars)
        };
        self.complete &= blocks.len() <= subsets::MOST_ITEMS;
        let mut collections = Vec::new();
        for chosen in subsets::of(&blocks) {
            let elements = distinct(chosen.concat());
            if elements.len() <= MOST_ELEMENTS {
                collections.push(Value::Collection(elements));
            } else {
                self.complete = false;
            }
        }
        collections
    }
}

/// Other spellings that are equal when letter case is ignored.
fn case_variants(text: &str) -> Vec<String> {
    let capitalised =
        |at: usize| -> String {
            let letters = text.chars().enumerate();
            letters
                .flat_map(|(index, it)| {
                    if index == at { it.to_uppercase().next() } else { it.to_lowercase().next() }
                })
                .collect()
        };
    let mut variants = vec![
        text.to_uppercase(),
        text.to_lowercase(),
        capitalised(0),
        capitalised(1),
        capitalised(2),
    ];
    variants.retain(|it| it != text && fold_case(it) == fold_case(text));
    distinct(variants)
}
