//! One problem with the input, as data. `report` renders it.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use super::{Place, Source, Span};

/// No part of a diagnostic may hold an attribute, tag or context value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Details {
    pub(crate) category: Category,
    pub(crate) code: Cow<'static, str>,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    pub(crate) file: Option<Arc<Path>>,
    pub(crate) place: Option<Place>,
    /// RuleGate's way to say where, such as `policies[2].requirement`.
    pub(crate) path: Option<String>,
    /// The line at `place`. Only policies and schemas are quoted.
    pub(crate) quote: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Category {
    Load,
    Validation,
    Fixture,
    Manifest,
    Filter,
    Selection,
    Policies,
    Schema,
    Entities,
    Analysis,
    Output,
}

const LONGEST_QUOTE: usize = 200;

impl Diagnostic {
    pub(crate) fn new(
        category: Category,
        code: impl Into<Cow<'static, str>>,
        message: impl Into<String>,
    ) -> Self {
        Self(Box::new(Details {
            category,
            code: code.into(),
            message: message.into(),
            help: None,
            file: None,
            place: None,
            path: None,
            quote: None,
        }))
    }

    pub(crate) fn write_failed(path: &Path, error: &std::io::Error) -> Self {
        Self::new(Category::Output, "WRITE_FAILED", format!("cannot write the file: {error}"))
            .in_file(path)
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        self.file = Some(file.into());
        self
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.file = Some(Arc::clone(&place.file));
        self.place = Some(place);
        self
    }

    pub(crate) fn quoting(mut self, source: &Source, offset: usize) -> Self {
        let line = source.slice(source.lines_of(Span::new(offset, offset)));
        self.quote = (line.len() <= LONGEST_QUOTE && !line.trim().is_empty()).then(|| line.into());
        self.at(source.place(offset))
    }

    /// The message and the help as one sentence.
    pub(crate) fn summary(&self) -> String {
        match &self.help {
            Some(help) => format!("{}; {help}", self.message),
            None => self.message.clone(),
        }
    }
}

impl std::ops::Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl std::ops::DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic]
    }
}

impl Category {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Validation => "validation",
            Self::Fixture => "fixture",
            Self::Manifest => "manifest",
            Self::Filter => "filter",
            Self::Selection => "selection",
            Self::Policies => "policies",
            Self::Schema => "schema",
            Self::Entities => "entities",
            Self::Analysis => "analysis",
            Self::Output => "output",
        }
    }
}

/// The candidate that `written` is most likely a misspelling of.
pub(crate) fn nearest<T: AsRef<str>>(
    written: &str,
    candidates: impl IntoIterator<Item = T>,
) -> Option<T> {
    const LONGEST_NAME: usize = 300;
    let written = written.to_lowercase();
    let allowed = written.chars().count().div_ceil(2).max(2);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().max(written.len()) <= LONGEST_NAME)
        .map(|candidate| {
            (strsim::osa_distance(&written, &candidate.as_ref().to_lowercase()), candidate)
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, candidate)| candidate)
}
