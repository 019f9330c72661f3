//! Decides a request as RuleGate's engine does.

use precedent_base::model::{Decision, Name, Outcome};

use super::requirement::{Kind, Leaf, Operand, Operator, Policy, Request, Requirement};
use super::value::Value;

/// An outcome and its failure codes, one bit for each of `CODES`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub outcome: Outcome,
    codes: u16,
}

/// Sorted, which is how they are reported.
const CODES: [&str; 12] = [
    "RULEGATE_ATTRIBUTE_COMPARISON_NOT_SATISFIED",
    "RULEGATE_ATTRIBUTE_NOT_FOUND",
    "RULEGATE_ATTRIBUTE_OPERATOR_NOT_SUPPORTED",
    "RULEGATE_ATTRIBUTE_TYPE_MISMATCH",
    "RULEGATE_CONTEXT_AGE_NOT_SATISFIED",
    "RULEGATE_CONTEXT_TIMESTAMP_IN_FUTURE",
    "RULEGATE_DATE_TIME_WINDOW_NOT_SATISFIED",
    "RULEGATE_MISSING_PERMISSION",
    "RULEGATE_MISSING_ROLE",
    "RULEGATE_NEGATED_REQUIREMENT_SATISFIED",
    "RULEGATE_NO_MATCHING_POLICY",
    "RULEGATE_TIME_WINDOW_NOT_SATISFIED",
];

const ALLOW: Verdict = Verdict { outcome: Outcome::Allow, codes: 0 };
const NOT_SATISFIED: Verdict = Verdict::new(Outcome::Deny, 0);
const NOT_FOUND: Verdict = Verdict::new(Outcome::Deny, 1);
const NOT_SUPPORTED: Verdict = Verdict::new(Outcome::Indeterminate, 2);
const TYPE_MISMATCH: Verdict = Verdict::new(Outcome::Indeterminate, 3);
const TOO_OLD: Verdict = Verdict::new(Outcome::Deny, 4);
const IN_FUTURE: Verdict = Verdict::new(Outcome::Indeterminate, 5);
const OUTSIDE_DATES: Verdict = Verdict::new(Outcome::Deny, 6);
const MISSING_PERMISSION: Verdict = Verdict::new(Outcome::Deny, 7);
const MISSING_ROLE: Verdict = Verdict::new(Outcome::Deny, 8);
const NEGATED: Verdict = Verdict::new(Outcome::Deny, 9);
const NO_POLICY: Verdict = Verdict::new(Outcome::Deny, 10);
const OUTSIDE_HOURS: Verdict = Verdict::new(Outcome::Deny, 11);

impl Requirement {
    pub fn decide(&self, request: &Request) -> Verdict {
        self.observe(request, &mut |_, _| {})
    }

    /// Decides, and shows each requirement that is evaluated to `observer`, children first.
    pub fn observe(&self, request: &Request, observer: &mut impl FnMut(&Self, Verdict)) -> Verdict {
        let verdict = match &self.kind {
            Kind::Leaf(leaf) => leaf.decide(request),
            Kind::Not(child) => match child.observe(request, observer) {
                Verdict { outcome: Outcome::Allow, .. } => NEGATED,
                Verdict { outcome: Outcome::Deny, .. } => ALLOW,
                undecided => undecided,
            },
            Kind::All(children) => all(children, request, observer),
            Kind::Any(children) => any(children, request, observer),
        };
        observer(self, verdict);
        verdict
    }
}

/// Every child is evaluated, so that all failures are reported.
fn all(
    children: &[Requirement],
    request: &Request,
    observer: &mut impl FnMut(&Requirement, Verdict),
) -> Verdict {
    let mut failures = ALLOW;
    for child in children {
        failures = failures.joined(child.observe(request, observer), Outcome::Deny);
    }
    failures
}

/// Evaluation stops at the first child that allows.
fn any(
    children: &[Requirement],
    request: &Request,
    observer: &mut impl FnMut(&Requirement, Verdict),
) -> Verdict {
    let mut failures = ALLOW;
    for child in children {
        let verdict = child.observe(request, observer);
        if verdict == ALLOW {
            return ALLOW;
        }
        failures = failures.joined(verdict, Outcome::Indeterminate);
    }
    failures
}

