//! What can be seen in the policies without trying any request.

use foldhash::HashMap;
use precedent_base::input::{Code, Diagnostic};
use precedent_cedar::engine::expression::operands;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::official::Expr;

use super::linter::{Linter, finding};
use crate::cedar::analysis::search::assumptions::MOST_PAIRS;
use crate::cedar::analysis::search::query::Query;

/// Cedar's evaluator gives up near 470 levels on a 2 MB stack that nothing else has used.
const DEEPEST: usize = 400;

impl Linter<'_> {
    pub(super) fn as_written(&self) -> Vec<Diagnostic> {
        let mut findings = self.validator_warnings();
        for statement in &self.policies.statements {
            let mut report = |code, message| {
                findings.push(finding(code, Some(&statement.id), statement.place(), message))
            };
            if statement.policies.is_empty() {
                report(
                    Code::CedarUnlinkedTemplate,
                    format!("the template `{}` has no link, so no test reaches it", statement.id),
                );
            }
            let depth = height(&statement.template.condition());
            if depth > DEEPEST {
                let risk = "on a 2 MB stack the engine may hit its recursion limit and skip the policy; use a set, or split it";
                report(
                    Code::CedarTooDeep,
                    format!("`{}` is {depth} levels deep; {risk}", statement.id),
                );
            }
        }
        let mut first: HashMap<(&str, &Expr), &Policy> = HashMap::default();
        for policy in &self.policies.all {
            let original =
                *first.entry((policy.effect.name(), &policy.condition)).or_insert(policy);
            if !std::ptr::eq(original, policy) {
                let message =
                    format!("`{}` repeats `{}` ({})", policy.id, original.id, self.place(original));
                findings.push(self.finding_on(policy, Code::CedarDuplicate, message));
            }
        }
        findings
    }

    /// Where the data need not fit the schema, a policy that the validator calls impossible may apply.
    fn validator_warnings(&self) -> Vec<Diagnostic> {
        let Some(schema) = self.finder.schema else { return Vec::new() };
        let mut findings = Vec::new();
        for (index, warning) in self.policies.validate(schema).warnings {
            let statement = &self.policies.statements[index];
            let applies = || {
                let query = Query::any_of(self.policies.of(statement).iter().collect());
                self.tested.contains(&index)
                    || self.finder.in_pairs(&self.finder.subqueries(&[query]), MOST_PAIRS).is_some()
            };
            if warning.code != Code::CedarNeverMatches || !applies() {
                let place = warning.place.clone().unwrap_or_else(|| statement.place());
                findings.push(finding(
                    warning.code.clone(),
                    Some(&statement.id),
                    place,
                    warning.summary(),
                ));
            }
        }
        findings
    }
}

fn height(expr: &Expr) -> usize {
    1 + operands(expr).into_iter().map(height).max().unwrap_or(0)
}
