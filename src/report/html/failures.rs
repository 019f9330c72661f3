//! Failed tests, grouped by the policy that is responsible.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use precedent_base::model::{
    Case, Decision, Effect, Explanation, Language, Name, Outcome, PolicyNote, Truth,
};

use super::page::{Group, Page};
use super::policies::{self, PolicyIndex, SuitePolicies};
use super::table::Table;
use super::text::{Text, Tone};
use crate::analysis::run::{Run, SuiteRun, TestResult};
use crate::report::failure;
use crate::report::privacy::Privacy;
use crate::report::words::{counted, one_line};

/// Of a RuleGate policy. The details of a failure have them all.
const MOST_CONDITIONS: usize = 5;

/// The failures of a run, the largest group first.
#[derive(Debug)]
pub(super) struct Failures<'r> {
    groups: Vec<(Culprit<'r>, Vec<Failure<'r>>)>,
}

/// What a failure is put down to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Culprit<'r> {
    /// A number in the [`PolicyIndex`].
    Listed(usize),
    /// A policy whose text is not on the page.
    Named(&'r str),
    NoPolicy,
    Schema,
    Claim,
    NoAnswer,
}

/// A failed test, and what could be behind it, each with the policy's or link's id.
#[derive(Debug)]
struct Failure<'r> {
    suite: &'r SuiteRun,
    result: &'r TestResult,
    suspects: Vec<(Culprit<'r>, &'r str)>,
}

impl<'r> Failures<'r> {
    pub(super) fn new(run: &'r Run, index: &PolicyIndex<'_>) -> Self {
        let mut all = Vec::new();
        for suite in run.suites.iter().filter(|suite| suite.failed() > 0) {
            let policies = index.of(suite);
            for result in suite.results.iter().filter(|result| result.mismatch.is_some()) {
                all.push(Failure { suite, result, suspects: suspects(suite, result, &policies) });
            }
        }
        let mut counts: HashMap<Culprit<'_>, usize> = HashMap::default();
        for (suspect, _) in all.iter().flat_map(|failure| &failure.suspects) {
            *counts.entry(*suspect).or_default() += 1;
        }
        // Of several suspects, the one that explains the most failures is the likeliest.
        let mut groups: BTreeMap<Culprit<'_>, Vec<Failure<'_>>> = BTreeMap::new();
        for mut failure in all {
            failure.suspects.sort_by_key(|(suspect, _)| Reverse(counts[suspect]));
            groups.entry(failure.suspects[0].0).or_default().push(failure);
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, failures)| Reverse(failures.len()));
        Self { groups }
    }

    /// For each policy that is responsible for some, a link to them.
    pub(super) fn links(&self) -> HashMap<usize, Text> {
        let mut links = HashMap::default();
        for (position, (culprit, failures)) in self.groups.iter().enumerate() {
            if let Culprit::Listed(number) = culprit {
                let words = format!("behind {}", counted(failures.len(), "failure"));
                links.insert(*number, Text::link(words, anchor(position)));
            }
        }
        links
    }

    pub(super) fn add_to(&self, page: &mut Page, index: &PolicyIndex<'_>, privacy: Privacy) {
        let mut groups = Vec::new();
        for (position, (culprit, failures)) in self.groups.iter().enumerate() {
            let mut group = heading(*culprit, failures.len(), index).anchor(anchor(position));
            let mut table = Table::new(["Test", "Result", "Why", "Written at"]);
            for failure in failures {
                table.row(failure.row(index, privacy));
            }
            group.table(table);
            groups.push(group);
            page.step(anchor(position));
        }
        page.section("Failures", groups);
    }
}

fn anchor(position: usize) -> String {
    format!("failures-{position}")
}

fn heading(culprit: Culprit<'_>, count: usize, index: &PolicyIndex<'_>) -> Group {
    let mut remark = Text::from(counted(count, "failure"));
    let title = match culprit {
        Culprit::Listed(number) => {
            let policy = &index.all[number].policy;
            remark = remark.and(" · ").and(policies::place_link(number, &policy.place()));
            remark = remark.above(policies::description(policy));
            &policy.id
        }
        Culprit::Named(id) => id,
        Culprit::NoPolicy => "No policy applied",
        Culprit::Schema => "The schema",
        Culprit::Claim => "Claims that do not hold",
        Culprit::NoAnswer => "Tests that got no answer",
    };
    Group::new(Tone::Bad, title).remark(remark)
}

