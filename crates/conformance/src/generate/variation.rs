//! Changes a kept test a little. It works on text, so a test from any corpus will do.

use precedent_base::input::Span;
use precedent_cedar::formats::reference::{Parsed, Scene};
use precedent_cedar::formats::written::{Test, Text};
use precedent_cedar::syntax::notation::Notation;
use precedent_cedar::syntax::outline::{self, Form, Syntax, token_from};

use super::author::Author;
use super::rng::Rng;
use super::schema::Schema;
use crate::operators::CONSTRUCTORS;

/// Operators and methods that take the same operands.
const FAMILIES: [&str; 9] = [
    "< <= > >= ==",
    "== !=",
    "+ - *",
    "containsAll containsAny",
    "lessThan lessThanOrEqual greaterThan greaterThanOrEqual",
    "isIpv4 isIpv6 isLoopback isMulticast",
    "toMilliseconds toSeconds toMinutes toHours toDays",
    "when unless",
    "permit forbid",
];

/// A size limit, so that repeated variations do not grow without bound.
const LARGEST: usize = 4_000;

pub(super) fn vary(original: &Test, mut rng: Rng<'_>) -> Option<(Test, Parsed)> {
    if original.policies.notation != Notation::Cedar || original.policies.text.len() >= LARGEST {
        return None;
    }
    let mut test = original.clone();
    if rng.chance(30) {
        let [from, to] = [(); 2].map(|()| rng.below(test.requests.len()));
        let principal = test.requests.get(from)?.principal.clone();
        test.requests.get_mut(to)?.principal = principal;
    }
    let (scene, schema) = (Scene::new(&test).ok()?, Schema::default());
    let mut author = Author::new(rng, &schema, &scene);
    let mut text = test.policies.text.to_string();
    for _ in 0..author.rng.between(2, 6) {
        let (span, replacement) = change(&mut author, &text)?;
        text.replace_range(span.start..span.end, &replacement);
    }
    if *text == *original.policies.text {
        return None;
    }
    test.policies = Text::cedar(text);
    let parsed = scene.with_policies_of(&test).ok()?;
    Some((test, parsed))
}

fn change(author: &mut Author<'_, '_>, text: &str) -> Option<(Span, String)> {
    let slice = |span: Span| &text[span.start..span.end];
    let policy = author.rng.any(outline::policy_spans(text))?;
    let outline = outline::outline(text, policy)?;
    let Some(clause) = author.rng.any(&outline.clauses) else {
        let clause = format!("\nwhen {{ {} }}", author.guarded_condition(1));
        return Some((Span::new(policy.end - 1, policy.end - 1), clause));
    };
    if author.rng.chance(10) {
        let word = author.rng.pick(&[outline.effect, clause.keyword]);
        return Some((word, similar_word(&mut author.rng, slice(word))?));
    }
    let condition = author.rng.any(clause.body.conditions())?;
    let edits = author.rng.shuffled(condition.all());
    let Some((span, replacement)) = edits.into_iter().find_map(|part| edit(author, part, text))
    else {
        return Some((condition.span, format!("({})", author.guarded_condition(1))));
    };
    // Update the expected value, since such a comparison only catches bugs while it is true.
    if let (Form::Compare(operator), [left, right]) = (condition.form, &condition.parts[..])
        && slice(operator) == "=="
        && left.span.contains(span)
        && right.is_constant()
    {
        let left =
            [&text[left.span.start..span.start], &replacement, &text[span.end..left.span.end]]
                .concat();
        let expected = match author.value_of(&left) {
            Some(value) => author.rng.spelt(&value),
            None => slice(right.span).to_owned(),
        };
        return Some((condition.span, format!("{left} == {expected}")));
    }
    Some((span, replacement))
}

fn edit(author: &mut Author<'_, '_>, part: &Syntax, text: &str) -> Option<(Span, String)> {
    let (rng, slice) = (&mut author.rng, |span: Span| &text[span.start..span.end]);
    let operator = match part.form {
        Form::Number => return Some((part.span, rng.long().saturating_abs().to_string())),
        Form::Function(name) => {
            let constructor = CONSTRUCTORS.into_iter().find(|it| *it == slice(name))?;
            return Some((part.span, format!("{constructor}(\"{}\")", rng.argument(constructor))));
        }
        Form::Like(pattern) => {
            let at = rng.pick(&[pattern.start + 1, pattern.end - 1]);
            return Some((Span::new(at, at), rng.word("* a *b").into()));
        }
        Form::Compare(operator) | Form::Method(operator) => operator,
        Form::Sum | Form::Product => token_from(text, part.parts.first()?.span.end),
        _ => return None,
    };
    Some((operator, similar_word(rng, slice(operator))?))
}

/// Another word of the same family.
fn similar_word(rng: &mut Rng<'_>, word: &str) -> Option<String> {
    let family = FAMILIES.iter().rfind(|family| family.split(' ').any(|member| member == word))?;
    rng.any(family.split(' ').filter(|member| *member != word)).map(str::to_owned)
}
