//! Every test and every proved claim, so that a search finds any of them.

use precedent_base::input::paths;
use precedent_base::model::Case;

use super::page::{Group, Page};
use super::policies::{self, PolicyIndex, SuitePolicies};
use super::table::Table;
use super::text::{Text, Tone};
use crate::analysis::run::{Run, SuiteRun, TestResult};
use crate::report::words::counted;

pub(super) fn is_proved(result: &TestResult) -> bool {
    result.mismatch.is_none() && result.answer.as_ref().is_ok_and(|it| it.proof.is_some())
}

pub(super) fn add_claims(page: &mut Page, run: &Run) {
    let mut groups = Vec::new();
    for (suite, result) in run.results().filter(|(_, result)| is_proved(result)) {
        let case = &suite.cases[result.case];
        let remark = Text::from(suite.place(result).to_string()).above(description(case));
        let mut group = Group::new(Tone::Good, &case.id).remark(remark);
        let proof = result.answer.as_ref().ok().and_then(|decision| decision.proof.as_ref());
        let assumptions = proof.map_or(&[][..], |proof| proof.assumptions());
        let claim = format!("Every request that it selects gets {}", case.expect.outcome.name());
        if assumptions.is_empty() {
            group.paragraph(format!("{claim}."));
        } else {
            group.paragraph(Text::list(&format!("{claim}, assuming that"), assumptions));
        }
        groups.push(group);
    }
    page.section("Proved claims", groups);
}

pub(super) fn add_tests(page: &mut Page, run: &Run, index: &PolicyIndex<'_>) {
    let mut groups = Vec::new();
    for suite in run.suites.iter().filter(|suite| !suite.results.is_empty()) {
        let mut remark = counted(suite.results.len(), "test");
        let failed = suite.failed();
        if failed > 0 {
            remark += &format!(", {failed} failed");
        }
        let tone = if failed > 0 { Tone::Bad } else { Tone::Good };
        let group = Group::new(tone, paths::short(&suite.info.path)).remark(remark).closed();
        let policies = index.of(suite);
        let mut table =
            Table::new(["Test", "Result", "Principal", "Action", "Resource", "Decision", "Line"]);
        for result in &suite.results {
            table.row(row(suite, result, &policies));
        }
        groups.push(group.table(table));
    }
    page.section("All tests", groups);
}

fn row(suite: &SuiteRun, result: &TestResult, policies: &SuitePolicies<'_>) -> [Text; 7] {
    let case = &suite.cases[result.case];
    // The rest of a cell's id is in the other columns.
    let id = case.cell.as_ref().map_or(&*case.id, |cell| &cell.matrix);
    let verdict = match result.mismatch {
        Some(_) => Text::toned(Tone::Bad, "✗\u{a0}failed"),
        None if is_proved(result) => Text::toned(Tone::Good, "✓\u{a0}proved"),
        None => Text::toned(Tone::Good, "✓\u{a0}passed"),
    };
    let short = |name: &String| Text::from(suite.info.short_names.shorten(name));
    let [principal, action, resource] = match &case.request {
        Some(request) => [&request.principal, &request.action, &request.resource].map(short),
        None => Default::default(),
    };
    [
        Text::from(id).above(description(case)),
        verdict,
        principal,
        action,
        resource,
        decision(suite, result, policies),
        suite.place(result).line.to_string().into(),
    ]
}

fn decision(suite: &SuiteRun, result: &TestResult, policies: &SuitePolicies<'_>) -> Text {
    let Ok(decision) = &result.answer else { return "none".into() };
    let outcome = Text::from(decision.outcome.name());
    match policies::deciding(suite, decision) {
        [] => outcome,
        ids => outcome.and(" by ").and(Text::joined(ids.iter().map(|id| policies.link(id)), ", ")),
    }
}

fn description(case: &Case) -> Text {
    let lines = case.description.iter().flat_map(|text| text.lines());
    Text::lines(lines.map(|line| Text::toned(Tone::Aside, line)))
}
