//! A valid policy and a valid request, as the engine sees them.

use jiff::tz::TimeZone;
use precedent_base::input::Span;
use smol_str::SmolStr;

use super::time::Instant;
use super::value::{Scalar, VALUE_TYPES, Value, ValueType};

/// The requirement for one route.
#[derive(Debug)]
pub struct Policy {
    pub id: SmolStr,
    pub route: Route,
    pub requirement: Requirement,
    pub span: Span,
}

/// A resource type and an action.
pub type Route = (SmolStr, SmolStr);

/// A condition, or a combination of requirements.
#[derive(Debug)]
pub struct Requirement {
    pub id: Option<SmolStr>,
    /// The manifest's key for this kind.
    pub key: &'static str,
    pub span: Span,
    pub kind: Kind,
}

/// What a requirement is made of.
#[derive(Debug)]
pub enum Kind {
    Leaf(Leaf),
    All(Vec<Requirement>),
    Any(Vec<Requirement>),
    Not(Box<Requirement>),
}

/// A condition: a requirement that has no children.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leaf {
    Permission(SmolStr),
    Role(SmolStr),
    /// `attribute`, `attributeComparison` and `context` are all read as this.
    Compare {
        left: Operand,
        operator: Operator,
        right: Option<Operand>,
        ignore_case: bool,
    },
    TimeWindow {
        days: [bool; 7],
        start: i64,
        end: i64,
        zone: TimeZone,
    },
    DateTimeWindow {
        starts: Option<Instant>,
        ends: Option<Instant>,
    },
    ContextAge {
        stamp: Attribute,
        maximum: i64,
    },
}

/// One side of a comparison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    Attribute(Attribute),
    Literal(Value),
}

/// The name of an attribute, with its source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Attribute {
    pub holder: Holder,
    pub name: SmolStr,
}

/// What the manifest calls a `source`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Holder {
    Subject,
    Resource,
    Context,
}

pub(crate) const HOLDERS: &[(&str, Holder)] =
    &[("subject", Holder::Subject), ("resource", Holder::Resource), ("context", Holder::Context)];

/// Each `timestamp` of a `contextAge`, and the attribute of the context that holds it.
pub(crate) const STAMPS: &[(&str, &str)] =
    &[("authentication", "authenticationTime"), ("mfa", "multiFactorAuthenticationTime")];

/// What a comparison asks of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Exists,
    NotExists,
    IsNull,
    IsNotNull,
    IsEmpty,
    IsNotEmpty,
    Equal,
    NotEqual,
    Greater,
    GreaterOrEqual,
    Less,
    LessOrEqual,
    StartsWith,
    EndsWith,
    Contains,
    ContainsAny,
    ContainsAll,
    Intersects,
    In,
    NotIn,
}

pub const OPERATORS: &[(&str, Operator)] = &[
    ("exists", Operator::Exists),
    ("notExists", Operator::NotExists),
    ("isNull", Operator::IsNull),
    ("isNotNull", Operator::IsNotNull),
    ("isEmpty", Operator::IsEmpty),
    ("isNotEmpty", Operator::IsNotEmpty),
    ("equal", Operator::Equal),
    ("notEqual", Operator::NotEqual),
    ("greaterThan", Operator::Greater),
    ("greaterThanOrEqual", Operator::GreaterOrEqual),
    ("lessThan", Operator::Less),
    ("lessThanOrEqual", Operator::LessOrEqual),
    ("startsWith", Operator::StartsWith),
    ("endsWith", Operator::EndsWith),
    ("contains", Operator::Contains),
    ("containsAny", Operator::ContainsAny),
    ("containsAll", Operator::ContainsAll),
    ("intersects", Operator::Intersects),
    ("in", Operator::In),
    ("notIn", Operator::NotIn),
];

/// Who asks for what, and when.
#[derive(Clone, Debug)]
pub struct Request {
    pub subject: SmolStr,
    pub roles: Vec<SmolStr>,
    pub permissions: Vec<SmolStr>,
    pub route: Route,
    pub resource: Option<SmolStr>,
    pub attributes: Vec<(Attribute, Value)>,
    pub now: Instant,
}

