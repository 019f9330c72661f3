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
        let finding = match linter.single_cover(&query, &forbids) {
            Some(forbid) => {
                let (id, place) = (&forbid.id, linter.place(forbid));
                let message =
                    format!("`{id}` ({place}) overrides `{}` wherever it applies", permit.id);
                let help = if forbid.is_unconditional() {
                    format!(
                        "delete `{id}`: Cedar denies by default, and a forbid beats every permit"
                    )
                } else {
                    format!("narrow `{id}` with an `unless`, or delete the permit")
                };
                linter.finding(permit, message).help(help).mistake(&**id)
            }
            None => linter
                .finding(permit, format!("a forbid overrides `{}` wherever it applies", permit.id))
                .help("narrow the forbids, or delete the permit"),
        };
        let finding = finding.example(linter.example(&query)).wrong_where(Policy::clone(permit));
        linter.unless_found(search, finding)
    };
    linter.idle().par_iter().filter_map(report).collect()
}
