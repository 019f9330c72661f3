//! Decimals, IP addresses, date-times and durations: to and from text, and their neighbours.

use jiff::SignedDuration;
use jiff::civil::DateTime;

use crate::official::{
    ExprKind, Extensions, FromNormalizedStr, FunctionName, Literal, PartialValue, RestrictedExpr,
    Value, ValueKind,
};

const UNIX_EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// Calls one of Cedar's extension functions or methods.
pub fn call(function: &str, arguments: &[Value]) -> Option<Value> {
    let function = Extensions::all_available()
        .func(&FunctionName::from_normalized_str(function).ok()?)
        .ok()?;
    match function.call(arguments).ok()? {
        PartialValue::Value(value) => Some(value),
        PartialValue::Residual(_) => None,
    }
}

pub fn construct(constructor: &str, text: &str) -> Option<Value> {
    call(constructor, &[text.into()])
}

pub fn constructor_of(type_name: &str) -> &str {
    if type_name == "ipaddr" { "ip" } else { type_name }
}

pub fn example(constructor: &str) -> &'static str {
    match constructor {
        "ip" => "10.0.0.7",
        "decimal" => "12.50",
        "datetime" => "2026-03-04T10:00:00Z",
        _ => "15m",
    }
}

/// The constructor and the text that give an extension value. Not every date-time has one.
pub fn spelling(value: &Value) -> Option<(String, String)> {
    let ValueKind::ExtensionValue(extension) = &value.value else { return None };
    let constructor = constructor_of(&extension.typename().to_string()).to_owned();
    let expr = RestrictedExpr::from(value.clone());
    if let ExprKind::ExtensionFunctionApp { args, .. } = expr.expr_kind()
        && let [only] = &args[..]
        && let ExprKind::Lit(Literal::String(text)) = only.expr_kind()
    {
        return Some((constructor, text.to_string()));
    }
    Some((constructor, datetime_text(milliseconds(value)?)?))
}

/// A duration's length, or a date-time's distance from 1970.
pub fn milliseconds(value: &Value) -> Option<i64> {
    let since_epoch =
        || call("durationSince", &[value.clone(), construct("datetime", "1970-01-01")?]);
    let length = |duration: Value| call("toMilliseconds", &[duration]);
    match length(value.clone()).or_else(|| length(since_epoch()?))?.value {
        ValueKind::Lit(Literal::Long(milliseconds)) => Some(milliseconds),
        _ => None,
    }
}

pub fn datetime_text(milliseconds: i64) -> Option<String> {
    let moment = UNIX_EPOCH
        .checked_add(SignedDuration::from_millis(milliseconds))
        .ok()
        .filter(|it| it.year() >= 0)?;
    Some(if moment.millisecond() == 0 { format!("{moment:.0}Z") } else { format!("{moment:.3}Z") })
}

pub fn duration_text(milliseconds: i64) -> String {
    let mut rest = milliseconds.unsigned_abs();
    let mut text = String::from(if milliseconds < 0 { "-" } else { "" });
    for (unit, size) in [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)]
    {
        if rest >= size {
            text += &format!("{}{unit}", rest / size);
            rest %= size;
        }
    }
    if milliseconds == 0 { "0s".into() } else { text }
}

/// A decimal's text as a count of ten-thousandths.
pub fn decimal_units(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once('.')?;
    format!("{whole}{fraction:0<4}").parse().ok()
}

pub fn decimal_text(units: i64) -> String {
    let (sign, size) = (if units < 0 { "-" } else { "" }, units.unsigned_abs());
    format!("{sign}{}.{:04}", size / 10_000, size % 10_000)
}

/// The values just above and below a constructor's argument, each with whether it is the larger. A
/// larger address range has a shorter prefix.
pub fn neighbours(constructor: &str, text: &str) -> Vec<(String, bool)> {
    let Some(value) = construct(constructor, text) else { return Vec::new() };
    let moved = |step: i64| match constructor {
        "decimal" => Some(decimal_text(decimal_units(text)?.checked_add(step)?)),
        "datetime" => datetime_text(milliseconds(&value)?.checked_add(step)?),
        "duration" => Some(duration_text(milliseconds(&value)?.checked_add(step)?)),
        _ => {
            let (address, prefix) = text
                .split_once('/')
                .unwrap_or((text, if text.contains(':') { "128" } else { "32" }));
            Some(format!("{address}/{}", prefix.parse::<i64>().ok()? - step))
        }
    };
    let steps = [1, -1].into_iter().filter_map(|step| Some((moved(step)?, step > 0)));
    steps.filter(|(text, _)| construct(constructor, text).is_some()).collect()
}
