//! Edits within one condition of a manifest.

use rust_decimal::Decimal;

use super::Edits;
use crate::input::{self, Node, yaml_text};
use crate::model::Operator as Mistake;
use crate::model::Shift::{self, Either, Narrows, Widens};
use crate::rulegate::engine::requirement::{Leaf, OPERATORS, Operator, spelling};
use crate::rulegate::engine::time::{self, DAY, DAYS, Instant, MINUTE, SECOND};
use crate::rulegate::engine::value::{Scalar, Value};
use crate::rulegate::load::leaves::literal_of;

/// Where a literal stands in a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

impl Edits<'_> {
    pub(super) fn leaf(&mut self, leaf: &Leaf, node: Node<'_>, key: &str, body: Node<'_>) {
        match leaf {
            Leaf::Permission(name) | Leaf::Role(name) => {
                self.set(
                    node,
                    key,
                    Some(yaml_text::scalar(&format!("{name}-x"))),
                    Mistake::ChangeName,
                    Either,
                );
            }
            Leaf::Compare { operator, ignore_case, .. } => {
                self.comparison(body, *operator, *ignore_case)
            }
            Leaf::TimeWindow { days, start, end, zone } => {
                if days.iter().filter(|listed| **listed).count() > 1 {
                    self.drop_each(body, "days", Mistake::DropDay, Narrows);
                }
                for added in (0..7).filter(|day| !days[*day]) {
                    let listed = (0..7)
                        .filter(|day| days[*day] || *day == added)
                        .map(|day| DAYS[day].to_owned());
                    self.set(body, "days", Some(yaml_text::list(listed)), Mistake::AddDay, Widens);
                }
                for (key, edge, later) in [("start", start, Narrows), ("end", end, Widens)] {
                    for (step, shift) in [(MINUTE, later), (DAY - MINUTE, later.reversed_if(true))]
                    {
                        self.set(
                            body,
                            key,
                            Some(format!("'{}'", time::clock_text(edge + step))),
                            Mistake::MoveEdge,
                            shift,
                        );
                    }
                }
                if *zone != jiff::tz::TimeZone::UTC && zone.iana_name() != Some("Etc/UTC") {
                    self.set(body, "timeZone", Some("UTC".into()), Mistake::ChangeZone, Either);
                }
            }
            Leaf::DateTimeWindow { starts, ends } => {
                for (key, edge, later) in [("startsAt", starts, Narrows), ("endsAt", ends, Widens)]
                {
                    for (moved, is_later) in
                        edge.iter().flat_map(|edge| nudged(&Value::DateTime(*edge)))
                    {
                        self.set(
                            body,
                            key,
                            Some(moved.to_string()),
                            Mistake::MoveEdge,
                            later.reversed_if(!is_later),
                        );
                    }
                    if starts.is_some() && ends.is_some() {
                        self.set(body, key, None, Mistake::DropEdge, Widens);
                    }
                }
            }
            Leaf::ContextAge { stamp, maximum } => {
                for (step, shift) in [(SECOND, Widens), (-SECOND, Narrows)] {
                    if let Some(age) = maximum.checked_add(step).filter(|age| *age > 0) {
                        self.set(
                            body,
                            "maximumAge",
                            Some(format!("'{}'", time::age_text(age))),
                            Mistake::NudgeAge,
                            shift,
                        );
                    }
                }
                let other =
                    if stamp.name == "authenticationTime" { "mfa" } else { "authentication" };
                self.set(body, "timestamp", Some(other.into()), Mistake::SwapTimestamp, Either);
            }
        }
    }

    fn comparison(&mut self, body: Node<'_>, operator: Operator, ignore_case: bool) {
        for (other, name, shift) in confusable(operator) {
            self.set(body, "operator", Some(spelling(OPERATORS, *other).into()), *name, *shift);
        }
        let holders = [
            (Some(body), Side::Right),
            (body.get("left"), Side::Left),
            (body.get("right"), Side::Right),
        ];
        let mut compares_letters = false;
        for (holder, side) in holders {
            let Some((holder, (kind, literal))) = holder.and_then(|it| Some((it, literal_of(it)?)))
            else {
                continue;
            };
            let mut texts = literal.items().chain([literal]).filter_map(Node::text);
            compares_letters |= kind == Scalar::String
                && texts.any(|text| text.to_lowercase() != text.to_uppercase());
            self.literal(holder, kind, literal, operator, side);
        }
        let shift = Widens
            .reversed_if(matches!(operator, Operator::NotEqual | Operator::NotIn) != ignore_case);
        if ignore_case || compares_letters {
            let other = if ignore_case { "ordinal" } else { "ordinalIgnoreCase" };
            self.set(
                body,
                "stringComparison",
                Some(other.into()),
                Mistake::SwapStringComparison,
                shift,
            );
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
        let on_right = side == Side::Right;
        if literal.kind() == input::Kind::List {
            let shift = Narrows.reversed_if(
                operator == Operator::NotIn || operator == Operator::ContainsAll && on_right,
            );
            return self.drop_each(holder, "value", Mistake::DropMember, shift);
        }
        let Ok(value) = kind.read(literal.raw_text()) else { return };
        let larger = match operator {
            Operator::Less | Operator::LessOrEqual => Widens.reversed_if(!on_right),
            Operator::Greater | Operator::GreaterOrEqual => Narrows.reversed_if(!on_right),
            _ => Either,
        };
        for (moved, is_larger) in nudged(&value) {
            self.set(
                holder,
                "value",
                Some(moved.to_string()),
                Mistake::NudgeLiteral,
                larger.reversed_if(!is_larger),
            );
        }
        let changed = match value {
            Value::String(text) => Value::String(format!("{text}-x").into()),
            Value::Boolean(truth) => Value::Boolean(!truth),
            _ => return,
        };
        self.set(holder, "value", Some(changed.to_string()), Mistake::ChangeLiteral, Either);
    }
}

/// A value's neighbours in its last written digit, each with whether it is the larger.
fn nudged(value: &Value) -> Vec<(Value, bool)> {
    let moved = |sign: i64| match value {
        Value::Number(number) => {
            number.checked_add(Decimal::new(sign, number.scale())).map(Value::Number)
        }
        Value::DateTime(instant) => {
            let step = if instant.since(Instant::ORDINARY) % SECOND == 0 { SECOND } else { 1 };
            instant.plus(sign * step).map(Value::DateTime)
        }
        _ => None,
    };
    [1, -1].into_iter().filter_map(|sign| Some((moved(sign)?, sign > 0))).collect()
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
