//! Other ways to write a value, and values that differ from it as little as they can.

use std::net::IpAddr;

use precedent_cedar::engine::{extension, render};
use precedent_cedar::official::{Eid, EntityUID, Literal, Value, ValueKind};

use super::rng::Rng;
use crate::grammar::RESERVED;

pub(super) fn is_identifier(name: &str) -> bool {
    let is_word = name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric());
    is_word && !RESERVED.contains(&name)
}

impl Rng<'_> {
    /// A constant expression with this value.
    pub(super) fn spelt(&mut self, value: &Value) -> String {
        match &value.value {
            ValueKind::Lit(Literal::Long(number @ 0..)) if self.chance(3) => format!("00{number}"),
            ValueKind::Lit(Literal::String(text)) => self.string(text),
            ValueKind::Lit(Literal::EntityUID(uid)) => {
                format!("{}::{}", uid.entity_type(), self.string(uid.eid().as_ref()))
            }
            ValueKind::Lit(literal) => literal.to_string(),
            ValueKind::Set(members) => {
                let mut members: Vec<&Value> = members.iter().collect();
                if !members.is_empty() && self.chance(25) {
                    members.push(members[0]);
                }
                let members = self.shuffled(members).into_iter().map(|it| self.spelt(it));
                format!("[{}]", members.collect::<Vec<_>>().join(", "))
            }
            ValueKind::Record(fields) => {
                let fields = self.shuffled(fields.iter()).into_iter();
                let fields =
                    fields.map(|(key, value)| format!("{}: {}", self.key(key), self.spelt(value)));
                format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
            }
            ValueKind::ExtensionValue(_) => render::cedar(value),
        }
    }

    pub(super) fn string(&mut self, text: &str) -> String {
        format!("\"{}\"", self.escaped(text))
    }

    pub(super) fn key(&mut self, name: &str) -> String {
        if is_identifier(name) && self.chance(85) { name.to_owned() } else { self.string(name) }
    }

    /// An equal value, made from another text if it is of an extension type or holds one.
    pub(super) fn equal_value(&mut self, value: &Value) -> Value {
        let equal = match (&value.value, extension::spelling(value)) {
            (ValueKind::Set(members), _) => {
                let members: Vec<Value> = members.iter().map(|it| self.equal_value(it)).collect();
                Some(Value::set(members, None))
            }
            (_, Some((constructor, text))) => self
                .respelt(&constructor, &text, value)
                .and_then(|it| extension::construct(&constructor, &it)),
            _ => None,
        };
        equal.unwrap_or_else(|| value.clone())
    }

    fn respelt(&mut self, constructor: &str, text: &str, value: &Value) -> Option<String> {
        Some(match constructor {
            "decimal" => extension::decimal_text(extension::decimal_units(text)?),
            "duration" if self.chance(50) => format!("{}ms", extension::milliseconds(value)?),
            "duration" => extension::duration_text(extension::milliseconds(value)?),
            "datetime" => {
                let (minutes, zone) = self.pick(&[(0, "Z"), (90, "+0130"), (-300, "-0500")]);
                let local = extension::milliseconds(value)?.checked_add(minutes * 60_000)?;
                extension::datetime_text(local)?.replace('Z', zone)
            }
            _ => {
                let whole = if text.contains(':') { "128" } else { "32" };
                let (address, prefix) = text.split_once('/').unwrap_or((text, whole));
                let address = match address.parse().ok()? {
                    IpAddr::V4(address) => address.to_string(),
                    IpAddr::V6(address) => address.segments().map(|it| format!("{it:x}")).join(":"),
                };
                format!("{address}/{prefix}")
            }
        })
    }

    /// A value of the same type that a careless comparison might take for this one.
    pub(super) fn near(&mut self, value: &Value) -> Value {
        match &value.value {
            ValueKind::Lit(Literal::Bool(truth)) => (!truth).into(),
            ValueKind::Lit(Literal::Long(number)) => {
                number.wrapping_add(self.pick(&[1, 1, -1, -1, 1 << 32, i64::MIN])).into()
            }
            ValueKind::Lit(Literal::String(text)) => self.near_text(text).as_str().into(),
            ValueKind::Lit(Literal::EntityUID(uid)) if uid.is_action() => value.clone(),
            ValueKind::Lit(Literal::EntityUID(uid)) => {
                let id = Eid::new(self.near_text(uid.eid().as_ref()));
                EntityUID::from_components(uid.entity_type().clone(), id, None).into()
            }
            ValueKind::Set(members) => {
                let mut members = self.shuffled(members.iter().cloned());
                let mut changed = members.last().map(|last| self.near(last));
                if members.len() > 1 && !self.chance(60) {
                    changed = None;
                }
                if changed.is_none() || self.chance(40) {
                    members.pop();
                }
                Value::set(members.into_iter().chain(changed), None)
            }
            ValueKind::Record(fields) => {
                let mut fields =
                    self.shuffled(fields.iter().map(|(key, value)| (key.clone(), value.clone())));
                let changed = fields.pop().map(|(key, value)| (key, self.near(&value)));
                Value::record(fields.into_iter().chain(changed), None)
            }
            ValueKind::ExtensionValue(_) => {
                self.near_extension(value).unwrap_or_else(|| value.clone())
            }
        }
    }

    fn near_extension(&mut self, value: &Value) -> Option<Value> {
        let (constructor, text) = extension::spelling(value)?;
        let mut texts: Vec<String> =
            extension::neighbours(&constructor, &text).into_iter().map(|(text, _)| text).collect();
        if constructor == "ip" {
            let (address, prefix) = text.split_at(text.find('/').unwrap_or(text.len()));
            let network = address.trim_end_matches(|it: char| it.is_ascii_hexdigit());
            texts.extend([
                address.to_owned(),
                format!("{network}{}{prefix}", self.word("0 1 128 255")),
                format!("{network}0/{}", self.word("0 8 24 25")),
            ]);
        }
        extension::construct(&constructor, &self.any(texts)?)
    }

    pub(super) fn near_text(&mut self, text: &str) -> String {
        let mut letters: Vec<char> = text.chars().collect();
        match self.below(7) {
            0 => return text.to_uppercase(),
            1 => return text.to_lowercase().replace('é', "e\u{301}"),
            2 => drop(letters.pop()),
            3 => letters.push(self.pick(&[' ', '\0', '\n', 'a'])),
            4 => letters.insert(0, self.pick(&[' ', 'a'])),
            _ => {
                let at = self.below(letters.len());
                let other = self.pick(&['x', '.', '?', '_', '*']);
                letters.splice(at..letters.len().min(at + 1), [other]);
            }
        }
        letters.into_iter().collect()
    }
}
