//! The policy and schema files of a project, and which part of each is meant.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use precedent_base::input::{Files, paths};

use crate::syntax::notation::Notation;

/// A file or folder that is named for its policies or its schema.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    pub path: PathBuf,
    /// Of a file in one of Cedar's own formats.
    pub notation: Notation,
    /// An RFC 9535 path into the file.
    pub select: Option<String>,
}

/// A glob under a fixture's `exclude`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Exclusion {
    pub fixture: PathBuf,
    pub glob: String,
}

/// Takes the excluded files out of lists.
#[derive(Debug)]
pub(super) struct Excluder<'a> {
    rules: Vec<Rule<'a>>,
}

/// An exclusion, ready for use.
#[derive(Debug)]
struct Rule<'a> {
    exclusion: &'a Exclusion,
    matcher: GlobMatcher,
    has_matched: bool,
}

impl Input {
    pub fn of(path: &Path) -> Self {
        Self { path: path.to_owned(), notation: Notation::of(path), select: None }
    }
}

impl Exclusion {
    /// `*` does not cross folders, but a pattern without a slash, such as `*.old.cedar`, matches in
    /// any folder.
    pub(crate) fn matcher(&self) -> Result<GlobMatcher, globset::Error> {
        let glob = self.glob.trim_start_matches("./").trim_end_matches('/');
        let anywhere = if self.glob.contains('*') && !self.glob.contains('/') { "**/" } else { "" };
        let built = GlobBuilder::new(&format!("{anywhere}{glob}"))
            .literal_separator(true)
            .backslash_escape(true)
            .build();
        built.map(|glob| glob.compile_matcher())
    }

    pub fn matches(&self, file: &Path) -> bool {
        Excluder::new(std::slice::from_ref(self)).excludes(file)
    }

    /// A glob may also be there to tell `diff` that files which nothing reads are not deployed.
    pub(super) fn matches_any_file(&self, files: &Files) -> bool {
        let steps_up = Path::new(&self.glob).iter().take_while(|part| *part == "..").count();
        let folder = self.fixture.ancestors().nth(steps_up + 1).unwrap_or(&self.fixture);
        let mut excluder = Excluder::new(std::slice::from_ref(self));
        let enter = |name: &str| paths::is_searched(name) || self.glob.contains(name);
        // A folder that cannot be listed may hold a match.
        files.below(folder, enter).map_or(true, |all| all.iter().any(|it| excluder.excludes(it)))
    }
}

impl<'a> Excluder<'a> {
    /// The fixture's reader has refused any glob that is not valid.
    pub(super) fn new(exclusions: &'a [Exclusion]) -> Self {
        let rule = |exclusion: &'a Exclusion| {
            Some(Rule { exclusion, matcher: exclusion.matcher().ok()?, has_matched: false })
        };
        Self { rules: exclusions.iter().filter_map(rule).collect() }
    }

    /// Whether a glob matches the file or a folder on the way to it.
    pub(super) fn excludes(&mut self, file: &Path) -> bool {
        let mut is_excluded = false;
        for rule in &mut self.rules {
            let relative = paths::relative(file, paths::folder_of(&rule.exclusion.fixture));
            let mut ways = Path::new(&relative).ancestors().filter(|it| it.file_name().is_some());
            if ways.any(|way| rule.matcher.is_match(way)) {
                rule.has_matched = true;
                is_excluded = true;
            }
        }
        is_excluded
    }

    pub(super) fn unused(&self) -> impl Iterator<Item = &Exclusion> {
        self.rules.iter().filter(|rule| !rule.has_matched).map(|rule| rule.exclusion)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_starts_at_its_fixture() {
        let excludes = |glob: &str, file: &str| {
            let exclusions = [Exclusion { fixture: "/app/a.yaml".into(), glob: glob.into() }];
            Excluder::new(&exclusions).excludes(Path::new(file))
        };
        for glob in ["p/old/**", "p/old", "./p/old/", "**/old/**", "*.cedar", "p/*/x.cedar"] {
            assert!(excludes(glob, "/app/p/old/x.cedar"), "{glob}");
        }
        for glob in ["p/*.cedar", "old/**", "x.cedar", "p/ol", "app/**"] {
            assert!(!excludes(glob, "/app/p/old/x.cedar"), "{glob}");
        }
        assert!(excludes("../p/old/**", "/p/old/x.cedar"));
    }
}
