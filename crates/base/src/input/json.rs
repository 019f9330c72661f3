//! JSON text to a `Document`.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::tree::{Form, Style};
use super::{Category, Code, Diagnostic, Document, Source, Span, SyntaxError, limits};

impl Document {
    /// `serde_json` checks the syntax. Our own pass only finds the span of each value.
    pub fn json(source: &Arc<Source>, category: Category) -> Result<Self, Diagnostic> {
        let mut document = Self::empty(source, true);
        let read = match serde_json::from_str::<IgnoredAny>(&source.text) {
            Ok(_) => document.locate(&source.text, Span::new(0, source.text.len()), 0),
            Err(error) => document.refuse_nul().and(Err(document.syntax_error(&error))),
        };
        read.map(|()| document).map_err(|error| error.about(category, Code::JsonInvalid))
    }

    /// Where the items are, if the text is a valid JSON list.
    pub fn json_items(source: &Source) -> Option<Vec<Span>> {
        let items: Vec<&RawValue> = serde_json::from_str(&source.text).ok()?;
        let span = |item: &RawValue| {
            let start = item.get().as_ptr() as usize - source.text.as_ptr() as usize;
            Span::new(start, start + item.get().len())
        };
        Some(items.into_iter().map(span).collect())
    }

    /// One item of a list, as a document. The span must be that of a valid value.
    pub fn json_item(
        source: &Arc<Source>,
        span: Span,
        category: Category,
    ) -> Result<Self, Diagnostic> {
        let mut document = Self::empty(source, true);
        document.entries.reserve(32);
        let read = document.locate(&source.text, span, 1);
        read.map(|()| document).map_err(|error| error.about(category, Code::JsonInvalid))
    }

    /// `depth` is how many lists and objects lie around the span.
    fn locate(&mut self, text: &str, span: Span, depth: usize) -> Result<(), SyntaxError> {
        let bytes = &text.as_bytes()[..span.end];
        let mut open = Vec::new();
        let mut at = span.start;
        while let Some(&byte) = bytes.get(at) {
            let start = at;
            at += 1;
            match byte {
                b'[' | b'{' => {
                    if depth + open.len() >= limits::JSON_DEPTH {
                        let limit = limits::JSON_DEPTH;
                        return Err(self.past_limit(
                            start,
                            format!("JSON is nested deeper than the limit of {limit} levels"),
                        ));
                    }
                    let (flow, next) = (true, 0);
                    let form = if byte == b'[' {
                        Form::List { flow, next }
                    } else {
                        Form::Map { flow, next }
                    };
                    open.push(self.push(form, Span::new(start, at))?);
                }
                b']' | b'}' => self.close(open.pop().unwrap_or_default(), at)?,
                b'"' => {
                    let mut escaped = false;
                    while bytes[at] != b'"' {
                        escaped |= bytes[at] == b'\\';
                        at += if bytes[at] == b'\\' { 2 } else { 1 };
                    }
                    at += 1;
                    let form = if escaped {
                        let decoded: String =
                            serde_json::from_str(&text[start..at]).map_err(|_| {
                                self.error(
                                    start,
                                    "invalid JSON: a string holds half of a surrogate pair",
                                )
                            })?;
                        self.scalar(Style::Quoted, &decoded)
                    } else {
                        self.scalar(Style::Quoted, &text[start + 1..at - 1])
                    };
                    self.push(form, Span::new(start, at))?;
                }
                b',' | b':' | b' ' | b'\t' | b'\n' | b'\r' => {}
                _ => {
                    let in_word =
                        |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                    at += bytes[at..].iter().take_while(in_word).count();
                    let form = self.scalar(Style::Plain, &text[start..at]);
                    self.push(form, Span::new(start, at))?;
                }
            }
        }
        Ok(())
    }

    fn syntax_error(&self, error: &serde_json::Error) -> SyntaxError {
        let text = &self.source.text;
        let offset = self.source.offset_of(error);
        let message = error.to_string();
        let cause = match message.split(" at line ").next().unwrap_or_default() {
            _ if text.trim().is_empty() => "the file is empty",
            _ if error.is_eof() => "the file ends too early",
            _ if text.as_bytes().get(offset) == Some(&b'/') => "JSON has no comments",
            _ if is_after_last_comma(text, offset) => "JSON allows no comma after the last entry",
            cause => self.pasted_text_hint(offset).unwrap_or(cause),
        };
        self.error(offset, format!("invalid JSON: {cause}"))
    }
}

fn is_after_last_comma(text: &str, offset: usize) -> bool {
    text.split_at_checked(offset).is_some_and(|(before, rest)| {
        before.trim_end().ends_with(',') && rest.starts_with([']', '}'])
    })
}
