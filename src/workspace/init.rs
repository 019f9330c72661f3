//! `init`: writes a first fixture for each project, or a first project, and never overwrites a file.

pub(super) mod listing;
mod targets;

use std::path::{Path, PathBuf};

use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Files, Severity, paths};
use precedent_rulegate::{self as rulegate, Manifest};
use rayon::prelude::*;

use super::DEFAULT_FIXTURE;
use super::classify::is_manifest;
use super::save::{create, refuse_existing, save_fixture};
use crate::cedar::init::{self as cedar, Given, LeftOut, Plan};

const STARTER: [(&str, &str); 3] = [
    ("policies.cedar", include_str!("starter/policies.cedar")),
    ("schema.cedarschema", include_str!("starter/schema.cedarschema")),
    (DEFAULT_FIXTURE, include_str!("starter/fixture.yaml")),
];

const HEADER: &str = "# Written by `precedent init`. Review what each test expects: some of it is \
                      only what the policies decide today.\n";

/// What `init` did.
#[derive(Debug, Default)]
pub(crate) struct Initialised {
    pub(crate) folder: PathBuf,
    pub(crate) fixtures: Vec<NewFixture>,
    pub(crate) left_out: Vec<LeftOut>,
    /// What is wrong with the policies.
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) errors: Vec<Diagnostic>,
}

/// A fixture that was written.
#[derive(Debug, Default)]
pub(crate) struct NewFixture {
    pub(crate) path: PathBuf,
    /// The files that were written for it to name.
    pub(crate) companions: Vec<PathBuf>,
    pub(crate) notes: Vec<String>,
    findings: Vec<Diagnostic>,
}

/// All paths are absolute. `exclude` holds globs.
pub(crate) fn init(folder: &Path, given: Given, exclude: &[String]) -> Initialised {
    let mut result = Initialised { folder: folder.to_owned(), ..Initialised::default() };
    if let Err(errors) = result.write(given, exclude) {
        result.errors.extend(errors);
    }
    let unreadable = result.left_out.iter().flat_map(|file| &file.errors);
    let findings = result.fixtures.iter().flat_map(|fixture| &fixture.findings);
    for mut warning in findings.chain(unreadable).cloned() {
        warning.severity = Severity::Warning;
        if !result.warnings.contains(&warning) {
            result.warnings.push(warning);
        }
    }
    result
}

impl Initialised {
    fn write(&mut self, mut given: Given, exclude: &[String]) -> Result<(), ErrorList> {
        let (files, folder) = (Files::disk(), self.folder.as_path());
        refuse_existing(&folder.join(DEFAULT_FIXTURE))?;
        let listed = list_files(&files, folder, &mut given, exclude)?;
        let found = cedar::find(&files, &listed, folder, &given)?;
        self.left_out = found.left_out;
        let mut manifests = Vec::new();
        if given.policies.is_empty() {
            let inside = listed.into_iter().filter(|path| path.starts_with(folder));
            manifests.extend(inside.filter(|path| is_manifest(&files, path)));
        }
        if found.plans.is_empty() && manifests.is_empty() {
            let names_files = !given.schema.is_empty()
                || given.links.is_some()
                || given.entities.is_some()
                || !exclude.is_empty();
            if self.left_out.is_empty() && !names_files {
                self.fixtures.push(write_starter(folder)?);
                return Ok(());
            }
            let help =
                "name them with `--policies`, or give `init` a new folder for a starter project";
            return Err(no_readable_policies(folder).help(help).into());
        }

        let targets = match &found.plans[..] {
            // The user has named both the policies and the folder.
            [_] if !given.policies.is_empty() => vec![folder.join(DEFAULT_FIXTURE)],
            plans => targets::choose(folder, plans, &manifests),
        };
        let (for_plans, for_manifests) = targets.split_at(found.plans.len());
        let cedar =
            found.plans.into_par_iter().zip(for_plans).map(|(plan, target)| {
                (plan.main_file().to_owned(), write_cedar(&files, plan, target))
            });
        let mut results: Vec<_> = cedar.collect();
        for (path, target) in manifests.into_iter().zip(for_manifests) {
            let result = write_rulegate(&files, &path, target);
            results.push((path, result));
        }
        let has_written = results.iter().any(|(_, result)| result.is_ok());
        for (main_file, result) in results {
            match result {
                Ok(fixture) => self.fixtures.push(fixture),
                Err(errors) if has_written && errors.first().code != Code::WriteFailed => {
                    let reason =
                        format!("its project got no new fixture ({})", errors.first().message);
                    let errors = errors.iter().filter(|it| it.code != Code::FileExists);
                    let errors = errors.cloned().collect();
                    self.left_out.push(LeftOut { errors, ..LeftOut::new(&main_file, reason) });
                }
                Err(errors) => self.errors.extend(errors),
            }
        }
        Ok(())
    }
}

