//! Edits to the expressions in a policy's clauses.

use precedent_base::input::Span;
use precedent_base::model::Shift::{self, Either, Narrows, Widens};
use precedent_base::model::{Operator, Reach};
use precedent_cedar::engine::extension;
use precedent_cedar::official::EntityUID;
use precedent_cedar::syntax::outline::{Form, Syntax, token_from};

use super::{Mutator, Parent};

/// An operator or method, the one with the other boundary, and the one that points the other way.
const ORDERINGS: [[&str; 3]; 8] = [
    ["<", "<=", ">"],
    ["<=", "<", ">="],
    [">", ">=", "<"],
    [">=", ">", "<="],
    ["lessThan", "lessThanOrEqual", "greaterThan"],
    ["lessThanOrEqual", "lessThan", "greaterThanOrEqual"],
    ["greaterThan", "greaterThanOrEqual", "lessThan"],
    ["greaterThanOrEqual", "greaterThan", "lessThanOrEqual"],
];

impl Mutator<'_> {
    /// Edits an expression that combines conditions, or is one.
    pub(super) fn logic(&mut self, syntax: &Syntax, clause: Span, parent: Parent) {
        self.reaching(clause);
        let is_reversed = self.is_reversed;
        match (syntax.form, &syntax.parts[..]) {
            (Form::And | Form::Or, _) => {
                self.connective(syntax);
                self.guards(syntax);
            }
            (Form::Not, [inner]) => {
                let mark = Span::new(syntax.span.start, inner.span.start);
                self.push(mark, "", Operator::DropNot, Either);
                self.is_reversed = !is_reversed;
            }
            (Form::If | Form::Brackets, _) => {}
            _ => return self.condition(syntax, parent),
        }
        let parent = match syntax.form {
            Form::Not => Parent::Not,
            Form::Brackets => parent,
            _ => Parent::Other,
        };
        for (index, part) in syntax.parts.iter().enumerate() {
            let first_new = self.mutants.len();
            self.logic(part, clause, parent);
            if syntax.form == Form::If && index == 0 {
                self.may_go_either_way(first_new);
            }
        }
        self.is_reversed = is_reversed;
    }

    fn may_go_either_way(&mut self, first_mutant: usize) {
        for mutant in &mut self.mutants[first_mutant..] {
            mutant.shift = Either;
        }
    }

    fn connective(&mut self, syntax: &Syntax) {
        let (other, shift) =
            if syntax.form == Form::And { ("||", Widens) } else { ("&&", Narrows) };
        self.drop_each(syntax, Operator::DropOperand, shift);
        for operand in &syntax.parts[..syntax.parts.len() - 1] {
            let connective = token_from(&self.statement.source.text, operand.span.end);
            self.push(connective, other, Operator::SwapAndOr, shift);
        }
    }

    pub(super) fn drop_each(&mut self, list: &Syntax, operator: Operator, shift: Shift) {
        let items = list.part_spans();
        for index in 0..items.len() {
            self.push(Span::of_item(&items, index), "", operator, shift);
        }
    }

    fn condition(&mut self, syntax: &Syntax, parent: Parent) {
        self.reaching(syntax.span);
        let text = self.text(syntax.span);
        if parent != Parent::Not && syntax.form != Form::Boolean {
            self.push(syntax.span, format!("!({text})"), Operator::Negate, Either);
        }
        if text != "true" {
            self.push(syntax.span, "true", Operator::ForceTrue, Widens);
        }
        if text != "false" {
            // A test that fails the very first condition does so with this edit too.
            self.reach = Reach::Condition(self.outline.condition_from(syntax.span.start));
            self.push(syntax.span, "false", Operator::ForceFalse, Narrows);
            self.reaching(syntax.span);
        }
        if syntax.form != Form::Boolean {
            self.operand(syntax, Widens);
        }
    }

    /// `growth` is the effect on the condition when this value gets larger or is true more often.
    fn operand(&mut self, syntax: &Syntax, growth: Shift) {
        let text = self.text(syntax.span);

        // The effect on this expression when its first or second operand grows.
        let mut parts_growth = [Either, Either];
        match (syntax.form, &syntax.parts[..]) {
            (Form::Compare(operator) | Form::Method(operator), [left, right]) => {
                parts_growth = self.operator(operator, left, right, growth);
            }
            (Form::Brackets, _) => parts_growth = [Widens, Either],
            (Form::Negative, _) => parts_growth = [Narrows, Either],
            (Form::And | Form::Or, _) => {
                let first_new = self.mutants.len();
                self.connective(syntax);
                self.may_go_either_way(first_new);
            }
            (Form::Sum, [first, ..]) => {
                let sign = token_from(&self.statement.source.text, first.span.end);
                let other = if self.text(sign) == "+" { "-" } else { "+" };
                self.push(sign, other, Operator::SwapPlusMinus, Either);
            }
            (Form::Like(pattern), _) => self.pattern(pattern, growth),
            (Form::Function(name), [argument]) if argument.form == Form::Text => {
                let literal = self.text(argument.span).trim_matches('"');
                for (moved, is_larger) in extension::neighbours(self.text(name), literal) {
                    let shift = growth.reversed_if(!is_larger);
                    self.push(argument.span, format!("\"{moved}\""), Operator::NudgeLiteral, shift);
                }
                return;
            }
            (Form::Set, [_, _, ..]) => {
                self.drop_each(syntax, Operator::DropMember, growth.reversed())
            }
            (Form::Number, _) => {
                for (step, shift) in [(1, growth), (-1, growth.reversed())] {
                    let moved = text.parse::<i128>().map_or(0, |number| number + step);
                    self.push(syntax.span, moved.to_string(), Operator::NudgeLiteral, shift);
                }
            }
            (Form::Boolean, _) => {
                let other = if text == "true" { "false" } else { "true" };
                self.push(syntax.span, other, Operator::ChangeLiteral, Either);
            }
            (Form::Text, _) => {
                self.push(syntax.span, misspelt(text), Operator::ChangeLiteral, Either)
            }
            (Form::Entity, _) => self.entity(syntax),
            _ => {}
        }
        for (index, part) in syntax.parts.iter().enumerate() {
            let shift = parts_growth.get(index).map_or(Either, |shift| shift.through(growth));
            self.operand(part, shift);
        }
    }

    /// Returns what a larger left and a larger right operand do to the result.
    fn operator(&mut self, span: Span, left: &Syntax, right: &Syntax, growth: Shift) -> [Shift; 2] {
        let operator = self.text(span);
        if let Some([_, boundary, opposite]) = ORDERINGS.iter().find(|row| row[0] == operator) {
            // The inclusive operator of each pair has the longer name, as with `<=` and `<`.
            let shift = growth.reversed_if(boundary.len() < operator.len());
            self.push(span, *boundary, Operator::MoveBoundary, shift);
            self.push(span, *opposite, Operator::ReverseComparison, Either);
            let is_less = operator.starts_with(['<', 'l']);
            return if is_less { [Narrows, Widens] } else { [Widens, Narrows] };
        }
        match operator {
            "==" if self.types.may_be_member(left, right) => {
                self.push(span, "in", Operator::SwapEqualsIn, growth)
            }
            "in" if self.types.may_be_member(left, right) => {
                self.push(span, "==", Operator::SwapEqualsIn, growth.reversed())
            }
            "containsAll" => self.push(span, "containsAny", Operator::SwapContains, growth),
            "containsAny" => {
                self.push(span, "containsAll", Operator::SwapContains, growth.reversed())
            }
            _ => {}
        }
        match operator {
            "in" | "isInRange" => [Either, Widens],
            "contains" => [Widens, Either],
            "containsAny" => [Widens, Widens],
            "containsAll" => [Widens, Narrows],
            _ => [Either, Either],
        }
    }

    fn pattern(&mut self, span: Span, growth: Shift) {
        let Some(inner) = self.text(span).strip_prefix('"').and_then(|it| it.strip_suffix('"'))
        else {
            return;
        };
        let is_wildcard = |at: usize| {
            inner[..at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 0
        };
        let wildcards: Vec<usize> =
            inner.match_indices('*').map(|(at, _)| at).filter(|at| is_wildcard(*at)).collect();
        for at in &wildcards {
            let without = format!("\"{}{}\"", &inner[..*at], &inner[at + 1..]);
            self.push(span, without, Operator::ChangePattern, growth.reversed());
        }
        if !wildcards.contains(&0) {
            self.push(span, format!("\"*{inner}\""), Operator::ChangePattern, growth);
        }
        if wildcards.last().is_none_or(|last| last + 1 < inner.len()) {
            self.push(span, format!("\"{inner}*\""), Operator::ChangePattern, growth);
        }
    }

    /// Misspells an entity. A misspelt action or enumerated value would not validate, so the next
    /// one that the schema lists is taken instead.
    pub(super) fn entity(&mut self, syntax: &Syntax) {
        let text = self.text(syntax.span);
        let Ok(uid) = text.parse::<EntityUID>() else { return };
        let listed: Option<Vec<&EntityUID>> = match self.schema {
            Some(schema) if uid.is_action() => {
                Some(schema.actions.iter().map(|action| action.uid()).collect())
            }
            Some(schema) => schema.enums().get(uid.entity_type()).map(Vec::from_iter),
            None => None,
        };
        let Some(listed) = listed else {
            return self.push(syntax.span, misspelt(text), Operator::ChangeEntity, Either);
        };
        let next = listed.iter().position(|it| **it == uid).map_or(0, |position| position + 1);
        let mut others = listed[next..].iter().chain(&listed[..next]).filter(|it| ***it != uid);
        if let Some(other) = others.find(|other| self.types.can_stand_for(other, &uid)) {
            self.push(syntax.span, other.to_string(), Operator::ChangeEntity, Either);
        }
    }
}

/// A string or an entity with something added before its closing quote.
fn misspelt(literal: &str) -> String {
    format!("{}-x\"", literal.strip_suffix('"').unwrap_or(literal))
}
