//! Finds the Cedar projects among a repository's files, and drafts a first fixture for each.
//!
//! `survey` says what each file is, `group` and `attach` sort the files into projects, and `draft`
//! writes a fixture from the requests that `carry` reads and `cover` finds.

mod assemble;
mod attach;
mod carry;
mod content;
mod copies;
mod cover;
mod difference;
mod draft;
mod embedded;
mod folders;
mod group;
mod header;
mod ids;
mod in_code;
mod links;
mod near_miss;
mod nearness;
mod notes;
mod placeholders;
mod plan;
mod presets;
mod probe;
mod project_file;
mod request_file;
mod survey;
mod terraform;
mod tools;
mod vocabulary;

use std::path::{Path, PathBuf};

use precedent_base::input::{ErrorList, Files};

pub(crate) use assemble::assemble;
pub(crate) use content::holds_policies;
pub(crate) use draft::{Draft, draft};
pub(crate) use links::new_links;
pub(crate) use nearness::stem;
pub(crate) use notes::LeftOut;
pub(crate) use plan::Plan;
pub(crate) use survey::Given;

/// The projects whose policies lie in a folder, and the files there that none of them uses.
#[derive(Debug)]
pub(crate) struct Found {
    pub(crate) plans: Vec<Plan>,
    pub(crate) left_out: Vec<LeftOut>,
}

/// `listed` may reach beyond `folder`. Fails only on a file that the user named.
pub(crate) fn find(
    files: &Files,
    listed: &[PathBuf],
    folder: &Path,
    given: &Given,
) -> Result<Found, ErrorList> {
    let survey = survey::survey(files, listed, given)?;
    let mut left_out = survey.left_out.clone();
    let mut plans = group::group(&survey, given, &mut left_out);
    attach::attach(files, &survey, given, &mut plans, &mut left_out)?;
    tools::attach(files, listed, &mut plans);
    // Projects outside the folder were found only so that their files go to no other project.
    if given.policies.is_empty() {
        for plan in &mut plans {
            plan.policies.retain(|file| file.path().starts_with(folder));
        }
        plans.retain(|plan| !plan.policies.is_empty());
        for plan in &mut plans {
            let mut fixtures = survey.fixtures.iter();
            let own = fixtures.find(|fixture| plan.policies.iter().all(|it| fixture.names(it)));
            plan.fixture = own.map(|fixture| fixture.path.clone());
        }
    }
    if plans.is_empty() {
        left_out.extend(in_code::files_with_policies(files, listed, folder));
    }
    left_out.retain(|it| it.path.starts_with(folder));
    left_out.sort_by(|a, b| a.path.cmp(&b.path));
    left_out.dedup_by(|a, b| a.path == b.path && a.reason == b.reason);
    Ok(Found { plans, left_out })
}
