//! The page of `test` and `mutate`: its verdict and figures, and the order of its sections.

use super::failures::Failures;
use super::page::Page;
use super::policies::PolicyIndex;
use super::text::Tone;
use super::{grids, listings, mutants, results};
use crate::analysis::mutation::Mutation;
use crate::analysis::run::Run;
use crate::report::coverage;
use crate::report::privacy::Privacy;
use crate::report::words::{counted, unchecked};

pub(crate) fn page(run: &Run, mutation: Option<&Mutation>, privacy: Privacy) -> Option<String> {
    let policies = PolicyIndex::new(run);
    let failures = Failures::new(run, &policies);
    let mut page = match mutation {
        Some(mutation) => mutants::heading(mutation),
        None => heading(run),
    };
    figures(&mut page, run, &policies);
    match mutation {
        Some(mutation) => page.diagnostics(mutation.all_errors(), mutation.all_warnings()),
        None => page.diagnostics(run.all_errors(), run.all_warnings()),
    }
    failures.add_to(&mut page, &policies, privacy);
    if let Some(mutation) = mutation {
        mutants::add_survivors(&mut page, mutation, &policies);
    }
    results::add_claims(&mut page, run);
    if mutation.is_none() {
        grids::add(&mut page, run, &policies, privacy);
    }
    listings::add_gaps(&mut page, &policies);
    listings::add(&mut page, &policies, &failures, mutation);
    if let Some(mutation) = mutation {
        mutants::add_others(&mut page, mutation, &policies);
        grids::add(&mut page, run, &policies, privacy);
    }
    results::add_tests(&mut page, run, &policies);
    page.finish()
}

fn heading(run: &Run) -> Page {
    let options = selection(run);
    let noun = if options.is_empty() { "test" } else { "selected test" };
    let tests = counted(run.selected(), noun);
    let shortfall = run.coverage.as_ref().and_then(coverage::shortfall);
    let verdict = match (run.failed(), run.all_errors().len(), shortfall) {
        (0, 0, None) if run.selected() == 1 => format!("{tests} passed"),
        (0, 0, None) => format!("All {tests} passed"),
        (0, 0, Some(shortfall)) => format!("The tests pass, but {shortfall}"),
        (0, errors, _) => format!("The run has {}", counted(errors, "error")),
        (failed, ..) => format!("{failed} of {tests} failed"),
    };
    let mut page =
        Page::new("test", if run.is_success() { Tone::Good } else { Tone::Bad }, verdict);
    if !options.is_empty() {
        page.note(
            Tone::Caution,
            format!(
                "A partial run: {} chose {} of {}. Everything below is about those alone.",
                options.join(" and "),
                run.selected(),
                counted(run.total(), "test")
            ),
        );
    }
    for what in unchecked(&run.unchecked()) {
        page.note(Tone::Caution, format!("Unchecked: {what}."));
    }
    page
}

/// The options that left tests out.
fn selection(run: &Run) -> Vec<String> {
    let filter = run.filter.iter().map(|text| format!("--filter {}", shell_words::quote(text)));
    let shard = run.shard.iter().map(|shard| format!("--shard {shard}"));
    filter.chain(shard).collect()
}

fn figures(page: &mut Page, run: &Run, policies: &PolicyIndex<'_>) {
    if run.selected() == 0 {
        return;
    }
    let passed = format!("{} / {}", run.selected() - run.failed(), run.selected());
    page.figure("Tests passed", passed, &format!("in {}", counted(run.suites.len(), "file")));
    let proved = run.results().filter(|(_, result)| results::is_proved(result)).count();
    if proved > 0 {
        page.figure("Claims proved", proved, "for every request that they select");
    }
    if let Some(coverage) = &run.coverage
        && policies.is_measured
    {
        let (met, all) = coverage.goals();
        page.figure("Coverage", coverage.percent(), &format!("{met} of {all} goals"));
    }
}
