//! Comments that keep a policy from being mutated.

use crate::input::{Category, Diagnostic, Place};
use crate::model::{Name, Policy};

const MARK: &str = "precedent: no-mutate";

pub(crate) struct Exemption {
    pub(crate) policy: Name,
    pub(crate) place: Place,
    pub(crate) reason: String,
}

/// Looks at the comment lines directly above a policy, and at those inside it.
pub(super) fn of(policy: &Policy) -> Result<Option<Exemption>, Diagnostic> {
    let source = &policy.source;
    let comment = |line: &'_ str| {
        line.trim_start().strip_prefix(policy.comment_mark).map(|it| it.trim().to_owned())
    };
    let before = &source.text[..policy.span.start];
    let own_line = before.trim_end_matches([' ', '\t', '-']);
    let above = if own_line.ends_with('\n') {
        own_line.lines().rev().map_while(comment).collect()
    } else {
        Vec::new()
    };
    let inside = source.slice(policy.span).lines().filter_map(comment);
    let Some(reason) =
        above.into_iter().chain(inside).find_map(|text| Some(text.strip_prefix(MARK)?.to_owned()))
    else {
        return Ok(None);
    };
    let reason = reason.trim_start_matches([' ', ':', '-', '\t']);
    if reason.is_empty() {
        let error = Diagnostic::new(
            Category::Policies,
            "EXEMPTION_NEEDS_REASON",
            format!("the exemption of `{}` gives no reason", policy.id),
        );
        return Err(error
            .help(format!("write `{} {MARK} because …`", policy.comment_mark))
            .at(policy.place()));
    }
    Ok(Some(Exemption {
        policy: policy.id.clone(),
        place: policy.place(),
        reason: reason.to_owned(),
    }))
}
