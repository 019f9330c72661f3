//! `claims`: proposes guarantees that hold today, and saves them as a fixture.

use std::path::{Path, PathBuf};

use precedent_base::input::yaml_text::scalar;
use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Files, paths};
use precedent_base::model::Purpose;
use precedent_cedar::formats::write::test_list;

use super::DEFAULT_FIXTURE;
use super::discover::discover;
use super::load::{self, AnySuite, Loaded};
use super::project::ProjectSource;
use super::save::{refuse_existing, save_fixture};
use crate::cedar::analysis::proposals::{Proposal, Proposals, propose};

const HEADER: &str = "# Written by `precedent claims`. Each claim holds today. Delete those that are not \
                      meant to hold.\n";

/// The result of `claims`.
#[derive(Debug, Default)]
pub(crate) struct Claimed {
    pub(crate) proposals: Proposals,
    pub(crate) written: Option<PathBuf>,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) errors: Vec<Diagnostic>,
}

pub(crate) fn claims(source: &ProjectSource, target: Option<&Path>) -> Claimed {
    let mut claimed = Claimed::default();
    if let Err(errors) = claimed.propose(source, target) {
        claimed.errors.extend(errors);
    }
    claimed
}

impl Claimed {
    fn propose(&mut self, source: &ProjectSource, target: Option<&Path>) -> Result<(), ErrorList> {
        let files = Files::disk();
        target.map(refuse_existing).transpose()?;
        let path = target.map_or_else(|| source.path(), Path::to_owned);
        let (header, Loaded { info, suite }) = load(&files, source, &path)?;
        self.warnings = info.warnings;
        let AnySuite::Cedar(suite) = suite? else {
            let message = "`claims` is for Cedar, and this is a RuleGate project";
            return Err(Diagnostic::new(Category::Fixture, Code::CedarOnly, message).into());
        };
        self.proposals = propose(&suite, &[])?;
        let Some(target) = target else { return Ok(()) };
        if self.proposals.claims.is_empty() {
            let message = "no claim was found, so no fixture was written";
            let error = Diagnostic::new(Category::Output, Code::NotWritten, message);
            return Err(error.in_file(target).into());
        }
        let tests = test_list(self.proposals.claims.iter().map(Proposal::test));
        save_fixture(target, &format!("{HEADER}{header}\n{tests}"))?;
        self.written = Some(target.to_owned());
        Ok(())
    }
}

/// The project, and the keys that name it in a fixture at `target`.
fn load(
    files: &Files,
    source: &ProjectSource,
    target: &Path,
) -> Result<(String, Loaded), ErrorList> {
    let name = |path: &Path| paths::relative(path, paths::folder_of(target));
    let entities =
        source.entities.iter().map(|path| format!("entities: {}\n", scalar(&name(path))));
    let entities: String = entities.collect();
    let fixture = source.path();
    let header = if !source.policies.is_empty() {
        source.flags_as_fixture(&name) + &entities
    } else if source.lacks_default_fixture() {
        discovered_header(files, paths::folder_of(&fixture), target)?
    } else {
        let header = format!("schemaVersion: 1\nextends: {}\n{entities}", scalar(&name(&fixture)));
        return Ok((header, source.load(files, Purpose::Samples)));
    };
    // A policy without an `@id` is named by its file, as seen from the new fixture.
    let loaded = load::fixture_text(files, target, &header, &source.options(Purpose::Samples));
    Ok((header, loaded))
}

fn discovered_header(files: &Files, folder: &Path, target: &Path) -> Result<String, ErrorList> {
    let mut projects = discover(files, folder, target)?.projects;
    if projects.len() != 1 {
        let message = format!(
            "`{}` has no `{DEFAULT_FIXTURE}`, and holds {} Cedar projects",
            paths::short(folder),
            projects.len()
        );
        let help =
            "name a fixture, one project's folder, or its files with `--policies` and `--schema`";
        let error = Diagnostic::new(Category::Load, Code::FixtureNeeded, message);
        return Err(error.help(help).into());
    }
    let project = projects.remove(0);
    project.suite?;
    ErrorList::check(project.invalid)?;
    Ok(project.header)
}
