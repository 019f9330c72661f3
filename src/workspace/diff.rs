//! `diff`: has each project's language compare its old and its new version.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::input::{Category, Diagnostic, ErrorList, Files};
use precedent_base::model::{Comparer, FileInfo, Policies, Purpose, ShortNames};
use precedent_cedar::engine::project::Project;
use precedent_rulegate as rulegate;
use rayon::prelude::*;

use super::history::{History, OldVersion, Pair, Suites, in_old_version};
use super::load::AnySuite;
use super::project::ProjectSource;
use crate::analysis::diff::{Comparison, FailOn, Verdict};
use crate::analysis::run::distinct;
use crate::cedar;

/// The result of `diff`.
#[derive(Debug)]
pub(crate) struct Diff {
    pub(crate) is_single: bool,
    pub(crate) fail_on: FailOn,
    pub(crate) projects: Vec<ProjectDiff>,
    /// Those that belong to no project.
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// The result for one project.
#[derive(Debug)]
pub(crate) struct ProjectDiff {
    pub(crate) info: FileInfo,
    pub(crate) result: Result<Comparison, ErrorList>,
}

/// `accept` is the file that lists accepted causes.
pub(crate) fn diff(
    source: &ProjectSource,
    old: &OldVersion,
    accept: Option<&Path>,
    fail_on: FailOn,
) -> Diff {
    let is_single = !source.path().is_dir();
    let mut diff =
        Diff { is_single, fail_on, projects: Vec::new(), errors: Vec::new(), warnings: Vec::new() };
    if let Err(error) = diff.compare_all(source, old, accept) {
        diff.errors.push(error);
    }
    diff
}

impl Diff {
    fn compare_all(
        &mut self,
        source: &ProjectSource,
        old: &OldVersion,
        accept: Option<&Path>,
    ) -> Result<(), Diagnostic> {
        let read =
            |path| Files::disk().read(path).map_err(|error| error.about(Category::Load, path));
        let accept = accept.map(read).transpose()?;
        let accept = accept.as_ref().map_or("", |source| &source.text);
        let history = History::open(&source.path(), old).map_err(in_old_version)?;
        self.warnings.extend(history.warning());
        let pairs = if self.is_single {
            vec![on_given_entities(history.pair(source), source, &history)]
        } else {
            history.pairs_in(&source.path())?
        };
        self.projects = pairs.into_par_iter().map(|pair| compare(pair, accept)).collect();
        Ok(())
    }

    pub(crate) fn all_errors(&self) -> Vec<&Diagnostic> {
        let failed = self.projects.iter().filter_map(|project| project.result.as_ref().err());
        distinct(self.errors.iter().chain(failed.flat_map(|errors| errors.iter())))
    }

    pub(crate) fn all_warnings(&self) -> Vec<&Diagnostic> {
        distinct(self.warnings.iter().chain(self.projects.iter().flat_map(|it| &it.info.warnings)))
    }

    pub(crate) fn comparisons(&self) -> impl Iterator<Item = (&FileInfo, &Comparison)> {
        self.projects
            .iter()
            .filter_map(|project| Some((&project.info, project.result.as_ref().ok()?)))
    }

    /// Nothing unless every project could be compared.
    pub(crate) fn verdict(&self) -> Option<Verdict> {
        if !self.all_errors().is_empty() {
            return None;
        }
        self.comparisons().map(|(_, it)| Verdict::of(&it.whole)).reduce(Verdict::and)
    }

    pub(crate) fn is_success(&self) -> bool {
        self.verdict().is_some() && self.comparisons().all(|(_, it)| it.passes(self.fail_on))
    }
}

/// A dump of entities stands for those of both versions. It must not hide an edit to the
/// fixture's own fixed entities or action groups.
fn on_given_entities(mut pair: Pair, source: &ProjectSource, history: &History) -> Pair {
    let (Some(dump), Ok(Suites::Cedar { old, new })) = (&source.entities, &mut pair.suites) else {
        return pair;
    };
    let has_fixture = source.policies.is_empty();
    if !has_fixture && history.has_own_version_of(dump) {
        return pair;
    }
    let as_written = Arc::clone(old);
    let store = Arc::clone(&new.policies.store);
    *old = Arc::new(Project { store, unread_entities: None, ..Project::clone(old) });
    if !has_fixture {
        return pair;
    }
    let causes = |old: &Project, new: &Project| cedar::Versions::new(old, new, Vec::new()).causes();
    let shown: HashSet<String> = causes(old, &new.policies).into_iter().map(|it| it.id).collect();
    let own = ProjectSource::of_fixture(&source.path()).load(&Files::disk(), Purpose::Policies);
    match own.suite {
        Ok(AnySuite::Cedar(own)) => {
            let all = causes(&as_written, &own.policies);
            if let Some(hidden) = all.iter().find(|cause| !shown.contains(&cause.id)) {
                pair.guess = Some(format!(
                    "`--entities` takes the place of `{}` ({}), which was edited",
                    hidden.name, hidden.place
                ));
            }
        }
        Ok(AnySuite::RuleGate(_)) => {}
        Err(errors) => pair.suites = Err(errors),
    }
    pair
}

fn compare(pair: Pair, accept: &str) -> ProjectDiff {
    let Pair { mut info, suites, note, guess } = pair;
    info.short_names = match &suites {
        Ok(Suites::Cedar { new, .. }) => new.policies.short_names(),
        Ok(Suites::RuleGate { new, .. }) => new.policies.short_names(),
        Err(_) => ShortNames::default(),
    };
    let mut judge = |comparer: &dyn Comparer| {
        let mut comparison = Comparison::new(comparer, accept);
        info.warnings.extend(comparer.warnings());
        comparison.notes.extend(note.clone());
        if let Some(why) = &guess {
            comparison.leave_undecided(why);
        }
        comparison
    };
    let result = suites.and_then(|suites| match suites {
        Suites::Cedar { old, new } => {
            cedar::check_facts(&new.policies, new.samples())?;
            Ok(judge(&cedar::Versions::new(&old, &new.policies, new.samples())))
        }
        Suites::RuleGate { old, new } => {
            Ok(judge(&rulegate::Versions::new(&old, &new.policies, new.samples())))
        }
    });
    ProjectDiff { info, result }
}
