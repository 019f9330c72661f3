//! The mistakes that people make in a manifest, each as an edit to its text.

use std::sync::Arc;

use rust_decimal::Decimal;

use crate::input::{self, ErrorList, Node, Source, Span, yaml_text};
use crate::model::Shift::{self, Either, Narrows, Widens};
use crate::model::{Mutant, Operator as Mistake, Reach};
use crate::rulegate::engine::requirement::{
    Kind, Leaf, OPERATORS, Operator, Policy, Requirement, spelling,
};
use crate::rulegate::engine::time::{self, DAY, DAYS, Instant, MINUTE, SECOND};
use crate::rulegate::engine::value::{Scalar, Value};
use crate::rulegate::load::leaves::literal_of;
use crate::rulegate::load::manifest::Manifest;

pub(crate) fn list(manifest: &Manifest) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    let spans: Vec<Span> = manifest.policies.iter().map(|policy| policy.span).collect();
    for (index, (policy, node)) in manifest.policies.iter().zip(manifest.policy_nodes()).enumerate()
    {
        let mut edits =
            Edits { policy, index, manifest, negated: false, condition: 0, mutants: &mut mutants };
        edits.drop_item(
            manifest.document.root(),
            "policies",
            (&spans, index),
            Mistake::DeletePolicy,
            Narrows,
        );
        if let Some(root) = node.get("requirement") {
            edits.requirement(&policy.requirement, root, false);
        }
    }
    mutants
}

/// The policy as it reads after the edit, or nothing if the edit deletes it.
pub(crate) fn apply(policy: &Policy, mutant: &Mutant) -> Result<Option<Policy>, ErrorList> {
    if mutant.operator == Mistake::DeletePolicy {
        return Ok(None);
    }
    let indent = " ".repeat(mutant.source.place(policy.span.start).column.max(2) - 1);
    let edited = mutant.source.edited(policy.span, mutant.span, &mutant.replacement);
    let text = format!(
        "schemaVersion: 1\napplication: {{ id: a, name: a }}\npolicies:\n-\n{indent}{edited}\n"
    );
    Ok(Manifest::parse(&Arc::new(Source::new("", text)))?.policies.pop())
}

struct Edits<'a> {
    manifest: &'a Manifest,
    policy: &'a Policy,
    index: usize,
    /// Whether an odd number of `not`s lies above.
    negated: bool,
    /// The next condition in the policy.
    condition: usize,
    mutants: &'a mut Vec<Mutant>,
}

impl Edits<'_> {
    fn push(&mut self, span: Span, replacement: String, operator: Mistake, shift: Shift) {
        self.mutants.push(Mutant {
            policy: self.index,
            policy_id: self.policy.id.clone(),
            source: Arc::clone(&self.manifest.document.source),
            span,
            replacement,
            operator,
            shift: shift.reversed_if(self.negated),
            reach: Reach::Condition(self.condition),
        });
    }

    /// Sets or removes a key. Only a value on one line can be replaced where it stands.
    fn set(
        &mut self,
        map: Node<'_>,
        key: &str,
        value: Option<String>,
        operator: Mistake,
        shift: Shift,
    ) {
        match (map.get(key), value) {
            (Some(old), Some(new))
                if old.is_flow() || old.text().is_some() && !old.is_block_scalar() =>
            {
                self.push(old.span(), new, operator, shift);
            }
            (None, Some(new)) if map.written(key).is_none() => {
                let first = map.pairs().next().map_or(map.span(), |(name, _)| name.span()).start;
                let source = &self.manifest.document.source;
                let newline = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
                let indent = " ".repeat(source.place(first).column - 1);
                let separator =
                    if map.is_flow() { ", ".into() } else { format!("{newline}{indent}") };
                self.push(
                    Span::new(first, first),
                    format!("{key}: {new}{separator}"),
                    operator,
                    shift,
                );
            }
            (_, value) => {
                let others = map.pairs().filter(|(name, _)| name.raw_text() != key);
                let others = others.map(|(name, value)| (name.raw_text(), yaml_text::flow(value)));
                let rewritten = yaml_text::mapping(others.chain(value.map(|value| (key, value))));
                self.push(map.span(), rewritten, operator, shift);
            }
        }
    }

    fn drop_item(
        &mut self,
        map: Node<'_>,
        key: &str,
        item: (&[Span], usize),
        operator: Mistake,
        shift: Shift,
    ) {
        let Some((name, list)) = map.pairs().find(|(name, _)| name.raw_text() == key) else {
            return;
        };
        match item {
            ([_], _) => self.push(
                Span::new(name.span().end, list.span().end),
                ": []".into(),
                operator,
                shift,
            ),
            (items, index) => {
                self.push(Span::of_item(items, index), String::new(), operator, shift)
            }
        }
    }

    fn drop_each(&mut self, map: Node<'_>, key: &str, operator: Mistake, shift: Shift) {
        let Some(list) = map.get(key) else { return };
        let items: Vec<Span> = list.items().map(Node::span).collect();
        for index in 0..items.len() {
            if list.items().any(Node::is_block_scalar) {
                let kept = list.items().enumerate().filter(|(other, _)| *other != index);
                self.set(
                    map,
                    key,
                    Some(yaml_text::list(kept.map(|(_, it)| yaml_text::flow(it)))),
                    operator,
                    shift,
                );
            } else {
                self.drop_item(map, key, (&items, index), operator, shift);
            }
        }
    }

    fn requirement(&mut self, requirement: &Requirement, node: Node<'_>, under_not: bool) {
        let Some((key, body)) = node.pairs().find(|(key, _)| key.raw_text() == requirement.key)
        else {
            return;
        };
        match &requirement.kind {
            Kind::Leaf(leaf) => {
                if !under_not {
                    self.push(
                        node.span(),
                        format!("{{ not: {} }}", yaml_text::flow(node)),
                        Mistake::Negate,
                        Either,
                    );
                }
                self.leaf(leaf, node, requirement.key, body);
                self.condition += 1;
            }
            Kind::Not(child) => {
                self.push(node.span(), yaml_text::flow(body), Mistake::DropNot, Either);
                self.negated ^= true;
                self.requirement(child, body, true);
                self.negated ^= true;
            }
            Kind::All(children) | Kind::Any(children) => {
                let (other, shift) =
                    if requirement.key == "all" { ("any", Widens) } else { ("all", Narrows) };
                if children.len() > 1 {
                    let swapped = key.source_text().replace(requirement.key, other);
                    self.push(key.span(), swapped, Mistake::SwapAllAny, shift);
                    self.drop_each(node, requirement.key, Mistake::DropRequirement, shift);
                }
                for (child, node) in children.iter().zip(body.items()) {
                    self.requirement(child, node, false);
                }
            }
        }
    }

    fn leaf(&mut self, leaf: &Leaf, node: Node<'_>, key: &str, body: Node<'_>) {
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
        let holders = [(Some(body), true), (body.get("left"), false), (body.get("right"), true)];
        let mut compares_letters = false;
        for (holder, on_right) in holders {
            let Some((holder, (kind, literal))) = holder.and_then(|it| Some((it, literal_of(it)?)))
            else {
                continue;
            };
            let mut texts = literal.items().chain([literal]).filter_map(Node::text);
            compares_letters |= kind == Scalar::String
                && texts.any(|text| text.to_lowercase() != text.to_uppercase());
            self.literal(holder, kind, literal, operator, on_right);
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
        on_right: bool,
    ) {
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
