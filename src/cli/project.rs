//! The flags that name a project or tests in place of a fixture, and a project's old version.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use precedent_base::input::paths;
use precedent_cedar::engine::Host;
use precedent_cedar::formats::run_tests::Flags;
use precedent_cedar::syntax::notation::Notation;

use super::arguments::{absolute_paths, named_paths, not_blank};
use super::status::Usage;
use crate::workspace::DEFAULT_FIXTURE;
use crate::workspace::find::Settings;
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

/// Where tests are read from.
#[derive(clap::Args)]
#[command(next_help_heading = "Cedar's own test formats")]
pub(super) struct Sources {
    /// The folder from which the paths in integration tests start
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The policy file or folder for a `cedar run-tests` file
    #[arg(short, long, value_name = "PATH")]
    policies: Option<PathBuf>,
    /// Its schema
    #[arg(short, long, value_name = "FILE", requires = "policies")]
    schema: Option<PathBuf>,
    /// Its template links
    #[arg(short = 'k', long, value_name = "FILE", requires = "policies")]
    template_linked: Option<PathBuf>,
    /// What enforces the policies, unless their file says
    #[arg(long, value_name = "HOST", requires = "policies", value_parser = host_parser())]
    host: Option<Host>,
    /// [default: json for *.json, else cedar]
    #[arg(long, value_name = "FORMAT", requires = "policies")]
    policy_format: Option<Syntax>,
    /// [default: json for *.json, else cedar]
    #[arg(long, value_name = "FORMAT", requires = "schema")]
    schema_format: Option<Syntax>,
    /// The same as PATH, as the Cedar CLI spells it
    #[arg(long, value_name = "FILE", requires = "policies")]
    tests: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Syntax {
    Cedar,
    Json,
}

impl Sources {
    /// The project that `-p`, `-s` and `-k` name, for a command that reads no tests.
    pub(super) fn project(&self, entities: Option<PathBuf>) -> ProjectFlags {
        ProjectFlags {
            policies: self.policies.as_slice().to_vec(),
            schema: self.schema.as_slice().to_vec(),
            template_linked: self.template_linked.clone(),
            host: self.host,
            entities,
        }
    }

    pub(super) fn resolve(&self, given: &[OsString]) -> Result<(Vec<PathBuf>, Settings), Usage> {
        let given: Vec<PathBuf> =
            named_paths(given).into_iter().chain(self.tests.clone()).collect();
        let may_be_list =
            |path: &PathBuf| !path.is_dir() && !paths::is_yaml(path) && !paths::is_archive(path);
        if self.policies.is_some() && !given.iter().any(may_be_list) {
            return Err(Usage(
                "`--policies` is for a `cedar run-tests` file, and none is named; other tests \
                 name their own policies"
                    .into(),
            ));
        }
        let notation = |syntax| match syntax {
            Syntax::Cedar => Notation::Cedar,
            Syntax::Json => Notation::Json,
        };
        let run_tests = self.policies.as_deref().map(|policies| Flags {
            policies: paths::absolute(policies),
            policy_notation: self.policy_format.map(notation),
            schema: self.schema.as_deref().map(paths::absolute),
            schema_notation: self.schema_format.map(notation),
            links: self.template_linked.as_deref().map(paths::absolute),
            host: self.host,
        });
        Ok((given, Settings { root: self.root.clone(), run_tests, ..Settings::default() }))
    }
}

fn host_parser() -> impl TypedValueParser<Value = Host> {
    let names = PossibleValuesParser::new(Host::NAMED.map(Host::name));
    names.map(|name| Host::from_name(&name).unwrap_or_default())
}

fn fixture_at(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(DEFAULT_FIXTURE) } else { path.to_owned() }
}
