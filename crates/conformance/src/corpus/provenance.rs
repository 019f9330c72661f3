//! The file that says how a corpus was made, and so whether it can hold a user's data.

use std::path::Path;

use precedent_base::input::{Files, paths};

/// Upstream's runners skip this name, since it is neither JSON nor hexadecimal.
pub(super) const PROVENANCE: &str = "corpus-tests/provenance.yaml";
/// The setting by which a corpus that was made from others says that they were all generated.
pub(crate) const ALL_GENERATED: &str = "allGenerated";

/// Whether the generator made up the test at `path`, so that it holds nothing private. A test that
/// somebody has added to a generated corpus is not named by its hash.
pub fn is_generated_test(files: &Files, path: &Path) -> bool {
    let stem = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    let stem = stem.split('.').next().unwrap_or(stem);
    if stem.len() != 40 || !stem.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return false;
    }
    let top = paths::folder_of(paths::folder_of(path));
    let Ok(provenance) = files.read(&top.join(PROVENANCE)) else { return false };
    let says = |setting: &str| provenance.text.lines().any(|line| line == setting);
    says("command: generate") && says("earlierTests: 0")
        || says("command: import")
        || says(&format!("{ALL_GENERATED}: true"))
}
