//! The mistakes that people make in a Cedar policy, each as an edit to its text.

mod expression;
mod guards;
mod scope;
mod types;

use std::sync::Arc;

use rayon::prelude::*;

use crate::cedar::engine::project::Project;
use crate::cedar::engine::schema::Schema;
use crate::cedar::engine::statement::Statement;
use crate::cedar::load::policy_text::annotated_id;
use crate::cedar::syntax::outline::Outline;
use crate::input::Span;
use crate::model::Shift::{self, Either, Narrows, Widens};
use crate::model::{Mutant, Operator, Reach};

/// Takes the place of a deleted policy where others would otherwise change their ids.
const PLACEHOLDER: &str = "permit (principal, action, resource) when { false };";

pub(crate) fn list(project: &Project) -> Vec<Mutant> {
    let statements = &project.policies.statements;
    let numbered_end =
        statements.iter().rposition(|policy| policy.goes_by_position).map_or(0, |last| last + 1);
    let of_policy = |(index, policy): (usize, &Statement)| {
        let Some(outline) = policy.outline() else { return Vec::new() };
        let is_forbid = policy.source.slice(outline.effect) == "forbid";
        let mut edits = Edits {
            schema: project.schema.as_deref(),
            types: types::Types::new(project, policy),
            index,
            policy,
            outline,
            is_reversed: is_forbid,
            reach: Reach::Applied,
            mutants: Vec::new(),
        };
        let later = statements[..numbered_end].get(index + 1..).unwrap_or_default();
        let renames_others =
            later.iter().any(|it| it.goes_by_position && it.source.path == policy.source.path)
                || policy.goes_by_position && annotated_id(&policy.template).is_some();
        if !policy.template.is_static() {
            edits.delete_links(project);
        } else if renames_others {
            edits.push(
                outline.effect.to(policy.span),
                PLACEHOLDER,
                Operator::DeletePolicy,
                Narrows,
            );
        } else {
            edits.push(policy.span, "", Operator::DeletePolicy, Narrows);
        }
        let other_effect = if is_forbid { "permit" } else { "forbid" };
        edits.push(outline.effect, other_effect, Operator::FlipEffect, Narrows);
        edits.scope();
        edits.clauses();
        edits.mutants
    };
    statements.par_iter().enumerate().flat_map_iter(of_policy).collect()
}

/// What stands directly above an expression, brackets aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Parent {
    Not,
    Other,
}

/// The mutants of one policy, as they are listed.
#[derive(Debug)]
struct Edits<'p> {
    schema: Option<&'p Schema>,
    types: types::Types<'p>,
    index: usize,
    policy: &'p Statement,
    outline: &'p Outline,
    /// Whether making the part in hand hold more often takes access away.
    is_reversed: bool,
    reach: Reach,
    mutants: Vec<Mutant>,
}

impl<'p> Edits<'p> {
    fn text(&self, span: Span) -> &'p str {
        self.policy.source.slice(span)
    }

    fn push(
        &mut self,
        span: Span,
        replacement: impl Into<String>,
        operator: Operator,
        shift: Shift,
    ) {
        self.mutants.push(Mutant {
            policy: self.index,
            policy_id: self.policy.id.clone(),
            source: Arc::clone(&self.policy.source),
            span,
            replacement: replacement.into(),
            condition: self.condition_around(span),
            operator,
            shift: shift.reversed_if(self.is_reversed),
            reach: self.reach,
        });
    }

    fn condition_around(&self, span: Span) -> Option<Span> {
        let index = self.outline.condition_from(span.start + 1).checked_sub(1)?;
        Some(self.outline.conditions[index]).filter(|condition| condition.contains(span))
    }

    /// Limits the next edits to the tests that get as far as this place.
    fn reaching(&mut self, span: Span) {
        self.reach = match self.outline.condition_from(span.start) {
            // Traces leave out the tests that fail the very first condition.
            0 => Reach::All,
            condition => Reach::Condition(condition),
        };
    }

    fn delete_links(&mut self, project: &Project) {
        for link in &project.policies.all[self.policy.policies.clone()] {
            // A link in a JSON policy set has no text of its own to cut.
            let (source, span) =
                link.link.clone().unwrap_or((Arc::clone(&self.policy.source), self.policy.span));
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
