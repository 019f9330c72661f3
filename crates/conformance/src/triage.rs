//! Groups an engine's failures by cause, and shrinks one test for each.
//!
//! A shrunk test has little in it but the cause. Of its behaviours, the one that best tells failing
//! tests from passing ones is taken as the cause's sign, and other failures that show it need no
//! shrinking.

mod causes;
mod survey;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use precedent_base::input::{Category, Code, Diagnostic, ErrorList};

use super::Engine;
use super::corpus::{self, Expectations, KNOWN, PAGE};
pub use causes::Cause;
use survey::Survey;

/// The result of `corpus triage`.
#[derive(Debug)]
pub struct Triage {
    pub path: PathBuf,
    /// How many tests the engine was asked.
    pub tests: usize,
    /// The most common first.
    pub causes: Vec<Cause>,
    pub unchecked: BTreeMap<&'static str, usize>,
}

pub fn triage(path: &Path, engine: &Engine, out: &Path) -> Result<Triage, ErrorList> {
    corpus::check_apart(path, out)?;
    corpus::check_replaceable(out, &[PAGE, KNOWN])?;
    let stored = corpus::read(path, Expectations::Unchecked)?;
    let survey = Survey::new(&stored, engine);
    if !engine.has_answered() {
        let message = "the engine answered no test";
        let error = Diagnostic::new(Category::Selection, Code::NoTests, message);
        return Err(ErrorList::new(error, Vec::from_iter(survey.first_error)));
    }
    let causes = causes::find(&stored, &survey, engine);
    Ok(Triage { path: out.to_owned(), tests: survey.asked, causes, unchecked: survey.unchecked })
}

impl Triage {
    pub fn failed(&self) -> usize {
        self.causes.iter().map(|cause| cause.failures.len()).sum()
    }

    /// Writes the shrunk tests as a corpus, with the page about them and the list of failures.
    pub fn save(&self, page: String) -> Result<(), Diagnostic> {
        let tests: Vec<_> = self.causes.iter().map(|cause| cause.test.clone()).collect();
        let mut known = String::new();
        for cause in &self.causes {
            let summary = cause.summary.escape_debug().to_string().replace("\\'", "'");
            known += &format!("# {summary}\n");
            known.extend(cause.failures.iter().map(|id| format!("{id}\n")));
        }
        let settings = [("command", "triage".to_owned())];
        corpus::write_with(&self.path, &tests, &settings, &[(PAGE, page), (KNOWN, known)])
    }
}
