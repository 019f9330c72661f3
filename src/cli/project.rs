//! The flags that name a project in place of a fixture, and its old version.

use std::path::{Path, PathBuf};

use precedent_base::input::paths;
use precedent_cedar::engine::Host;

use super::arguments::{absolute_paths, host_parser, not_blank};
use super::status::Usage;
use crate::workspace::DEFAULT_FIXTURE;
use crate::workspace::history::OldVersion;
use crate::workspace::project::ProjectSource;

#[derive(clap::Args)]
#[command(next_help_heading = "A project without a fixture")]
pub(super) struct ProjectFlags {
    /// A file or folder of Cedar policies. Repeatable
    #[arg(short, long, value_name = "PATH")]
    policies: Vec<PathBuf>,
    /// Their schema. Repeatable
    #[arg(short, long, value_name = "PATH", requires = "policies")]
    schema: Vec<PathBuf>,
    /// Their template links
    #[arg(short = 'k', long, value_name = "FILE", requires = "policies")]
    template_linked: Option<PathBuf>,
    /// What enforces them, unless their file says
    #[arg(long, value_name = "HOST", requires = "policies", value_parser = host_parser())]
    host: Option<Host>,
    /// The entities. With a fixture, they replace its own
    #[arg(long, value_name = "FILE")]
    entities: Option<PathBuf>,
}

impl ProjectFlags {
    /// For a command that takes one project, where a folder stands for its default fixture.
    pub(super) fn resolve_one(&self, path: Option<&Path>) -> Result<ProjectSource, Usage> {
        self.resolve(path.map(fixture_at).as_deref())
    }

    pub(super) fn resolve(&self, fixture: Option<&Path>) -> Result<ProjectSource, Usage> {
        if fixture.is_some() && !self.policies.is_empty() {
            return Err(Usage("give a fixture or `--policies`, not both".into()));
        }
        Ok(ProjectSource {
            fixture: fixture.map(paths::absolute),
            policies: absolute_paths(&self.policies),
            schema: absolute_paths(&self.schema),
            links: self.template_linked.as_deref().map(paths::absolute),
            host: self.host,
            entities: self.entities.as_deref().map(paths::absolute),
        })
    }
}

#[derive(clap::Args)]
#[group(id = "before", multiple = false)]
pub(super) struct OldFlags {
    /// Compare with this git revision. `REV...HEAD` is where the branch left REV
    #[arg(long, value_name = "GIT_REV", value_parser = not_blank)]
    base: Option<String>,
    /// Compare with the project that this fixture names
    #[arg(long, value_name = "FIXTURE")]
    old: Option<PathBuf>,
}

impl OldFlags {
    pub(super) fn resolve(&self) -> Option<OldVersion> {
        let fixture = self.old.as_deref().map(paths::absolute).map(OldVersion::Path);
        self.base.clone().map(OldVersion::Revision).or(fixture)
    }
}

pub(super) fn fixture_at(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(DEFAULT_FIXTURE) } else { path.to_owned() }
}