impl Leaf {
    pub fn decide(&self, request: &Request) -> Verdict {
        let now = request.now;
        match self {
            Self::Permission(name) => MISSING_PERMISSION.unless(request.permissions.contains(name)),
            Self::Role(name) => MISSING_ROLE.unless(request.roles.contains(name)),
            Self::Compare { left, operator, right, ignore_case } => {
                let Some(left) = left.value(request) else {
                    return NOT_FOUND.unless(*operator == Operator::NotExists);
                };
                let Some(right) = right else { return unary(*operator, left) };
                let Some(right) = right.value(request) else { return NOT_FOUND };
                binary(&left.folded_if(*ignore_case), *operator, &right.folded_if(*ignore_case))
            }
            Self::TimeWindow { days, start, end, zone } => {
                let (day, time) = now.local_time(zone);
                OUTSIDE_HOURS.unless(if start < end {
                    days[day] && (*start..*end).contains(&time)
                } else {
                    // A window that runs past midnight belongs to the day on which it starts.
                    let yesterday = (day + 6) % 7;
                    days[day] && time >= *start || days[yesterday] && time < *end
                })
            }
            Self::DateTimeWindow { starts, ends } => OUTSIDE_DATES.unless(
                starts.is_none_or(|start| start <= now) && ends.is_none_or(|end| now < end),
            ),
            Self::ContextAge { stamp, maximum } => match request.attribute(stamp) {
                None => NOT_FOUND,
                Some(Value::DateTime(stamp)) if *stamp > now => IN_FUTURE,
                Some(Value::DateTime(stamp)) => TOO_OLD.unless(now.since(*stamp) <= *maximum),
                Some(_) => TYPE_MISMATCH,
            },
        }
    }
}

impl Operand {
    fn value<'a>(&'a self, request: &'a Request) -> Option<&'a Value> {
        match self {
            Self::Attribute(attribute) => request.attribute(attribute),
            Self::Literal(value) => Some(value),
        }
    }
}

fn unary(operator: Operator, value: &Value) -> Verdict {
    NOT_SATISFIED.unless(match (operator, value) {
        (Operator::Exists, _) => true,
        (Operator::NotExists, _) => false,
        (Operator::IsNull, _) => *value == Value::Null,
        (Operator::IsNotNull, _) => *value != Value::Null,
        (_, Value::Collection(elements)) => elements.is_empty() == (operator == Operator::IsEmpty),
        _ => return NOT_SUPPORTED,
    })
}

fn binary(left: &Value, operator: Operator, right: &Value) -> Verdict {
    use Operator as Op;
    match (operator, left) {
        (Op::Contains, Value::String(_)) => scalars(left, operator, right),
        (Op::Contains, _) => membership(right, operator, left),
        (Op::In | Op::NotIn, _) => membership(left, operator, right),
        (Op::ContainsAny | Op::Intersects | Op::ContainsAll, _) => overlap(left, operator, right),
        _ => scalars(left, operator, right),
    }
}

fn membership(wanted: &Value, operator: Operator, collection: &Value) -> Verdict {
    let (Some(_), Value::Collection(elements)) = (wanted.scalar(), collection) else {
        return NOT_SUPPORTED;
    };
    if holds_other_kind(elements, wanted) {
        return TYPE_MISMATCH;
    }
    let is_member = elements.contains(wanted);
    NOT_SATISFIED.unless(if operator == Operator::NotIn { !is_member } else { is_member })
}

fn overlap(held: &Value, operator: Operator, wanted: &Value) -> Verdict {
    let (Value::Collection(held), Value::Collection(wanted)) = (held, wanted) else {
        return NOT_SUPPORTED;
    };
    if wanted.first().is_some_and(|first| holds_other_kind(held, first)) {
        return TYPE_MISMATCH;
    }
    NOT_SATISFIED.unless(match operator {
        Operator::ContainsAll => wanted.iter().all(|element| held.contains(element)),
        _ => wanted.iter().any(|element| held.contains(element)),
    })
}

