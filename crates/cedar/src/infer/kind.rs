//! Cedar's types, without the details of what a set, a record or an entity holds.

use crate::engine::extension;
use crate::official::{Literal, Value, ValueKind};

/// The outermost part of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Bool,
    Long,
    String,
    Decimal,
    Ip,
    Datetime,
    Duration,
    Record,
    Entity,
    Set,
}

/// The kinds that an operation accepts for one operand.
pub(super) type Kinds = &'static [Kind];

/// What `<` accepts.
pub(super) const ORDERED: Kinds = &[Kind::Long, Kind::Datetime, Kind::Duration];
/// What `.` and `has` accept.
pub(super) const WITH_ATTRIBUTES: Kinds = &[Kind::Record, Kind::Entity];
/// What may follow `in`.
pub(super) const ENTITY_OR_SET: Kinds = &[Kind::Entity, Kind::Set];

impl Kind {
    pub fn of(value: &Value) -> Self {
        match &value.value {
            ValueKind::Lit(literal) => Self::of_literal(literal),
            ValueKind::Set(_) => Self::Set,
            ValueKind::Record(_) => Self::Record,
            ValueKind::ExtensionValue(value) => match &*value.typename().to_string() {
                "decimal" => Self::Decimal,
                "datetime" => Self::Datetime,
                "duration" => Self::Duration,
                _ => Self::Ip,
            },
        }
    }

    pub fn of_literal(literal: &Literal) -> Self {
        match literal {
            Literal::Bool(_) => Self::Bool,
            Literal::Long(_) => Self::Long,
            Literal::String(_) => Self::String,
            Literal::EntityUID(_) => Self::Entity,
        }
    }

    /// Its name in a schema.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "Bool",
            Self::Long => "Long",
            Self::String => "String",
            Self::Decimal => "decimal",
            Self::Ip => "ipaddr",
            Self::Datetime => "datetime",
            Self::Duration => "duration",
            Self::Record => "Record",
            Self::Entity => "Entity",
            Self::Set => "Set",
        }
    }

    /// An ordinary value of this kind, unless that takes an entity type.
    pub fn example(self) -> Option<Value> {
        match self {
            Self::Bool => Some(true.into()),
            Self::Long => Some(1i64.into()),
            Self::String => Some("example".into()),
            Self::Record => Some(Value::empty_record(None)),
            Self::Set => Some(Value::empty_set(None)),
            Self::Entity => None,
            Self::Decimal | Self::Ip | Self::Datetime | Self::Duration => {
                let constructor = extension::constructor_of(self.name());
                extension::construct(constructor, extension::example(constructor))
            }
        }
    }

    pub fn is_extension(self) -> bool {
        matches!(self, Self::Decimal | Self::Ip | Self::Datetime | Self::Duration)
    }

    /// Its name in a sentence.
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Bool => "a boolean",
            Self::Long => "a number",
            Self::String => "a string",
            Self::Decimal => "a decimal",
            Self::Ip => "an IP address",
            Self::Datetime => "a datetime",
            Self::Duration => "a duration",
            Self::Record => "a record",
            Self::Entity => "an entity",
            Self::Set => "a set",
        }
    }

    pub(super) fn alone(self) -> Kinds {
        match self {
            Self::Bool => &[Self::Bool],
            Self::Long => &[Self::Long],
            Self::String => &[Self::String],
            Self::Decimal => &[Self::Decimal],
            Self::Ip => &[Self::Ip],
            Self::Datetime => &[Self::Datetime],
            Self::Duration => &[Self::Duration],
            Self::Record => &[Self::Record],
            Self::Entity => &[Self::Entity],
            Self::Set => &[Self::Set],
        }
    }
}

/// The parameters and the result of an extension function or method.
pub fn signature(function: &str) -> Option<(&'static [Kind], Kind)> {
    use Kind::{Bool, Datetime, Decimal, Duration, Ip, Long, String};
    Some(match function {
        "decimal" => (&[String], Decimal),
        "ip" => (&[String], Ip),
        "datetime" => (&[String], Datetime),
        "duration" => (&[String], Duration),
        "lessThan" | "lessThanOrEqual" | "greaterThan" | "greaterThanOrEqual" => {
            (&[Decimal, Decimal], Bool)
        }
        "isIpv4" | "isIpv6" | "isLoopback" | "isMulticast" => (&[Ip], Bool),
        "isInRange" => (&[Ip, Ip], Bool),
        "offset" => (&[Datetime, Duration], Datetime),
        "durationSince" => (&[Datetime, Datetime], Duration),
        "toDate" => (&[Datetime], Datetime),
        "toTime" => (&[Datetime], Duration),
        "toMilliseconds" | "toSeconds" | "toMinutes" | "toHours" | "toDays" => (&[Duration], Long),
        _ => return None,
    })
}
