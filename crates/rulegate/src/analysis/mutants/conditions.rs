//! Edits within one condition of a manifest.

use precedent_base::input::{self, Node, yaml_text};
use precedent_base::model::Operator as Mistake;
use precedent_base::model::Shift::{self, Either, Narrows, Widens};
use rust_decimal::Decimal;

use super::{Edits, rewritten};
use crate::engine::requirement::{Attribute, Leaf, OPERATORS, Operator, spelling};
use crate::engine::time::{self, DAY, DAYS, Instant, MINUTE, SECOND};
use crate::engine::value::{Scalar, Value};
use crate::load::leaves::literal_of;

/// Where a literal stands in a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

impl Edits<'_> {
    /// `body` is the value of `key` in `node`.
    pub(super) fn leaf(&mut self, leaf: &Leaf, node: Node<'_>, key: &str, body: Node<'_>) {
        match leaf {
            Leaf::Permission(name) | Leaf::Role(name) => {
                let misspelt = yaml_text::scalar(&format!("{name}-x"));
                self.set(node, key, misspelt, Mistake::ChangeName, Either);
            }
            Leaf::Compare { operator, ignore_case, .. } => {
                self.comparison(body, *operator, *ignore_case);
            }
            Leaf::TimeWindow { days, start, end, zone } => {
                self.days(body, days);
                self.clock_edge(body, "start", *start, Narrows);
                self.clock_edge(body, "end", *end, Widens);
                if *zone != jiff::tz::TimeZone::UTC && zone.iana_name() != Some("Etc/UTC") {
                    self.set(body, "timeZone", "UTC".into(), Mistake::ChangeZone, Either);
                }
            }
            Leaf::DateTimeWindow { starts, ends } => self.dates(body, *starts, *ends),
            Leaf::ContextAge { stamp, maximum } => self.age(body, stamp, *maximum),
        }
    }

    fn days(&mut self, window: Node<'_>, is_listed: &[bool; 7]) {
        let (listed, others): (Vec<usize>, Vec<usize>) = (0..7).partition(|day| is_listed[*day]);
        if listed.len() > 1 {
            self.drop_each(window, "days", Mistake::DropDay, Narrows);
        }
        for added in others {
            let days = (0..7).filter(|day| is_listed[*day] || *day == added);
            let days = yaml_text::list(days.map(|day| DAYS[day].to_owned()));
            self.set(window, "days", days, Mistake::AddDay, Widens);
        }
    }

    /// `if_later` says whether moving this edge later widens or narrows the window.
    fn clock_edge(&mut self, window: Node<'_>, key: &str, edge: i64, if_later: Shift) {
        for (step, shift) in [(MINUTE, if_later), (DAY - MINUTE, if_later.reversed())] {
            let moved = format!("'{}'", time::clock_text(edge + step));
            self.set(window, key, moved, Mistake::MoveEdge, shift);
        }
    }

    fn dates(&mut self, window: Node<'_>, starts: Option<Instant>, ends: Option<Instant>) {
        for (key, edge, if_later) in [("startsAt", starts, Narrows), ("endsAt", ends, Widens)] {
            let Some(edge) = edge else { continue };
            for (moved, shift) in nudged(&Value::DateTime(edge), if_later) {
                self.set(window, key, moved.to_string(), Mistake::MoveEdge, shift);
            }
            if starts.is_some() && ends.is_some() {
                self.push(window.span(), rewritten(window, key, None), Mistake::DropEdge, Widens);
            }
        }
    }

    fn age(&mut self, body: Node<'_>, stamp: &Attribute, maximum: i64) {
        for (step, shift) in [(SECOND, Widens), (-SECOND, Narrows)] {
            if let Some(age) = maximum.checked_add(step).filter(|age| *age > 0) {
                let age = format!("'{}'", time::age_text(age));
                self.set(body, "maximumAge", age, Mistake::NudgeAge, shift);
            }
        }
        let other = if stamp.name == "authenticationTime" { "mfa" } else { "authentication" };
        self.set(body, "timestamp", other.into(), Mistake::SwapTimestamp, Either);
    }

    fn comparison(&mut self, body: Node<'_>, operator: Operator, ignore_case: bool) {
        for (other, mistake, shift) in confusable(operator) {
            self.set(body, "operator", spelling(OPERATORS, *other).into(), *mistake, *shift);
        }
        let holders = [
            (Some(body), Side::Right),
            (body.get("left"), Side::Left),
            (body.get("right"), Side::Right),
        ];
        let mut compares_letters = false;
        for (holder, side) in holders {
            let Some(holder) = holder else { continue };
            let Some((kind, literal)) = literal_of(holder) else { continue };
            compares_letters |= kind == Scalar::String && has_letters(literal);
            self.literal(holder, kind, literal, operator, side);
        }
        let if_ignored = if operator.is_mismatch() { Narrows } else { Widens };
        let (other, shift) = if ignore_case {
            ("ordinal", if_ignored.reversed())
        } else {
            ("ordinalIgnoreCase", if_ignored)
        };
        if ignore_case || compares_letters {
            self.set(body, "stringComparison", other.into(), Mistake::SwapStringComparison, shift);
        }
    }

    fn literal(
        &mut self,
        holder: Node<'_>,
        kind: Scalar,
        literal: Node<'_>,
        operator: Operator,
        side: Side,
    ) {
        if literal.kind() == input::Kind::List {
            let if_shorter = match (operator, side) {
                (Operator::NotIn, _) | (Operator::ContainsAll, Side::Right) => Widens,
                _ => Narrows,
            };
            return self.drop_each(holder, "value", Mistake::DropMember, if_shorter);
        }
        let Ok(value) = kind.read(literal.raw_text()) else { return };
        let if_larger = match operator {
            Operator::Less | Operator::LessOrEqual => Widens.reversed_if(side == Side::Left),
            Operator::Greater | Operator::GreaterOrEqual => Narrows.reversed_if(side == Side::Left),
            _ => Either,
        };
        for (moved, shift) in nudged(&value, if_larger) {
            self.set(holder, "value", moved.to_string(), Mistake::NudgeLiteral, shift);
        }
        let changed = match value {
            Value::String(text) => Value::String(format!("{text}-x").into()),
            Value::Boolean(truth) => Value::Boolean(!truth),
            _ => return,
        };
        self.set(holder, "value", changed.to_string(), Mistake::ChangeLiteral, Either);
    }
}

