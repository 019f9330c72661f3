//! Without a schema: forbids that read a value with no `has`, where nothing shows it to be missing.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};

use crate::cedar::analysis::condition::text;
use crate::cedar::analysis::lint::finding::{Finding, listed};
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarUnguardedRead,
    level: Level::Advice,
    summary: "Without a schema: forbids read values with no `has`, so Cedar skips them on a request that lacks one",
    fix: "Adopt the inferred schema, which requires those values",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    if !linter.skips_errors() {
        return Vec::new();
    }
    let unguarded = linter.unguarded_forbids().iter().filter(|it| it.finding.is_none());
    let mut values: Vec<String> = Vec::new();
    for read in unguarded.clone().flat_map(|forbid| forbid.values()).map(text) {
        if !values.contains(&read) {
            values.push(read);
        }
    }
    let mut forbids = unguarded.map(|it| it.policy);
    let Some(first) = forbids.next() else { return Vec::new() };
    let subject = match forbids.count() {
        0 => format!("`{}` reads", first.id),
        1 => format!("`{}` and one more forbid read", first.id),
        more => format!("`{}` and {more} more forbids read", first.id),
    };
    let message = format!(
        "{subject} {} with no `has`, and Cedar skips a forbid if what it reads is missing",
        listed(&values)
    );
    let help = "make sure that every request has them; `precedent schema` drafts a schema that requires them";
    vec![linter.finding(first, message).help(help)]
}
