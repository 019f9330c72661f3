//! A YAML or JSON document as one flat list of nodes, each with its place in the text.

use std::sync::Arc;

use super::source::Excerpt;
use super::{Category, Code, Diagnostic, Place, Source, Span, limits};

/// A parsed file.
#[derive(Debug)]
pub struct Document {
    pub source: Arc<Source>,
    /// In the order written: a list or mapping is followed by all that it holds.
    pub(super) entries: Vec<Entry>,
    /// The text of scalars that differ from their source, through escapes or folding.
    pub(super) decoded: String,
    /// The entries that have a custom YAML tag, in order.
    pub(super) tags: Vec<(u32, String)>,
    pub is_json: bool,
    /// Where each of these YAML features is first used. Formats differ in which they allow.
    pub first_anchor: Option<usize>,
    pub first_tag: Option<usize>,
    pub first_tag_but_str: Option<usize>,
}

/// One node as it is stored.
#[derive(Debug)]
pub(super) struct Entry {
    pub(super) form: Form,
    pub(super) anchored: bool,
    pub(super) start: u32,
    pub(super) end: u32,
}

/// What an entry is, and where its content lies.
#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    Scalar {
        style: Style,
        decoded: bool,
        start: u32,
        end: u32,
    },
    /// `next` is the index of the first entry after this one's contents.
    List {
        flow: bool,
        next: u32,
    },
    Map {
        flow: bool,
        next: u32,
    },
    Alias {
        target: u32,
    },
}

/// How a scalar is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Plain,
    Quoted,
    Block,
}

/// What a node is to a reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Scalar,
    List,
    Map,
}

/// A node of a document. An alias reads as the node that it names.
#[derive(Clone, Copy, Debug)]
pub struct Node<'d> {
    pub document: &'d Document,
    /// The entry at this place of the text, which may be an alias.
    written: u32,
    /// The entry that has the content.
    index: u32,
}

/// Why a text is no document.
#[derive(Debug)]
pub struct SyntaxError {
    pub place: Place,
    pub message: String,
    pub past_limit: bool,
}

impl Document {
    pub(super) fn empty(source: &Arc<Source>, is_json: bool) -> Self {
        Self {
            source: Arc::clone(source),
            entries: Vec::new(),
            decoded: String::new(),
            tags: Vec::new(),
            is_json,
            first_anchor: None,
            first_tag: None,
            first_tag_but_str: None,
        }
    }

    /// Without any content, the root is a null.
    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    fn node(&self, written: u32) -> Node<'_> {
        let index = match self.entries[written as usize].form {
            Form::Alias { target } => target,
            _ => written,
        };
        Node { document: self, written, index }
    }

    fn after(&self, index: u32) -> u32 {
        match self.entries[index as usize].form {
            Form::List { next, .. } | Form::Map { next, .. } => next,
            _ => index + 1,
        }
    }

    pub(super) fn push(&mut self, form: Form, span: Span) -> Result<usize, SyntaxError> {
        if self.entries.len() >= limits::DOCUMENT_NODES {
            let limit = limits::DOCUMENT_NODES;
            return Err(self.past_limit(
                span.start,
                format!("the file holds more than the limit of {limit} values"),
            ));
        }
        self.entries.push(Entry {
            form,
            anchored: false,
            start: span.start as u32,
            end: span.end as u32,
        });
        Ok(self.entries.len() - 1)
    }

    /// A scalar whose text is usually a part of the source, and then is not copied.
    pub(super) fn scalar(&mut self, style: Style, text: &str) -> Form {
        let within = (text.as_ptr() as usize).checked_sub(self.source.text.as_ptr() as usize);
        let within = within.filter(|start| start + text.len() <= self.source.text.len());
        let start = within.unwrap_or_else(|| {
            self.decoded.push_str(text);
            self.decoded.len() - text.len()
        });
        Form::Scalar {
            style,
            decoded: within.is_none(),
            start: start as u32,
            end: (start + text.len()) as u32,
        }
    }

    pub(super) fn close(&mut self, index: usize, end: usize) -> Result<(), SyntaxError> {
        let after = self.entries.len() as u32;
        let entry = &mut self.entries[index];
        entry.end = end as u32;
        if let Form::List { next, .. } | Form::Map { next, .. } = &mut entry.form {
            *next = after;
        }
        let (node, limit) = (self.node(index as u32), limits::LIST_ITEMS);
        if after as usize - index > limit && node.items().count() + node.pairs().count() > limit {
            let message = format!("a list or mapping has more entries than the limit of {limit}");
            return Err(self.past_limit(node.span().start, message));
        }
        Ok(())
    }

    pub(super) fn error(&self, offset: usize, message: impl Into<String>) -> SyntaxError {
        SyntaxError { place: self.source.place(offset), message: message.into(), past_limit: false }
    }

    pub(super) fn past_limit(&self, offset: usize, message: String) -> SyntaxError {
        SyntaxError { past_limit: true, ..self.error(offset, message) }
    }

    /// Advice for characters that come with text pasted from a web page, which parsers explain
    /// badly.
    pub(super) fn pasted_text_hint(&self, offset: usize) -> Option<&'static str> {
        let line = self.source.lines_of(Span::new(offset, offset));
        let nearby = self.source.lines_of(Span::new(line.start.saturating_sub(2), line.end));
        match self.source.slice(nearby) {
            text if text.starts_with("```") => {
                Some("a Markdown code fence is not part of the format")
            }
            text if text.contains(":\u{a0}") || text.contains("\n\u{a0}") => Some(
                "a no-break space (U+00A0) is used in place of a space, here or on the line before",
            ),
            _ => None,
        }
    }

    /// Neither format allows NUL. It usually means UTF-32, or UTF-16 without a byte order mark.
    pub(super) fn refuse_nul(&self) -> Result<(), SyntaxError> {
        let message = "the file holds a NUL character, as UTF-32 or UTF-16 without a byte order \
                       mark would; save it as UTF-8";
        self.source.text.find('\0').map_or(Ok(()), |offset| Err(self.error(offset, message)))
    }
}

