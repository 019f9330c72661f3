//! Chooses where each fixture goes.

use std::path::{Path, PathBuf};

use precedent_base::input::paths;

use crate::cedar::init::{Plan, stem};
use crate::workspace::DEFAULT_FIXTURE;

/// A path in `folder` for the fixture of each Cedar project, and then of each manifest.
pub(super) fn choose(folder: &Path, plans: &[Plan], manifests: &[PathBuf]) -> Vec<PathBuf> {
    let mut homes: Vec<(PathBuf, String)> = Vec::new();
    for plan in plans {
        let name = plan.store_name().map_or(name(plan.main_file()), |it| name(Path::new(it)));
        homes.push((home(plan, plans, folder), name));
    }
    homes.extend(manifests.iter().map(|path| (paths::folder_of(path).to_owned(), name(path))));
    if let [(home, _)] = &homes[..] {
        // A Terraform configuration is a folder, and may use modules from the folders beside it.
        let is_terraform = plans.iter().any(|plan| plan.main_file().is_dir());
        let own = if !is_terraform && is_folder_of_its_own(home, folder) { home } else { folder };
        return vec![own.join(DEFAULT_FIXTURE)];
    }
    let mut targets: Vec<PathBuf> = Vec::new();
    for (index, (home, name)) in homes.iter().enumerate() {
        // Only a folder's sole project, or the original of some near-copies, gets the default name.
        // At the top level, a bare `test` would run that fixture and skip those below it.
        let is_rival = |other: usize| {
            let is_variant = plans.get(other).is_some_and(Plan::is_variant);
            other != index && (home == folder || homes[other].0 == *home && !is_variant)
        };
        let mut target = home.join(DEFAULT_FIXTURE);
        if (0..homes.len()).any(is_rival) {
            target = home.join(format!("{name}.tests.yaml"));
        }
        let mut count = 1;
        while targets.contains(&target) {
            count += 1;
            target = home.join(format!("{name}-{count}.tests.yaml"));
        }
        targets.push(target);
    }
    targets
}

/// Whether the only project is one part of a larger repository, as `authz` is beside `app`.
/// A `policies` folder is just a part of the project.
fn is_folder_of_its_own(home: &Path, folder: &Path) -> bool {
    let mut beside = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    !home.ends_with("policies")
        && beside.any(|path| path.is_dir() && !paths::is_hidden(&path) && !home.starts_with(&path))
}

fn name(file: &Path) -> String {
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    let name = if name.ends_with(".template") { stem(file) } else { name.into_owned() };
    name.replace(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter), "-")
}

/// The folder that holds as many of a project's files as it can without holding another project.
fn home(plan: &Plan, all: &[Plan], folder: &Path) -> PathBuf {
    let own = plan.policy_folder();
    let holds_another = |around: &Path| {
        let mut others = all.iter().map(Plan::policy_folder);
        others.any(|other| other.starts_with(around) && !other.starts_with(&own))
    };
    let mut candidates = plan.folders();
    candidates.sort();
    candidates.dedup();
    let widest = candidates.into_iter().find(|it| it.starts_with(folder) && !holds_another(it));
    let home = widest.unwrap_or(if own.starts_with(folder) { own } else { folder.to_owned() });
    // A search for tests does not enter hidden folders.
    let inside = home.ancestors().take_while(|it| *it != folder);
    let hidden = inside.filter(|it| paths::is_hidden(it)).last();
    hidden.map_or(home.clone(), |it| paths::folder_of(it).to_owned())
}
