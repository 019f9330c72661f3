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
    let written = &project.policies.statements;
    let last_by_position = written.iter().rposition(|policy| policy.goes_by_position);
    let of_policy = |(index, policy): (usize, &Statement)| {
        let Some(outline) = policy.outline() else { return Vec::new() };
        let is_forbid = policy.source.slice(outline.effect) == "forbid";
        let mut edits = Edits {
            schema: project.schema.as_deref(),
            types: types::Types::new(project, policy),
            index,
            policy,
            outline,
            reversed: is_forbid,
            reach: Reach::Applied,
            mutants: Vec::new(),
        };
        let later = &written[index + 1..last_by_position.map_or(0, |last| last + 1).max(index + 1)];
        let renames_others =
            later.iter().any(|it| it.goes_by_position && it.source.path == policy.source.path)
                || policy.goes_by_position && annotated_id(&policy.template).is_some();
        edits.whole_policy(project, renames_others);
        edits.scope();
        edits.clauses();
        edits.mutants
    };
    written.par_iter().enumerate().flat_map_iter(of_policy).collect()
}

/// What stands directly above an expression, brackets aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Parent {
    Not,
    Other,
}

/// The mutants of one policy, as they are listed.
struct Edits<'p> {
    schema: Option<&'p Schema>,
    types: types::Types<'p>,
    index: usize,
    policy: &'p Statement,
    outline: &'p Outline,
    /// Whether making the part in hand hold more often takes access away.
    reversed: bool,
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
            shift: shift.reversed_if(self.reversed),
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

    fn whole_policy(&mut self, project: &Project, renames_others: bool) {
        let (effect, span) = (self.outline.effect, self.policy.span);
        match (self.policy.template.is_static(), renames_others) {
            (true, true) => {
                self.push(effect.to(span), PLACEHOLDER, Operator::DeletePolicy, Narrows)
            }
            (true, false) => self.push(span, "", Operator::DeletePolicy, Narrows),
            (false, _) => {
                for link in &project.policies.all[self.policy.policies.clone()] {
                    // A link in a JSON policy set has no text of its own to cut.
                    let (source, span) =
                        link.link.clone().unwrap_or((Arc::clone(&self.policy.source), span));
                    self.push(span, "", Operator::DeleteLink, Narrows);
                    if let Some(mutant) = self.mutants.last_mut() {
                        mutant.source = source;
                        mutant.policy_id = link.id.clone();
                        mutant.condition = None;
                    }
                }
            }
        }
        self.push(
            effect,
            if self.reversed { "permit" } else { "forbid" },
            Operator::FlipEffect,
            Narrows,
        );
    }

    fn clauses(&mut self) {
        let is_forbid = self.reversed;
        for clause in &self.outline.clauses {
            self.reaching(clause.span);
            self.reversed = is_forbid;
            self.push(clause.span, "", Operator::DropClause, Widens);
            self.push(
                clause.keyword,
                if clause.unless { "when" } else { "unless" },
                Operator::SwapWhenUnless,
                Either,
            );
            self.reversed = is_forbid != clause.unless;
            self.logic(&clause.body, clause.span, Parent::Other);
        }
        self.reversed = is_forbid;
        if !is_forbid {
            self.guards_across_clauses();
        }
    }
}
