//! The expressions to ask an engine about, when it is wrong about a policy.

use cedar_policy::{PolicySet, Template};
use precedent_base::input::Span;
use precedent_base::model::Name;
use precedent_cedar::engine::render;
use precedent_cedar::formats::reference;
use precedent_cedar::official::{Value, ValueKind};
use precedent_cedar::syntax::outline::{self, Form, Syntax};

/// How many members of two collections are compared one by one.
const MOST_PAIRS: usize = 16;

/// A scope constraint or the body of a clause, as it is written.
pub(super) struct Condition {
    /// Its subexpressions, each before those that hold it. The last is the whole condition.
    pub(super) expressions: Vec<String>,
}

/// The conditions of the suspected policies, or of all if none is suspected.
pub(super) fn conditions(policies: &PolicySet, suspects: &[Name]) -> Vec<Condition> {
    let mut texts = Vec::new();
    for policy in policies.policies() {
        let id = reference::name(policy.id());
        let template = policy.template_id().and_then(|id| policies.template(id));
        if (suspects.is_empty() || suspects.iter().any(|it| *it == id))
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
    let mut conditions = Vec::new();
    for part in outline.scope.iter().filter(|part| part.is_constrained()) {
        let inner = part.relation.iter().flat_map(|(_, target)| inside_out(target));
        conditions.push(inner.chain([part.span]).collect());
    }
    conditions.extend(outline.clauses.iter().map(|clause| inside_out(&clause.body)));
    let condition = |spans: Vec<Span>| Condition {
        expressions: spans.iter().map(|span| text[span.start..span.end].to_owned()).collect(),
    };
    conditions.into_iter().map(condition).collect()
}

fn inside_out(syntax: &Syntax) -> Vec<Span> {
    let is_chain = matches!(syntax.form, Form::Sum | Form::Product | Form::And | Form::Or);
    let mut spans = Vec::new();
    for (index, part) in syntax.parts.iter().enumerate() {
        spans.extend(inside_out(part));
        // `a + b - c` holds `a + b`.
        if is_chain && index > 0 && index + 1 < syntax.parts.len() {
            spans.push(syntax.parts[0].span.to(part.span));
        }
    }
    spans.push(syntax.span);
    spans
}

/// The simpler operations that this one is defined by. If the engine is wrong about one of them,
/// that is the bug.
pub(super) fn definitions(operator: &str, operands: &[Value]) -> Vec<String> {
    let [left, right] = operands else { return Vec::new() };
    let mut pairs: Vec<(&Value, &str, &Value)> = Vec::new();
    match (operator, &left.value, &right.value) {
        ("is in", ..) => pairs.push((left, "in", right)),
        ("contains", ValueKind::Set(members), _) => {
            pairs.extend(members.iter().map(|member| (member, "==", right)));
        }
        (_, ValueKind::Set(ours), ValueKind::Set(theirs)) => {
            pairs.extend(ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, "==", b))));
        }
        (_, ValueKind::Record(ours), ValueKind::Record(theirs)) => {
            pairs.extend(ours.iter().filter_map(|(key, a)| Some((a, "==", theirs.get(key)?))));
        }
        _ => {}
    }
    let write = |(a, operator, b)| format!("{} {operator} {}", render::cedar(a), render::cedar(b));
    pairs.into_iter().take(MOST_PAIRS).map(write).collect()
}
