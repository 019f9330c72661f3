//! The rules for each kind of requirement that has no children.

use precedent_base::input::{Code, Kind, Node};

use super::check::{At, Check};
use crate::engine::requirement::{
    Attribute, HOLDERS, Holder, Leaf, OPERATORS, Operand, Operator, STAMPS, token,
};
use crate::engine::time::{self, DAYS, Instant};
use crate::engine::value::{MOST_ELEMENTS, Scalar, VALUE_TYPES, Value, ValueType};

/// Each `stringComparison`, and whether it ignores letter case.
const COMPARISONS: &[(&str, bool)] = &[("ordinal", false), ("ordinalIgnoreCase", true)];

/// Each context property, and the type of its values.
const PROPERTIES: &[(&str, Scalar)] = &[
    ("authenticationMethod", Scalar::String),
    ("requestChannel", Scalar::String),
    ("networkZone", Scalar::String),
    ("tenantId", Scalar::String),
    ("organizationId", Scalar::String),
    ("identityType", Scalar::String),
    ("trustedDevice", Scalar::Boolean),
];

pub fn read(check: &mut Check, at: &At<'_, '_>) -> Option<Leaf> {
    match at.name() {
        "permission" => check.filled(at, "PERMISSION").map(|name| Leaf::Permission(name.into())),
        "role" => check.filled(at, "ROLE").map(|name| Leaf::Role(name.into())),
        "attribute" => attribute(check, at),
        "attributeComparison" => comparison(check, at),
        "timeWindow" => time_window(check, at),
        "dateTimeWindow" => date_time_window(check, at),
        "contextAge" => context_age(check, at),
        _ => context(check, at),
    }
}

fn attribute(check: &mut Check, at: &At<'_, '_>) -> Option<Leaf> {
    let left = reference(check, at, "ATTRIBUTE");
    let operator = check.token(&at.key("operator"), "ATTRIBUTE_OPERATOR", OPERATORS);
    let literal = if operator.is_some_and(Operator::is_unary) {
        refuse_literal(check, at);
        PartialOperand::default()
    } else {
        literal(check, at, "ATTRIBUTE")
    };
    if let (Some(operator), Some(_)) = (operator, literal.value_type)
        && !operator.accepts(None, literal.value_type)
    {
        let message = "this operator does not take a value of this `valueType`";
        check.error(&at.key("operator"), "ATTRIBUTE_OPERATOR_VALUE_TYPE_INVALID", message);
    }
    let compares_strings = operator
        .is_none_or(|operator| operator.is_textual() && literal.value_type.is_some_and(is_textual));
    let ignore_case = ignores_case(check, at, "ATTRIBUTE", compares_strings)?;
    let operator = operator?;
    let right = if operator.is_unary() { None } else { Some(literal.operand?) };
    Some(Leaf::Compare { left: left?, operator, right, ignore_case })
}

fn refuse_literal(check: &mut Check, at: &At<'_, '_>) {
    let (value_type, value) = (at.key("valueType"), at.key("value"));
    if !value_type.is_absent() {
        let message = "this operator takes no `valueType`";
        check.error(&value_type, "ATTRIBUTE_VALUE_TYPE_NOT_ALLOWED", message);
    }
    if value.written.is_some() {
        check.error(&value, "ATTRIBUTE_VALUE_NOT_ALLOWED", "this operator takes no `value`");
    }
}

fn comparison(check: &mut Check, at: &At<'_, '_>) -> Option<Leaf> {
    const STEM: &str = "ATTRIBUTE_COMPARISON";
    let left = operand(check, &at.key("left"), "ATTRIBUTE_COMPARISON_LEFT");
    let right = operand(check, &at.key("right"), "ATTRIBUTE_COMPARISON_RIGHT");
    let operator_at = at.key("operator");
    let operator = match check.token(&operator_at, "ATTRIBUTE_COMPARISON_OPERATOR", OPERATORS) {
        Some(operator) if operator.is_unary() => check.fail(
            &operator_at,
            &format!("{STEM}_OPERATOR_NOT_BINARY"),
            "this operator does not compare two operands",
        ),
        binary => binary,
    };
    if let (Some(left), Some(operator), Some(right)) = (&left, operator, &right)
        && !operator.accepts(left.value_type, right.value_type)
    {
        let message = "this operator does not take operands of these types";
        check.error(&operator_at, &format!("{STEM}_OPERAND_TYPE_INCOMPATIBLE"), message);
    }
    let mut types = left.iter().chain(&right).filter_map(|side| side.value_type);
    let compares_strings =
        operator.is_none_or(|operator| operator.is_textual() && types.all(is_textual));
    let ignore_case = ignores_case(check, at, STEM, compares_strings)?;
    Some(Leaf::Compare {
        left: left?.operand?,
        operator: operator?,
        right: Some(right?.operand?),
        ignore_case,
    })
}

