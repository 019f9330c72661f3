//! Recognises policy files of which an application uses one at a time.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use precedent_base::input::paths;
use precedent_base::model::Effect;
use precedent_cedar::engine::Policy;

use super::nearness::common_folder;
use super::project_file::PolicyFile;
use crate::cedar::analysis::condition::{has_word, words};

const CHOICE_FOLDERS: [&str; 5] = ["alternative", "mode", "preset", "profile", "variant"];
/// Folders that hold either choices, or the parts of one project.
const SAMPLE_FOLDERS: [&str; 3] = ["example", "sample", "template"];
/// Names of which a deployment has one. Each entry lists the spellings of one name.
const RIVAL_NAMES: [&[&[&str]]; 2] = [
    &[&["dev", "development"], &["stage", "staging"], &["prod", "production"]],
    &[&["strict", "restrictive"], &["permissive", "lenient", "relaxed"], &["balanced", "moderate"]],
];

/// Whether a file is a whole set of policies, which is used in place of the others in its folder.
pub(super) fn is_preset(file: &PolicyFile, all: &[Arc<PolicyFile>]) -> bool {
    let folder = paths::folder_of(file.path());
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let neighbours = || all.iter().filter(|other| other.path().parent() == Some(folder));
    if neighbours().count() < 2 || neighbours().any(|it| it.has_templates()) {
        return false;
    }
    // In a `.cedar` file, a forbid of everything is more often a mistaken default, which lint reports.
    let has_deny_all =
        neighbours().any(|it| it.is_guessed() && it.policies.all.iter().all(denies_all));
    let can_stand_alone =
        |it: &Arc<PolicyFile>| it.policies.all.iter().any(|it| it.effect == Effect::Permit);
    has_word(&name, &CHOICE_FOLDERS)
        || has_deny_all
            && neighbours().all(|it| it.is_guessed())
            && neighbours().any(|it| it.policies.all.iter().any(allows_all))
        || has_word(&name, &SAMPLE_FOLDERS)
            && (has_deny_all
                || neighbours().all(can_stand_alone)
                || file.policies.all.iter().any(allows_all))
}

fn denies_all(policy: &Policy) -> bool {
    policy.effect == Effect::Forbid && policy.is_unconditional()
}

fn allows_all(policy: &Policy) -> bool {
    policy.effect == Effect::Permit && policy.is_unconditional()
}

/// Whether two paths differ only as `dev/app.cedar` and `prod/app.cedar` do.
pub(super) fn have_rival_names(a: &Path, b: &Path) -> bool {
    let around = common_folder([a, b]);
    let [a, b] = [a, b].map(|path| BTreeSet::from_iter(words(&paths::relative(path, &around))));
    let differing: Vec<&String> = a.symmetric_difference(&b).collect();
    let [first, second] = differing[..] else { return false };
    RIVAL_NAMES.iter().any(|names| {
        let index = |word: &str| names.iter().position(|spellings| spellings.contains(&word));
        index(first).zip(index(second)).is_some_and(|(first, second)| first != second)
    })
}
