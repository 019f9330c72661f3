//! Failed tests, grouped by their likeliest suspects.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use precedent_base::model::{Explanation, Outcome, Revised, Suspect};

use super::page::{Group, Page};
use super::policies::{self, PolicyIndex, SuitePolicies};
use super::table::Table;
use super::text::{Text, Tone};
use crate::analysis::run::{Run, SuiteRun, TestResult};
use crate::report::failure::{self, suspects};
use crate::report::privacy::Privacy;
use crate::report::words::{counted, one_line};

/// How many deciding conditions of a RuleGate policy a row shows. Its details have them all.
const MOST_CONDITIONS: usize = 5;

/// The failures of a run, the largest group first. A group has several culprits if they tie.
#[derive(Debug)]
pub(super) struct Failures<'r> {
    groups: Vec<(Vec<Culprit<'r>>, Vec<Failure<'r>>)>,
}

/// The likeliest cause of a failure.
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

/// A failed test.
#[derive(Debug)]
struct Failure<'r> {
    suite: &'r SuiteRun,
    result: &'r TestResult,
    why: Text,
}

impl<'r> Failures<'r> {
    pub(super) fn new(run: &'r Run, index: &PolicyIndex<'_>) -> Self {
        let mut groups: BTreeMap<Vec<Culprit<'_>>, Vec<Failure<'_>>> = BTreeMap::new();
        for suite in run.suites.iter().filter(|suite| suite.failed() > 0) {
            let policies = index.of(suite);
            for result in suite.results.iter().filter(|result| result.mismatch.is_some()) {
                let failure = Failure { suite, result, why: why(result, &policies) };
                groups.entry(culprits(suite, result, &policies)).or_default().push(failure);
            }
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, failures)| Reverse(failures.len()));
        Self { groups }
    }

    /// For each policy that heads some groups, links to them.
    pub(super) fn links(&self) -> HashMap<usize, Text> {
        let mut links: HashMap<usize, Vec<Text>> = HashMap::default();
        for (position, (culprits, failures)) in self.groups.iter().enumerate() {
            let lead = if culprits.len() == 1 { "behind" } else { "may be behind" };
            for culprit in culprits {
                if let Culprit::Listed(number) = culprit {
                    let words = format!("{lead} {}", counted(failures.len(), "failure"));
                    let link = Text::link(words, Some(anchor(position)));
                    links.entry(*number).or_default().push(link);
                }
            }
        }
        links.into_iter().map(|(number, own)| (number, Text::joined(own, ", "))).collect()
    }

    pub(super) fn add_to(&self, page: &mut Page, index: &PolicyIndex<'_>, privacy: Privacy) {
        let mut groups = Vec::new();
        for (position, (culprits, failures)) in self.groups.iter().enumerate() {
            let group = heading(culprits, failures.len(), index).anchor(anchor(position));
            let mut table = Table::new(["Test", "Result", "Why", "Written at"]);
            for failure in failures {
                table.row(failure.row(privacy));
            }
            groups.push(group.table(table));
            page.step(anchor(position));
        }
        page.section("Failures", groups);
    }
}

fn anchor(position: usize) -> String {
    format!("failures-{position}")
}

