//! One problem with the input, as data. `report` renders it.

use std::path::Path;
use std::sync::Arc;

use smol_str::SmolStr;

use super::private::Private;
use super::{Code, Place, Source, Span};
use crate::system::cvc5::Unavailable;

/// One problem with the input. Only `with_values` may hold an attribute, tag or context value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic(Box<Details>);

/// The fields of a [`Diagnostic`], boxed so that a `Result` stays small.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Details {
    pub category: Category,
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    /// The message for `--show-values`, if it differs.
    pub with_values: Option<Private<String>>,
    pub help: Option<String>,
    pub file: Option<Arc<Path>>,
    /// Where the range starts and, if that is known, ends.
    pub place: Option<Place>,
    pub end: Option<Place>,
    /// The id of the policy that a lint finding is about.
    pub policy: Option<SmolStr>,
    /// A request that shows a lint finding, as in "allows …".
    pub example: Option<String>,
    /// RuleGate's way to say where, such as `policies[2].requirement`.
    pub path: Option<String>,
    /// The line at `place`. Only policies and schemas are quoted.
    pub quote: Option<String>,
}

/// Why something failed: one error or more.
#[derive(Clone, Debug)]
pub struct ErrorList(Vec<Diagnostic>);

/// How bad a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Warning,
    Error,
}

/// Which input, or which stage of a run, a diagnostic is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Category {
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
    pub fn new(category: Category, code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            category,
            code,
            severity: Severity::Error,
            with_values: None,
            end: None,
            policy: None,
            example: None,
            message: message.into(),
            help: None,
            file: None,
            place: None,
            path: None,
            quote: None,
        }))
    }

    pub fn warning(category: Category, code: Code, message: impl Into<String>) -> Self {
        let mut warning = Self::new(category, code, message);
        warning.severity = Severity::Warning;
        warning
    }

    pub fn over(mut self, source: &Source, span: Span) -> Self {
        self.end = Some(source.place(span.end));
        self.at(source.place(span.start))
    }

    pub fn write_failed(path: &Path, error: &std::io::Error) -> Self {
        Self::new(Category::Output, Code::WriteFailed, format!("cannot write the file: {error}"))
            .in_file(path)
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Makes the nearest candidate the help, if one is near.
    pub fn suggest<T: AsRef<str>>(
        &mut self,
        written: &str,
        candidates: impl IntoIterator<Item = T>,
    ) {
        if let Some(name) = nearest(written, candidates) {
            self.help = Some(format!("did you mean `{}`?", name.as_ref()));
        }
    }

    pub fn in_file(mut self, file: &Path) -> Self {
        self.file = Some(file.into());
        self
    }

    pub fn at(mut self, place: Place) -> Self {
        self.file = Some(Arc::clone(&place.file));
        self.place = Some(place);
        self
    }

    pub fn quoting(mut self, source: &Source, offset: usize) -> Self {
        let (source, offset) = source.in_file(offset);
        let line = source.slice(source.lines_of(Span::new(offset, offset)));
        let is_quotable = line.len() <= LONGEST_QUOTE && !line.trim().is_empty();
        self.quote = if is_quotable { Some(line.into()) } else { None };
        self.at(source.place(offset))
    }

    /// The message and the help as one sentence.
    pub fn summary(&self) -> String {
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

impl ErrorList {
    /// Fails with these errors, if there are any.
    pub fn check(errors: Vec<Diagnostic>) -> Result<(), Self> {
        if errors.is_empty() { Ok(()) } else { Err(Self(errors)) }
    }

    pub fn new(first: Diagnostic, rest: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self([first].into_iter().chain(rest).collect())
    }

    pub fn first(&self) -> &Diagnostic {
        &self.0[0]
    }

    pub fn map(self, change: impl FnMut(Diagnostic) -> Diagnostic) -> Self {
        Self(self.0.into_iter().map(change).collect())
    }
}

impl From<Diagnostic> for ErrorList {
    fn from(error: Diagnostic) -> Self {
        Self(vec![error])
    }
}

impl std::ops::Deref for ErrorList {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl IntoIterator for ErrorList {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl Category {
    pub fn name(self) -> &'static str {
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

/// The letters to add, drop, replace or swap to turn one text into another.
pub fn edit_distance(a: &str, b: &str) -> usize {
    strsim::osa_distance(a, b)
}

/// The candidate that `written` is most likely a misspelling of.
pub fn nearest<T: AsRef<str>>(written: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    const LONGEST_NAME: usize = 300;
    let written = written.to_lowercase();
    let allowed = written.chars().count().div_ceil(2).max(2);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().max(written.len()) <= LONGEST_NAME)
        .map(|candidate| (edit_distance(&written, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, candidate)| candidate)
}

impl From<Unavailable> for Diagnostic {
    fn from(why: Unavailable) -> Self {
        let (code, message, help) = match why {
            Unavailable::Missing => (
                Code::SolverMissing,
                "a proof needs the solver `cvc5`, which was not found",
                "install it (`apt-get install cvc5`, or the wheel's extra `[prove]`), or set `CVC5` to its path",
            ),
            Unavailable::Broken => (
                Code::SolverFailed,
                "the solver `cvc5` does not answer a trivial question",
                "check the program that `CVC5` or the PATH names",
            ),
        };
        Self::new(Category::Analysis, code, message).help(help)
    }
}
