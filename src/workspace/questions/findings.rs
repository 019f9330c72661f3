//! What in a replay's totals fails the run or deserves a warning, besides changed decisions.

use std::path::Path;

use precedent_base::input::{Category, Code, Diagnostic, Place, Severity};

use super::tallying::Totals;
use crate::analysis::diff::FailOn;
use crate::analysis::replay::{Fault, Tally};

pub(super) fn errors(
    tally: &Tally,
    max_unreadable: usize,
    fail_on: Option<FailOn>,
) -> Vec<Diagnostic> {
    let counts = &tally.counts;
    let error = |code, message: String| Diagnostic::new(Category::Load, code, message);
    let mut errors = Vec::new();
    for fault in &tally.damaged_logs {
        let help = "nothing from here to the end of this file is counted";
        errors.push(error(Code::FileReadFailed, fault.message.clone()).at(place(fault)).help(help));
    }
    if counts.bad() > max_unreadable {
        errors.extend(bad_records(tally, Severity::Error));
        let (bad, records) = (counts.bad(), counts.records);
        let message = format!(
            "{bad} of {records} records could not be replayed: {} unreadable, {} invalid",
            counts.unreadable, counts.invalid
        );
        let mut total = error(Code::RecordUnreadable, message);
        if bad < records {
            total = total.help(format!("`--max-unreadable {bad}` lets the run pass without them"));
        }
        errors.push(total);
    } else if counts.records == counts.bad() && errors.is_empty() {
        let message = match (counts.records, counts.other_events) {
            (0, 0) => "the log holds no record".into(),
            (0, other) => format!("the log holds no request, only {other} other event(s)"),
            _ => "no record of the log could be replayed".into(),
        };
        let mut empty = error(Code::LogEmpty, message);
        if counts.other_events > 0 {
            empty = empty.help("CloudTrail logs `IsAuthorized` only if the trail has data events");
        }
        errors.push(empty);
    }
    if counts.are_usage_only() && fail_on.is_some_and(|it| it != FailOn::Never) {
        let message = "`--fail-on` has nothing to compare, since no record has a logged decision";
        let nothing = error(Code::NotRun, message.into());
        errors.push(nothing.help("name the old version with `--base` or `--old`"));
    }
    errors
}

pub(super) fn warnings(totals: &Totals, max_unreadable: usize) -> Vec<Diagnostic> {
    let tally = &totals.tally;
    let counts = &tally.counts;
    let warning = |code, message: String| Diagnostic::warning(Category::Analysis, code, message);
    let mut warnings = Vec::new();
    if counts.bad() <= max_unreadable {
        warnings.extend(bad_records(tally, Severity::Warning));
    }
    // A log with no records already fails the run with its own error.
    if counts.records > 0
        && let Some(first) = totals.empty_logs.first()
    {
        let message = match totals.empty_logs.len() {
            1 => format!("`{first}` holds no record"),
            count => format!("{count} logs hold no record, such as `{first}`"),
        };
        warnings.push(warning(Code::LogEmpty, message));
    }
    if counts.drift > 0 {
        let message =
            format!("the old version disagrees with the log on {} record(s)", counts.drift);
        let help = "the entities may be stale; give a dump from production with `--entities`";
        warnings.push(warning(Code::ReplayMismatch, message).help(help));
    }
    if tally.policy_stores.len() > 1 {
        let stores: Vec<&str> = tally.policy_stores.iter().map(String::as_str).collect();
        let message = format!("the log mixes the policy stores `{}`", stores.join("`, `"));
        let help = "all their records were decided by this one project; filter the log first";
        warnings.push(warning(Code::ReplayMismatch, message).help(help));
    }
    if counts.unreadable_times > 0 {
        let message = format!("the time of {} record(s) cannot be read", counts.unreadable_times);
        let help = "write it with its zone, as in `2026-03-04T10:00:00Z`, or as Unix time";
        warnings.push(warning(Code::ValueInvalid, message).help(help));
    }
    warnings
}

fn bad_records(tally: &Tally, severity: Severity) -> impl Iterator<Item = Diagnostic> {
    tally.bad_records.iter().map(move |fault| {
        let mut diagnostic = Diagnostic::new(Category::Load, Code::RecordInvalid, &fault.message);
        diagnostic.severity = severity;
        diagnostic.at(place(fault))
    })
}

fn place(fault: &Fault) -> Place {
    Place { file: Path::new(&fault.file).into(), line: fault.line, column: fault.column }
}
