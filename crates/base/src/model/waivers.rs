//! Comments that waive a lint finding, with a reason.

use super::policy::Lint;
use crate::input::comments::Comment;
use crate::input::{Category, Code, Diagnostic, Source, Span};

const DIRECTIVE: &str = "allow";

/// Moves the findings that the comments waive. `subject` is the policy or action that they are about.
pub fn apply(lint: &mut Lint, source: &Source, subject: Span, comments: &[Comment]) {
    for comment in comments {
        let Some(rest) = comment.directive(DIRECTIVE) else { continue };
        let (code, reason) = rest
            .split_once(|letter: char| letter.is_whitespace() || letter == ':')
            .unwrap_or((rest, ""));
        let reason = reason.trim_start_matches([' ', '\t', ':', '-']);
        let place = source.place(comment.offset);
        if reason.is_empty() {
            let message = "a waiver needs the finding's code, and a reason";
            let mut error = Diagnostic::new(Category::Policies, Code::WaiverNeedsReason, message);
            error.path = Some(place.to_string());
            let help = format!("write `{} precedent: {DIRECTIVE} CODE because …`", comment.mark);
            lint.findings.push(error.help(help).at(place));
            continue;
        }
        // The next policy may start right where this one ends.
        let range = source.place(subject.start)..=source.place(subject.end.saturating_sub(1));
        let is_meant = |finding: &mut Diagnostic| {
            finding.code.as_str() == code
                && finding.place.as_ref().is_some_and(|it| range.contains(it))
        };
        let mut waived: Vec<Diagnostic> = lint.findings.extract_if(.., is_meant).collect();
        waived.extend(lint.advice.extract_if(.., is_meant));
        if waived.is_empty() {
            let message = format!("this waiver is unused, since no `{code}` was found here");
            lint.warnings.push(
                Diagnostic::warning(Category::Policies, Code::WaiverUnused, message).at(place),
            );
        }
        lint.waived.extend(waived.into_iter().map(|finding| (finding, reason.to_owned())));
    }
}
