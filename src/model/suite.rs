//! The trait that a language implements: one file of tests, with its policies.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{
    Answer, Case, Comparison, Detail, Example, Explanation, Finding, Mutant, Policy, PolicyTrace,
    Search,
};
use crate::input::{Diagnostic, Source};

pub(crate) trait Suite: Any + Send + Sync {
    fn cases(&self) -> &Arc<[Case]>;

    fn source(&self) -> &Arc<Source>;

    fn decide(&self, case: usize) -> Answer;

    /// Nothing for a test that is not one decided request.
    fn explain(&self, case: usize, detail: Detail) -> Option<Explanation>;

    fn policies(&self) -> &[Policy];

    /// Nothing for a test that is not one decided request.
    fn trace(&self, case: usize) -> Option<Vec<PolicyTrace>>;

    fn mutants(&self) -> Vec<Mutant>;

    /// The policies with one edit, unless they no longer validate.
    fn edited(&self, mutant: &Mutant) -> Option<Box<dyn Edited + '_>>;

    /// Fails, saying what is missing, if nothing can be proved about these policies.
    fn can_prove(&self) -> Result<(), Diagnostic>;

    /// Fails, saying why, if no fixture could name these policies.
    fn can_suggest(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// The text of a fixture to be saved at `path`, whose tests expect today's decisions.
    fn fixture_for(&self, path: &Path, tests: &[NewTest<'_>]) -> String;

    /// How decisions differ from those of older policies. Nothing if they are in another language.
    fn compare(&self, old: &dyn Suite) -> Option<Comparison>;

    /// These tests as messages of the engine protocol. Nothing for a language that has none.
    fn batches(&self, _cases: &[usize]) -> Option<Vec<Batch<'_>>> {
        None
    }

    /// The file's text with the selected tests' matrices expecting today's decisions, if that differs.
    fn updated(&self, _selected: &[usize]) -> Result<Option<String>, Vec<Diagnostic>> {
        Ok(None)
    }
}

/// A suite whose policies have one edit.
pub(crate) trait Edited: Send + Sync {
    /// Whether a test that passes without the edit fails with it.
    fn fails(&self, case: usize) -> Result<bool, Diagnostic>;

    /// A test that can no longer be read, because it names what only the unedited policy did.
    fn breaks(&self) -> Option<usize> {
        None
    }

    /// A request whose decision the edit changes.
    fn witness(&self) -> Search<Example>;

    fn changes(&self, example: &Example) -> bool;
}

/// What is known of a file of tests, even if it cannot be run.
#[derive(Clone)]
pub(crate) struct About {
    pub(crate) path: PathBuf,
    pub(crate) language: Language,
    /// The manifest, or the file or folder of policies.
    pub(crate) policies: Option<PathBuf>,
    pub(crate) test_count: usize,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// A file of tests, ready to run or with the reasons why not.
pub(crate) struct Loaded {
    pub(crate) about: About,
    pub(crate) suite: Result<Box<dyn Suite>, Vec<Diagnostic>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    RuleGate,
    Cedar,
}

/// How much of a fixture has to be right.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Everything,
    /// Tests only serve as sample requests, so expectations may be out of date.
    Requests,
    Policies,
}

pub(crate) struct NewTest<'a> {
    pub(crate) id: String,
    pub(crate) description: String,
    pub(crate) example: &'a Example,
}

/// One line for an engine, and the tests that its reply answers.
pub(crate) struct Batch<'s> {
    /// Made when it is sent, since each can hold a whole store.
    pub(crate) message: Box<dyn Fn() -> String + Send + Sync + 's>,
    /// The test that asks whether the policies validate.
    pub(crate) validation: Option<usize>,
    /// The test behind each request, in order.
    pub(crate) requests: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Lint {
    pub(crate) findings: Vec<Finding>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl About {
    pub(crate) fn new(path: &Path, language: Language) -> Self {
        Self {
            path: path.to_owned(),
            language,
            policies: None,
            test_count: 0,
            warnings: Vec::new(),
        }
    }
}
