//! YAML text to a `Document`. The only user of the YAML parser.

use std::sync::Arc;

use foldhash::HashMap;
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StructureStyle};

use super::tree::{Form, Style};
use super::{Document, Source, Span, SyntaxError, limits};

impl Document {
    pub fn yaml(source: &Arc<Source>) -> Result<Self, SyntaxError> {
        Builder::new(source, Documents::One).read()?.take_document()
    }

    /// Each document of a file that may hold several.
    pub fn yaml_stream(source: &Arc<Source>) -> Result<Vec<Self>, SyntaxError> {
        let mut builder = Builder::new(source, Documents::Several).read()?;
        let last = builder.take_document()?;
        builder.earlier.push(last);
        Ok(builder.earlier)
    }
}

/// How many documents a file may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Documents {
    One,
    Several,
}

/// Turns the parser's events into documents.
#[derive(Debug)]
struct Builder {
    document: Document,
    allowed: Documents,
    earlier: Vec<Document>,
    /// The lists and mappings that have not ended yet, each with its anchor.
    open: Vec<(usize, Extent)>,
    anchors: HashMap<usize, Extent>,
    /// How many nodes the aliases so far stand for.
    aliased: usize,
    /// The end of the last thing written, which is where a block collection ends.
    content_end: usize,
    started: bool,
}

/// How large a node is with its aliases written out.
#[derive(Clone, Copy, Debug)]
struct Extent {
    index: usize,
    nodes: usize,
    levels: usize,
}

impl Builder {
    fn new(source: &Arc<Source>, allowed: Documents) -> Self {
        Self {
            document: Document::empty(source, false),
            allowed,
            earlier: Vec::new(),
            open: Vec::new(),
            anchors: HashMap::default(),
            aliased: 0,
            content_end: 0,
            started: false,
        }
    }

    fn read(mut self) -> Result<Self, SyntaxError> {
        self.document.refuse_nul()?;
        let source = Arc::clone(&self.document.source);
        let options = granit_parser::options! { emit_comments: false };
        for event in Parser::new_from_str_with_options(&source.text, options) {
            let (event, span) = event.map_err(|error| self.syntax_error(&error))?;
            let range = span.byte_range().unwrap_or_default();
            self.add(&event, Span::new(range.start, range.end))?;
        }
        Ok(self)
    }

    fn take_document(&mut self) -> Result<Document, SyntaxError> {
        let next = Document::empty(&self.document.source, false);
        let mut document = std::mem::replace(&mut self.document, next);
        if document.entries.is_empty() {
            let null = document.scalar(Style::Plain, "");
            document.push(null, Span::default())?;
        }
        self.anchors.clear();
        Ok(document)
    }

    fn start_document(&mut self, offset: usize) -> Result<(), SyntaxError> {
        if !self.started {
            self.started = true;
            return Ok(());
        }
        if self.allowed == Documents::One {
            let message = "invalid YAML: the file holds a second document";
            return Err(self.document.error(offset, message));
        }
        if self.earlier.len() + 1 >= limits::YAML_DOCUMENTS {
            let limit = limits::YAML_DOCUMENTS;
            let message = format!("the file holds more than the limit of {limit} documents");
            return Err(self.document.past_limit(offset, message));
        }
        let document = self.take_document()?;
        self.earlier.push(document);
        Ok(())
    }

