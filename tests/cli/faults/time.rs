//! The faults of `datetime` and `duration`.

use super::catalogue::Fault;
use super::extensions::{construct, official};
use super::value::Value;

const DAY: i64 = 86_400_000;

/// The faulty result of a call, or `None` if the official function should answer.
pub fn call(name: &str, args: &[Value], fault: Fault) -> Option<Value> {
    match (fault, name, args) {
        (Fault::ZoneOffsetIsReversed, "datetime", [Value::String(text)]) => {
            let (date, time) = text.split_once('T')?;
            let time =
                if time.contains('+') { time.replace('+', "-") } else { time.replace('-', "+") };
            construct(name, &format!("{date}T{time}"))
        }
        (Fault::DayRollsOver, "datetime", [Value::String(text)]) => {
            let day = text.get(8..10)?.parse::<i64>().ok().filter(|day| (29..=31).contains(day))?;
            let first = construct(name, &format!("{}01{}", &text[..8], &text[10..]))?;
            datetime(since_epoch(&first)? + (day - 1) * DAY)
        }
        (Fault::DaysSplitTowardsZero, "toDate", [instant]) => {
            datetime(since_epoch(instant)? / DAY * DAY)
        }
        (Fault::DaysSplitTowardsZero, "toTime", [instant]) => duration(since_epoch(instant)? % DAY),
        (Fault::DatetimeArithmeticWraps, "offset", [instant, span]) => {
            datetime(since_epoch(instant)?.wrapping_add(milliseconds(span)?))
        }
        (Fault::DatetimeArithmeticWraps, "durationSince", [end, start]) => {
            duration(since_epoch(end)?.wrapping_sub(since_epoch(start)?))
        }
        (Fault::DurationSignBindsFirstUnit, "duration", [Value::String(text)]) => {
            // Malformed text is still rejected: accepting it is the next fault.
            construct(name, text)?;
            duration(sum_of_terms(text.strip_prefix('-')?, "-", "")?)
        }
        (Fault::DurationUnitsInAnyOrder, "duration", [Value::String(text)]) => {
            let (sign, terms) = text.strip_prefix('-').map_or(("", &**text), |terms| ("-", terms));
            duration(sum_of_terms(terms, sign, sign)?)
        }
        (Fault::DurationConversionFloors, _, [span]) => {
            let unit = match name {
                "toSeconds" => 1_000,
                "toMinutes" => 60_000,
                "toHours" => 3_600_000,
                "toDays" => DAY,
                _ => return None,
            };
            Some(Value::Long(milliseconds(span)?.div_euclid(unit)))
        }
        _ => None,
    }
}

/// Adds up unsigned text such as `1h30m`, in milliseconds, one quantity and unit at a time.
fn sum_of_terms(text: &str, first_sign: &str, later_sign: &str) -> Option<i64> {
    let unit_start = text.find(|c: char| !c.is_ascii_digit()).filter(|&digits| digits > 0)?;
    let after_unit = text[unit_start..].trim_start_matches(|c: char| !c.is_ascii_digit());
    let term = text.strip_suffix(after_unit)?;
    let first = milliseconds(&construct("duration", &format!("{first_sign}{term}"))?)?;
    if after_unit.is_empty() {
        return Some(first);
    }
    first.checked_add(sum_of_terms(after_unit, later_sign, later_sign)?)
}

fn duration(milliseconds: i64) -> Option<Value> {
    construct("duration", &format!("{milliseconds}ms"))
}

fn datetime(since_epoch: i64) -> Option<Value> {
    official("offset", &[epoch()?, duration(since_epoch)?]).ok()
}

fn milliseconds(span: &Value) -> Option<i64> {
    official("toMilliseconds", std::slice::from_ref(span)).ok()?.long().ok()
}

fn since_epoch(instant: &Value) -> Option<i64> {
    milliseconds(&official("durationSince", &[instant.clone(), epoch()?]).ok()?)
}

fn epoch() -> Option<Value> {
    construct("datetime", "1970-01-01")
}
