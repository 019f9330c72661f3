//! Sorts values into the classes at whose borders implementations tend to go wrong.

use precedent_cedar::engine::extension;
use precedent_cedar::official::{
    Dereference, Entities, Entity, EntityUID, Literal, Value, ValueKind,
};

const DAY: i64 = 86_400_000;

pub fn truth(value: &Value) -> Option<bool> {
    if let ValueKind::Lit(Literal::Bool(truth)) = value.value { Some(truth) } else { None }
}

pub fn text(value: &Value) -> Option<&str> {
    if let ValueKind::Lit(Literal::String(text)) = &value.value { Some(text) } else { None }
}

pub fn stored<'e>(uid: &EntityUID, entities: &'e Entities) -> Option<&'e Entity> {
    if let Dereference::Data(entity) = entities.entity(uid) { Some(entity) } else { None }
}

pub fn kind(value: &Value) -> &'static str {
    match &value.value {
        ValueKind::Lit(Literal::Bool(_)) => "Bool",
        ValueKind::Lit(Literal::Long(_)) => "Long",
        ValueKind::Lit(Literal::String(_)) => "String",
        ValueKind::Lit(Literal::EntityUID(_)) => "entity",
        ValueKind::Set(_) => "set",
        ValueKind::Record(_) => "record",
        ValueKind::ExtensionValue(extension) => {
            let name = extension.typename();
            let mut known = ["decimal", "datetime", "duration"].into_iter();
            known.find(|kind| *kind == name.basename_as_ref().as_ref()).unwrap_or("ipaddr")
        }
    }
}

pub(super) fn is_mixed_set(value: &Value) -> bool {
    let ValueKind::Set(members) = &value.value else { return false };
    members.iter().zip(members.iter().skip(1)).any(|(a, b)| kind(a) != kind(b))
}

/// The 64-bit integer that a number, a decimal, a date-time or a duration is kept as.
pub(crate) fn magnitude(value: &Value) -> Option<i64> {
    match (kind(value), &value.value) {
        (_, ValueKind::Lit(Literal::Long(number))) => Some(*number),
        ("decimal", _) => extension::decimal_units(&extension::spelling(value)?.1),
        ("datetime" | "duration", _) => extension::milliseconds(value),
        _ => None,
    }
}

/// The value's kind, then a label and a number whose meaning depends on the kind, such as the size
/// and the sign of a `Long`.
pub(super) fn class(value: &Value, entities: &Entities) -> (&'static str, &'static str, i64) {
    let (name, measure) = match (&value.value, magnitude(value)) {
        (ValueKind::Lit(Literal::Long(_)), Some(number)) => (size(number), number.signum()),
        (_, Some(units)) => (roundness(units), units.signum()),
        (ValueKind::Lit(Literal::Bool(truth)), _) => ("", i64::from(*truth)),
        (ValueKind::Lit(Literal::String(text)), _) => (alphabet(text), 0),
        (ValueKind::Lit(Literal::EntityUID(uid)), _) => {
            let role = if uid.is_action() { "action" } else { "" };
            (role, stored(uid, entities).map_or(-1, |it| it.parents().take(1).count() as i64))
        }
        (ValueKind::Set(members), _) => {
            (members.iter().next().map_or("", kind), i64::from(members.len() > 1))
        }
        (ValueKind::Record(fields), _) => ("", fields.len().min(2) as i64),
        _ => address(&extension::spelling(value).unwrap_or_default().1),
    };
    (kind(value), name, measure)
}

/// Classifies a decimal, a date-time or a duration.
fn roundness(units: i64) -> &'static str {
    if units.unsigned_abs() > 1 << 53 {
        "huge"
    } else if [DAY, 10_000, 1000].into_iter().any(|unit| units % unit == 0) {
        "whole"
    } else {
        "fraction"
    }
}

fn size(number: i64) -> &'static str {
    match number.unsigned_abs() {
        _ if number == i64::MIN || number == i64::MAX => "extreme",
        0..=1 => "unit",
        2..0x8000_0000 => "32 bits",
        0x8000_0000..=0x20_0000_0000_0000 => "53 bits",
        _ => "64 bits",
    }
}

/// The most awkward kind of character in a text.
pub(super) fn alphabet(text: &str) -> &'static str {
    let rank = |letter: char| match letter {
        '\u{10000}'.. => (7, "astral"),
        '\0' => (6, "NUL"),
        _ if letter.is_control() => (5, "control"),
        '\u{80}'.. => (4, "beyond ASCII"),
        '"' | '\\' | '*' => (3, "needs an escape"),
        _ if !letter.is_ascii_alphanumeric() => (2, "punctuation"),
        _ => (1, "plain"),
    };
    text.chars().map(rank).max().map_or("empty", |(_, name)| name)
}

/// The version, and whether the prefix is empty, partial or whole.
fn address(text: &str) -> (&'static str, i64) {
    let (version, whole) = if text.contains(':') { ("v6", "128") } else { ("v4", "32") };
    let prefix = text.split_once('/').map_or(whole, |(_, prefix)| prefix);
    (version, i64::from(prefix != "0") + i64::from(prefix == whole))
}
