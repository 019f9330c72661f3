//! Comments that keep a policy, or one clause of it, from being mutated.

use precedent_base::input::{Category, Code, Diagnostic, Place, Span};
use precedent_base::model::{Mutant, Name, Operator, PolicyOutline};

const DIRECTIVE: &str = "no-mutate";

/// A part of the policies that is not mutated, and why.
#[derive(Debug)]
pub(crate) struct Exemption {
    pub(crate) policy: Name,
    pub(crate) place: Place,
    pub(crate) reason: String,
    /// The clause, unless it is the whole policy.
    clause: Option<Span>,
}

impl Exemption {
    pub(super) fn covers(&self, mutant: &Mutant) -> bool {
        let Some(clause) = self.clause else { return true };
        if mutant.operator == Operator::FailOpen {
            // It may reach from a guard in one clause to a use in another.
            return clause.start < mutant.span.end && mutant.span.start < clause.end;
        }
        clause.contains(mutant.span)
    }
}

pub(super) fn of(policy: &PolicyOutline) -> Result<Vec<Exemption>, Diagnostic> {
    let mut exemptions = Vec::new();
    for comment in &policy.comments {
        let Some(reason) = comment.directive(DIRECTIVE) else { continue };
        let place = policy.source.place(comment.subject.start);
        if reason.is_empty() {
            let message = format!("the exemption of `{}` gives no reason", policy.id);
            return Err(Diagnostic::new(Category::Policies, Code::ExemptionNeedsReason, message)
                .help(format!("write `{} precedent: {DIRECTIVE} because …`", comment.mark))
                .at(place));
        }
        let clause = if comment.subject == policy.span { None } else { Some(comment.subject) };
        exemptions.push(Exemption {
            policy: policy.id.clone(),
            place,
            reason: reason.to_owned(),
            clause,
        });
    }
    Ok(exemptions)
}
