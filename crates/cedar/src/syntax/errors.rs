//! Cedar's own errors about policies and schemas, as diagnostics.

use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, Source};

use super::hints;

/// Converts Cedar's error about a policy or a schema. Do not use it for errors about data, which
/// quote values. `origin` is the offset in the source of the text that Cedar parsed.
pub fn diagnostic(
    category: Category,
    code: Code,
    error: &dyn miette::Diagnostic,
    source: &Arc<Source>,
    origin: usize,
    fallback: Option<usize>,
) -> Diagnostic {
    let label = error.labels().and_then(|mut labels| labels.next());
    let mut message = error.to_string();
    if let Some(cause) =
        error.source().map(ToString::to_string).filter(|cause| !message.contains(cause))
    {
        message = format!("{message}: {cause}");
    }
    if let Some(text) = label.as_ref().and_then(miette::LabeledSpan::label) {
        message = format!("{message}: {text}");
    }
    let mut diagnostic = Diagnostic::new(category, code, message).in_file(&source.path);
    diagnostic.help = error.help().map(|help| help.to_string());
    if let Some(label) = &label
        && let Some(advice) =
            hints::advice(&diagnostic.message, &source.text, origin + label.offset())
    {
        diagnostic.help = Some(advice.to_owned());
    }
    diagnostic.end = label.as_ref().map(|it| source.place(origin + it.offset() + it.len()));
    match label.map(|label| origin + label.offset()).or(fallback) {
        Some(offset) => diagnostic.quoting(source, offset),
        None => diagnostic,
    }
}

/// For a text that does not parse: a missing quote, which Cedar only notices lines later.
pub(crate) fn unclosed_quote(
    category: Category,
    code: Code,
    source: &Source,
) -> Option<Diagnostic> {
    let offset = hints::unclosed_quote(&source.text)?;
    let error = Diagnostic::new(category, code, "a string on this line is never closed");
    Some(error.help("add the `\"` that the line lacks").quoting(source, offset))
}

/// What `serde` says of JSON policies or a JSON schema, at its line.
pub(crate) fn json_error(
    category: Category,
    code: Code,
    error: &serde_json::Error,
    source: &Source,
) -> Diagnostic {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    Diagnostic::new(category, code, cause).at(source.place(source.offset_of(error)))
}

/// A warning for a file that we can read and production cannot.
pub(crate) fn byte_order_mark(category: Category, source: &Source) -> Option<Diagnostic> {
    if !source.has_byte_order_mark() {
        return None;
    }
    let message = "the file starts with a byte order mark, and Cedar itself refuses such a file";
    let warning = Diagnostic::warning(category, Code::ByteOrderMark, message);
    Some(warning.help("save it as UTF-8 without a BOM").at(source.place(0)))
}
