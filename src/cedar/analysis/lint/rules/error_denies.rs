//! Policies that lock clients out of ToolHive by failing to evaluate.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};
use precedent_cedar::engine::Policy;
use rayon::prelude::*;

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::ToolHiveErrorDenies,
    level: Level::Advice,
    summary: "A policy fails to evaluate on a call that another permits, and ToolHive then denies the call",
    fix: "Test with `has` before each read, or narrow the policy's scope",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    let report = |policy: &&Policy| {
        let example = linter.denied_by_failure(policy, |query| linter.example(&query))??;
        let message = format!(
            "`{}` can fail to evaluate, and ToolHive then denies a call that is permitted",
            policy.id
        );
        let help = "test with `has` before each read, or narrow its scope";
        Some(linter.finding(policy, message).help(help).example(example))
    };
    linter.subjects.par_iter().filter_map(report).collect()
}
