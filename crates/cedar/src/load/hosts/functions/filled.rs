//! Text that functions made, with the parts that another deployment could fill differently.

use precedent_base::input::{Part, Span};

use crate::engine::host::deployment::Hole;

/// Text, and its holes in order.
#[derive(Clone, Debug, Default)]
pub struct Filled {
    pub part: Part,
    pub(crate) holes: Vec<Hole>,
}

impl Filled {
    /// Text that stands for what is written at an offset of the file.
    pub(super) fn invented(text: &str, written_at: usize) -> Self {
        Self { part: Part::generated(text, written_at), holes: Vec::new() }
    }

    pub fn text(&self) -> &str {
        self.part.text()
    }

    /// About how much memory it takes.
    pub(super) fn size(&self) -> usize {
        self.text().len() + self.holes.len() * size_of::<Hole>()
    }

    /// The same text as a single hole. Holes with one `identity` have one value in any deployment.
    pub(super) fn into_hole(self, identity: &str) -> Self {
        let span = Span::new(0, self.text().len());
        Self { holes: vec![Hole::new(span, identity)], ..self }
    }

    /// A text that is the same only for values that are the same in every deployment.
    pub(super) fn identity(&self) -> String {
        format!("{:?} {:?}", self.text(), self.holes)
    }

    pub(super) fn push(&mut self, other: &Self) {
        self.push_slice(other, Span::new(0, other.text().len()));
    }

    pub(super) fn push_slice(&mut self, other: &Self, span: Span) {
        self.push_holes(other, span);
        self.part.push_slice(&other.part, span);
    }

    /// Adds a value that is written elsewhere, in place of its name at an offset of the file.
    pub(super) fn push_value(&mut self, value: &Self, written_at: usize) {
        self.push_holes(value, Span::new(0, value.text().len()));
        self.part.push_text(value.text(), written_at);
    }

    fn push_holes(&mut self, other: &Self, span: Span) {
        let length = self.text().len();
        let moved = |offset: usize| length + offset - span.start;
        let first = other.holes.partition_point(|hole| hole.span.start < span.start);
        for hole in other.holes[first..].iter().take_while(|hole| hole.span.end <= span.end) {
            let span = Span::new(moved(hole.span.start), moved(hole.span.end));
            self.holes.push(Hole { span, name: hole.name.clone() });
        }
    }
}
