//! Terraform's values, including those that only a deployment knows.

use std::collections::BTreeMap;
use std::rc::Rc;

use precedent_base::input::Excerpt;
use serde_json::Value as Json;

use crate::load::names::sha256_hex;

/// These enclose an unknown name inside a string. Unicode reserves them for a program's own use.
const UNKNOWN_START: char = '\u{fdd0}';
const UNKNOWN_END: char = '\u{fdd1}';

/// Beyond this, a float skips whole numbers.
const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;

pub type Outcome<T = Value> = Result<T, Failure>;
pub type Entries = BTreeMap<String, Value>;

/// The value of an expression.
#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(Text),
    List(Rc<Vec<Value>>),
    /// Sorted, and without duplicates.
    Set(Rc<Vec<Value>>),
    Map(Rc<Entries>),
    /// The name of something that only a deployment knows, such as `aws_iam_role.ops.arn`.
    Unknown(Rc<str>),
    /// A resource or a module call, as an index into the evaluator's instances.
    Instance(usize),
    /// An element that could not be evaluated. It matters only if something reads it.
    Failed(Failure),
}

/// A string, which may hold unknown names.
#[derive(Clone, Debug)]
pub struct Text {
    pub text: Rc<str>,
    /// Where most of it is written.
    pub origin: Option<Excerpt>,
}

/// Why an expression has no value.
#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    /// The innermost expression that failed.
    pub at: Option<Excerpt>,
    /// The innermost local or other name whose value failed.
    pub within: Option<Rc<str>>,
}

/// What went wrong.
#[derive(Clone, Debug)]
pub enum Cause {
    /// Terraform would fail too, so `try` catches it.
    Invalid(String),
    /// The value of this name is needed, and only a deployment knows it.
    Unknown(Rc<str>),
    /// Terraform could evaluate it, and we cannot.
    Unsupported(String),
    PastLimit(String),
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        Self { cause, at: None, within: None }
    }
}

pub fn invalid<T>(message: impl Into<String>) -> Outcome<T> {
    Err(Cause::Invalid(message.into()).into())
}

pub fn unsupported<T>(message: impl Into<String>) -> Outcome<T> {
    Err(Cause::Unsupported(message.into()).into())
}

impl Value {
    pub fn text(text: impl Into<Rc<str>>) -> Self {
        Self::Text(Text { text: text.into(), origin: None })
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(Rc::new(items.into_iter().collect()))
    }

    pub fn map(entries: impl IntoIterator<Item = (String, Self)>) -> Self {
        Self::Map(Rc::new(entries.into_iter().collect()))
    }

    pub fn set(items: impl IntoIterator<Item = Self>) -> Outcome {
        let mut sorted = Vec::new();
        for item in items {
            item.require_known()?;
            let number = if let Self::Number(number) = item { number } else { 0.0 };
            let text = item.to_text().map_or_else(|_| item.describe(), |it| it.text.to_string());
            sorted.push((number, text, item));
        }
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
        sorted.dedup_by(|a, b| a.1 == b.1);
        Ok(Self::Set(Rc::new(sorted.into_iter().map(|(_, _, item)| item).collect())))
    }

    pub fn number(number: f64) -> Outcome {
        if number.is_finite() && number.abs() <= LARGEST_EXACT {
            return Ok(Self::Number(number));
        }
        unsupported("a number is too large to be exact, or is divided by zero")
    }

    /// The value itself, unless it stands for a failure.
    pub fn checked(&self) -> Outcome {
        match self {
            Self::Failed(failure) => Err(failure.clone()),
            value => Ok(value.clone()),
        }
    }

    fn mismatch<T>(&self, wanted: &str) -> Outcome<T> {
        match self {
            Self::Failed(failure) => Err(failure.clone()),
            Self::Unknown(name) => Err(Cause::Unknown(Rc::clone(name)).into()),
            Self::Instance(_) => unsupported(format!("a whole resource is used as {wanted}")),
            _ => invalid(format!("this must be {wanted}")),
        }
    }

    /// As a template inserts it. An unknown value becomes an unknown name in the text.
    pub(crate) fn to_text(&self) -> Outcome<Text> {
        let text = match self {
            Self::Text(text) => return Ok(text.clone()),
            Self::Bool(truth) => truth.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Unknown(name) => marked(name),
            _ => return self.mismatch("a string"),
        };
        Ok(Text { text: text.into(), origin: None })
    }

    /// A string with no unknown name in it.
    pub(crate) fn known_text(&self) -> Outcome<Rc<str>> {
        let text = self.to_text()?.text;
        match pieces(&text).nth(1) {
            Some(name) => Err(Cause::Unknown(name.into()).into()),
            None => Ok(Rc::clone(&text)),
        }
    }

    pub(crate) fn to_bool(&self) -> Outcome<bool> {
        match self {
            Self::Bool(truth) => Ok(*truth),
            Self::Text(_) => self.known_text()?.parse().or_else(|_| self.mismatch("a bool")),
            _ => self.mismatch("a bool"),
        }
    }

