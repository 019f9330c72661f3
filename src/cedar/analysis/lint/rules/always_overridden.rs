//! Permits that a forbid overrides wherever they apply.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};
use precedent_cedar::engine::Policy;
use precedent_proof::Query;
use rayon::prelude::*;

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::{Idleness, Linter};

pub(super) const RULE: Rule = Rule {
    code: Code::CedarAlwaysOverridden,
    level: Level::Warning,
    summary: "A forbid applies whenever this permit does",
    fix: "Narrow the forbid, or delete the permit",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    let forbids: Vec<&Policy> = linter.forbids().collect();
    let report = |(permit, idleness): &(&Policy, Idleness)| {
        let Idleness::Overridden(search) = idleness else { return None };
        let query = Query::of(permit);
        let forbid = linter.single_cover(&query, &forbids);
        let subject = forbid.map_or("a forbid".to_owned(), |it| linter.cite(it));
        let message = format!("{subject} overrides `{}` wherever it applies", permit.id);
        let mut finding = linter.finding(permit, message);
        if let Some(forbid) = forbid {
            let id = &forbid.id;
            let help = if forbid.is_unconditional() {
                format!("delete `{id}`: Cedar denies by default, and a forbid beats every permit")
            } else {
                format!("narrow `{id}` with an `unless`, or delete the permit")
            };
            finding = finding.help(help).mistake(&**id);
        } else {
            finding = finding.help("narrow the forbids, or delete the permit");
        }
        let finding = finding.example(linter.example(&query)).wrong_where(Policy::clone(permit));
        linter.unless_found(search, finding)
    };
    linter.idle().par_iter().filter_map(report).collect()
}