fn has_letters(literal: Node<'_>) -> bool {
    let mut texts = literal.items().chain([literal]).filter_map(Node::text);
    texts.any(|text| text.to_lowercase() != text.to_uppercase())
}

/// The values one unit above and below in the last written digit, each with its effect on access.
fn nudged(value: &Value, if_larger: Shift) -> Vec<(Value, Shift)> {
    let mut neighbours = Vec::new();
    for (sign, shift) in [(1, if_larger), (-1, if_larger.reversed())] {
        let moved = match value {
            Value::Number(number) => {
                number.checked_add(Decimal::new(sign, number.scale())).map(Value::Number)
            }
            Value::DateTime(instant) => {
                let step = if instant.since(Instant::ORDINARY) % SECOND == 0 { SECOND } else { 1 };
                instant.plus(sign * step).map(Value::DateTime)
            }
            _ => None,
        };
        neighbours.extend(moved.map(|moved| (moved, shift)));
    }
    neighbours
}

fn confusable(operator: Operator) -> &'static [(Operator, Mistake, Shift)] {
    use Operator as Op;
    const BOUNDARY: Mistake = Mistake::MoveBoundary;
    const REVERSE: Mistake = Mistake::ReverseComparison;
    const SWAP: Mistake = Mistake::SwapOperator;
    match operator {
        Op::Greater => &[(Op::GreaterOrEqual, BOUNDARY, Widens), (Op::Less, REVERSE, Either)],
        Op::GreaterOrEqual => {
            &[(Op::Greater, BOUNDARY, Narrows), (Op::LessOrEqual, REVERSE, Either)]
        }
        Op::Less => &[(Op::LessOrEqual, BOUNDARY, Widens), (Op::Greater, REVERSE, Either)],
        Op::LessOrEqual => &[(Op::Less, BOUNDARY, Narrows), (Op::GreaterOrEqual, REVERSE, Either)],
        Op::Equal => &[(Op::NotEqual, SWAP, Either)],
        Op::NotEqual => &[(Op::Equal, SWAP, Either)],
        Op::StartsWith | Op::EndsWith => {
            &[(Op::Contains, SWAP, Widens), (Op::Equal, SWAP, Narrows)]
        }
        Op::Contains => &[(Op::Equal, SWAP, Narrows)],
        Op::ContainsAny | Op::Intersects => &[(Op::ContainsAll, SWAP, Narrows)],
        Op::ContainsAll => &[(Op::ContainsAny, SWAP, Widens)],
        Op::In => &[(Op::NotIn, SWAP, Either)],
        Op::NotIn => &[(Op::In, SWAP, Either)],
        Op::Exists => &[(Op::IsNotNull, SWAP, Narrows)],
        Op::IsNotNull => &[(Op::Exists, SWAP, Widens)],
        Op::NotExists => &[(Op::IsNull, SWAP, Either)],
        Op::IsNull => &[(Op::NotExists, SWAP, Either)],
        Op::IsEmpty => &[(Op::IsNotEmpty, SWAP, Either)],
        Op::IsNotEmpty => &[(Op::IsEmpty, SWAP, Either)],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_moves_in_its_last_written_digit() {
        let number = |text| Scalar::Number.read(text).unwrap();
        assert_eq!(
            nudged(&number("1.50"), Narrows),
            [(number("1.51"), Narrows), (number("1.49"), Widens)]
        );
    }
}
