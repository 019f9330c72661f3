//! Loads the Cedar projects of a folder that has no fixture, as `init` would find them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{Diagnostic, ErrorList, Files, paths};
use precedent_base::model::{FileInfo, Language, Suite};
use precedent_cedar::engine::{Project, Schema};
use rayon::prelude::*;

use super::init::listing;
use crate::cedar::init::{self as cedar, Given, LeftOut, Plan};

/// Names of folders whose policies are often wrong on purpose.
const TEST_FOLDERS: [&str; 8] =
    ["__tests__", "archive", "fixtures", "test", "test-data", "test_data", "testdata", "tests"];

/// What a folder holds.
pub(crate) struct Discovery {
    pub(crate) projects: Vec<Discovered>,
    /// Files of policies that no project uses.
    pub(crate) left_out: Vec<LeftOut>,
}

/// A project, without tests.
pub(crate) struct Discovered {
    /// Its path is the file or folder of the policies.
    pub(crate) info: FileInfo,
    pub(crate) suite: Result<Suite<Project>, ErrorList>,
    /// The keys of a fixture that names its files.
    pub(crate) header: String,
    /// Its files, in words.
    pub(crate) description: String,
    /// Why the policies do not validate under the schema that was found. It is then left out.
    pub(crate) invalid: Vec<Diagnostic>,
    /// The schema that was found, even if it is left out.
    pub(crate) schema: Option<Arc<Schema>>,
    /// Whether another project has the same schema, and so may allow what this one does not.
    pub(crate) shares_schema: bool,
}

/// `path` is a folder, or one file of policies. Policies are named as a fixture at `target` would name them.
pub(crate) fn discover(files: &Files, path: &Path, target: &Path) -> Result<Discovery, ErrorList> {
    let (folder, policies) = if path.is_dir() {
        (path, Vec::new())
    } else {
        (paths::folder_of(path), vec![path.to_owned()])
    };
    let listed = listing::list(files, folder)?;
    let given = Given { policies, ..Given::default() };
    let cedar::Found { mut plans, mut left_out } = cedar::find(files, &listed, folder, &given)?;
    left_out.retain(|file| file.holds_policies && path.is_dir());
    if plans.iter().any(|plan| test_folder(plan.main_file(), folder).is_none()) {
        let in_tests = plans
            .extract_if(.., |plan| test_folder(&plan.policy_folder().join("*"), folder).is_some());
        let mut skipped: Vec<PathBuf> =
            in_tests.filter_map(|plan| test_folder(plan.main_file(), folder)).collect();
        skipped.extend(left_out.iter().filter_map(|file| test_folder(&file.path, folder)));
        skipped.sort();
        skipped.dedup();
        left_out.retain(|file| test_folder(&file.path, folder).is_none());
        left_out.extend(
            skipped.iter().map(|it| LeftOut::new(it, "it is test data; name it to check it")),
        );
    }
    let load = |plan: &Plan| {
        let shares_schema = plans.iter().filter(|other| other.has_schema_of(plan)).count() > 1;
        load(files, plan, target, shares_schema)
    };
    Ok(Discovery { projects: plans.par_iter().map(load).collect(), left_out })
}

/// The outermost folder of test data between `top` and a file.
fn test_folder(file: &Path, top: &Path) -> Option<PathBuf> {
    let folders =
        file.ancestors().skip(1).take_while(|folder| folder.starts_with(top) && *folder != top);
    let is_for_tests = |folder: &&Path| TEST_FOLDERS.iter().any(|name| folder.ends_with(name));
    folders.filter(is_for_tests).last().map(Path::to_owned)
}

fn load(files: &Files, plan: &Plan, target: &Path, shares_schema: bool) -> Discovered {
    let mut info = FileInfo::new(&plan.policy_root(), Language::Cedar);
    let assembled = cedar::assemble(files, plan, target);
    let loaded = assembled.as_ref().ok();
    info.warnings = loaded.map(|it| it.warnings(files)).unwrap_or_default();
    Discovered {
        header: loaded.map(|it| it.header_text()).unwrap_or_default(),
        description: loaded.map_or_else(|| paths::short(&info.path), |it| it.description()),
        invalid: loaded.map(|it| merged(it.invalid.clone())).unwrap_or_default(),
        schema: plan.found_schema(),
        suite: assembled.map(|it| it.suite(&info.path)),
        info,
        shares_schema,
    }
}

/// One error for each mistake that the validator finds, however many policies repeat it.
fn merged(errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut groups: Vec<(String, Diagnostic, usize)> = Vec::new();
    for error in errors {
        // The validator writes "for policy `ID`, " and then the fault, whose first name is the culprit.
        let fault = error.message.split_once("`, ").map_or(&*error.message, |(_, fault)| fault);
        // Optional attributes that are read without `has` are one habit, whatever their names.
        let parts = if fault.contains("optional attribute") { 1 } else { 2 };
        let mistake: String = fault.split('`').take(parts).collect();
        match groups.iter_mut().find(|(other, ..)| *other == mistake) {
            Some((_, _, repeats)) => *repeats += 1,
            None => groups.push((mistake, error, 0)),
        }
    }
    let count_repeats = |(_, mut error, repeats): (String, Diagnostic, usize)| {
        match repeats {
            0 => {}
            1 => error.message += ". One more place has this mistake",
            _ => error.message += &format!(". {repeats} more places have this mistake"),
        }
        error
    };
    groups.into_iter().map(count_repeats).collect()
}
