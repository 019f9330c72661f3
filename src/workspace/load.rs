//! Hands a file of tests to its language.

use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, Document, ErrorList, Files, Kind, Source};
use precedent_base::model::{Case, FileInfo, Language, Purpose, Suite};
use precedent_cedar::engine::Project;
use precedent_cedar::formats::run_tests::{self, FlagProject};
use precedent_cedar::formats::{fixture, integration};
use precedent_rulegate::{self as rulegate, Manifest};

use super::classify::{self, Format};
use crate::analysis::coverage::{Coverage, PolicyCoverage};

/// A suite in any language.
pub(crate) enum AnySuite {
    Cedar(Suite<Project>),
    RuleGate(Suite<Manifest>),
}

/// A file of tests, ready to run or with the reasons why not.
pub(crate) struct Loaded {
    pub(crate) info: FileInfo,
    pub(crate) suite: Result<AnySuite, ErrorList>,
}

impl AnySuite {
    pub(super) fn cases(&self) -> &Arc<Vec<Case>> {
        match self {
            Self::Cedar(suite) => &suite.cases,
            Self::RuleGate(suite) => &suite.cases,
        }
    }

    pub(super) fn coverage(&self, cases: &[usize]) -> Result<Vec<PolicyCoverage>, ErrorList> {
        match self {
            Self::Cedar(suite) => Coverage::measure(suite, cases),
            Self::RuleGate(suite) => Coverage::measure(suite, cases),
        }
    }
}

impl Loaded {
    /// The tests whose id contains the filter. A file that cannot be run has none.
    pub(super) fn select(&self, filter: Option<&str>) -> Vec<usize> {
        match &self.suite {
            Ok(AnySuite::Cedar(suite)) => suite.select(filter),
            Ok(AnySuite::RuleGate(suite)) => suite.select(filter),
            Err(_) => Vec::new(),
        }
    }

    pub(super) fn failed(path: &Path, language: Language, error: Diagnostic) -> Self {
        Self { info: FileInfo::new(path, language), suite: Err(error.into()) }
    }
}

pub(super) fn integration_test(files: &Files, document: &Document, root: Option<&Path>) -> Loaded {
    let mut info = FileInfo::new(&document.source.path, Language::Cedar);
    let suite = integration::load(files, document, root, &mut info);
    Loaded { info, suite: suite.map(AnySuite::Cedar) }
}

/// JSON that has to be a `cedar run-tests` file. `project` is what the flags name.
pub(super) fn test_list(
    files: &Files,
    document: &Document,
    project: Option<&Result<FlagProject, ErrorList>>,
) -> Loaded {
    let mut info = FileInfo::new(&document.source.path, Language::Cedar);
    info.test_count = document.root().items().count();
    let error = |code, message, help| {
        let error = Diagnostic::new(Category::Fixture, code, message);
        Err(error.at(document.root().place()).help(help).into())
    };
    let suite = match (document.root().kind(), project) {
        (Kind::List, Some(Ok(project))) => run_tests::load(files, document, project, &mut info),
        (Kind::List, Some(Err(errors))) => Err(errors.clone()),
        (Kind::List, None) => error(
            Code::PoliciesNeeded,
            "a `cedar run-tests` file does not name its policies",
            "add `--policies FILE`",
        ),
        _ => error(
            Code::NotATest,
            "this JSON is not a test",
            "an integration test is an object with `policies` and `requests`, and a `cedar \
             run-tests` file is a list",
        ),
    };
    Loaded { info, suite: suite.map(AnySuite::Cedar) }
}

/// A file that has to be a YAML fixture. What is not Cedar's gets RuleGate's errors.
pub(super) fn fixture(
    files: &Files,
    path: &Path,
    format: Format,
    options: &fixture::Options,
) -> Loaded {
    match format {
        Format::CedarFixture(document) => {
            let mut info = FileInfo::new(path, Language::Cedar);
            let loaded = fixture::load(files, &document, options, &mut info);
            Loaded { info, suite: loaded.map(|fixture| AnySuite::Cedar(fixture.suite)) }
        }
        Format::Manifest(document) if options.purpose != Purpose::Tests => {
            let mut info = FileInfo::new(path, Language::RuleGate);
            info.policies = Some(path.to_owned());
            let suite = Manifest::load(files, path)
                .map(|it| Suite::new(&document.source, Arc::new(it), Vec::new()));
            Loaded { info, suite: suite.map(AnySuite::RuleGate) }
        }
        Format::RuleGateFixture(document)
        | Format::Manifest(document)
        | Format::Other(document) => {
            let mut info = FileInfo::new(path, Language::RuleGate);
            let suite = rulegate::load(files, &document, options.purpose, &mut info);
            Loaded { info, suite: suite.map(AnySuite::RuleGate) }
        }
        Format::IntegrationTest(_) | Format::RunTests(_) => {
            let message = "this command takes a YAML fixture, and not Cedar's own test formats";
            let error = Diagnostic::new(Category::Fixture, Code::FixtureNeeded, message);
            let help = "`precedent init` writes one for the project";
            Loaded::failed(path, Language::Cedar, error.help(help).in_file(path))
        }
        Format::Damaged(damage) => {
            let (language, error) = damage.in_fixture(path);
            Loaded::failed(path, language, error)
        }
    }
}

/// Loads a fixture's text as if it were saved at `path`.
pub(super) fn fixture_text(
    files: &Files,
    path: &Path,
    text: &str,
    options: &fixture::Options,
) -> Loaded {
    fixture(files, path, classify::text(&Arc::new(Source::new(path, text.to_owned()))), options)
}
