//! Made-up values that look ordinary, and the boundary values that policies suggest.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use foldhash::HashSet;
use precedent_cedar::engine::{Policy, Request, extension};
use precedent_cedar::official::{
    BorrowedRestrictedExpr, Eid, EntityType, EntityUID, Expr, ExprKind, Extensions, Literal,
    PatternElem, RestrictedEvaluator, StaticallyTyped, Value, ValueKind,
};

const DATETIMES: [&str; 10] = [
    "2026-03-04T10:00:00Z",
    "2026-03-04T09:55:00Z",
    "2026-03-04T09:00:00Z",
    "2026-03-04T11:00:00Z",
    "2026-03-04T23:00:00Z",
    "2026-03-04T03:00:00Z",
    "2026-03-03T10:00:00Z",
    "2026-03-05T10:00:00Z",
    "2025-01-15T10:00:00Z",
    "2027-01-15T10:00:00Z",
];

/// Ordinary values of the same type as a scalar, the plainest first.
pub(crate) fn like(value: &Value) -> Vec<Value> {
    let built = |constructor: &str, texts: &[&str]| {
        texts.iter().filter_map(|text| extension::construct(constructor, text)).collect()
    };
    match &value.value {
        ValueKind::Lit(Literal::Bool(_)) => vec![false.into(), true.into()],
        ValueKind::Lit(Literal::Long(_)) => {
            [1, 0, 2, 10, 100, 1000, -1].map(|number: i64| number.into()).into()
        }
        ValueKind::Lit(Literal::String(_)) => vec!["example".into(), "other".into()],
        ValueKind::ExtensionValue(extension) => match &*extension.typename().to_string() {
            "datetime" => built("datetime", &DATETIMES),
            "duration" => built("duration", &["1h", "0s", "5m", "1d", "-1h", "30d", "400d"]),
            "decimal" => built("decimal", &["1.0", "0.0", "100.0", "-1.0"]),
            _ => built("ip", &["10.0.0.7", "203.0.113.7", "127.0.0.1", "2001:db8::7"]),
        },
        _ => Vec::new(),
    }
}

/// The same time of day on an ordinary date, for a date-time that a policy only asks the time of.
pub(crate) fn on_an_ordinary_day(value: &Value) -> Option<Value> {
    let day = extension::call("toDate", &[extension::construct("datetime", DATETIMES[0])?])?;
    extension::call("offset", &[day, extension::call("toTime", std::slice::from_ref(value))?])
}

pub(crate) fn same_type(a: &Value, b: &Value) -> bool {
    a.type_of() == b.type_of()
}

/// An entity that a request knows nothing of.
pub(crate) fn unused(name: &EntityType, request: &Request) -> EntityUID {
    let mut count = 1;
    loop {
        let uid = numbered(name, count);
        if request.store.get(&uid).is_none() && request.scope.iter().all(|it| **it != uid) {
            return uid;
        }
        count += 1;
    }
}

/// As in `User::"user-1"`.
pub(super) fn numbered(name: &EntityType, number: usize) -> EntityUID {
    let short = name.name().basename_as_ref().as_ref().to_lowercase();
    EntityUID::from_components(name.clone(), Eid::new(format!("{short}-{number}")), None)
}

/// A value and those just beside it. For a range of addresses, addresses come first, since a
/// client has one address.
pub(crate) fn with_neighbours(value: Value) -> Vec<Value> {
    if let ValueKind::Lit(Literal::Long(number)) = value.value {
        let steps = [0, 1, -1].into_iter();
        return steps.filter_map(|step| number.checked_add(step)).map(Value::from).collect();
    }
    let Some((constructor, text)) = extension::spelling(&value) else { return vec![value] };
    let build = |texts: Vec<String>| {
        texts.into_iter().filter_map(|text| extension::construct(&constructor, &text))
    };
    if constructor == "ip" {
        return build(addresses_around(&text)).chain([value]).collect();
    }
    let beside = extension::neighbours(&constructor, &text).into_iter().map(|(text, _)| text);
    [value].into_iter().chain(build(beside.collect())).collect()
}

/// The first and last address of a range, and the two just outside it.
fn addresses_around(range: &str) -> Vec<String> {
    let (address, prefix) = range.split_once('/').unwrap_or((range, ""));
    let (number, bits) = match address.parse() {
        Ok(IpAddr::V4(address)) => (u128::from(address.to_bits()), 32),
        Ok(IpAddr::V6(address)) => (address.to_bits(), 128),
        Err(_) => return Vec::new(),
    };
    let free_bits = bits - prefix.parse().unwrap_or(bits).min(bits);
    let mask = u128::MAX.checked_shr(128 - free_bits).unwrap_or(0);
    let (first, last) = (number & !mask, number | mask);
    let inside = if first == last { first } else { first + 1 };
    let text = |number: u128| match bits {
        32 => Some(Ipv4Addr::from_bits(number.try_into().ok()?).to_string()),
        _ => Some(Ipv6Addr::from_bits(number).to_string()),
    };
    let edges = [Some(inside), Some(last), last.checked_add(1), first.checked_sub(1), Some(first)];
    edges.into_iter().flatten().filter_map(text).collect()
}

pub(crate) fn constants<'p>(policies: impl Iterator<Item = &'p Policy>) -> Vec<Value> {
    let (mut seen, mut seen_clauses) = (HashSet::default(), HashSet::default());
    // The links of a template share its clauses.
    let clauses = policies
        .filter_map(|policy| policy.policy.non_scope_constraints())
        .filter(|it| seen_clauses.insert(std::ptr::from_ref(*it)));
    let found = clauses.flat_map(Expr::subexpressions).filter(|expr| {
        expr.subexpressions().nth(2).is_none() || matches!(expr.expr_kind(), ExprKind::Like { .. })
    });
    let values = found.flat_map(spelt_out).flat_map(with_neighbours);
    values.filter(|value| seen.insert(value.to_string())).collect()
}

/// The value of a constant, or strings that match a `like` pattern and that nearly do.
pub(crate) fn spelt_out(expr: &Expr) -> Vec<Value> {
    match expr.expr_kind() {
        ExprKind::Like { pattern, .. } => {
            let filled = |wildcard: &str| -> String {
                let piece = |element: &PatternElem| match element {
                    PatternElem::Char(letter) => letter.to_string(),
                    PatternElem::Wildcard => wildcard.into(),
                };
                pattern.iter().map(piece).collect()
            };
            let texts = [filled("x"), filled(""), filled("x") + "x", format!("x{}", filled("x"))];
            texts.map(|text| text.as_str().into()).into()
        }
        ExprKind::Lit(_) | ExprKind::ExtensionFunctionApp { .. } => {
            let Ok(constant) = BorrowedRestrictedExpr::new(expr) else { return Vec::new() };
            let evaluator = RestrictedEvaluator::new(Extensions::all_available());
            Vec::from_iter(evaluator.interpret(constant).ok())
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_gives_addresses_on_both_sides_of_its_edges() {
        assert_eq!(
            addresses_around("10.0.0.0/8"),
            ["10.0.0.1", "10.255.255.255", "11.0.0.0", "9.255.255.255", "10.0.0.0"]
        );
        assert_eq!(addresses_around("0.0.0.0/0"), ["0.0.0.1", "255.255.255.255", "0.0.0.0"]);
        assert_eq!(addresses_around("::1")[2], "::2");
    }
}
