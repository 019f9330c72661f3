//! Why a request was decided as it was: the result of `explain`.

mod wire;

use std::io;

use precedent_base::model::{
    Decision, Effect, Explanation, HostRule, Outcome, PolicyNote, ShortNames, Truth,
};

use super::diagnostics;
use super::failure::{self, notes};
use super::formats::Report;
use super::json::JsonOutput;
use super::privacy::Privacy;
use super::screen::{BAD, CAUTION, Lines, STRONG, Screen, Verbosity};
use crate::analysis::explain::{Explained, ExplainedTest};

pub(super) use wire::PolicyJson;

impl Report for Explained {
    fn is_success(&self) -> bool {
        self.result.is_ok()
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, self.info.iter().flat_map(|info| &info.warnings));
        let is_rulegate = wire::is_rulegate(self);
        match &self.result {
            Err(errors) if is_rulegate => {
                let errors: Vec<_> = errors.iter().collect();
                let heading = "The decision cannot be explained.";
                diagnostics::rulegate_errors(&mut screen.err, heading, &[], &errors);
            }
            Err(errors) => diagnostics::errors(&mut screen.err, errors.iter()),
            Ok(test) if is_rulegate => rulegate_decision(&mut screen.out, test, screen.verbosity),
            Ok(test) => {
                let names = self.info.as_ref().map(|info| info.short_names.clone());
                cedar_decision(screen, test, &names.unwrap_or_default());
            }
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let document = wire::ExplainedJson::new(self, out.privacy);
        out.write(&document)
    }
}

/// In RuleGate's layout, which names no condition. `--verbose` adds them.
fn rulegate_decision(lines: &mut Lines, test: &ExplainedTest, verbosity: Verbosity) {
    let decision = &test.decision;
    lines.line(format!("Decision: {}", decision.outcome.name()));
    lines.line(format!("Policy: {}", decision.policy.as_deref().unwrap_or("<no matching policy>")));
    if !decision.reasons.is_empty() {
        lines.line(format!("Failure codes: {}", decision.reasons.join(", ")));
    }
    let values = if lines.privacy == Privacy::ShowValues { "shown" } else { "redacted" };
    lines.line(format!("Sensitive request values: {values}"));
    if let Some(Explanation::Requirements(Some(root))) = &test.explanation {
        lines.gap();
        lines.line("Requirements:");
        notes::requirement(lines, root, 2);
        if verbosity == Verbosity::Verbose {
            lines.gap();
            lines.line("Conditions:");
            notes::every_condition(lines, root);
        }
    }
}

fn cedar_decision(screen: &mut Screen, test: &ExplainedTest, names: &ShortNames) {
    let (lines, decision) = (&mut screen.out, &test.decision);
    if let Some(request) = &test.request {
        lines.line(format!("Request:  {}", failure::request_text(request, names)));
    }
    if let Some(proof) = &decision.proof {
        let claim = format!("{}, for every request that the test selects", decision.outcome.name());
        lines.styled(STRONG, "Decision: ", claim);
        return lines.list("The proof assumes that:", proof.assumptions());
    }
    lines.styled(STRONG, "Decision: ", failure::actual(decision));
    failure::errors_or_counterexample(lines, decision, names);
    if let Some(Explanation::Policies(all)) = &test.explanation {
        policies(screen, all, decision);
    }
}

/// Where a policy is listed, in the order of the headings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Section {
    SkippedForbids,
    Determining,
    Overridden,
    SkippedPermits,
    Closest,
    Others,
}

fn policies(screen: &mut Screen, all: &[PolicyNote], decision: &Decision) {
    let lines = &mut screen.out;
    let lacks_permit =
        decision.outcome == Outcome::Deny && !all.iter().any(PolicyNote::is_overridden);
    let section_of = |note: &PolicyNote| match (note.result, note.effect) {
        _ if note.determined => Section::Determining,
        (Truth::Error, Effect::Forbid) => Section::SkippedForbids,
        (Truth::Error, Effect::Permit) => Section::SkippedPermits,
        (Truth::True, _) => Section::Overridden,
        (_, Effect::Permit) if lacks_permit && note.closeness.is_some() => Section::Closest,
        _ => Section::Others,
    };
    let overridden = match decision.host_rule {
        Some(HostRule::ErrorDenies) => "Permits that applied, but the error overrides them:",
        Some(HostRule::NotEnforced) => "Forbids that applied, but are not enforced:",
        _ => "Permits that applied, but a forbid overrides them:",
    };
    let headings = [
        (Section::SkippedForbids, BAD, "Forbids that failed to evaluate, and were SKIPPED:"),
        (Section::Determining, STRONG, "Determined by:"),
        (Section::Overridden, STRONG, overridden),
        (Section::SkippedPermits, CAUTION, "Permits that failed to evaluate, and were skipped:"),
        (Section::Closest, STRONG, "No permit applied. These came closest:"),
        (Section::Others, STRONG, "Other policies:"),
    ];
    for (section, style, heading) in headings {
        let mut members: Vec<_> = all.iter().filter(|note| section_of(note) == section).collect();
        if members.is_empty() || section == Section::Others && screen.verbosity < Verbosity::Verbose
        {
            continue;
        }
        if section == Section::Closest {
            members.sort_by_key(|note| note.closeness);
        }
        lines.heading(style, heading, "");
        for note in members {
            lines.line(format!("  {} {} ({})", note.effect.name(), note.id, note.place));
            for condition in &note.conditions {
                notes::condition(lines, condition);
            }
        }
    }
    if lacks_permit && !all.iter().any(PolicyNote::is_permit_for_request) {
        lines.gap();
        lines.line("No permit's scope covers this action on these types of entity.");
    }
}