/// There is always one.
fn suspects<'r>(
    suite: &'r SuiteRun,
    result: &'r TestResult,
    policies: &SuitePolicies<'_>,
) -> Vec<(Culprit<'r>, &'r str)> {
    let Ok(decision) = &result.answer else { return vec![(Culprit::NoAnswer, "")] };
    let case = &suite.cases[result.case];
    let outcomes = [case.expect.outcome, decision.outcome];
    if outcomes.contains(&Outcome::Invalid) {
        return vec![(Culprit::Schema, "")];
    }
    let ids = match suite.info.language {
        Language::Cedar => cedar_suspects(case, decision, notes(result)),
        Language::RuleGate => decision.policy.iter().collect(),
    };
    if ids.is_empty() {
        let is_claim = decision.counterexample.is_some();
        return vec![(if is_claim { Culprit::Claim } else { Culprit::NoPolicy }, "")];
    }
    let culprit = |id: &'r Name| policies.number(id).map_or(Culprit::Named(id), Culprit::Listed);
    ids.into_iter().map(|id| (culprit(id), id.as_str())).collect()
}

/// The ids of the first kind that there is, from the most telling kind to the least.
fn cedar_suspects<'r>(
    case: &'r Case,
    decision: &'r Decision,
    notes: &'r [PolicyNote],
) -> Vec<&'r Name> {
    let without = |ids: &'r [Name], others: &[Name]| -> Vec<&'r Name> {
        ids.iter().filter(|id| !others.contains(id)).collect()
    };
    let expected = case.expect.reasons.names().unwrap_or_default();
    let expected_errors = case.expect.errors.names().unwrap_or_default();
    let errors = decision.errors.names().unwrap_or_default();
    let mut silent = without(expected, &decision.reasons);
    // A permit that applied is not at fault when a forbid overrides it.
    silent.retain(|id| !notes.iter().any(|note| note.id == **id && note.result == Truth::True));
    let closest =
        notes.iter().filter(|note| note.effect == Effect::Permit && note.closeness == Some(0));
    let kinds = [
        without(errors, expected_errors),
        without(expected_errors, errors),
        silent,
        without(&decision.reasons, expected),
        closest.map(|note| &note.id).collect(),
    ];
    kinds.into_iter().find(|ids| !ids.is_empty()).unwrap_or_default()
}

fn notes(result: &TestResult) -> &[PolicyNote] {
    match result.explanation.as_deref() {
        Some(Explanation::Policies(notes)) => notes,
        _ => &[],
    }
}

impl Failure<'_> {
    fn row(&self, index: &PolicyIndex<'_>, privacy: Privacy) -> [Text; 5] {
        let case = &self.suite.cases[self.result.case];
        let names = &self.suite.info.short_names;
        let mut test = Text::from(names.shorten(&case.id));
        if let (Some(request), None) = (&case.request, &case.cell) {
            test = test.above(Text::toned(Tone::Aside, failure::request_text(request, names)));
        }
        [
            test,
            Text::toned(Tone::Bad, failure::headline(case, self.result)),
            self.why(index),
            self.suite.place(self.result).to_string().into(),
            Text::lines(failure::details(self.suite, self.result, privacy).plain().lines()),
        ]
    }

    /// What the responsible policy did, with links to the deciding lines.
    fn why(&self, index: &PolicyIndex<'_>) -> Text {
        let (Culprit::Listed(number), id) = self.suspects[0] else { return Text::default() };
        let policy =
            Text::link(id, policies::line_anchor(number, index.all[number].policy.place().line));
        let at_line =
            |line: usize| Text::link(format!("line {line}"), policies::line_anchor(number, line));
        if let Some(Explanation::Requirements(Some(root))) = self.result.explanation.as_deref() {
            let conditions = root.deciding().into_iter().take(MOST_CONDITIONS).map(|note| {
                at_line(note.place.line).and(format!(
                    ": {} {}",
                    one_line(&note.text),
                    note.verdict()
                ))
            });
            return policy.and(" decided it").above(Text::lines(conditions));
        }
        let Some(note) = notes(self.result).iter().find(|note| note.id == id) else {
            return policy;
        };
        let mut why = policy.and(match note.result {
            Truth::True if note.determined => " decided it",
            Truth::True => " applied",
            Truth::Error => " failed to evaluate",
            Truth::False | Truth::Skipped => " did not apply",
        });
        for condition in note.conditions.iter().filter(|condition| condition.stopped_it) {
            why =
                why.above(at_line(condition.line).and(format!(": {}", one_line(&condition.text))));
        }
        why
    }
}