/// Looks up a manifest's keyword in a table such as [`OPERATORS`].
pub fn token<T: Copy>(tokens: &[(&str, T)], text: &str) -> Option<T> {
    tokens.iter().find(|(name, _)| *name == text).map(|(_, meaning)| *meaning)
}

/// The keyword for a value. The table must contain the value.
pub fn spelling<T: PartialEq + Copy>(tokens: &[(&'static str, T)], meaning: T) -> &'static str {
    tokens.iter().find(|(_, other)| *other == meaning).map_or("", |(name, _)| name)
}

impl Requirement {
    pub fn children(&self) -> &[Self] {
        match &self.kind {
            Kind::Leaf(_) => &[],
            Kind::All(children) | Kind::Any(children) => children,
            Kind::Not(child) => std::slice::from_ref(child),
        }
    }

    /// The conditions, in the order written.
    pub fn leaves(&self) -> Vec<(&Leaf, Span)> {
        match &self.kind {
            Kind::Leaf(leaf) => vec![(leaf, self.span)],
            _ => self.children().iter().flat_map(Self::leaves).collect(),
        }
    }
}

impl Leaf {
    /// The attribute read, and the one that it is compared with.
    pub fn attributes(&self) -> [Option<&Attribute>; 2] {
        match self {
            Self::Compare { left, right, .. } => {
                [left.attribute(), right.as_ref().and_then(Operand::attribute)]
            }
            Self::ContextAge { stamp, .. } => [Some(stamp), None],
            _ => [None, None],
        }
    }
}

impl Operand {
    fn attribute(&self) -> Option<&Attribute> {
        match self {
            Self::Attribute(attribute) => Some(attribute),
            Self::Literal(_) => None,
        }
    }
}

impl std::fmt::Display for Attribute {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", spelling(HOLDERS, self.holder), self.name)
    }
}

impl Operator {
    pub(crate) fn is_unary(self) -> bool {
        use Operator::{Exists, IsEmpty, IsNotEmpty, IsNotNull, IsNull, NotExists};
        matches!(self, Exists | NotExists | IsNull | IsNotNull | IsEmpty | IsNotEmpty)
    }

    pub fn is_ordering(self) -> bool {
        matches!(self, Self::Greater | Self::GreaterOrEqual | Self::Less | Self::LessOrEqual)
    }

    /// Whether the operator is negative, so that it holds when the operands do not match.
    pub(crate) fn is_mismatch(self) -> bool {
        matches!(self, Self::NotEqual | Self::NotIn)
    }

    pub(crate) fn is_textual(self) -> bool {
        !self.is_unary() && !self.is_ordering()
    }

    /// Whether literals of these types may stand beside this binary operator. `None` is an attribute.
    pub fn accepts(self, left: Option<ValueType>, right: Option<ValueType>) -> bool {
        use ValueType::{Many, One};
        const STRING: ValueType = One(Scalar::String);
        let fits = |left: ValueType, right: ValueType| match (self, left, right) {
            (Self::Equal | Self::NotEqual, One(a), One(b))
            | (Self::ContainsAny | Self::ContainsAll | Self::Intersects, Many(a), Many(b))
            | (Self::Contains, Many(a), One(b))
            | (Self::In | Self::NotIn, One(a), Many(b)) => a == b,
            (Self::StartsWith | Self::EndsWith | Self::Contains, STRING, STRING) => true,
            (_, One(a @ (Scalar::Number | Scalar::DateTime)), One(b)) => {
                self.is_ordering() && a == b
            }
            _ => false,
        };
        let all_types = || VALUE_TYPES.iter().map(|(_, value_type)| *value_type);
        match (left, right) {
            (Some(left), Some(right)) => fits(left, right),
            // Collections never hold nulls, but RuleGate accepts a search for null in an attribute.
            (Some(One(Scalar::Null)), None) if matches!(self, Self::In | Self::NotIn) => true,
            (Some(left), None) => all_types().any(|right| fits(left, right)),
            (None, Some(right)) => all_types().any(|left| fits(left, right)),
            (None, None) => true,
        }
    }
}

impl Request {
    pub fn attribute(&self, wanted: &Attribute) -> Option<&Value> {
        self.attributes.iter().find(|(attribute, _)| attribute == wanted).map(|(_, value)| value)
    }
}