fn holds_other_kind(elements: &[Value], wanted: &Value) -> bool {
    elements.first().is_some_and(|element| element.scalar() != wanted.scalar())
}

fn scalars(left: &Value, operator: Operator, right: &Value) -> Verdict {
    use Operator as Op;
    use Value::{Collection, DateTime, Number, String};
    if left.scalar() != right.scalar() {
        return TYPE_MISMATCH;
    }
    NOT_SATISFIED.unless(match (operator, left, right) {
        (_, Collection(_), _) => return NOT_SUPPORTED,
        (Op::Equal, ..) => left == right,
        (Op::NotEqual, ..) => left != right,
        (Op::Contains, String(text), String(part)) => text.contains(part.as_str()),
        (Op::StartsWith, String(text), String(part)) => text.starts_with(part.as_str()),
        (Op::EndsWith, String(text), String(part)) => text.ends_with(part.as_str()),
        (Op::Greater, Number(_) | DateTime(_), _) => left > right,
        (Op::GreaterOrEqual, Number(_) | DateTime(_), _) => left >= right,
        (Op::Less, Number(_) | DateTime(_), _) => left < right,
        (Op::LessOrEqual, Number(_) | DateTime(_), _) => left <= right,
        _ => return NOT_SUPPORTED,
    })
}

impl Verdict {
    const fn new(outcome: Outcome, code: usize) -> Self {
        Self { outcome, codes: 1 << code }
    }

    /// This failure, unless the condition holds.
    fn unless(self, holds: bool) -> Self {
        if holds { ALLOW } else { self }
    }

    /// Merges the failure codes. If either failure has the outcome `stronger`, so does the result.
    fn joined(self, other: Self, stronger: Outcome) -> Self {
        let prevails = self.outcome == stronger || other.outcome == Outcome::Allow;
        Self {
            outcome: if prevails { self.outcome } else { other.outcome },
            codes: self.codes | other.codes,
        }
    }

    pub fn codes(self) -> Vec<Name> {
        let listed = CODES.iter().enumerate().filter(|(bit, _)| self.codes & (1 << bit) != 0);
        listed.map(|(_, code)| Name::new_static(code)).collect()
    }

    fn decision(self, policy: Option<&Name>) -> Decision {
        Decision { reasons: self.codes(), policy: policy.cloned(), ..Decision::of(self.outcome) }
    }
}

pub fn decide(policy: Option<&Policy>, request: &Request) -> Decision {
    match policy {
        Some(policy) => policy.requirement.decide(request).decision(Some(&policy.id)),
        None => NO_POLICY.decision(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(texts: &[&str]) -> Value {
        Value::Collection(texts.iter().map(|text| Value::String((*text).into())).collect())
    }

    #[test]
    fn an_empty_collection_fits_any_kind() {
        let truth = Value::Boolean(true);
        assert_eq!(binary(&truth, Operator::NotIn, &texts(&[])), ALLOW);
        assert_eq!(binary(&truth, Operator::NotIn, &texts(&["a"])), TYPE_MISMATCH);
        assert_eq!(binary(&texts(&[]), Operator::ContainsAll, &texts(&[])), ALLOW);
        assert_eq!(binary(&texts(&[]), Operator::ContainsAny, &texts(&[])), NOT_SATISFIED);
    }

    #[test]
    fn joined_failures_keep_every_code() {
        let both = MISSING_ROLE.joined(TYPE_MISMATCH, Outcome::Deny);
        assert_eq!(both.outcome, Outcome::Deny);
        assert_eq!(both.codes(), ["RULEGATE_ATTRIBUTE_TYPE_MISMATCH", "RULEGATE_MISSING_ROLE"]);
        let either = MISSING_ROLE.joined(TYPE_MISMATCH, Outcome::Indeterminate);
        assert_eq!(either.outcome, Outcome::Indeterminate);
    }
}
