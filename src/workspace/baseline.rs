//! The policies as they were at the revision that `test --base` names.

use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, paths};
use precedent_base::model::{FileInfo, Suite};
use precedent_cedar::engine::Project;

use super::history::{History, OldVersion, Suites};
use super::project::ProjectSource;

/// A git revision whose policies can be loaded.
pub(crate) struct Baseline(History);

impl Baseline {
    /// `near` is a file or folder of the repository.
    pub(crate) fn open(near: &Path, revision: &str) -> Result<Self, Diagnostic> {
        History::open(near, &OldVersion::Revision(revision.to_owned())).map(Self)
    }

    /// The old version of a suite's project. If it cannot be loaded, `info` gets a warning.
    pub(super) fn project(
        &self,
        suite: &Suite<Project>,
        info: &mut FileInfo,
    ) -> Option<Arc<Project>> {
        let source = match &suite.policies.fixture {
            Some(_) => ProjectSource::of_fixture(&info.path),
            // Cedar's own test formats have no fixture.
            None => ProjectSource {
                policies: vec![info.policies.clone()?],
                links: suite.policies.policies.links_file.clone(),
                ..ProjectSource::default()
            },
        };
        match self.0.pair(&source).suites {
            Ok(Suites::Cedar { old, .. }) => Some(old),
            Ok(Suites::RuleGate { .. }) => None,
            Err(errors) => {
                let message = format!(
                    "the suspects in `{}` are ranked without `{}`, whose policies cannot be loaded",
                    paths::short(&info.path),
                    self.0.named.label()
                );
                let warning = Diagnostic::warning(Category::Load, Code::OldFixtureMissing, message);
                info.warnings.push(warning.help(errors.first().summary()));
                None
            }
        }
    }
}
