//! Coverage as an LCOV tracefile: a policy is a function, and each goal of a condition a branch.
//!
//! `genhtml` 2 refuses a line that is hit while none of its branches is, and the reverse. So a
//! line with conditions counts only their true and false results, and no errors.

use std::collections::BTreeMap;

use crate::analysis::coverage::{Coverage, PolicyCoverage};
use crate::report::screen::visible;

pub(in crate::report) fn lcov(coverage: &Coverage) -> String {
    let all: Vec<&PolicyCoverage> = coverage.policies().collect();
    let mut records = Vec::new();
    for policies in all.chunk_by(|a, b| a.policy.source.path == b.policy.source.path) {
        records.push("TN:".to_owned());
        records.push(format!("SF:{}", visible(&policies[0].policy.source.path.to_string_lossy())));
        records.extend(functions(policies));
        records.extend(branches(policies));
        records.extend(lines(policies));
        records.push("end_of_record".to_owned());
    }
    records.into_iter().map(|record| record + "\n").collect()
}

fn functions(policies: &[&PolicyCoverage]) -> Vec<String> {
    let mut records = Vec::new();
    for covered in policies {
        let mut name = visible(&covered.policy.id).replace(',', ";");
        if name.trim().is_empty() {
            name = format!("line {}", covered.policy.place().line);
        }
        records.push(format!("FN:{},{name}", covered.policy.place().line));
        records.push(format!("FNDA:{},{name}", covered.counts.determined));
    }
    let hit = policies.iter().filter(|covered| covered.counts.determined > 0).count();
    records.extend([format!("FNF:{}", policies.len()), format!("FNH:{hit}")]);
    records
}

fn branches(policies: &[&PolicyCoverage]) -> Vec<String> {
    let mut records = Vec::new();
    let mut hit = 0;
    for (block, (place, _, seen)) in policies.iter().flat_map(|it| it.conditions()).enumerate() {
        for (branch, goal) in seen.goals().iter().enumerate() {
            let taken = if seen.results() > 0 { goal.count.to_string() } else { "-".to_owned() };
            records.push(format!("BRDA:{},{block},{branch},{taken}", place.line));
            hit += usize::from(goal.count > 0);
        }
    }
    records.extend([format!("BRF:{}", records.len()), format!("BRH:{hit}")]);
    records
}

fn lines(policies: &[&PolicyCoverage]) -> Vec<String> {
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    let mut conditions: BTreeMap<usize, usize> = BTreeMap::new();
    for covered in policies {
        *counts.entry(covered.policy.place().line).or_default() += covered.counts.determined;
        for (place, _, seen) in covered.conditions() {
            if !seen.goals().is_empty() {
                let count = conditions.entry(place.line).or_default();
                *count = seen.results().max(*count);
            }
        }
    }
    // On a line that has both, the conditions' count replaces the policy's.
    counts.extend(conditions);
    let mut records: Vec<_> =
        counts.iter().map(|(line, count)| format!("DA:{line},{count}")).collect();
    let hit = counts.values().filter(|count| **count > 0).count();
    records.extend([format!("LF:{}", counts.len()), format!("LH:{hit}")]);
    records
}