impl<'d> Node<'d> {
    fn entry(self) -> &'d Entry {
        &self.document.entries[self.index as usize]
    }

    pub fn kind(self) -> Kind {
        match self.entry().form {
            Form::List { .. } => Kind::List,
            Form::Map { .. } => Kind::Map,
            _ if self.is_plain()
                && matches!(self.raw_text(), "" | "~" | "null" | "Null" | "NULL") =>
            {
                Kind::Null
            }
            _ => Kind::Scalar,
        }
    }

    /// A scalar's text, even if it is `null` or `~`. Empty for lists and mappings.
    pub fn raw_text(self) -> &'d str {
        match self.entry().form {
            Form::Scalar { decoded, start, end, .. } => {
                let all = if decoded { &self.document.decoded } else { &self.document.source.text };
                &all[start as usize..end as usize]
            }
            _ => "",
        }
    }

    pub fn text(self) -> Option<&'d str> {
        if self.kind() == Kind::Scalar { Some(self.raw_text()) } else { None }
    }

    /// Like `text`, but nothing for JSON's numbers and booleans.
    pub fn string(self) -> Option<&'d str> {
        if self.document.is_json && self.is_plain() { None } else { self.text() }
    }

    /// Whether this is a scalar without quotes.
    pub fn is_plain(self) -> bool {
        matches!(self.entry().form, Form::Scalar { style: Style::Plain, .. })
    }

    pub fn is_block_scalar(self) -> bool {
        matches!(self.entry().form, Form::Scalar { style: Style::Block, .. })
    }

    /// Whether nothing at all was written, as after `key:`.
    pub fn is_unwritten(self) -> bool {
        self.is_plain() && self.raw_text().is_empty()
    }

    pub fn is_flow(self) -> bool {
        matches!(self.entry().form, Form::List { flow: true, .. } | Form::Map { flow: true, .. })
    }

    pub fn is_alias(self) -> bool {
        self.written != self.index
    }

    /// The same number for a node with an anchor and for all its aliases.
    pub fn anchor(self) -> Option<u32> {
        if self.entry().anchored { Some(self.index) } else { None }
    }

    /// Whether this node or one written inside it has an anchor.
    pub fn defines_anchors(self) -> bool {
        let inside = self.written as usize..self.document.after(self.written) as usize;
        self.document.entries[inside].iter().any(|entry| entry.anchored)
    }

    /// How many nodes this is with its aliases written out.
    pub fn size(self) -> usize {
        1 + self.children().map(Self::size).sum::<usize>()
    }

    fn children(self) -> impl Iterator<Item = Self> + Clone {
        let (document, end) = (self.document, self.document.after(self.index));
        let inside = move |index: u32| (index < end).then_some(index);
        std::iter::successors(inside(self.index + 1), move |index| inside(document.after(*index)))
            .map(move |index| document.node(index))
    }

    /// A list's items. Nothing for other kinds.
    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        let is_list = matches!(self.entry().form, Form::List { .. });
        self.children().take_while(move |_| is_list)
    }

    /// A mapping's keys and values as written. Nothing for other kinds.
    pub fn pairs(self) -> impl Iterator<Item = (Self, Self)> + Clone {
        let is_map = matches!(self.entry().form, Form::Map { .. });
        let mut children = self.children().take_while(move |_| is_map);
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    /// The value written under a key, even a null.
    pub fn written(self, key: &str) -> Option<Self> {
        let Form::Map { next, .. } = self.entry().form else { return None };
        // Readers ask for many keys that are not there, so this is a plain loop.
        let (document, mut index) = (self.document, self.index + 1);
        while index < next {
            let value = document.after(index);
            if document.node(index).has_text(key) {
                return Some(document.node(value));
            }
            index = document.after(value);
        }
        None
    }

    fn has_text(self, text: &str) -> bool {
        match self.entry().form {
            Form::Scalar { start, end, .. } if (end - start) as usize != text.len() => false,
            _ => self.raw_text() == text,
        }
    }

    /// The value under a key, unless it is null.
    pub fn get(self, key: &str) -> Option<Self> {
        self.written(key).filter(|value| value.kind() != Kind::Null)
    }

    /// The value under a key, even a null or one that YAML's `<<` brings in.
    pub fn get_merged(self, key: &str) -> Option<Self> {
        self.written(key).or_else(|| {
            let merged = self.written("<<")?;
            [merged].into_iter().chain(merged.items()).find_map(|base| base.get_merged(key))
        })
    }

    /// Whether this key has no colon. A comma in an unquoted value turns the rest of the value
    /// into such a key, so it must not be quoted in a message.
    pub fn is_stray_key(self) -> bool {
        !self.document.source.text[self.span().end..].trim_start().starts_with(':')
    }

    /// Where the node is written; for an alias, that is the alias.
    pub fn span(self) -> Span {
        let entry = &self.document.entries[self.written as usize];
        Span::new(entry.start as usize, entry.end as usize)
    }

    /// Where the node is written; for an alias, that is the node that it names.
    pub(super) fn target_span(self) -> Span {
        Span::new(self.entry().start as usize, self.entry().end as usize)
    }

    /// A custom YAML tag, such as `Ref` for `!Ref`.
    pub fn tag(self) -> Option<&'d str> {
        let tags = &self.document.tags;
        let found = tags.binary_search_by_key(&self.index, |(index, _)| *index).ok()?;
        Some(&tags[found].1)
    }

    pub fn source_text(self) -> &'d str {
        self.document.source.slice(self.span())
    }

    pub fn excerpt(self) -> Excerpt {
        Excerpt { source: Arc::clone(&self.document.source), span: self.span() }
    }

    pub fn place(self) -> Place {
        self.document.source.place(self.span().start)
    }

    /// What kind of thing this is, for a message. Never its value.
    pub fn describe(self) -> &'static str {
        match (self.kind(), self.document.is_json) {
            (Kind::Null, _) if self.is_unwritten() => "nothing",
            (Kind::Null, _) => "null",
            (Kind::List, _) => "a list",
            (Kind::Map, true) => "an object",
            (Kind::Map, false) => "a mapping",
            (Kind::Scalar, false) => "a single value",
            (Kind::Scalar, true) if !self.is_plain() => "a string",
            (Kind::Scalar, true) if self.raw_text().starts_with(['t', 'f']) => "a boolean",
            (Kind::Scalar, true) => "a number",
        }
    }
}

impl SyntaxError {
    pub fn about(self, category: Category, code: Code) -> Diagnostic {
        let code = if self.past_limit { Code::LimitExceeded } else { code };
        Diagnostic::new(category, code, self.message).at(self.place)
    }
}