pub(super) fn no_readable_policies(folder: &Path) -> Diagnostic {
    let message = format!("no policies that can be read were found in `{}`", paths::short(folder));
    Diagnostic::new(Category::Policies, Code::NoPolicies, message)
}

fn write_starter(folder: &Path) -> Result<NewFixture, Diagnostic> {
    for (name, _) in STARTER {
        refuse_existing(&folder.join(name))?;
    }
    for (name, text) in STARTER {
        create(&folder.join(name), text)?;
    }
    let [policies, schema, path] = STARTER.map(|(name, _)| folder.join(name));
    let notes =
        vec!["no policies were found, so this is a small Cedar project to start from".into()];
    Ok(NewFixture { path, companions: vec![policies, schema], notes, ..NewFixture::default() })
}

/// The files to look at. This also replaces each folder in `given.policies` with its files.
fn list_files(
    files: &Files,
    folder: &Path,
    given: &mut Given,
    exclude: &[String],
) -> Result<Vec<PathBuf>, Diagnostic> {
    let named = given.policies.iter().chain(&given.schema);
    for path in named.chain(&given.links).chain(&given.entities) {
        if !path.exists() {
            let message = format!("`{}` does not exist", paths::short(path));
            return Err(Diagnostic::new(Category::Load, Code::FileNotFound, message).in_file(path));
        }
    }
    let mut listed = listing::list(files, folder)?;
    let mut policies = listing::policy_files(files, &given.policies)?;
    listing::exclude(exclude, folder, [&mut listed, &mut policies])?;
    if policies.is_empty() && !given.policies.is_empty() {
        let message = "`--exclude` leaves none of the policies that `--policies` names";
        return Err(Diagnostic::new(Category::Policies, Code::NoPolicies, message));
    }
    given.policies = policies;
    Ok(listed)
}

fn write_cedar(files: &Files, mut plan: Plan, target: &Path) -> Result<NewFixture, ErrorList> {
    if let Some(path) = &plan.fixture {
        let message = format!("`{}` already tests these policies", paths::short(path));
        let error = Diagnostic::new(Category::Output, Code::FileExists, message);
        return Err(error.in_file(path).into());
    }
    refuse_existing(target)?;
    let (mut companions, mut link_notes) = (Vec::new(), Vec::new());
    if let Some(links) = cedar::new_links(files, &plan, target) {
        let path = target.with_extension("").with_extension("links.json");
        refuse_existing(&path)?;
        create(&path, &links.text)?;
        link_notes = links.notes;
        plan.links = Some(path.clone());
        companions.push(path);
    }
    let saved = cedar::draft(files, &plan, target).and_then(|draft| {
        save_fixture(target, &format!("{HEADER}{}", draft.text))?;
        Ok(draft)
    });
    if saved.is_err() {
        for path in &companions {
            // The error that matters is the fixture's.
            let _ = std::fs::remove_file(path);
        }
    }
    let cedar::Draft { mut notes, findings, .. } = saved?;
    notes.extend(link_notes);
    Ok(NewFixture { path: target.to_owned(), companions, notes, findings })
}

fn write_rulegate(files: &Files, manifest: &Path, target: &Path) -> Result<NewFixture, ErrorList> {
    refuse_existing(target)?;
    let text = rulegate::starter_fixture(&Manifest::load(files, manifest)?, target);
    save_fixture(target, &format!("{HEADER}{text}"))?;
    let notes = vec![
        format!("manifest: {}", paths::relative(manifest, paths::folder_of(target))),
        "tests: made up from the requirements, and they expect today's decisions; review them"
            .to_owned(),
    ];
    Ok(NewFixture { path: target.to_owned(), notes, ..NewFixture::default() })
}