/// One side of a comparison, as far as it could be read. A type is checked against the operator
/// even if the value has errors.
#[derive(Debug, Default)]
struct PartialOperand {
    /// The declared type, if the operand is a literal.
    value_type: Option<ValueType>,
    operand: Option<Operand>,
}

fn operand(check: &mut Check, at: &At<'_, '_>, side: &str) -> Option<PartialOperand> {
    const STEM: &str = "ATTRIBUTE_COMPARISON_OPERAND";
    check.present(at, side)?;
    let is_reference = !at.key("source").is_absent() || !at.key("name").is_absent();
    let is_literal = !at.key("valueType").is_absent() || at.key("value").written.is_some();
    if is_reference == is_literal {
        let message = "an operand has either `source` and `name`, or `valueType` and `value`";
        return check.fail(at, &format!("{STEM}_KIND_INVALID"), message);
    }
    if is_reference {
        return Some(PartialOperand { value_type: None, operand: reference(check, at, STEM) });
    }
    let literal = literal(check, at, STEM);
    if literal.value_type.is_some() { Some(literal) } else { None }
}

fn context(check: &mut Check, at: &At<'_, '_>) -> Option<Leaf> {
    use Operator::{Contains, EndsWith, Equal, In, NotEqual, NotIn, StartsWith};
    let property_at = at.key("property");
    let property = check.token(&property_at, "CONTEXT_PROPERTY", PROPERTIES);
    let operator = check.token(&at.key("operator"), "CONTEXT_OPERATOR", OPERATORS);
    let PartialOperand { value_type, operand } = literal(check, at, "CONTEXT");
    if let (Some(property), Some(operator), Some(value_type)) = (property, operator, value_type) {
        let fits = match operator {
            Equal | NotEqual => value_type == ValueType::One(property),
            Contains | StartsWith | EndsWith => {
                property == Scalar::String && value_type == ValueType::One(property)
            }
            In | NotIn => property == Scalar::String && value_type == ValueType::Many(property),
            _ => false,
        };
        if !fits {
            let message = "this property does not take this operator with this `valueType`";
            check.error(at, "CONTEXT_PROPERTY_OPERATOR_VALUE_INVALID", message);
        }
    }
    let compares_strings = property == Some(Scalar::String)
        && operator.is_some_and(Operator::is_textual)
        && value_type.is_some_and(is_textual);
    let ignore_case = ignores_case(check, at, "CONTEXT", compares_strings)?;
    let left =
        Operand::Attribute(Attribute { holder: Holder::Context, name: property_at.text()?.into() });
    Some(Leaf::Compare { left, operator: operator?, right: Some(operand?), ignore_case })
}

fn reference(check: &mut Check, at: &At<'_, '_>, stem: &str) -> Option<Operand> {
    let holder = check.token(&at.key("source"), &format!("{stem}_SOURCE"), HOLDERS);
    let name = check.filled(&at.key("name"), &format!("{stem}_NAME"));
    Some(Operand::Attribute(Attribute { holder: holder?, name: name?.into() }))
}

fn literal(check: &mut Check, at: &At<'_, '_>, stem: &str) -> PartialOperand {
    let value_type = check.token(&at.key("valueType"), &format!("{stem}_VALUE_TYPE"), VALUE_TYPES);
    let given = at.key("value");
    let operand = match (given.written, value_type) {
        (None, _) => check.fail(&given, &format!("{stem}_VALUE_REQUIRED"), "`value` is missing"),
        (_, None) => None,
        (_, Some(value_type)) => match value(check, &given, value_type) {
            Ok(value) => Some(Operand::Literal(value)),
            Err(why) => check.invalid(&given, &format!("{stem}_VALUE"), why),
        },
    };
    PartialOperand { value_type, operand }
}

fn value(check: &mut Check, at: &At<'_, '_>, value_type: ValueType) -> Result<Value, &'static str> {
    match (at.node().kind(), value_type) {
        (Kind::Null, ValueType::One(Scalar::Null)) => Ok(Value::Null),
        (_, ValueType::One(kind)) => check.scalar(at, kind),
        (Kind::List, ValueType::Many(kind)) if at.items().count() <= MOST_ELEMENTS => {
            let elements = at.items().map(|item| check.scalar(&item, kind));
            Ok(Value::Collection(elements.collect::<Result<_, _>>()?))
        }
        _ => Err("a collection is a list of at most 256 values"),
    }
}

fn is_textual(value_type: ValueType) -> bool {
    matches!(value_type, ValueType::One(Scalar::String) | ValueType::Many(Scalar::String))
}

