//! Writes the Cedar condition that selects the requests which a candidate says are denied.

use precedent_cedar::engine::{Schema, Types};
use precedent_cedar::official::Expr;

use super::candidates::{Candidate, Form};
use crate::cedar::analysis::condition::{Check, Condition, guard, reads};

/// Empty if all requests are denied. Nothing if no form of it type-checks for all of them.
pub(super) fn text(candidate: &Candidate, schema: Option<&Schema>) -> Option<String> {
    let Some(schema) = schema else {
        return Some(denied_when(candidate.form, &with_guards(&candidate.condition, &|_| true)));
    };
    let is_optional =
        |read: &Expr| !candidate.envs.iter().all(|env| Types { schema, env }.is_always_there(read));
    let fits = |it: Expr| candidate.envs.iter().all(|env| schema.type_error(&it, env).is_none());
    let type_checks = |text: &String| text.is_empty() || text.parse().is_ok_and(fits);
    let forms = [candidate.condition.clone(), with_guards(&candidate.condition, &is_optional)];
    forms.iter().map(|it| denied_when(candidate.form, it)).find(type_checks)
}

fn denied_when(form: Form, condition: &Condition) -> String {
    match (form, condition) {
        (Form::NeverWhen, _) if *condition == Condition::TRUE => String::new(),
        (Form::OnlyIf, _) if *condition == Condition::FALSE => String::new(),
        (Form::NeverWhen, _) => cedar(condition),
        (Form::OnlyIf, Condition::Check(check)) => check.negated().text(),
        (Form::OnlyIf, _) => format!("!({})", cedar(condition)),
    }
}

fn with_guards(condition: &Condition, is_optional: &dyn Fn(&Expr) -> bool) -> Condition {
    condition.map(&|check| {
        let optional = reads(&check.expr).into_iter().filter(|read| is_optional(read));
        let guards = optional.filter_map(guard).map(|it| Check::of(&it));
        Condition::all(guards.chain([check.clone()]).map(Condition::Check))
    })
}

fn cedar(condition: &Condition) -> String {
    let is_absence =
        |part: &Condition| matches!(part, Condition::Check(it) if !it.holds && it.is_guard());
    let joined = |parts: &[Condition], operator: &str| {
        let part = |part: &Condition| match (part, cedar(part)) {
            (Condition::Check(_), text) => text,
            (Condition::Any(parts), text) if parts.iter().any(is_absence) => text,
            (_, text) => format!("({text})"),
        };
        parts.iter().map(part).collect::<Vec<_>>().join(operator)
    };
    match condition {
        Condition::Check(check) => check.text(),
        Condition::All(parts) if parts.is_empty() => "true".to_owned(),
        Condition::Any(parts) if parts.is_empty() => "false".to_owned(),
        Condition::All(parts) => joined(parts, " && "),
        // The validator accepts `!(e has a && e.a)`, and not `!(e has a) || !e.a`.
        Condition::Any(parts) if parts.iter().any(is_absence) => {
            format!("!({})", cedar(&condition.negated()))
        }
        Condition::Any(parts) => joined(parts, " || "),
    }
}
