//! The mistakes that people make in a Cedar policy, each as an edit to its text.

mod expression;
mod guards;
mod scope;
mod types;

use std::sync::Arc;

use precedent_base::input::Span;
use precedent_base::model::Shift::{self, Either, Narrows, Widens};
use precedent_base::model::{Mutant, Operator, Reach};
use precedent_cedar::engine::{Project, Schema, Statement};
use precedent_cedar::load::policy_text::annotated_id;
use precedent_cedar::syntax::outline::Outline;
use rayon::prelude::*;

/// Takes the place of a deleted policy where others would otherwise change their ids.
const PLACEHOLDER: &str = "permit (principal, action, resource) when { false };";

pub(crate) fn list(project: &Project) -> Vec<Mutant> {
    let statements = &project.policies.statements;
    let last_numbered = statements.iter().rposition(|it| it.goes_by_position);
    let numbered_end = last_numbered.map_or(0, |last| last + 1);
    let of_policy = |(index, statement): (usize, &Statement)| {
        // `Policies::outline` has already refused a policy that has none.
        let Some(outline) = statement.outline() else { return Vec::new() };
        let is_forbid = statement.source.slice(outline.effect) == "forbid";
        let mut mutator = Mutator {
            schema: project.schema.as_deref(),
            types: types::PolicyTypes::new(project, statement),
            index,
            statement,
            outline,
            is_reversed: is_forbid,
            reach: Reach::Applied,
            mutants: Vec::new(),
        };
        let later = statements[..numbered_end].get(index + 1..).unwrap_or_default();
        let renames_others =
            later.iter().any(|it| it.goes_by_position && it.source.path == statement.source.path)
                || statement.goes_by_position && annotated_id(&statement.template).is_some();
        if !statement.template.is_static() {
            mutator.delete_links(project);
        } else if renames_others {
            let span = outline.effect.to(statement.span);
            mutator.push(span, PLACEHOLDER, Operator::DeletePolicy, Narrows);
        } else {
            mutator.push(statement.span, "", Operator::DeletePolicy, Narrows);
        }
        let other_effect = if is_forbid { "permit" } else { "forbid" };
        mutator.push(outline.effect, other_effect, Operator::FlipEffect, Narrows);
        mutator.scope();
        mutator.clauses();
        mutator.mutants
    };
    statements.par_iter().enumerate().flat_map_iter(of_policy).collect()
}

/// What stands directly above an expression, brackets aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Parent {
    Not,
    Other,
}

/// Lists the mutants of one policy or template.
#[derive(Debug)]
struct Mutator<'p> {
    schema: Option<&'p Schema>,
    types: types::PolicyTypes<'p>,
    index: usize,
    statement: &'p Statement,
    outline: &'p Outline,
    /// Whether making the current expression true more often takes access away.
    is_reversed: bool,
    reach: Reach,
    mutants: Vec<Mutant>,
}

impl<'p> Mutator<'p> {
    fn text(&self, span: Span) -> &'p str {
        self.statement.source.slice(span)
    }

    fn push(&mut self, span: Span, new_text: impl Into<String>, operator: Operator, shift: Shift) {
        self.mutants.push(Mutant {
            policy: self.index,
            policy_id: self.statement.id.clone(),
            source: Arc::clone(&self.statement.source),
            span,
            replacement: new_text.into(),
            condition: self.condition_around(span),
            operator,
            shift: shift.reversed_if(self.is_reversed),
            reach: self.reach,
        });
    }

    fn condition_around(&self, span: Span) -> Option<Span> {
        let index = self.outline.condition_from(span.start + 1).checked_sub(1)?;
        let condition = self.outline.conditions[index];
        if condition.contains(span) { Some(condition) } else { None }
    }

    /// Only tests whose evaluation reaches this span can kill the next mutants.
    fn reaching(&mut self, span: Span) {
        self.reach = match self.outline.condition_from(span.start) {
            // Traces leave out the tests that fail the very first condition.
            0 => Reach::All,
            condition => Reach::Condition(condition),
        };
    }

    fn delete_links(&mut self, project: &Project) {
        for link in project.policies.of(self.statement) {
            // A link in a JSON policy set has no text of its own to cut.
            let template = (Arc::clone(&self.statement.source), self.statement.span);
            let (source, span) = link.link.clone().unwrap_or(template);
            self.push(span, "", Operator::DeleteLink, Narrows);
            if let Some(mutant) = self.mutants.last_mut() {
                mutant.source = source;
                mutant.policy_id = link.id.clone();
                mutant.condition = None;
            }
        }
    }

    fn clauses(&mut self) {
        let is_forbid = self.is_reversed;
        for clause in &self.outline.clauses {
            self.reaching(clause.span);
            self.is_reversed = is_forbid;
            self.push(clause.span, "", Operator::DropClause, Widens);
            let other = if clause.unless { "when" } else { "unless" };
            self.push(clause.keyword, other, Operator::SwapWhenUnless, Either);
            self.is_reversed = is_forbid != clause.unless;
            self.logic(&clause.body, clause.span, Parent::Other);
        }
        self.is_reversed = is_forbid;
        if !is_forbid {
            self.guards_across_clauses();
        }
    }
}
