//! Walks a manifest or a fixture, and records errors under RuleGate's codes and paths.

use precedent_base::input::{Category, Code, Diagnostic, Kind, Node, nearest};

use crate::engine::requirement::token;
use crate::engine::value::{Scalar, Value};

/// A position in a document, whether or not anything is written there.
#[derive(Clone, Copy, Debug)]
pub struct At<'p, 'd> {
    /// What is written here, a null included.
    pub written: Option<Node<'d>>,
    /// The nearest node that is written, which gives errors their line.
    near: Node<'d>,
    parent: Option<(&'p At<'p, 'd>, Step)>,
}

/// One step of a path, such as `.requirement` or `[2]`.
#[derive(Clone, Copy, Debug)]
enum Step {
    Key(&'static str),
    Index(usize),
}

impl<'d> At<'_, 'd> {
    pub fn root(node: Node<'d>) -> Self {
        Self { written: Some(node), near: node, parent: None }
    }

    pub fn key(&self, key: &'static str) -> At<'_, 'd> {
        let written = self.written.and_then(|node| node.written(key));
        At { written, near: written.unwrap_or(self.near), parent: Some((self, Step::Key(key))) }
    }

    pub fn items(&self) -> impl Iterator<Item = At<'_, 'd>> {
        let items = self.written.into_iter().flat_map(Node::items);
        items.enumerate().map(|(index, node)| At {
            written: Some(node),
            near: node,
            parent: Some((self, Step::Index(index))),
        })
    }

    pub fn is_absent(&self) -> bool {
        self.written.is_none_or(|node| node.kind() == Kind::Null)
    }

    pub fn text(&self) -> Option<&'d str> {
        self.written.and_then(Node::text)
    }

    /// The text, unless it is blank.
    pub fn filled(&self) -> Option<&'d str> {
        self.text().filter(|text| !text.trim().is_empty())
    }

    pub fn node(&self) -> Node<'d> {
        self.near
    }

    /// The last key of the path.
    pub fn name(&self) -> &'static str {
        match self.parent {
            Some((_, Step::Key(key))) => key,
            Some((parent, Step::Index(_))) => parent.name(),
            None => "",
        }
    }

    pub fn path(&self) -> String {
        match self.parent {
            None => String::new(),
            Some((parent, Step::Key(key))) if parent.parent.is_none() => key.to_owned(),
            Some((parent, Step::Key(key))) => format!("{}.{key}", parent.path()),
            Some((parent, Step::Index(index))) => format!("{}[{index}]", parent.path()),
        }
    }

    pub fn diagnostic(
        &self,
        category: Category,
        code: Code,
        message: impl Into<String>,
    ) -> Diagnostic {
        let mut diagnostic = Diagnostic::new(category, code, message).at(self.near.place());
        diagnostic.path = Some(self.path());
        diagnostic
    }
}

/// Reads fields, and collects the errors and warnings of one file.
#[derive(Debug)]
pub struct Check {
    category: Category,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

impl Check {
    pub fn manifest() -> Self {
        Self { category: Category::Validation, errors: Vec::new(), warnings: Vec::new() }
    }

    pub fn fixture() -> Self {
        Self { category: Category::Fixture, ..Self::manifest() }
    }

    /// `code` is a manifest's code without its prefix. All of a fixture's errors share one.
    pub fn error(&mut self, at: &At<'_, '_>, code: &str, message: impl Into<String>) {
        let code = match self.category {
            Category::Fixture => Code::RgTestInvalidFixture,
            _ => Code::ManifestRule(format!("MANIFEST_{code}").into()),
        };
        self.errors.push(at.diagnostic(self.category, code, message));
    }

    /// Records an error where a value was wanted.
    pub fn fail<T>(
        &mut self,
        at: &At<'_, '_>,
        code: &str,
        message: impl Into<String>,
    ) -> Option<T> {
        self.error(at, code, message);
        None
    }

    pub fn warn(&mut self, at: &At<'_, '_>, code: Code, message: impl Into<String>) {
        self.warnings.push(at.diagnostic(self.category, code, message));
    }

    /// Reports `STEM_REQUIRED` if nothing is here.
    pub fn present(&mut self, at: &At<'_, '_>, stem: &str) -> Option<()> {
        if at.is_absent() { self.missing(at, stem) } else { Some(()) }
    }

    /// Reports `STEM_REQUIRED` if the text is blank.
    pub fn filled<'d>(&mut self, at: &At<'_, 'd>, stem: &str) -> Option<&'d str> {
        at.filled().or_else(|| self.missing(at, stem))
    }

    fn missing<T>(&mut self, at: &At<'_, '_>, stem: &str) -> Option<T> {
        let message = match (at.parent, at.written) {
            (Some((_, Step::Index(_))), _) => format!("an entry of `{}` is empty", at.name()),
            (_, Some(_)) => format!("`{}` is empty", at.name()),
            (_, None) => format!("`{}` is missing", at.name()),
        };
        self.fail(at, &format!("{stem}_REQUIRED"), message)
    }

    /// Reports `STEM_REQUIRED` if the text is blank, and `STEM_INVALID` if it does not parse.
    pub fn parsed<T>(
        &mut self,
        at: &At<'_, '_>,
        stem: &str,
        parse: impl FnOnce(&str) -> Option<T>,
        syntax: &str,
    ) -> Option<T> {
        parse(self.filled(at, stem)?).or_else(|| self.invalid(at, stem, syntax))
    }

    pub fn token<T: Copy>(
        &mut self,
        at: &At<'_, '_>,
        stem: &str,
        tokens: &[(&str, T)],
    ) -> Option<T> {
        self.filled(at, stem)?;
        self.given_token(at, stem, tokens)
    }

    /// Reports `STEM_INVALID` unless one of the tokens is here.
    pub(crate) fn given_token<T: Copy>(
        &mut self,
        at: &At<'_, '_>,
        stem: &str,
        tokens: &[(&str, T)],
    ) -> Option<T> {
        let text = at.text().unwrap_or_default();
        if let Some(meaning) = token(tokens, text) {
            return Some(meaning);
        }
        let names = || tokens.iter().map(|(name, _)| *name);
        let advice = match nearest(text, names()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("it must be one of `{}`", names().collect::<Vec<_>>().join("`, `")),
        };
        self.invalid(at, stem, &advice)
    }

    pub fn invalid<T>(&mut self, at: &At<'_, '_>, stem: &str, advice: &str) -> Option<T> {
        self.fail(at, &format!("{stem}_INVALID"), format!("`{}` is not valid; {advice}", at.name()))
    }

    /// Reads one scalar by the rules of this kind of file.
    pub fn scalar(&mut self, at: &At<'_, '_>, kind: Scalar) -> Result<Value, &'static str> {
        let text = at.text().ok_or("expected a single value that is not null")?;
        if kind.rounds(text) {
            let message = "this number has more digits than RuleGate keeps, so it is rounded";
            self.warn(at, Code::NumberRounded, message);
        }
        if self.category == Category::Fixture { kind.read_loosely(text) } else { kind.read(text) }
    }
}
