//! The analyses of Cedar projects, and `init`.

pub(crate) mod analysis;
pub(crate) mod init;
mod language;

pub(crate) use analysis::compare::Versions;
pub(crate) use analysis::lint::{lint, rules};
pub(crate) use analysis::search::assumptions::check_facts;
