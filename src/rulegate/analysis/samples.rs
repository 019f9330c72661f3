//! A few values that stand for all that an attribute could hold, as far as some conditions can tell.

use foldhash::HashSet;
use rust_decimal::Decimal;

use crate::input::fold_case;
use crate::rulegate::engine::requirement::{Leaf, Operand, Operator};
use crate::rulegate::engine::time::{DAY, Instant, SECOND};
use crate::rulegate::engine::value::{Scalar, Value};

/// The most things of which every subset is tried.
const MOST_IN_SUBSETS: usize = 10;

/// Values for each of `attributes` attributes that `leaves` read, the likeliest first; `None` is
/// missing. The flag says whether they can bring about every possible combination of outcomes.
pub(crate) fn values(
    leaves: &[&Leaf],
    attributes: usize,
    present: &[&Value],
) -> (Vec<Option<Value>>, bool) {
    let mut sampler = Sampler { attributes, complete: true, ..Sampler::default() };
    leaves.iter().for_each(|leaf| sampler.study(leaf));
    let hints = sampler.literals.iter().chain(present.iter().flat_map(|value| value.elements()));
    let mut kinds: Vec<Scalar> = hints.filter_map(Value::scalar).collect();
    kinds.extend(sampler.ordered.then_some(Scalar::Number));
    kinds.extend([Scalar::String, Scalar::Number, Scalar::DateTime, Scalar::Boolean, Scalar::Null]);
    let collections_first = sampler.reads_members && sampler.infixes.is_empty()
        || present.iter().any(|value| value.scalar().is_none());
    let (mut values, mut seen) = (Vec::new(), HashSet::default());
    for kind in kinds.into_iter().filter(|kind| seen.insert(*kind)) {
        let scalars = sampler.scalars(kind);
        let collections =
            if kind == Scalar::Null { Vec::new() } else { sampler.collections(&scalars) };
        let [first, second] =
            if collections_first { [collections, scalars] } else { [scalars, collections] };
        values.extend(first.into_iter().chain(second).map(Some));
        values.push(None);
    }
    let mut seen = HashSet::default();
    values.retain(|value| seen.insert(value.clone()));
    (values, sampler.complete)
}

#[derive(Default)]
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
    /// Whether any comparison minds letter case, and whether any ignores it.
    case_modes: [bool; 2],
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
        self.case_modes[usize::from(*ignore_case)] = true;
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
        let mut seen = HashSet::default();
        named.into_iter().chain(others).filter(|value| seen.insert(value.clone())).collect()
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
        let mixes_case = self.case_modes == [true, true];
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
        let infixes = self.infixes.clone();
        let middles = self.subsets(&infixes);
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

    fn collections(&mut self, scalars: &[Value]) -> Vec<Value> {
        let mut members = scalars.to_vec();
        if !self.reads_members {
            members.truncate(1);
        } else if self.attributes == 1 && self.case_modes != [true, true] {
            let unnamed = scalars.iter().find(|value| !self.literals.contains(value));
            members.retain(|value| self.literals.contains(value) || Some(value) == unnamed);
        }
        self.complete &= !self.reads_members || self.attributes <= 2;
        self.subsets(&members).into_iter().map(Value::Collection).collect()
    }

    /// Smallest first, but the empty one last.
    fn subsets<T: Clone>(&mut self, items: &[T]) -> Vec<Vec<T>> {
        let keeping = |keep: &dyn Fn(usize) -> bool| -> Vec<T> {
            items
                .iter()
                .enumerate()
                .filter(|(index, _)| keep(*index))
                .map(|(_, item)| item.clone())
                .take(256)
                .collect()
        };
        let mut subsets: Vec<Vec<T>> = if items.len() <= MOST_IN_SUBSETS {
            (1..1usize << items.len())
                .map(|bits| keeping(&|index| bits >> index & 1 == 1))
                .collect()
        } else {
            self.complete = false;
            let each = (0..items.len().min(1_000))
                .flat_map(|one| [keeping(&|it| it == one), keeping(&|it| it != one)]);
            each.chain([keeping(&|_| true)]).collect()
        };
        subsets.sort_by_key(Vec::len);
        subsets.push(Vec::new());
        subsets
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
    let mut seen = HashSet::default();
    variants.retain(|it| it != text && fold_case(it) == fold_case(text) && seen.insert(it.clone()));
    variants
}
