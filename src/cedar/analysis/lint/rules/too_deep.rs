//! Expressions that may exhaust the stack of Cedar's evaluator.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};
use precedent_cedar::engine::expression::operands;
use precedent_cedar::official::Expr;

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarTooDeep,
    level: Level::Error,
    summary: "An expression is over 400 levels deep, so Cedar may run out of stack and skip the policy",
    fix: "Use a set in place of a long chain of alternatives, or split the policy",
};

/// Cedar's evaluator gives up near 470 levels on a 2 MB stack that nothing else has used.
const DEEPEST: usize = 400;

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for statement in &linter.policies.statements {
        let depth = height(&statement.template.condition());
        if depth > DEEPEST {
            let message = format!(
                "`{}` is {depth} levels deep; on a 2 MB stack the engine may hit its recursion \
                 limit and skip the policy",
                statement.id
            );
            let finding = Finding::on_policy(&statement.id, statement.place(), message);
            findings.push(finding.help("use a set, or split it"));
        }
    }
    findings
}

fn height(expr: &Expr) -> usize {
    1 + operands(expr).into_iter().map(height).max().unwrap_or(0)
}
