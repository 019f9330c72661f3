//! From the paths that a user gives to suites and manifests: the one place that tells formats apart.

pub(crate) mod check;
mod find;
pub(crate) mod init;
mod load;

pub(crate) use find::{Settings, Tests};
#[cfg(fuzzing)]
pub(crate) use load::load_named;
pub(crate) use load::{load_at_revision, load_fixture};

pub(crate) const DEFAULT_FIXTURE: &str = "authorization.tests.yaml";
pub(crate) const DEFAULT_MANIFEST: &str = "rulegate.yaml";