    pub(crate) fn to_number(&self) -> Outcome<f64> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Text(_) => match self.known_text()?.parse() {
                Ok(number) => Self::number(number).map(|_| number),
                Err(_) => self.mismatch("a number"),
            },
            _ => self.mismatch("a number"),
        }
    }

    pub(crate) fn to_index(&self) -> Outcome<usize> {
        match self.to_number()? {
            number if number >= 0.0 && number.fract() == 0.0 => Ok(number as usize),
            _ => invalid("this must be a whole number that is not negative"),
        }
    }

    pub fn items(&self) -> Outcome<&[Self]> {
        match self {
            Self::List(items) | Self::Set(items) => Ok(items),
            _ => self.mismatch("a list"),
        }
    }

    pub fn entries(&self) -> Outcome<&Entries> {
        match self {
            Self::Map(entries) => Ok(entries),
            _ => self.mismatch("a map"),
        }
    }

    /// The keys and values that a `for` goes through.
    pub fn pairs(&self) -> Outcome<Vec<(Self, Self)>> {
        Ok(match self {
            Self::Map(entries) => {
                entries.iter().map(|(key, value)| (Self::text(&**key), value.clone())).collect()
            }
            Self::Set(items) => items.iter().map(|item| (item.clone(), item.clone())).collect(),
            _ => {
                let items = self.items()?.iter().enumerate();
                items.map(|(index, item)| (Self::Number(index as f64), item.clone())).collect()
            }
        })
    }

    /// Fails if any part of the value is unknown.
    pub(crate) fn require_known(&self) -> Outcome<()> {
        match self {
            Self::Null | Self::Bool(_) | Self::Number(_) => Ok(()),
            Self::List(items) | Self::Set(items) => items.iter().try_for_each(Self::require_known),
            Self::Map(entries) => entries.values().try_for_each(Self::require_known),
            _ => self.known_text().map(drop),
        }
    }

    pub fn equals(&self, other: &Self) -> Outcome<bool> {
        if let (Self::Null, value) | (value, Self::Null) = (self, other) {
            return match value {
                Self::Unknown(_) | Self::Failed(_) => value.mismatch("known"),
                _ => Ok(matches!(value, Self::Null)),
            };
        }
        self.require_known()?;
        other.require_known()?;
        Ok(self.to_json()? == other.to_json()?)
    }

    /// About how many bytes the value takes when it is written out.
    pub fn size(&self) -> usize {
        const OVERHEAD: usize = 8;
        OVERHEAD
            + match self {
                Self::Text(text) => text.text.len(),
                Self::Unknown(name) => name.len(),
                Self::List(items) | Self::Set(items) => items.iter().map(Self::size).sum(),
                Self::Map(entries) => entries.iter().map(|(key, it)| key.len() + it.size()).sum(),
                _ => 0,
            }
    }

    pub fn from_json(json: &Json, origin: Option<&Excerpt>) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(number) => {
                Self::number(number.as_f64().unwrap_or(f64::NAN)).unwrap_or_else(Self::Failed)
            }
            Json::String(text) => {
                Self::Text(Text { text: (**text).into(), origin: origin.cloned() })
            }
            Json::Array(items) => Self::list(items.iter().map(|it| Self::from_json(it, origin))),
            Json::Object(entries) => Self::map(
                entries.iter().map(|(key, value)| (key.clone(), Self::from_json(value, origin))),
            ),
        }
    }

    pub fn to_json(&self) -> Outcome<Json> {
        self.to_json_with(&|part| Ok((*part.to_text()?.text).into()))
    }

    /// `leaf` converts strings, and all that has no form in JSON.
    pub(crate) fn to_json_with(&self, leaf: &impl Fn(&Self) -> Outcome<Json>) -> Outcome<Json> {
        match self {
            Self::Null => Ok(Json::Null),
            Self::Bool(truth) => Ok((*truth).into()),
            Self::Number(number) if number.fract() == 0.0 => Ok((*number as i64).into()),
            Self::Number(number) => Ok((*number).into()),
            Self::List(items) | Self::Set(items) => {
                items.iter().map(|item| item.to_json_with(leaf)).collect()
            }
            Self::Map(entries) => {
                let entries = entries.iter();
                entries.map(|(key, value)| Ok((key.clone(), value.to_json_with(leaf)?))).collect()
            }
            _ => leaf(self),
        }
    }

    /// A text that differs between values that differ. A failure is given by its expression.
    pub fn describe(&self) -> String {
        let leaf = |part: &Self| match part.to_text() {
            Ok(text) => Ok(with_placeholders(&text.text).into()),
            Err(failure) => Ok(failure.at.as_ref().map_or("", written).into()),
        };
        self.to_json_with(&leaf).unwrap_or_default().to_string()
    }
}

impl Text {
    /// Another string that was made from this one.
    pub fn changed(&self, text: impl Into<Rc<str>>) -> Value {
        Value::Text(Self { text: text.into(), origin: self.origin.clone() })
    }
}

/// Whether `permit (` or `forbid (` occurs in the text.
pub(crate) fn starts_policy(text: &str) -> bool {
    let effects = text.match_indices("permit").chain(text.match_indices("forbid"));
    effects.into_iter().any(|(at, word)| text[at + word.len()..].trim_start().starts_with('('))
}

pub fn written(excerpt: &Excerpt) -> &str {
    excerpt.source.slice(excerpt.span)
}

/// An expression or a block as it is written, with each run of white space as one space.
pub fn without_layout(excerpt: &Excerpt) -> String {
    written(excerpt).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// An unknown name as it is stored inside a string.
pub fn marked(name: &str) -> String {
    format!("{UNKNOWN_START}{name}{UNKNOWN_END}")
}

/// The text in pieces that alternate between known text and an unknown name, starting with text.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split([UNKNOWN_START, UNKNOWN_END])
}

/// The text with each unknown name as `${name}`.
pub(crate) fn with_placeholders(text: &str) -> String {
    text.replace(UNKNOWN_START, "${").replace(UNKNOWN_END, "}")
}

/// The name of what a function makes of an unknown value. It differs if `arguments` does.
pub(crate) fn derived_name(name: &str, arguments: &str) -> String {
    format!("{}#{}", settable_name(name), &sha256_hex(&format!("{name} {arguments}"))[..12])
}

/// The part of an unknown name that a fixture's `variables` can set.
pub(crate) fn settable_name(name: &str) -> &str {
    name.split('#').next().unwrap_or(name)
}
