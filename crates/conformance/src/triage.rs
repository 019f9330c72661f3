//! Groups an engine's failures by cause, and shrinks one test for each.
//!
//! `survey` runs the corpus and gives each failure a diagnosis. `causes` shrinks a few failures of
//! each diagnosis, since one diagnosis can cover several bugs and one bug can get several.

mod category;
mod causes;
mod example;
mod heading;
mod misreading;
mod response;
mod root;
mod sign;
mod survey;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use causes::Group;
use precedent_base::input::yaml_text::is_hidden;
use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Private};
use precedent_base::model::{Answer, Decision};
use precedent_base::system::interrupt;

use super::Engine;
use super::corpus::{self, Expectations, KNOWN, PAGE};
use super::engine::may_name;
use super::failure::Failure;
use super::protocol::{withhold, withhold_words};
pub use example::State;
use heading::{Detail, heading};
use survey::Survey;

/// How many other headings of a cause are kept.
const MOST_VARIANTS: usize = 5;

/// The result of `corpus triage`.
#[derive(Debug)]
pub struct Triage {
    pub path: PathBuf,
    /// How many tests the engine was asked.
    pub tests: usize,
    /// The most harmful first, and then the most common.
    pub causes: Vec<Cause>,
    pub unchecked: BTreeMap<&'static str, usize>,
    /// Whether the corpus holds nothing private.
    pub is_generated: bool,
    pub was_cancelled: bool,
}

/// Failures that seem to come from one bug.
#[derive(Debug)]
pub struct Cause {
    /// What the engine gets wrong. It has no value or message, unless the corpus is generated.
    pub summary: String,
    /// The same, always with the expression or the message that tells it from other causes.
    pub heading: Private<String>,
    /// The headings that its other shrunk failures would have had.
    pub variants: Private<Vec<String>>,
    /// The ids of the corpus's tests.
    pub failures: Vec<String>,
    pub example: Failure,
    /// The example's answer, with the engine's words private unless the corpus is generated.
    pub answer: Answer,
    pub state: State,
    /// The line that the engine is sent for the example.
    pub message: Private<String>,
}

/// After Ctrl-C it returns what it has.
pub fn triage(path: &Path, engine: &Engine, out: &Path) -> Result<Triage, ErrorList> {
    corpus::check_apart(path, out)?;
    corpus::check_replaceable(out, &[PAGE, KNOWN])?;
    let stored = corpus::read(path, Expectations::Unchecked)?;
    let is_generated = corpus::is_generated(path);
    interrupt::defer();
    let Survey { asked, findings, passing, unchecked } = Survey::new(&stored, engine);
    if !engine.has_answered() {
        let mut error =
            Diagnostic::new(Category::Selection, Code::NoTests, "the engine answered no test");
        error.help =
            unchecked.first_key_value().map(|(what, count)| format!("{what} {count} of them"));
        let mut first = findings.into_iter().find_map(|finding| finding.answer.err());
        if !is_generated && let Some(first) = &mut first {
            withhold_words(first);
        }
        return Err(ErrorList::new(error, first));
    }
    let detail = if is_generated { Detail::Full } else { Detail::WithoutValues };
    let groups = causes::find(&stored, findings, &passing, engine);
    Ok(Triage {
        path: out.to_owned(),
        tests: asked,
        causes: groups.into_iter().map(|group| Cause::new(group, detail, engine)).collect(),
        unchecked,
        is_generated,
        was_cancelled: interrupt::requested(),
    })
}

impl Cause {
    fn new(group: Group, detail: Detail, engine: &Engine) -> Self {
        let Group { example, others, mut failures } = group;
        failures.sort();
        let own = heading(&example, Detail::Full);
        let mut variants = Vec::new();
        for variant in others.iter().map(|other| heading(other, Detail::Full)) {
            if variant != own && !variants.contains(&variant) && variants.len() < MOST_VARIANTS {
                variants.push(variant);
            }
        }
        let Failure { test, answer, .. } = &example.failure;
        let mut answer = match answer {
            Ok(Decision { outcome, reasons, errors, .. }) => Ok(Decision {
                reasons: reasons.clone(),
                errors: errors.clone(),
                ..Decision::of(*outcome)
            }),
            Err(error) => Err(error.clone()),
        };
        if detail == Detail::WithoutValues {
            withhold(&mut answer, |id| may_name(test, id));
        }
        Self {
            answer,
            summary: heading(&example, detail),
            heading: Private::new(own),
            variants: Private::new(variants),
            failures,
            message: Private::new(example.failure.message(engine).unwrap_or_default()),
            state: example.state,
            example: example.failure,
        }
    }
}

impl Triage {
    pub fn failed(&self) -> usize {
        self.causes.iter().map(|cause| cause.failures.len()).sum()
    }

    /// Writes the shrunk tests as a corpus, with the page about them and the list of failures.
    pub fn save(&self, page: String) -> Result<(), Diagnostic> {
        let mut known = String::new();
        if self.was_cancelled {
            known += "# Triage was stopped early, so failures may be missing.\n";
        }
        for cause in &self.causes {
            known += &format!("# {}\n", cause.summary.replace(is_hidden, " "));
            known.extend(cause.failures.iter().map(|id| format!("{id}\n")));
        }
        let tests: Vec<_> = self.causes.iter().map(|cause| cause.example.test.clone()).collect();
        let settings = [
            ("command", "triage".to_owned()),
            (corpus::ALL_GENERATED, self.is_generated.to_string()),
        ];
        corpus::write_with(&self.path, &tests, &settings, &[(PAGE, page), (KNOWN, known)])
    }
}