fn heading(culprits: &[Culprit<'_>], count: usize, index: &PolicyIndex<'_>) -> Group {
    let names = culprits.iter().map(|culprit| match *culprit {
        Culprit::Listed(number) => &index.all[number].policy.id,
        Culprit::Named(id) => id,
        Culprit::NoPolicy => "No policy applied",
        Culprit::Schema => "The schema",
        Culprit::Claim => "Claims that do not hold",
        Culprit::NoAnswer => "Tests that got no answer",
    });
    let mut remark = Text::from(counted(count, "failure"));
    if let [Culprit::Listed(number)] = *culprits {
        let policy = &index.all[number].policy;
        remark = remark.and(" · ").and(policies::place_link(number, &policy.place()));
        remark = remark.above(policies::description(policy));
    } else if culprits.len() > 1 {
        remark = remark.and(" · the tests do not tell these suspects apart");
    }
    Group::new(Tone::Bad, Text::joined(names, " or ")).remark(remark)
}

/// There is always at least one.
fn culprits<'r>(
    suite: &'r SuiteRun,
    result: &'r TestResult,
    policies: &SuitePolicies<'_>,
) -> Vec<Culprit<'r>> {
    let Ok(decision) = &result.answer else { return vec![Culprit::NoAnswer] };
    if [suite.cases[result.case].expect.outcome, decision.outcome].contains(&Outcome::Invalid) {
        return vec![Culprit::Schema];
    }
    let culprit =
        |id: &'r str, number: Option<usize>| number.map_or(Culprit::Named(id), Culprit::Listed);
    let likeliest = suspects::likeliest(result).iter();
    let mut all: Vec<_> = likeliest.map(|it| culprit(&it.id, number_of(it, policies))).collect();
    if all.is_empty() {
        let deciding = policies::deciding(suite, decision).iter();
        all.extend(deciding.map(|id| culprit(id, policies.number(id))));
    }
    if all.is_empty() {
        all.push(if decision.counterexample.is_some() {
            Culprit::Claim
        } else {
            Culprit::NoPolicy
        });
    }
    all.sort();
    all.dedup();
    all
}

/// A removed policy is not on the page, though another may now have its id.
fn number_of(suspect: &Suspect, policies: &SuitePolicies<'_>) -> Option<usize> {
    if suspect.revised == Some(Revised::Removed) { None } else { policies.number(&suspect.id) }
}

/// What the likeliest suspects did, with links to the deciding lines.
fn why(result: &TestResult, policies: &SuitePolicies<'_>) -> Text {
    let link = |words: &str, number: Option<usize>, line: usize| {
        Text::link(words, number.map(|number| policies::line_anchor(number, line)))
    };
    let at_line = |number, line: usize, words: String| {
        link(&format!("line {line}"), number, line).and(format!(": {words}"))
    };
    let mut lines = Vec::new();
    if let (Ok(decision), Some(Explanation::Requirements(Some(root)))) =
        (&result.answer, result.explanation.as_deref())
        && let Some(id) = &decision.policy
    {
        lines.push(policies.link(id).and(" decided it"));
        for note in root.deciding().into_iter().take(MOST_CONDITIONS) {
            let words = format!("{} {}", one_line(&note.text), note.verdict());
            lines.push(at_line(policies.number(id), note.place.line, words));
        }
    }
    for suspect in suspects::likeliest(result).iter().take(Suspect::MOST_EXPLAINED) {
        let (note, number) = (suspects::note_of(result, suspect), number_of(suspect, policies));
        let role = suspects::role(suspect, note);
        lines.push(link(&suspect.id, number, suspect.place.line).and(format!(" {role}")));
        for condition in note.iter().flat_map(|note| &note.conditions).filter(|it| it.stopped_it) {
            lines.push(at_line(number, condition.line, one_line(&condition.text)));
        }
    }
    Text::lines(lines)
}

impl Failure<'_> {
    fn row(&self, privacy: Privacy) -> [Text; 5] {
        let case = &self.suite.cases[self.result.case];
        let names = &self.suite.info.short_names;
        let mut test = Text::from(names.shorten(&case.id));
        if let (Some(request), None) = (&case.request, &case.cell) {
            test = test.above(Text::toned(Tone::Aside, failure::request_text(request, names)));
        }
        let details = failure::details(self.suite, self.result, privacy);
        [
            test,
            Text::toned(Tone::Bad, failure::headline(case, self.result)).with_code(),
            self.why.clone(),
            self.suite.place(self.result).to_string().into(),
            Text::lines(details.lines()).with_code(),
        ]
    }
}
