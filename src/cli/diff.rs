//! `precedent diff`.

use std::path::PathBuf;

use super::arguments::{Common, Format, not_blank};
use super::{Output, Status, Usage};
use crate::analysis::diff::{Diff, FailOn};
use crate::input::{Files, paths};
use crate::model::{Language, Purpose};
use crate::workspace::{DEFAULT_FIXTURE, load_at_revision, load_fixture};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("before").required(true))]
pub(super) struct Arguments {
    /// The fixture that names the new policies
    #[arg(default_value = DEFAULT_FIXTURE)]
    fixture: PathBuf,
    /// Compare with the policies that the fixture named at this git revision
    #[arg(long, value_name = "GIT_REV", value_parser = not_blank, group = "before")]
    base: Option<String>,
    /// Compare with the policies that this fixture names
    #[arg(long, value_name = "FIXTURE", group = "before")]
    old: Option<PathBuf>,
    /// Which changes fail the run. One that cannot be ruled out counts
    #[arg(long, value_name = "CHANGE", default_value = "any")]
    fail_on: FailOn,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Usage> {
    let output = Output::new(&arguments.common, &[Format::Github, Format::Markdown], &[])?;
    let path = paths::absolute(&arguments.fixture);
    let load_old = || match (&arguments.base, &arguments.old) {
        (Some(revision), _) => load_at_revision(&path, revision),
        (None, old) => load_fixture(
            &Files::disk(),
            &paths::absolute(old.as_ref().unwrap_or(&path)),
            Purpose::Policies,
        ),
    };
    let (old, new) =
        rayon::join(load_old, || load_fixture(&Files::disk(), &path, Purpose::Requests));
    let principal_key =
        if new.about.language == Language::RuleGate { "subject" } else { "principal" };
    let mut diff = Diff::new(old, new, principal_key, arguments.fail_on);
    diff.shows_values = arguments.common.show_values;
    Ok(output.show(&diff))
}
