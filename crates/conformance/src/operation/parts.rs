//! The expressions to ask an engine about, when it is wrong about a policy.

use cedar_policy::{PolicySet, Template};
use precedent_base::input::Span;
use precedent_base::model::Name;
use precedent_cedar::engine::render;
use precedent_cedar::formats::reference;
use precedent_cedar::official::{Expr, ExprKind, Value, ValueKind};
use precedent_cedar::syntax::outline::{self, Form, Syntax};
use precedent_cedar::syntax::tokens::tokens;

use super::probe::{Probe, Prober};
use crate::behaviours::is_suspect;
use crate::operators;

/// A limit on the simpler expressions to try, since two sets have many pairs of members.
const MOST_SIMPLER: usize = 40;

/// The subexpressions of a scope constraint or of a clause's body, as they are written. Each comes
/// before those that contain it, so the last is the whole condition.
pub(super) type Condition = Vec<String>;

/// The conditions of the suspected policies, or of all if none is suspected.
pub(super) fn conditions(policies: &PolicySet, suspects: &[Name]) -> Vec<Condition> {
    let mut texts = Vec::new();
    for policy in policies.policies() {
        let id = reference::name(policy.id());
        let template = policy.template_id().and_then(|id| policies.template(id));
        if is_suspect(suspects, &id)
            && let Some(mut text) = template.map(Template::to_cedar).or_else(|| policy.to_cedar())
        {
            for (slot, uid) in policy.template_links().unwrap_or_default() {
                text = text.replace(&slot.to_string(), &format!(" {uid}"));
            }
            texts.push((id, text));
        }
    }
    texts.sort();
    texts.iter().flat_map(|(_, text)| of_policy(text)).collect()
}

fn of_policy(text: &str) -> Vec<Condition> {
    let Some(outline) = outline::outline(text, Span::new(0, text.len())) else { return Vec::new() };
    let mut conditions: Vec<Vec<Span>> = Vec::new();
    for part in outline.scope.iter().filter(|part| part.is_constrained()) {
        let inner = part.relation.iter().flat_map(|(_, target)| post_order(target));
        conditions.push(inner.chain([part.span]).collect());
    }
    conditions.extend(outline.clauses.iter().map(|clause| post_order(&clause.body)));
    let slice = |span: &Span| text[span.start..span.end].to_owned();
    conditions.iter().map(|spans| spans.iter().map(slice).collect()).collect()
}

fn post_order(syntax: &Syntax) -> Vec<Span> {
    let is_chain = matches!(syntax.form, Form::Sum | Form::Product | Form::And | Form::Or);
    let mut spans = Vec::new();
    for (index, part) in syntax.parts.iter().enumerate() {
        spans.extend(post_order(part));
        // `a + b - c` holds `a + b`.
        if is_chain && index > 0 && index + 1 < syntax.parts.len() {
            spans.push(syntax.parts[0].span.to(part.span));
        }
    }
    spans.push(syntax.span);
    spans
}

/// The simpler expressions that a wrong one rests on. If the engine is wrong about one of them, that
/// is the bug.
pub(super) fn simpler(prober: &Prober<'_>, probe: &Probe) -> Vec<String> {
    let mut simpler = escaped_strings(&probe.text);
    simpler.retain(|string| *string != probe.text);
    let (operator, operands) = operators::written(&probe.expr);
    let members = |operand| members(prober, operand);
    let equal = |a: &str, b: &str| format!("{} == {}", operand(a), operand(b));
    match (operator, &operands[..], &probe.result) {
        ("." | "getTag", _, Ok(value @ Value { value: ValueKind::ExtensionValue(_), .. })) => {
            simpler.push(render::cedar(value));
        }
        ("is in", [member, group], _) => simpler.push(format!(
            "{} in {}",
            operand(&member.to_string()),
            operand(&group.to_string())
        )),
        ("contains", [set, wanted], _) => {
            simpler.extend(members(set).iter().map(|(_, it)| equal(it, &wanted.to_string())));
        }
        ("==" | "!=" | "containsAll" | "containsAny", [left, right], _) => {
            let theirs = members(right);
            for (key, ours) in members(left) {
                simpler
                    .extend(theirs.iter().filter(|it| it.0 == key).map(|it| equal(&ours, &it.1)));
            }
        }
        _ => {}
    }
    simpler.truncate(MOST_SIMPLER);
    simpler
}

/// An expression, in brackets if it may need them.
fn operand(text: &str) -> String {
    let is_simple = text.parse::<Expr>().is_ok_and(|expr| {
        use ExprKind::{ExtensionFunctionApp, GetAttr, Lit, Record, Set, Var};
        matches!(
            expr.expr_kind(),
            Lit(_) | Var(_) | Set(_) | Record(_) | GetAttr { .. } | ExtensionFunctionApp { .. }
        )
    });
    if is_simple { text.to_owned() } else { format!("({text})") }
}

/// The entries of a record, or the members of a set with empty keys. A literal's are listed as
/// written, since their order and their repeats may matter.
fn members(prober: &Prober<'_>, collection: &Expr) -> Vec<(String, String)> {
    match (collection.expr_kind(), prober.evaluate(collection).map(|it| it.value)) {
        (ExprKind::Set(members), _) => {
            members.iter().map(|it| (String::new(), it.to_string())).collect()
        }
        (ExprKind::Record(fields), _) => {
            fields.iter().map(|(key, it)| (key.to_string(), it.to_string())).collect()
        }
        (_, Ok(ValueKind::Set(members))) => {
            members.iter().map(|it| (String::new(), render::cedar(it))).collect()
        }
        (_, Ok(ValueKind::Record(fields))) => {
            fields.iter().map(|(key, it)| (key.to_string(), render::cedar(it))).collect()
        }
        _ => Vec::new(),
    }
}

/// The strings with an escape in Cedar text. Names, ids and patterns are read as strings too.
pub(super) fn escaped_strings(text: &str) -> Vec<String> {
    let strings =
        tokens(text, 0).filter(|(_, token)| token.starts_with('"') && token.contains('\\'));
    strings.map(|(_, token)| token.to_owned()).collect()
}
