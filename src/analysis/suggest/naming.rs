//! Says what a suggested test checks, in words that stay true when the policies are moved or reformatted.

use precedent_base::input::Span;
use precedent_base::model::{
    Clause, ConditionNote, Explanation, Focus, Mutant, Outcome, Policies, PolicyNote,
    PolicyOutline, RequirementNote, Truth,
};

const LONGEST_QUOTE: usize = 100;
const LONGEST_TOPIC: usize = 32;

/// What a test is called, before its id is made unique.
#[derive(Debug)]
pub(super) struct Title {
    pub(super) id: String,
    pub(super) description: String,
}

/// Why a policy came to its result, and a word for that.
#[derive(Debug)]
struct Reason<'a> {
    text: String,
    topic: &'a str,
}

/// `request` is decided differently by the mutant and the original.
pub(super) fn title<P: Policies>(policies: &P, mutant: &Mutant, request: &P::Request) -> Title {
    let explanation = policies.explain(request, Focus::EveryPolicy);
    let outline = policies.outline().unwrap_or_default();
    // A mutant's policy index refers to the first suite that has the policy, which may not be this
    // one.
    let holds_mutant = |policy: &&PolicyOutline| {
        policy.source.path == mutant.source.path && policy.id == mutant.policy_id
    };
    let outline = outline.iter().find(holds_mutant).or(outline.get(mutant.policy));
    let reason = outline.and_then(|outline| match &explanation {
        Explanation::Policies(notes) => cedar_reason(notes, outline, mutant),
        Explanation::Requirements(root) => rulegate_reason(root.as_ref()?, outline, mutant),
    });
    let (word, sentence) = match policies.decide(request).outcome {
        Outcome::Allow => ("allowed", "Allowed"),
        Outcome::Deny => ("denied", "Denied"),
        _ => ("indeterminate", "Indeterminate"),
    };
    let policy = &mutant.policy_id;
    let Some(reason) = reason else {
        return Title { id: format!("{policy}-{word}"), description: format!("{sentence}.") };
    };
    let mut topic = dashed(reason.topic);
    if topic.len() > LONGEST_TOPIC || policy.split('-').any(|part| part == topic) {
        topic.clear();
    }
    let parts = [policy.as_str(), &topic, word].into_iter().filter(|part| !part.is_empty());
    Title {
        id: parts.collect::<Vec<_>>().join("-"),
        description: format!("{sentence}: {}.", reason.text),
    }
}

fn cedar_reason<'a>(
    notes: &'a [PolicyNote],
    outline: &PolicyOutline,
    mutant: &Mutant,
) -> Option<Reason<'a>> {
    // Of a template's links, the one that got furthest.
    let progress = |note: &&PolicyNote| {
        let reached = note.conditions.iter().filter(|it| it.result != Truth::Skipped).count();
        (note.id == mutant.policy_id, note.result == Truth::True, reached)
    };
    let place = outline.place();
    let note = notes.iter().filter(|note| note.place == place).max_by_key(progress)?;
    let matters = |it: &&ConditionNote| match note.result {
        Truth::True => it.result != Truth::Skipped,
        _ => it.stopped_it,
    };
    let pairs = note.conditions.iter().zip(&outline.conditions);
    let mut edited = pairs.filter(|(_, span)| is_edited(**span, outline, mutant)).map(|it| it.0);
    let condition = edited.find(matters).or(note.conditions.iter().rfind(matters));
    let (result, link) = match note.result {
        Truth::True => ("applies", "when"),
        Truth::Error => ("fails to evaluate", "when"),
        _ => ("does not apply", "because"),
    };
    let text = format!("the {} `{}` {result}", note.effect.name(), note.id);
    let Some(condition) = condition else { return Some(Reason { text, topic: "" }) };
    let exception = if condition.clause == Clause::Unless { "its exception " } else { "" };
    let truth = if condition.result == Truth::Error { "an error" } else { condition.result.name() };
    Some(Reason {
        text: format!("{text} {link} {exception}{} is {truth}", quote(&condition.text)),
        topic: &condition.topic,
    })
}

fn rulegate_reason<'a>(
    root: &'a RequirementNote,
    outline: &PolicyOutline,
    mutant: &Mutant,
) -> Option<Reason<'a>> {
    let edited = outline.conditions.iter().filter(|span| is_edited(**span, outline, mutant));
    let places: Vec<_> = edited.map(|span| outline.source.place(span.start)).collect();
    let deciding = root.deciding();
    let note = deciding.iter().find(|note| places.contains(&note.place)).or(deciding.first())?;
    Some(Reason {
        text: format!("in `{}`, {} {}", outline.id, quote(&note.text), note.verdict()),
        topic: &note.topic,
    })
}

/// Whether an edit to a part of the policy touches this condition.
fn is_edited(condition: Span, policy: &PolicyOutline, mutant: &Mutant) -> bool {
    let is_partial = mutant.source.path == policy.source.path
        && policy.span.contains(mutant.span)
        && mutant.span.end < policy.span.end;
    let overlaps = condition.start < mutant.span.end && mutant.span.start < condition.end;
    mutant.condition == Some(condition) || is_partial && overlaps
}

fn quote(text: &str) -> String {
    let text = unwrapped(text);
    let cut = text.floor_char_boundary(LONGEST_QUOTE);
    format!("`{}{}`", &text[..cut], if cut < text.len() { "…" } else { "" })
}

/// An expression on one line, as it would be written there.
fn unwrapped(text: &str) -> String {
    let mut whole = String::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_call = line.starts_with('(') && whole.ends_with(char::is_alphanumeric);
        let is_attached =
            is_call || line.starts_with(['.', ')', ']']) || whole.ends_with(['(', '[']);
        if !whole.is_empty() && !is_attached {
            whole.push(' ');
        }
        whole.push_str(line);
    }
    whole
}

/// A name in lower case, with a dash between its words.
fn dashed(name: &str) -> String {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for letter in name.chars() {
        if follows_lower_case && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
        follows_lower_case = letter.is_lowercase();
    }
    spaced.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapped_expression_reads_as_one_line() {
        assert_eq!(
            unwrapped("now\n  .offset\n  (\n    shift\n  ) <=\n  end"),
            "now.offset(shift) <= end"
        );
    }

    #[test]
    fn a_name_of_any_style_gets_dashes() {
        let names = ["ownerId", "FINANCE_LEAD", "invoice.read", "has mfa"].map(dashed);
        assert_eq!(names, ["owner-id", "finance-lead", "invoice-read", "has-mfa"]);
    }
}
