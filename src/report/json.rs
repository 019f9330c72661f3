//! The parts that JSON documents share, and how one is written out.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use precedent_base::input::{Code, Diagnostic, ErrorList};
use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use super::privacy::Privacy;

const BUFFER_SIZE: usize = 1 << 16;

/// Where a command's JSON document goes.
pub(crate) struct JsonOutput<'a> {
    stream: &'a mut dyn Write,
    /// Errors that came after the result was made, such as a report that cannot be written.
    late_errors: &'a [Diagnostic],
    pub(super) privacy: Privacy,
}

impl<'a> JsonOutput<'a> {
    pub(crate) fn new(
        stream: &'a mut dyn Write,
        late_errors: &'a [Diagnostic],
        privacy: Privacy,
    ) -> Self {
        Self { stream, late_errors, privacy }
    }

    /// For a command that succeeds unless it has errors.
    pub(super) fn write_result(
        self,
        body: impl Serialize,
        errors: &[Diagnostic],
        warnings: &[Diagnostic],
    ) -> io::Result<()> {
        let is_valid = errors.is_empty();
        let (errors, warnings) =
            (DiagnosticJson::list(errors), Some(DiagnosticJson::list(warnings)));
        self.write(&Envelope { is_valid, is_success: is_valid, body, errors, warnings })
    }

    /// For a command that has only errors to show.
    pub(super) fn write_errors(self, errors: &[Diagnostic]) -> io::Result<()> {
        let (is_valid, errors) = (errors.is_empty(), DiagnosticJson::list(errors));
        self.write(&Envelope { is_valid, is_success: is_valid, body: (), errors, warnings: None })
    }

    /// For a command that has saved a corpus, which is incomplete if it was cancelled.
    pub(super) fn write_saved(self, body: impl Serialize, was_cancelled: bool) -> io::Result<()> {
        let is_success = !was_cancelled;
        self.write(&Envelope { is_valid: true, is_success, body, errors: vec![], warnings: None })
    }

    pub(super) fn write(self, document: &impl Serialize) -> io::Result<()> {
        // The inner buffer gathers escapes, and the outer one lets text be searched in bulk.
        let mut escaped = BufWriter::with_capacity(BUFFER_SIZE, self.stream);
        let mut stream = BufWriter::with_capacity(BUFFER_SIZE, Escaping(&mut escaped));
        if self.late_errors.is_empty() {
            serde_json::to_writer_pretty(&mut stream, document)?;
        } else {
            let failed = with_errors(document, self.late_errors)?;
            serde_json::to_writer_pretty(&mut stream, &failed)?;
        }
        stream.write_all(b"\n")?;
        stream.flush()
    }
}

/// A command's own keys, between those that most documents start and end with.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a, Body> {
    is_valid: bool,
    is_success: bool,
    #[serde(flatten)]
    body: Body,
    errors: Vec<DiagnosticJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warnings: Option<Vec<DiagnosticJson<'a>>>,
}

/// The errors of a result, which are none if it succeeded.
pub(super) fn errors_of<T>(result: &Result<T, ErrorList>) -> &[Diagnostic] {
    result.as_ref().err().map_or(&[], |errors| errors)
}

/// Compact JSON for a `<script>` element.
pub(super) fn embedded(document: &impl Serialize) -> io::Result<String> {
    let mut bytes = Vec::new();
    serde_json::to_writer(Escaping(&mut bytes), document)?;
    String::from_utf8(bytes).map_err(io::Error::other)
}

/// Writes JSON as RuleGate does: plain ASCII, and safe to put inside HTML. `serde_json` never
/// splits a character between two writes, and outside strings JSON has none that is escaped here.
struct Escaping<'a>(&'a mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = str::from_utf8(bytes).map_err(io::Error::other)?;
        let mut written = 0;
        for (offset, letter) in text.char_indices() {
            if letter >= '\x7f' || matches!(letter, '<' | '>' | '&' | '\'' | '`') {
                self.0.write_all(&bytes[written..offset])?;
                for unit in letter.encode_utf16(&mut [0; 2]) {
                    write!(self.0, "\\u{unit:04X}")?;
                }
                written = offset + letter.len_utf8();
            }
        }
        self.0.write_all(&bytes[written..])?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A path, as text even if it is not Unicode.
#[derive(Clone, Copy, Debug)]
pub(super) struct PathJson<'a>(pub(super) &'a Path);

impl Serialize for PathJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.to_string_lossy())
    }
}

/// An array whose items are made one by one while it is written, as in
/// `Streamed(results.iter().map(ResultJson::new))`.
#[derive(Clone, Debug)]
pub(super) struct Streamed<I>(pub(super) I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// An error or a warning.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DiagnosticJson<'a> {
    category: &'static str,
    code: &'a str,
    message: String,
    path: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
    file: Option<PathJson<'a>>,
    source_line: Option<usize>,
    source_column: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    example: Option<&'a str>,
}

impl<'a> DiagnosticJson<'a> {
    pub(super) fn new(diagnostic: &'a Diagnostic) -> Self {
        let place = diagnostic.place.as_ref();
        // RuleGate leaves `line` and `column` null where it gives a path.
        let is_by_path = diagnostic.path.is_some()
            && matches!(diagnostic.code, Code::ManifestRule(_) | Code::RgTestInvalidFixture);
        let rulegate_place = if is_by_path { None } else { place };
        Self {
            category: diagnostic.category.name(),
            code: diagnostic.code.as_str(),
            message: diagnostic.summary(),
            path: diagnostic.path.as_deref(),
            line: rulegate_place.map(|place| place.line),
            column: rulegate_place.map(|place| place.column),
            file: diagnostic.file.as_deref().map(PathJson),
            source_line: place.map(|place| place.line),
            source_column: place.map(|place| place.column),
            policy_id: diagnostic.policy.as_deref(),
            example: diagnostic.example.as_deref(),
        }
    }

    /// For a test's error, which may quote values.
    pub(super) fn of_test(error: &'a Diagnostic, privacy: Privacy) -> Self {
        Self { message: privacy.summary(error), ..Self::new(error) }
    }

    pub(super) fn list(all: impl IntoIterator<Item = &'a Diagnostic>) -> Vec<Self> {
        all.into_iter().map(Self::new).collect()
    }
}

/// Adds errors that came after a document was made, and marks it as failed.
fn with_errors(document: &impl Serialize, late: &[Diagnostic]) -> serde_json::Result<Json> {
    let mut document = serde_json::to_value(document)?;
    let mut errors = document["errors"].as_array().cloned().unwrap_or_default();
    for error in late {
        errors.push(serde_json::to_value(DiagnosticJson::new(error))?);
    }
    document["isValid"] = false.into();
    document["isSuccess"] = false.into();
    document["errors"] = errors.into();
    Ok(document)
}