    fn add(&mut self, event: &Event<'_>, span: Span) -> Result<(), SyntaxError> {
        self.note_properties(event, span.start);
        let anchor = event.anchor_id().unwrap_or(0);
        match event {
            Event::DocumentStart { .. } => self.start_document(span.start)?,
            Event::Scalar { value, style, .. } => {
                let (style, text) = match style {
                    ScalarStyle::Plain { implicit: true, .. } => (Style::Plain, ""),
                    ScalarStyle::Plain { .. } => (Style::Plain, &**value),
                    ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => {
                        (Style::Block, &**value)
                    }
                    _ => (Style::Quoted, &**value),
                };
                let span = self.content_span(style, text, span);
                let form = self.document.scalar(style, text);
                let index = self.push(form, span, 1)?;
                self.finish(anchor, Extent { index, nodes: 1 + text.len() / 32, levels: 1 });
            }
            Event::Alias { anchor_id, .. } => self.alias(*anchor_id, span)?,
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                let (flow, next) = (*style == StructureStyle::Flow, 0);
                let is_list = matches!(event, Event::SequenceStart { .. });
                let form =
                    if is_list { Form::List { flow, next } } else { Form::Map { flow, next } };
                let index = self.push(form, span, 1)?;
                self.open.push((anchor, Extent { index, nodes: 1, levels: 1 }));
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                if let Some((anchor, extent)) = self.open.pop() {
                    if self.document.source.slice(span).starts_with([']', '}']) {
                        self.content_end = span.start + 1;
                    }
                    self.document.close(extent.index, self.content_end)?;
                    self.finish(anchor, extent);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The parser's span, trimmed of trailing blank lines and comments.
    fn content_span(&self, style: Style, text: &str, span: Span) -> Span {
        let source = &self.document.source;
        match style {
            Style::Plain if text.is_empty() => {
                let after = source.text.get(self.content_end..).unwrap_or_default();
                let colon = after.trim_start_matches([' ', '\t']).strip_prefix(':');
                let at = colon.map_or(span.start, |rest| source.text.len() - rest.len());
                Span::new(at, at)
            }
            Style::Block => Span::new(span.start, span.start + source.slice(span).trim_end().len()),
            _ => span,
        }
    }

    fn note_properties(&mut self, event: &Event<'_>, offset: usize) {
        if event.anchor_id().is_some() {
            self.document.first_anchor.get_or_insert(offset);
        }
        if let Some(tag) = event.tag() {
            self.document.first_tag.get_or_insert(offset);
            // Some writers spell `!Ref` as `!<!Ref>`.
            if let Some(name) = tag.suffix_in_namespace("!").filter(|name| !name.is_empty()) {
                let index = self.document.entries.len() as u32;
                self.document.tags.push((index, name.into_owned()));
            }
            if !(tag.is_yaml_core_schema_tag("str") && event.scalar().is_some()) {
                self.document.first_tag_but_str.get_or_insert(offset);
            }
        }
    }

    fn alias(&mut self, anchor: usize, span: Span) -> Result<(), SyntaxError> {
        let Some(&target) = self.anchors.get(&anchor) else {
            return Err(self
                .document
                .error(span.start, "invalid YAML: an alias is inside the node that it refers to"));
        };
        self.aliased += target.nodes;
        if self.aliased > limits::ALIAS_NODES {
            let limit = limits::ALIAS_NODES;
            return Err(self.document.past_limit(
                span.start,
                format!("aliases expand to more than the limit of {limit} values"),
            ));
        }
        self.push(Form::Alias { target: target.index as u32 }, span, target.levels)?;
        self.finish(0, target);
        Ok(())
    }

    fn push(&mut self, form: Form, span: Span, levels: usize) -> Result<usize, SyntaxError> {
        if self.open.len() + levels > limits::YAML_DEPTH {
            return Err(self.too_deep(span.start));
        }
        self.content_end = self.content_end.max(span.end);
        self.document.push(form, span)
    }

    fn finish(&mut self, anchor: usize, extent: Extent) {
        if anchor != 0 {
            self.document.entries[extent.index].anchored = true;
            self.anchors.insert(anchor, extent);
        }
        if let Some((_, parent)) = self.open.last_mut() {
            parent.nodes += extent.nodes;
            parent.levels = parent.levels.max(extent.levels + 1);
        }
    }

    fn too_deep(&self, offset: usize) -> SyntaxError {
        let limit = limits::YAML_DEPTH;
        self.document
            .past_limit(offset, format!("YAML is nested deeper than the limit of {limit} levels"))
    }

    fn syntax_error(&self, error: &ScanError) -> SyntaxError {
        let offset = error.marker().byte_offset().unwrap_or_default();
        let cause = match error.kind() {
            ErrorKind::RecursionLimitExceeded => return self.too_deep(offset),
            // The character may be part of a private value, so it is not shown.
            ErrorKind::UnexpectedCharacter { .. } => {
                "a value that starts with this character needs quotes".to_owned()
            }
            _ => error.info(),
        };
        let cause = self.document.pasted_text_hint(offset).unwrap_or(&cause);
        self.document.error(offset, format!("invalid YAML: {cause}"))
    }
}
