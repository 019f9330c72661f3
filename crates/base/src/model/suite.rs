//! A file of tests, as plain data beside its policies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Answer, Case, Policies, Sample, ShortNames};
use crate::input::{Diagnostic, Source, fold_case};

/// The tests of one file.
pub struct Suite<P: Policies> {
    pub source: Arc<Source>,
    pub policies: Arc<P>,
    /// Shared with the results, which outlive the policies.
    pub cases: Arc<Vec<Case>>,
    /// What each case asks.
    pub checks: Vec<Check<P>>,
}

/// What one test asks of the policies.
pub enum Check<P: Policies> {
    Request(P::Request),
    /// A request for which the test turns schema validation off.
    Unvalidated(P::Request),
    /// A request that the schema rejects, as the test expects, and the schema's validation errors.
    Rejected(P::Request, Vec<Diagnostic>),
    Claim(P::Claim),
    /// A test that cannot be run, in a format where that does not fail the whole file.
    Broken(Diagnostic),
}

/// The answers that something other than our own engine gave to some tests of a suite.
#[derive(Debug, Default)]
pub struct Answers {
    /// Each with the index of its test.
    pub given: Vec<(usize, Answer)>,
    /// Tests that it could not be asked, and that we decide ourselves.
    pub left: Vec<usize>,
    /// For each thing that went unchecked, in how many tests. Each reads as the start of a sentence.
    pub unchecked: BTreeMap<&'static str, usize>,
}

/// What is known of a file of tests, even if it cannot be run.
#[derive(Clone, Debug)]
pub struct FileInfo {
    pub path: PathBuf,
    pub language: Language,
    /// The manifest, or the file or folder of policies.
    pub policies: Option<PathBuf>,
    pub test_count: usize,
    /// How many of those `--no-proofs` left out.
    pub proofs_left_out: usize,
    /// Known once a test has failed or is explained, or a matrix has run.
    pub short_names: ShortNames,
    pub warnings: Vec<Diagnostic>,
}

/// A policy language. Reports follow its users' words and layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    RuleGate,
    Cedar,
}

/// What a command needs of a fixture's tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// There must be some, and they must be well formed.
    Tests,
    /// Those that there are must be well formed.
    Checking,
    /// The same, and the project loads even if some of its policies do not validate.
    Linting,
    /// They only serve as sample requests, so expectations may be out of date.
    Samples,
    /// They are not read.
    Policies,
}

impl<P: Policies> Suite<P> {
    pub fn new(source: &Arc<Source>, policies: Arc<P>, tests: Vec<(Case, Check<P>)>) -> Self {
        let (cases, checks) = tests.into_iter().unzip();
        Self { source: Arc::clone(source), policies, cases: Arc::new(cases), checks }
    }

    /// Returns how many tests were removed.
    pub fn remove_tests(&mut self, is_unwanted: impl Fn(&Check<P>) -> bool) -> usize {
        let count = self.checks.len();
        let mut checks = self.checks.iter();
        Arc::make_mut(&mut self.cases).retain(|_| !checks.next().is_some_and(&is_unwanted));
        self.checks.retain(|check| !is_unwanted(check));
        count - self.checks.len()
    }

    /// The request that a test has the policies decide, if it is that kind of test.
    pub fn request(&self, case: usize) -> Option<&P::Request> {
        match &self.checks[case] {
            Check::Request(request) | Check::Unvalidated(request) => Some(request),
            Check::Rejected(..) | Check::Claim(_) | Check::Broken(_) => None,
        }
    }

    pub fn samples(&self) -> Vec<Sample<'_, P::Request>> {
        let mut samples = Vec::new();
        for (index, case) in self.cases.iter().enumerate() {
            if let Some(request) = self.request(index) {
                samples.push(Sample { id: &case.id, request });
            }
        }
        samples
    }

    /// The indexes of the tests whose id contains the text, in any letter case. The id
    /// may be taken as reports show it, without namespaces.
    pub fn select(&self, filter: Option<&str>) -> Vec<usize> {
        let all = 0..self.cases.len();
        let Some(text) = filter.map(fold_case) else { return all.collect() };
        let names = self.policies.short_names();
        let matches = |id: &str| {
            fold_case(id).contains(&text) || fold_case(&names.shorten(id)).contains(&text)
        };
        all.filter(|case| matches(&self.cases[*case].id)).collect()
    }

    /// The index of the test with this id, which may leave out namespaces.
    pub fn find(&self, id: &str) -> Option<usize> {
        self.cases.iter().position(|case| case.id == id).or_else(|| {
            let names = self.policies.short_names();
            let short = names.shorten(id);
            self.cases.iter().position(|case| names.shorten(&case.id) == short)
        })
    }
}

impl FileInfo {
    pub fn new(path: &Path, language: Language) -> Self {
        Self {
            path: path.to_owned(),
            language,
            policies: None,
            test_count: 0,
            proofs_left_out: 0,
            short_names: ShortNames::default(),
            warnings: Vec::new(),
        }
    }
}
