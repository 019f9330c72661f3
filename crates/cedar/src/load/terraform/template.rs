//! Evaluates HCL's templates: quoted strings, heredocs and the files of `templatefile`.

use hcl_edit::template::{Directive, Element, ForDirective, IfDirective, Strip};
use precedent_base::input::Excerpt;

use super::state::{Evaluator, Scope};
use super::value::{Outcome, Text, Value, starts_policy};

/// Text under construction.
#[derive(Default)]
struct Output {
    text: String,
    /// Where an inserted value is written, if that value holds the policy.
    policy_origin: Option<Excerpt>,
}

impl Evaluator<'_> {
    pub fn template<'t>(
        &mut self,
        template: impl IntoIterator<Item = &'t Element>,
        origin: Excerpt,
        scope: &Scope,
    ) -> Outcome {
        let elements: Vec<&Element> = template.into_iter().collect();
        if let [Element::Interpolation(only)] = elements[..] {
            return self.evaluate(&only.expr, scope);
        }
        let mut output = Output::default();
        self.render(elements, (false, false), scope, &mut output)?;
        let has_own_policy = starts_policy(origin.source.slice(origin.span));
        let origin = output.policy_origin.filter(|_| !has_own_policy).unwrap_or(origin);
        Ok(Value::Text(Text { text: output.text.into(), origin: Some(origin) }))
    }

    /// `outer` says whether the markers before and after these elements have a `~` on this side.
    fn render<'t>(
        &mut self,
        elements: impl IntoIterator<Item = &'t Element>,
        outer: (bool, bool),
        scope: &Scope,
        output: &mut Output,
    ) -> Outcome<()> {
        let elements: Vec<&Element> = elements.into_iter().collect();
        for (index, element) in elements.iter().enumerate() {
            let length_before = output.text.len();
            match element {
                Element::Literal(literal) => {
                    let before = index.checked_sub(1).map(|index| strips(elements[index]).1);
                    let after = elements.get(index + 1).map(|next| strips(next).0);
                    let mut text = literal.as_str();
                    if before.unwrap_or(outer.0) {
                        text = strip_first_line(text);
                    }
                    if after.unwrap_or(outer.1) {
                        let end = hcl_edit::Span::span(literal).map_or(0, |span| span.end);
                        let written = scope.source.text.get(..end).unwrap_or_default();
                        text = strip_last_line(text, written);
                    }
                    output.text += text;
                }
                Element::Interpolation(interpolation) => {
                    let value = self.evaluate(&interpolation.expr, scope)?.to_text()?;
                    if output.policy_origin.is_none() && starts_policy(&value.text) {
                        output.policy_origin = value.origin;
                    }
                    output.text += &value.text;
                }
                Element::Directive(directive) => self.nested(|this| match &**directive {
                    Directive::If(directive) => this.render_if(directive, scope, output),
                    Directive::For(directive) => this.render_for(directive, scope, output),
                })?,
            }
            self.spend(output.text.len() - length_before + 1)?;
        }
        Ok(())
    }

    fn render_if(&mut self, it: &IfDirective, scope: &Scope, output: &mut Output) -> Outcome<()> {
        let (start, end) = (it.if_expr.strip, it.endif_expr.strip);
        let middle = it.else_expr.as_ref().map_or(end, |otherwise| otherwise.strip);
        let branch = |this: &mut Self, truth: bool, output: &mut Output| match &it.else_expr {
            _ if truth => this.render(&it.if_expr.template, between(start, middle), scope, output),
            Some(other) => this.render(&other.template, between(middle, end), scope, output),
            None => Ok(()),
        };
        let (truth, inputs) = self.condition(&it.if_expr.cond_expr, scope)?;
        self.note_branch(&it.if_expr.cond_expr, (truth, inputs), scope, |this| {
            let mut other = Output::default();
            branch(this, !truth, &mut other)?;
            Ok(Value::text(other.text))
        });
        branch(self, truth, output)
    }

    fn render_for(&mut self, it: &ForDirective, scope: &Scope, output: &mut Output) -> Outcome<()> {
        let start = &it.for_expr;
        let names = (start.key_var.as_ref().map(|name| name.as_str()), start.value_var.as_str());
        for round in self.rounds(names, &start.collection_expr, scope)? {
            let outer = between(start.strip, it.endfor_expr.strip);
            self.nested(|this| this.render(&start.template, outer, &round, output))?;
        }
        Ok(())
    }
}

fn between(before: Strip, after: Strip) -> (bool, bool) {
    (before.strip_end(), after.strip_start())
}

/// Whether an element starts, and ends, with a `~`.
fn strips(element: &Element) -> (bool, bool) {
    let (first, last) = match element {
        Element::Literal(_) => return (false, false),
        Element::Interpolation(interpolation) => (interpolation.strip, interpolation.strip),
        Element::Directive(directive) => match &**directive {
            Directive::If(it) => (it.if_expr.strip, it.endif_expr.strip),
            Directive::For(it) => (it.for_expr.strip, it.endfor_expr.strip),
        },
    };
    (first.strip_start(), last.strip_end())
}

/// Terraform splits a template's text into lines, and a `~` reaches only the line next to it. That
/// matters here, since a line break ends a Cedar comment.
fn strip_first_line(text: &str) -> &str {
    let line = text.split_inclusive('\n').next().unwrap_or_default();
    &text[line.len() - line.trim_start().len()..]
}

/// `written` ends as the text did before a heredoc's indentation was removed.
fn strip_last_line<'t>(text: &'t str, written: &str) -> &'t str {
    if text.ends_with('\n') && written.ends_with([' ', '\t']) {
        return text;
    }
    let line = text.split_inclusive('\n').next_back().unwrap_or_default();
    &text[..text.len() - line.len() + line.trim_end().len()]
}