/// Reads `stringComparison`.
fn ignores_case(
    check: &mut Check,
    at: &At<'_, '_>,
    stem: &str,
    compares_strings: bool,
) -> Option<bool> {
    let at = at.key("stringComparison");
    if at.is_absent() {
        return Some(false);
    }
    let ignore_case = check.given_token(&at, &format!("{stem}_STRING_COMPARISON"), COMPARISONS)?;
    if !compares_strings {
        let message = "`stringComparison` only applies where strings are compared";
        return check.fail(&at, &format!("{stem}_STRING_COMPARISON_NOT_ALLOWED"), message);
    }
    Some(ignore_case)
}

fn time_window(check: &mut Check, at: &At<'_, '_>) -> Option<Leaf> {
    const CLOCK: &str = "a time of day is written as in `08:30`";
    const ZONE: &str =
        "a zone is an IANA name such as `Europe/Paris` or a Windows id, in its exact letter case";
    let listed = at.key("days");
    if listed.items().next().is_none() {
        check.error(&listed, "TIME_WINDOW_DAYS_REQUIRED", "`days` needs at least one day");
    }
    let names: Vec<(&str, usize)> = DAYS.into_iter().zip(0..).collect();
    let mut days = [false; 7];
    for item in listed.items() {
        let Some(day) = check.given_token(&item, "TIME_WINDOW_DAY", &names) else { continue };
        if days[day] {
            check.error(&item, "TIME_WINDOW_DAY_DUPLICATE", "this day is listed twice");
        }
        days[day] = true;
    }
    let start = check.parsed(&at.key("start"), "TIME_WINDOW_START", time::clock_time, CLOCK);
    let end = check.parsed(&at.key("end"), "TIME_WINDOW_END", time::clock_time, CLOCK);
    if start.is_some() && start == end {
        check.error(at, "TIME_WINDOW_RANGE_INVALID", "`start` and `end` are the same");
    }
    let zone = check.parsed(&at.key("timeZone"), "TIME_WINDOW_TIME_ZONE", time::zone, ZONE);
    Some(Leaf::TimeWindow { days, start: start?, end: end?, zone: zone? })
}

fn date_time_window(check: &mut Check, at: &At<'_, '_>) -> Option<Leaf> {
    if at.key("startsAt").is_absent() && at.key("endsAt").is_absent() {
        let message = "a window needs `startsAt`, `endsAt` or both";
        return check.fail(at, "DATE_TIME_WINDOW_BOUNDARY_REQUIRED", message);
    }
    let mut bound = |key, stem| {
        let at = at.key(key);
        Instant::parse(at.text()?).or_else(|| check.invalid(&at, stem, Instant::SYNTAX))
    };
    let starts = bound("startsAt", "DATE_TIME_WINDOW_STARTS_AT");
    let ends = bound("endsAt", "DATE_TIME_WINDOW_ENDS_AT");
    if starts.zip(ends).is_some_and(|(start, end)| start >= end) {
        check.error(at, "DATE_TIME_WINDOW_RANGE_INVALID", "`startsAt` must be before `endsAt`");
    }
    Some(Leaf::DateTimeWindow { starts, ends })
}

fn context_age(check: &mut Check, at: &At<'_, '_>) -> Option<Leaf> {
    const AGE: &str =
        "an age is above zero and written as `[days.]hours:minutes:seconds`, as in `00:15:00`";
    let name = check.token(&at.key("timestamp"), "CONTEXT_AGE_TIMESTAMP", STAMPS);
    let age_at = at.key("maximumAge");
    let maximum = check.parsed(&age_at, "CONTEXT_AGE_MAXIMUM_AGE", time::age, AGE)?;
    let written = age_at.text()?;
    let unit = match written.matches(':').count() {
        0 => Some("a count of days"),
        1 if !written.contains('.') && maximum >= time::HOUR => Some("hours and minutes"),
        _ => None,
    };
    if let Some(unit) = unit {
        let message = format!(
            "RuleGate reads this `maximumAge` as {unit}; write `hours:minutes:seconds` in full, \
             as in `00:15:00`, or `days.hours:minutes:seconds`"
        );
        check.warn(&age_at, Code::AmbiguousAge, message);
    }
    Some(Leaf::ContextAge {
        stamp: Attribute { holder: Holder::Context, name: name?.into() },
        maximum,
    })
}

/// The literal of a valid `attribute`, `context` or operand.
pub(crate) fn literal_of(node: Node<'_>) -> Option<(Scalar, Node<'_>)> {
    let (ValueType::One(kind) | ValueType::Many(kind)) =
        token(VALUE_TYPES, node.get("valueType")?.text()?)?;
    Some((kind, node.get("value")?))
}
