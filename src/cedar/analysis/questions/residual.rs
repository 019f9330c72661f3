//! What is left of a policy's clauses, in its author's words, once the known parts are taken out.

use precedent_base::input::{Place, Source, Span};
use precedent_base::model::{Effect, Name, Possible};
use precedent_cedar::engine::{Host, Policy, Statement, trace};
use precedent_cedar::syntax::outline::{Form, Outline, Syntax};
use precedent_cedar::syntax::tokens::tokens;

use super::evaluation::Evaluation;

/// A permit that allows a request, or a forbid that may deny it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reason {
    pub(crate) policy: Name,
    pub(crate) forbids: bool,
    pub(crate) place: Place,
    /// What is left of its `when` and `unless` clauses, on one line. Empty if it always applies.
    pub(crate) clauses: String,
    /// The unknown conditions in them.
    pub(crate) conditions: Vec<Condition>,
}

/// A condition whose result is unknown, and on which a grant depends.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Condition {
    pub(crate) text: String,
    pub(crate) place: Place,
    /// The result that favours the grant. The test of an `if` has none.
    pub(crate) needs: Option<bool>,
}

impl Reason {
    /// The host's own rule: it allows by default or, given a `failing` policy, denies if that fails.
    pub(super) fn of_host(host: Host, place: Place, failing: Option<&Name>) -> Self {
        let failure = failing.map(|id| format!("{id} fails to evaluate"));
        let condition = |text| Condition { text, place: place.clone(), needs: Some(false) };
        Self {
            policy: format!("({})", host.name()).into(),
            forbids: failure.is_some(),
            clauses: failure.as_ref().map(|it| format!("when {it}")).unwrap_or_default(),
            conditions: failure.map(condition).into_iter().collect(),
            place,
        }
    }
}

/// For a policy whose scope is met, and that may apply.
pub(super) fn reason(
    policy: &Policy,
    result: Possible,
    statement: &Statement,
    evaluation: &Evaluation<'_>,
) -> Reason {
    let forbids = policy.effect == Effect::Forbid;
    let (mut clauses, mut conditions) = (Vec::new(), Vec::new());
    if result == Possible::TRUE {
        // Nothing is left.
    } else if let Some(outline) = statement.outline() {
        let walk = Walk { outline, source: &statement.source, evaluation };
        for clause in &outline.clauses {
            let residual = walk.residual(&clause.body, Some(forbids == clause.unless));
            if !residual.result.is_certain() {
                let keyword = if clause.unless { "unless" } else { "when" };
                clauses.push(format!("{keyword} {{ {} }}", residual.text));
                conditions.extend(residual.conditions);
            }
        }
    } else if let Some(whole) = policy.policy.non_scope_constraints() {
        clauses.push(format!("when {{ {whole} }}"));
        let place = statement.place();
        conditions.push(Condition { text: whole.to_string(), place, needs: Some(!forbids) });
    }
    let (place, clauses) = (statement.place(), clauses.join(" "));
    Reason { policy: policy.id.clone(), forbids, place, clauses, conditions }
}

/// What is left of one part of a clause.
#[derive(Debug)]
struct Residual {
    result: Possible,
    text: String,
    conditions: Vec<Condition>,
}

/// One policy's clauses, on one question.
struct Walk<'a> {
    outline: &'a Outline,
    source: &'a Source,
    evaluation: &'a Evaluation<'a>,
}

impl Walk<'_> {
    fn residual(&self, syntax: &Syntax, needs: Option<bool>) -> Residual {
        let mut residual = match (syntax.form, &syntax.parts[..]) {
            (Form::Brackets, [inner]) => {
                let inner = self.residual(inner, needs);
                Residual { text: format!("({})", inner.text), ..inner }
            }
            (Form::Not, [inner]) => {
                let inner = self.residual(inner, needs.map(|needs| !needs));
                let text = format!("!{}", inner.text);
                Residual { result: inner.result.negated(), text, ..inner }
            }
            (Form::If, [test, then, otherwise]) => self.choice([test, then, otherwise], needs),
            (Form::And | Form::Or, _) => self.chain(syntax, needs),
            _ => self.condition(syntax.span, needs),
        };
        if residual.result.is_certain() {
            residual.conditions.clear();
            if residual.result != Possible::ERROR {
                residual.text = residual.result.can_be_true.to_string();
            }
        }
        residual
    }

    fn choice(&self, [test, then, otherwise]: [&Syntax; 3], needs: Option<bool>) -> Residual {
        let test = self.residual(test, None);
        match test.result {
            Possible::TRUE => return self.residual(then, needs),
            Possible::FALSE => return self.residual(otherwise, needs),
            _ => {}
        }
        let (then, otherwise) = (self.residual(then, needs), self.residual(otherwise, needs));
        Residual {
            result: test.result.choose(|| then.result, || otherwise.result),
            text: format!("if {} then {} else {}", test.text, then.text, otherwise.text),
            conditions: [test.conditions, then.conditions, otherwise.conditions].concat(),
        }
    }

    /// Operands joined by `&&` or by `||`.
    fn chain(&self, syntax: &Syntax, needs: Option<bool>) -> Residual {
        let is_and = syntax.form == Form::And;
        let neutral = if is_and { Possible::TRUE } else { Possible::FALSE };
        let (mut result, mut texts, mut conditions) = (neutral, Vec::new(), Vec::new());
        for operand in &syntax.parts {
            let residual = self.residual(operand, needs);
            if residual.result == neutral {
                continue;
            }
            result =
                if is_and { result.and(|| residual.result) } else { result.or(|| residual.result) };
            texts.push(residual.text);
            conditions.extend(residual.conditions);
            let goes_on = if is_and { result.can_be_true } else { result.can_be_false };
            if !goes_on {
                break;
            }
        }
        Residual { result, text: texts.join(if is_and { " && " } else { " || " }), conditions }
    }

    fn condition(&self, span: Span, needs: Option<bool>) -> Residual {
        let operand = trace::operand(self.outline, self.outline.condition_from(span.start));
        let result = operand.map_or(Possible::ERROR, |operand| self.evaluation.truth(operand));
        let written = self.source.slice(span);
        let place = self.source.place(span.start);
        let conditions = vec![Condition { text: written.to_owned(), place, needs }];
        Residual { result, text: on_one_line(written), conditions }
    }
}

/// Without comments, which would swallow what follows them.
fn on_one_line(text: &str) -> String {
    let (mut line, mut end) = (String::new(), 0);
    for (span, word) in tokens(text, 0) {
        if span.start > end {
            line.push(' ');
        }
        line.push_str(word);
        end = span.end;
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_drops_comments_and_keeps_strings() {
        assert_eq!(on_one_line("context.url == // why\n  \"a  //b\""), "context.url == \"a  //b\"");
    }
}
