//! Edits that let a request through when it lacks what a `has` or a `hasTag` asks for.

use precedent_base::input::Span;
use precedent_base::model::Operator;
use precedent_base::model::Shift::{Narrows, Widens};
use precedent_cedar::syntax::outline::{Clause, Form, Syntax, token_from};
use precedent_cedar::syntax::tokens::tokens;

use super::Mutator;

/// An attribute or a tag that may be absent, as tokens.
#[derive(Debug, PartialEq, Eq)]
enum Optional<'p> {
    Attribute { owner: Vec<&'p str>, name: &'p str },
    Tag { owner: Vec<&'p str>, key: Vec<&'p str> },
}

/// One of several things that must all hold.
#[derive(Clone, Copy, Debug)]
struct Conjunct<'p> {
    syntax: &'p Syntax,
    /// Whether it is the body of an `unless`.
    is_negated: bool,
}

impl<'p> Mutator<'p> {
    /// Edits the guards among the operands of `&&`, and the negated guards among those of `||`.
    /// Only a guard that restricts access can fail open.
    pub(super) fn guards(&mut self, chain: &Syntax) {
        for (index, guard) in chain.parts.iter().enumerate() {
            let later = &chain.parts[index + 1..];
            let conjuncts: Vec<_> = later.iter().map(Conjunct::new).collect();
            match (chain.form, self.is_reversed, without_brackets(guard)) {
                (Form::And, false, _) => {
                    if let Some((last, text)) = self.opened(guard, &conjuncts) {
                        let span = guard.span.to(later[last].span);
                        self.push(span, text, Operator::FailOpen, Widens);
                    }
                }
                (Form::Or, true, Syntax { form: Form::Not, parts, .. }) => {
                    self.negated_guard(guard.span, &parts[0], later)
                }
                _ => {}
            }
        }
    }

    /// Edits the guards of a permit that protect a later clause.
    pub(super) fn guards_across_clauses(&mut self) {
        let clauses = &self.outline.clauses;
        for (index, clause) in clauses.iter().enumerate().filter(|(_, it)| !it.unless) {
            let own = conjuncts(clause);
            let mut all = own.clone();
            all.extend(clauses[index + 1..].iter().flat_map(conjuncts));
            for (position, guard) in own.iter().enumerate() {
                let Some((last, opened)) = self.opened(guard.syntax, &all[position + 1..]) else {
                    continue;
                };
                let last = position + 1 + last;
                let mut later_clauses = clauses[index + 1..].iter();
                let Some(end) = later_clauses.find(|it| it.span.contains(all[last].syntax.span))
                else {
                    continue;
                };
                let mut texts: Vec<_> =
                    own[..position].iter().map(|it| self.conjunct(*it)).collect();
                texts.push(opened);
                let rest = all[last + 1..].iter().filter(|it| end.span.contains(it.syntax.span));
                texts.extend(rest.map(|it| self.conjunct(*it)));
                self.reaching(clause.span);
                let text = format!("when {{ {} }}", texts.join(" && "));
                self.push(clause.span.to(end.span), text, Operator::FailOpen, Widens);
            }
        }
    }

    /// The index of the last `later` conjunct that needs the guard, and the text that replaces
    /// everything from the guard to there. It has to be an `if` to pass the validator.
    fn opened(&self, guard: &Syntax, later: &[Conjunct<'_>]) -> Option<(usize, String)> {
        let optional = self.asked_for(guard)?;
        let last = later.iter().rposition(|it| self.reads(it.syntax, &optional))?;
        let (mut guarded, mut texts) = (Vec::new(), Vec::new());
        for conjunct in &later[..=last] {
            if self.reads(conjunct.syntax, &optional) {
                guarded.push(self.conjunct(*conjunct));
            } else {
                texts.push(self.conjunct(*conjunct));
            }
        }
        let (guard, guarded) = (self.text(guard.span), guarded.join(" && "));
        texts.push(format!("(if {guard} then {guarded} else true)"));
        Some((last, texts.join(" && ")))
    }

    /// Turns `!(a has b) || bad` into `a has b && bad`.
    fn negated_guard(&mut self, whole: Span, guard: &Syntax, later: &[Syntax]) {
        let Some(optional) = self.asked_for(guard) else { return };
        let Some(last) = later.iter().rposition(|it| self.reads(it, &optional)) else { return };
        let mut texts = Vec::new();
        for operand in &later[..=last] {
            let text = self.text(operand.span);
            if self.reads(operand, &optional) {
                texts.push(format!("{} && {text}", self.text(guard.span)));
            } else {
                texts.push(text.to_owned());
            }
        }
        self.push(whole.to(later[last].span), texts.join(" || "), Operator::FailOpen, Narrows);
    }

    fn conjunct(&self, conjunct: Conjunct<'_>) -> String {
        let text = self.text(conjunct.syntax.span);
        match conjunct.syntax.form {
            _ if conjunct.is_negated => format!("!({text})"),
            Form::If | Form::Or => format!("({text})"),
            _ => text.to_owned(),
        }
    }

    /// The attribute or tag that a `has` or a `hasTag` tests for.
    fn asked_for(&self, guard: &Syntax) -> Option<Optional<'p>> {
        let guard = without_brackets(guard);
        match (guard.form, &guard.parts[..]) {
            (Form::Has, [owner]) => {
                let text = &self.statement.source.text;
                let keyword = token_from(text, owner.span.end);
                Some(self.attribute(owner, token_from(text, keyword.end)))
            }
            (Form::Method(name), [owner, key]) if self.text(name) == "hasTag" => {
                Some(Optional::Tag { owner: self.words(owner), key: self.words(key) })
            }
            _ => None,
        }
    }

    fn reads(&self, syntax: &Syntax, optional: &Optional<'p>) -> bool {
        syntax.all().into_iter().any(|part| match (part.form, &part.parts[..]) {
            (Form::Attribute(name), [owner]) => self.attribute(owner, name) == *optional,
            (Form::Method(name), [owner, key]) if self.text(name) == "getTag" => {
                Optional::Tag { owner: self.words(owner), key: self.words(key) } == *optional
            }
            _ => false,
        })
    }

    fn attribute(&self, owner: &Syntax, name: Span) -> Optional<'p> {
        Optional::Attribute { owner: self.words(owner), name: self.text(name).trim_matches('"') }
    }

    fn words(&self, syntax: &Syntax) -> Vec<&'p str> {
        tokens(self.text(without_brackets(syntax).span), 0).map(|(_, word)| word).collect()
    }
}

impl<'p> Conjunct<'p> {
    fn new(syntax: &'p Syntax) -> Self {
        Self { syntax, is_negated: false }
    }
}

fn conjuncts(clause: &Clause) -> Vec<Conjunct<'_>> {
    if clause.body.form == Form::And && !clause.unless {
        return clause.body.parts.iter().map(Conjunct::new).collect();
    }
    vec![Conjunct { syntax: &clause.body, is_negated: clause.unless }]
}

fn without_brackets(syntax: &Syntax) -> &Syntax {
    match (syntax.form, &syntax.parts[..]) {
        (Form::Brackets, [inner]) => without_brackets(inner),
        _ => syntax,
    }
}
