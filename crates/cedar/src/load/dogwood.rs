//! Rewrites what AgentCore's policy language, Dogwood, adds to Cedar.
//!
//! A `when guardrails { … }` or `when temporal { … }` becomes `when { context has guardrails_1a2b… }`.
//! The attribute is optional, so a proof covers both results. Its name is a hash of the clause, so
//! two versions of a policy agree on it only if the clause is unchanged.

use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, Part, Source, Span};

use super::names::sha256_hex;
use crate::engine::TARGET_SEPARATOR;
use crate::engine::types::is_context;
use crate::official::{Expr, ExprKind};
use crate::syntax::tokens::tokens;

const KINDS: [&str; 2] = ["guardrails", "temporal"];
const OTHER_EFFECTS: [&str; 4] =
    ["suppressOutput", "redactInput", "redactOutput", "interruptOutput"];
const HASH_DIGITS: usize = 12;

/// The text as plain Cedar. Text that does not mention AgentCore stays as it is.
pub(crate) fn lowered(source: &Arc<Source>) -> Result<Arc<Source>, Diagnostic> {
    if !source.text.contains("AgentCore::") {
        return Ok(Arc::clone(source));
    }
    let tokens: Vec<(Span, &str)> = tokens(&source.text, 0).collect();
    let word = |index: usize| tokens.get(index).map_or("", |(_, word)| word);
    let (mut edits, mut index) = (Vec::new(), 0);
    while let Some(&(span, own)) = tokens.get(index) {
        if OTHER_EFFECTS.contains(&own) && word(index + 1) == "(" {
            let message = format!(
                "`{own}` changes what a tool gets or returns, which cannot be tested offline"
            );
            let error = Diagnostic::new(Category::Policies, Code::HostInvalid, message);
            return Err(error
                .help("keep it in a file of its own, and list that under `exclude`")
                .quoting(source, span.start));
        }
        if KINDS.contains(&own)
            && word(index + 1) == "{"
            && let Some(length) = block_length(&tokens[index + 1..])
        {
            let clause = &tokens[index..=index + length];
            let test = format!("context has {}", attribute(clause));
            // It may also stand inside an ordinary condition.
            let is_whole_clause = index > 0 && matches!(word(index - 1), "when" | "unless");
            let text = if is_whole_clause { format!("{{ {test} }}") } else { format!("({test})") };
            edits.push((span.to(clause[length].0), text));
            index += length;
        } else if own == "Action"
            && word(index + 1) == "::"
            && let Some(length) = gateway_prefix(word(index + 2), &source.text)
        {
            let start = tokens[index + 2].0.start + 1;
            edits.push((Span::new(start, start + length), String::new()));
        }
        index += 1;
    }
    if edits.is_empty() {
        return Ok(Arc::clone(source));
    }
    let (whole, mut text, mut done) = (Part::whole(source), Part::default(), 0);
    for (span, replacement) in edits {
        text.push_slice(&whole, Span::new(done, span.start));
        text.push_text(&replacement, span.start);
        done = span.end;
    }
    text.push_slice(&whole, Span::new(done, source.text.len()));
    Ok(text.into_source(source, 0))
}

/// The number of tokens up to the brace that closes the first one.
fn block_length(tokens: &[(Span, &str)]) -> Option<usize> {
    let mut depth = 0;
    let is_last = |(_, word): &(Span, &str)| {
        depth += i32::from(*word == "{") - i32::from(*word == "}");
        depth == 0
    };
    Some(tokens.iter().position(is_last)? + 1)
}

fn attribute(clause: &[(Span, &str)]) -> String {
    let words: Vec<&str> = clause.iter().map(|(_, word)| *word).collect();
    format!("{}_{}", words[0], &sha256_hex(&words.join(" "))[..HASH_DIGITS])
}

/// The length of the gateway's ARN before an action's id. The service takes the id with or without.
fn gateway_prefix(quoted_id: &str, text: &str) -> Option<usize> {
    let (first, _) = quoted_id.strip_prefix('"')?.split_once(TARGET_SEPARATOR)?;
    let is_arn = first.starts_with("arn:")
        || text.contains(&format!("Gateway::\"{first}\"")) && first.starts_with("${");
    is_arn.then_some(first.len() + TARGET_SEPARATOR.len())
}

/// The attributes of the context that stand for a condition's clauses.
pub fn clauses(condition: &Expr) -> Vec<String> {
    let attribute = |part: &Expr| match part.expr_kind() {
        ExprKind::HasAttr { expr, attr } if is_context(expr) && is_clause(attr) => {
            Some(attr.to_string())
        }
        _ => None,
    };
    condition.subexpressions().filter_map(attribute).collect()
}

pub(crate) fn is_clause(attribute: &str) -> bool {
    attribute.split_once('_').is_some_and(|(kind, digits)| {
        KINDS.contains(&kind)
            && digits.len() == HASH_DIGITS
            && digits.bytes().all(|it| it.is_ascii_hexdigit())
    })
}
