//! Finds policies that are written inside a program's source code.

use std::path::{Path, PathBuf};

use precedent_base::input::{Files, paths};
use rayon::prelude::*;

use super::notes::LeftOut;

const SOURCE_ENDINGS: [&str; 20] = [
    ".c", ".cjs", ".cpp", ".cs", ".ex", ".go", ".ipynb", ".java", ".js", ".kt", ".mjs", ".php",
    ".py", ".rb", ".rs", ".scala", ".sh", ".swift", ".ts", ".tsx",
];

pub(super) fn files_with_policies(
    files: &Files,
    listed: &[PathBuf],
    folder: &Path,
) -> Vec<LeftOut> {
    let holds_policy = |path: &&PathBuf| {
        path.starts_with(folder)
            && paths::ends_with(path, &SOURCE_ENDINGS)
            && files.read(path).is_ok_and(|source| has_policy(&source.text))
    };
    let reason =
        "it has policies in source code; move them to a `.cedar` file that the program loads";
    listed.par_iter().filter(holds_policy).map(|path| LeftOut::policies(path, reason)).collect()
}

fn has_policy(text: &str) -> bool {
    let mut ends = text.match_indices("permit").chain(text.match_indices("forbid"));
    ends.any(|(start, word)| {
        // A line break may be written as `\n`, or end one string of several.
        let is_gap = |letter: char| letter.is_whitespace() || "\\n\"'+,".contains(letter);
        let scope = text[start + word.len()..].trim_start().strip_prefix('(');
        scope.is_some_and(|scope| scope.trim_start_matches(is_gap).starts_with("principal"))
    })
}
