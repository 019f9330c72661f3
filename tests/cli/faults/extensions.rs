//! Calls to extension functions, and the faults of `decimal` and `ip`.
//!
//! Each faulty function gives `None` wherever it has nothing to get wrong, such as on arguments
//! of the wrong type or number, and the official function then answers.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use cedar_policy_core::FromNormalizedStr;
use cedar_policy_core::ast::{self, PartialValue, ValueKind};
use cedar_policy_core::extensions::Extensions;

use super::catalogue::Fault;
use super::time;
use super::value::{Failure, Outcome, Value};

pub fn call(name: &str, args: &[Value], fault: Option<Fault>) -> Outcome {
    let faulty = fault.and_then(|fault| {
        decimal(name, args, fault)
            .or_else(|| ip(name, args, fault))
            .or_else(|| time::call(name, args, fault))
    });
    faulty.map_or_else(|| official(name, args), Ok)
}

pub fn official(name: &str, args: &[Value]) -> Outcome {
    let args = args.iter().map(|arg| match arg {
        Value::String(text) => Ok(text.as_str().into()),
        Value::Extension(value) => Ok(value.clone()),
        // No extension function takes any other type.
        _ => Err(Failure),
    });
    let args = args.collect::<Outcome<Vec<ast::Value>>>()?;
    let name = ast::Name::from_normalized_str(name).map_err(|_| Failure)?;
    let function = Extensions::all_available().func(&name).map_err(|_| Failure)?;
    match function.call(&args) {
        Ok(PartialValue::Value(value)) => Ok(match &value.value {
            ValueKind::Lit(literal) => literal.into(),
            _ => Value::Extension(value),
        }),
        _ => Err(Failure),
    }
}

/// Calls an official constructor.
pub fn construct(name: &str, text: &str) -> Option<Value> {
    official(name, &[Value::String(text.to_owned())]).ok()
}

/// The canonical argument with which `constructor` would build `value`.
fn spelling(constructor: &str, value: &Value) -> Option<String> {
    let Value::Extension(value) = value else {
        return None;
    };
    let ValueKind::ExtensionValue(value) = &value.value else {
        return None;
    };
    let (name, args) = value.value().canonical_repr();
    let text = args.first()?.as_string()?;
    (name.to_string() == constructor).then(|| text.to_string())
}

fn decimal(name: &str, args: &[Value], fault: Fault) -> Option<Value> {
    match (fault, name, args) {
        (Fault::DecimalLosesSignOfZero, "decimal", [Value::String(text)]) => {
            let unsigned = text.strip_prefix('-')?;
            let below_one = unsigned.trim_start_matches('0').starts_with('.');
            construct(name, below_one.then_some(unsigned)?)
        }
        (Fault::DecimalDropsExtraDigits, "decimal", [Value::String(text)]) => {
            let (kept, extra) = text.split_at_checked(text.find('.')? + 5)?;
            let numeric = extra.bytes().all(|byte| byte.is_ascii_digit());
            construct(name, numeric.then_some(kept)?)
        }
        (Fault::DecimalsComparedAsDoubles, _, [a, b]) => {
            let double = |value| spelling("decimal", value)?.parse::<f64>().ok();
            let (a, b) = (double(a)?, double(b)?);
            Some(Value::Bool(match name {
                "lessThan" => a < b,
                "lessThanOrEqual" => a <= b,
                "greaterThan" => a > b,
                "greaterThanOrEqual" => a >= b,
                _ => return None,
            }))
        }
        _ => None,
    }
}

fn ip(name: &str, args: &[Value], fault: Fault) -> Option<Value> {
    match (fault, name, args) {
        (Fault::IpClearsHostBits, "ip", [Value::String(text)]) => {
            let range = Range::of(&construct(name, text)?)?;
            Range { address: range.network(), ..range }.value()
        }
        (Fault::IpAcceptsEmbeddedV4, "ip", [Value::String(text)]) if text.contains('.') => {
            let (address, prefix) = text.split_once('/').unwrap_or((text, "128"));
            construct(name, &format!("{}/{prefix}", hexadecimal(address.parse().ok()?)))
        }
        (Fault::RangeIgnoresReceiverPrefix, "isInRange", [inner, outer]) => {
            official(name, &[Range::of(inner)?.host().value()?, outer.clone()]).ok()
        }
        (Fault::RangeIgnoresLowV6Bits, "isInRange", [inner, outer]) => {
            let (inner, outer) = (Range::of(inner)?, Range::of(outer)?);
            // The prefix lengths are still compared in full, and an IPv4 one is below 64.
            let upper = Range { prefix: outer.prefix.min(64), ..outer };
            let inside = official(name, &[inner.value()?, upper.value()?]).ok()?;
            Some(Value::Bool(inside.boolean().ok()? && inner.prefix >= outer.prefix))
        }
        (Fault::IpClassIgnoresPrefix, "isLoopback" | "isMulticast", [range]) => {
            official(name, &[Range::of(range)?.host().value()?]).ok()
        }
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Range {
    address: IpAddr,
    prefix: u32,
}

impl Range {
    fn of(value: &Value) -> Option<Self> {
        let text = spelling("ip", value)?;
        let (address, prefix) = text.split_once('/')?;
        Some(Self { address: address.parse().ok()?, prefix: prefix.parse().ok()? })
    }

    fn value(self) -> Option<Value> {
        let address = match self.address {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => hexadecimal(address),
        };
        construct("ip", &format!("{address}/{}", self.prefix))
    }

    /// The range that holds this one's address and no other.
    fn host(self) -> Self {
        let prefix = if self.address.is_ipv4() { 32 } else { 128 };
        Self { prefix, ..self }
    }

    fn network(self) -> IpAddr {
        match self.address {
            IpAddr::V4(address) => {
                (address & Ipv4Addr::from_bits(!u32::MAX.unbounded_shr(self.prefix))).into()
            }
            IpAddr::V6(address) => {
                (address & Ipv6Addr::from_bits(!u128::MAX.unbounded_shr(self.prefix))).into()
            }
        }
    }
}

/// `Display` writes some addresses with a dotted tail, which Cedar rejects.
fn hexadecimal(address: Ipv6Addr) -> String {
    address.segments().map(|segment| format!("{segment:x}")).join(":")
}
