//! Policies that others of the same effect already cover.

use foldhash::HashSet;
use precedent_base::input::Code;
use precedent_base::model::{Effect, Level, Rule};
use precedent_cedar::engine::Policy;

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::{Idleness, Linter};

pub(super) const RULE: Rule = Rule {
    code: Code::CedarRedundant,
    level: Level::Warning,
    summary: "Other policies of the same effect already cover this one. A policy whose annotations tell the application something is left alone",
    fix: "Narrow the others if its conditions are meant to matter, or delete it",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    // The policies that are left once all that are reported are deleted.
    let mut kept = linter.originals();
    let mut suspects = Vec::new();
    for (policy, idleness) in linter.idle() {
        match idleness {
            Idleness::Covered => suspects.push(*policy),
            _ => kept.retain(|other| !linter.is_part_of(other, policy)),
        }
    }
    // Of two that cover each other, the later is reported. A template comes before its links.
    suspects.sort_by_key(|policy| (policy.statement, linter.is_template(policy)));
    let (mut findings, mut covered_templates) = (Vec::new(), HashSet::default());
    for policy in suspects.into_iter().rev() {
        if covered_templates.contains(&policy.statement) {
            continue;
        }
        let mut others = kept.clone();
        others.retain(|other| !linter.is_part_of(other, policy));
        // Files of forbids are often packs that users pick from, unless a fixture says otherwise.
        let is_discovered = linter.suite.source.text.is_empty();
        let mut rivals = others.clone();
        if is_discovered && policy.effect == Effect::Forbid {
            rivals.retain(|other| linter.place(other).file == linter.place(policy).file);
        }
        let search = linter.prove(linter.adding_to(policy, &rivals));
        let message =
            format!("`{}` adds nothing to the other {}s", policy.id, policy.effect.name());
        let mut finding = linter.finding(policy, message).help("delete it, or narrow the others");
        if search.is_impossible() {
            finding = with_single_cover(linter, policy, &rivals).unwrap_or(finding);
            // A covered forbid is only clutter, where a covered permit may show that another is too wide.
            if policy.effect == Effect::Forbid {
                finding = finding.mistake("covered forbids");
            }
            kept = others;
            if linter.is_template(policy) {
                covered_templates.insert(policy.statement);
            }
        }
        findings.extend(linter.unless_found(&search, finding));
    }
    findings.reverse();
    findings
}

fn with_single_cover(linter: &Linter<'_>, policy: &Policy, others: &[&Policy]) -> Option<Finding> {
    let alike: Vec<&Policy> =
        others.iter().copied().filter(|it| it.effect == policy.effect).collect();
    let cover = linter.single_cover(&linter.adding_to(policy, &[]), &alike)?;
    let message = format!("`{}` adds nothing to {}", policy.id, linter.cite(cover));
    let help =
        format!("delete it, or narrow `{}` if these conditions are meant to matter", cover.id);
    Some(linter.finding(policy, message).help(help).mistake(&*cover.id))
}
