//! Values, and the operators that need nothing but their operands.

use std::collections::BTreeMap;
use std::mem::discriminant;

use cedar_policy_core::ast::{self, BinaryOp, EntityUID, Literal, UnaryOp};
use cedar_policy_core::evaluator::binary_relation;
use cedar_policy_core::extensions::Extensions;

use super::catalogue::Fault;

/// An evaluation error. Tests record which policies fail, but not why.
#[derive(PartialEq)]
pub struct Failure;

pub type Outcome<T = Value> = Result<T, Failure>;

#[derive(Clone, PartialEq)]
pub enum Value {
    Bool(bool),
    Long(i64),
    String(String),
    Entity(EntityUID),
    /// A literal keeps its order and repeats, which some faults notice. A set from entity or
    /// context data comes sorted and without repeats from the official parser.
    Set(Vec<Value>),
    Record(BTreeMap<String, Value>),
    Extension(ast::Value),
}

impl From<&Literal> for Value {
    fn from(literal: &Literal) -> Self {
        match literal {
            Literal::Bool(value) => Self::Bool(*value),
            Literal::Long(value) => Self::Long(*value),
            Literal::String(value) => Self::String(value.to_string()),
            Literal::EntityUID(uid) => Self::Entity(EntityUID::clone(uid)),
        }
    }
}

impl Value {
    pub fn boolean(&self) -> Outcome<bool> {
        match self {
            Self::Bool(value) => Ok(*value),
            _ => Err(Failure),
        }
    }

    pub fn long(&self) -> Outcome<i64> {
        match self {
            Self::Long(value) => Ok(*value),
            _ => Err(Failure),
        }
    }

    pub fn string(&self) -> Outcome<&str> {
        match self {
            Self::String(value) => Ok(value),
            _ => Err(Failure),
        }
    }

    pub fn entity(&self) -> Outcome<&EntityUID> {
        match self {
            Self::Entity(uid) => Ok(uid),
            _ => Err(Failure),
        }
    }

    pub fn set(&self) -> Outcome<&[Self]> {
        match self {
            Self::Set(items) => Ok(items),
            _ => Err(Failure),
        }
    }
}

pub fn unary(op: UnaryOp, value: &Value, fault: Option<Fault>) -> Outcome {
    Ok(match op {
        UnaryOp::Not => Value::Bool(!value.boolean()?),
        UnaryOp::IsEmpty => Value::Bool(value.set()?.is_empty()),
        UnaryOp::Neg if fault == Some(Fault::NegWraps) => Value::Long(value.long()?.wrapping_neg()),
        UnaryOp::Neg => Value::Long(value.long()?.checked_neg().ok_or(Failure)?),
    })
}

/// Evaluates `+`, `-` or `*`.
pub fn arithmetic(op: BinaryOp, a: i64, b: i64, fault: Option<Fault>) -> Outcome {
    let ((result, overflowed), wraps) = match op {
        BinaryOp::Add => (a.overflowing_add(b), Fault::AddWraps),
        BinaryOp::Sub => (a.overflowing_sub(b), Fault::SubWraps),
        _ => (a.overflowing_mul(b), Fault::MulWraps),
    };
    if overflowed && fault != Some(wraps) {
        return Err(Failure);
    }
    Ok(Value::Long(match fault {
        Some(Fault::ArithmeticInDoubles) => result as f64 as i64,
        _ => result,
    }))
}

/// Evaluates `<` or `<=`, to which the parser reduces `>` and `>=`.
pub fn less(op: BinaryOp, a: &Value, b: &Value, fault: Option<Fault>) -> Outcome<bool> {
    let order = match (a, b, fault) {
        (Value::Long(a), Value::Long(b), Some(Fault::IntegersComparedAsDoubles)) => {
            (*a as f64).total_cmp(&(*b as f64))
        }
        (Value::Long(a), Value::Long(b), _) => a.cmp(b),
        (Value::String(a), Value::String(b), Some(Fault::StringsAreOrdered)) => a.cmp(b),
        (Value::Extension(a), Value::Extension(b), _) => {
            let result = binary_relation(op, a, b, Extensions::all_available());
            return Ok(result.map_err(|_| Failure)? == true.into());
        }
        _ => return Err(Failure),
    };
    Ok(order.is_lt() || (order.is_eq() && op == BinaryOp::LessEq))
}

/// Evaluates `==`.
pub fn equals(a: &Value, b: &Value, fault: Option<Fault>) -> Outcome<bool> {
    if fault == Some(Fault::MixedEqualityFails) && discriminant(a) != discriminant(b) {
        return Err(Failure);
    }
    Ok(same(a, b, fault))
}

/// The membership test behind `contains`, `containsAll` and `containsAny`.
pub fn contains(set: &[Value], wanted: &Value, fault: Option<Fault>) -> bool {
    let boxed = matches!(wanted, Value::Set(_) | Value::Record(_) | Value::Extension(_));
    if boxed && fault == Some(Fault::ContainsByReference) {
        return false;
    }
    set.iter().any(|item| same(item, wanted, fault))
}

fn same(a: &Value, b: &Value, fault: Option<Fault>) -> bool {
    match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Long(a), Value::Long(b)) => match fault {
            Some(Fault::IntegersComparedAsDoubles) => *a as f64 == *b as f64,
            _ => a == b,
        },
        (Value::String(a), Value::String(b)) => a == b,
        (Value::Entity(a), Value::Entity(b)) => match fault {
            Some(Fault::EntityEqualityIgnoresType) => a.eid() == b.eid(),
            _ => a == b,
        },
        (Value::Set(a), Value::Set(b)) => same_set(a, b, fault),
        (Value::Record(a), Value::Record(b)) => {
            (a.len() == b.len() || fault == Some(Fault::RecordEqualityIsOneWay))
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b, fault)))
        }
        (Value::Extension(a), Value::Extension(b)) => a == b,
        _ => false,
    }
}

fn same_set(a: &[Value], b: &[Value], fault: Option<Fault>) -> bool {
    let subset = |a: &[Value], b: &[Value]| a.iter().all(|a| b.iter().any(|b| same(a, b, fault)));
    let equal = subset(a, b) && subset(b, a);
    match fault {
        Some(Fault::SetsKeepDuplicates) => equal && a.len() == b.len(),
        Some(Fault::SetEqualityIsOrdered) => {
            equal && distinct(a).zip(distinct(b)).all(|(a, b)| same(a, b, fault))
        }
        _ => equal,
    }
}

fn distinct(items: &[Value]) -> impl Iterator<Item = &Value> {
    let indexed = items.iter().enumerate();
    indexed.filter_map(|(index, item)| (!contains(&items[..index], item, None)).then_some(item))
}
