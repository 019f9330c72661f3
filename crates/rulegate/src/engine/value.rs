//! Attribute values and literals, and how each type is read from text.

use std::borrow::Cow;
use std::fmt;

use precedent_base::input::{fold_case, yaml_text};
use rust_decimal::Decimal;
use smol_str::SmolStr;

use super::time::Instant;

pub(crate) const MOST_ELEMENTS: usize = 256;

/// The value of an attribute or a literal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    Null,
    String(SmolStr),
    Boolean(bool),
    Number(Decimal),
    DateTime(Instant),
    /// All of one scalar kind. An empty one has no kind, whatever type it was declared with.
    Collection(Vec<Value>),
}

/// The kind of a single value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Null,
    String,
    Boolean,
    Number,
    DateTime,
}

/// What a `valueType` declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    One(Scalar),
    Many(Scalar),
}

pub(crate) const VALUE_TYPES: &[(&str, ValueType)] = &[
    ("nullValue", ValueType::One(Scalar::Null)),
    ("string", ValueType::One(Scalar::String)),
    ("boolean", ValueType::One(Scalar::Boolean)),
    ("number", ValueType::One(Scalar::Number)),
    ("dateTimeOffset", ValueType::One(Scalar::DateTime)),
    ("stringCollection", ValueType::Many(Scalar::String)),
    ("booleanCollection", ValueType::Many(Scalar::Boolean)),
    ("numberCollection", ValueType::Many(Scalar::Number)),
    ("dateTimeOffsetCollection", ValueType::Many(Scalar::DateTime)),
];

impl Scalar {
    /// Reads a manifest's literal. The error says what is wrong without quoting the text.
    pub fn read(self, text: &str) -> Result<Value, &'static str> {
        match self {
            Self::Null => Err("a `nullValue` must be written as `null`"),
            Self::String => Ok(Value::String(text.into())),
            Self::Boolean => {
                text.parse().map(Value::Boolean).map_err(|_| "a boolean is `true` or `false`")
            }
            Self::Number => number(text).map(|number| Value::Number(number.value)),
            Self::DateTime => Instant::parse(text).map(Value::DateTime).ok_or(Instant::SYNTAX),
        }
    }

    /// Reads a fixture's value, for which the rules are looser.
    pub(crate) fn read_loosely(self, text: &str) -> Result<Value, &'static str> {
        match self {
            Self::Boolean => self.read(&text.trim().to_ascii_lowercase()),
            Self::Number => self.read(trim_number(text)),
            _ => self.read(text),
        }
    }

    pub fn rounds(self, text: &str) -> bool {
        self == Self::Number
            && text.len() > MOST_PLACES
            && number(trim_number(text)).is_ok_and(|number| number.is_rounded)
    }
}

fn trim_number(text: &str) -> &str {
    text.trim_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r'])
}

const MOST_PLACES: usize = 28;

/// A number as a .NET decimal holds it.
#[derive(Debug)]
struct Number {
    value: Decimal,
    /// Whether digits were lost.
    is_rounded: bool,
}

fn number(text: &str) -> Result<Number, &'static str> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if text.contains(',') {
        return Err("a number cannot hold a comma, which could be a decimal point or a \
                    separator; write it as in `1234.5`");
    }
    if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
        return Err("a number is digits with an optional sign in front and an optional point, as \
                    in `-12.5`");
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    for places in (0..=fraction.len().min(MOST_PLACES)).rev() {
        if let Some(number) = rounded(sign, whole, fraction, places) {
            return Ok(number);
        }
    }
    Err("a number must be below 2^96")
}

/// Rounds half to even. Nothing if a decimal cannot hold that many places.
fn rounded(sign: i128, whole: &str, fraction: &str, places: usize) -> Option<Number> {
    let (kept, dropped) = fraction.split_at(places);
    let mut size = 0i128;
    for digit in whole.bytes().chain(kept.bytes()) {
        size = size.checked_mul(10)?.checked_add((digit - b'0').into())?;
    }
    let dropped = dropped.trim_end_matches('0');
    if dropped > "5" || dropped == "5" && size % 2 == 1 {
        size = size.checked_add(1)?;
    }
    let value = Decimal::try_from_i128_with_scale(sign * size, places as u32).ok()?;
    Some(Number { value, is_rounded: !dropped.is_empty() })
}

impl Value {
    /// The kind of a scalar. Nothing for a collection.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Null => Some(Scalar::Null),
            Self::String(_) => Some(Scalar::String),
            Self::Boolean(_) => Some(Scalar::Boolean),
            Self::Number(_) => Some(Scalar::Number),
            Self::DateTime(_) => Some(Scalar::DateTime),
            Self::Collection(_) => None,
        }
    }

    /// A collection's elements, or a scalar alone.
    pub fn elements(&self) -> &[Self] {
        match self {
            Self::Collection(elements) => elements,
            scalar => std::slice::from_ref(scalar),
        }
    }

    /// The elements that are strings.
    pub(crate) fn strings(&self) -> impl Iterator<Item = &str> {
        self.elements().iter().filter_map(|element| match element {
            Self::String(text) => Some(text.as_str()),
            _ => None,
        })
    }

    pub fn value_type(&self) -> ValueType {
        let element = self.elements().first().and_then(Self::scalar).unwrap_or(Scalar::String);
        self.scalar().map_or(ValueType::Many(element), ValueType::One)
    }

    pub(crate) fn folded_if(&self, ignore_case: bool) -> Cow<'_, Self> {
        match self {
            Self::String(text) if ignore_case => Cow::Owned(Self::String(fold_case(text).into())),
            Self::Collection(elements) if ignore_case => {
                let folded =
                    elements.iter().map(|element| element.folded_if(ignore_case).into_owned());
                Cow::Owned(Self::Collection(folded.collect()))
            }
            _ => Cow::Borrowed(self),
        }
    }
}

/// As YAML, in flow style.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::String(text) => f.write_str(&yaml_text::scalar(text)),
            Self::Boolean(value) => value.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::DateTime(instant) => write!(f, "'{instant}'"),
            Self::Collection(elements) => {
                f.write_str(&yaml_text::list(elements.iter().map(Self::to_string)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_number_is_rounded_half_to_even() {
        let read = |last: &str| {
            let number = number(&format!("-0.{}{last}", "0".repeat(MOST_PLACES - 1))).unwrap();
            (number.value.mantissa(), number.is_rounded)
        };
        assert_eq!(
            ["10", "15", "25", "251"].map(read),
            [(-1, false), (-2, true), (-2, true), (-3, true)]
        );
        assert!(number(&(1u128 << 96).to_string()).is_err());
    }
}
