//! `diff`: every changed input is either compared by its project's language, or listed as a cause
//! whose effect is not known.

mod claims;
mod entities;
mod inputs;
mod project_edits;
mod unread;

use std::path::Path;

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Files, paths};
use precedent_base::model::{Comparer, FileInfo, OpaqueEdit, Policies};
use precedent_rulegate as rulegate;
use rayon::prelude::*;

use super::history::{History, OldVersion, Pair, Suites, in_old_version};
use super::project::ProjectSource;
use super::provenance::short_hash;
use crate::analysis::approvals::Approvals;
use crate::analysis::diff::{Comparison, FailOn, Verdict};
use crate::analysis::run::distinct;
use crate::cedar;

/// The result of `diff`.
#[derive(Debug)]
pub(crate) struct Diff {
    pub(crate) old: OldVersion,
    /// The start of the hash of the commit that `old` names.
    pub(crate) old_commit: Option<String>,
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
    counts_affected: bool,
) -> Diff {
    let mut diff = Diff {
        old: old.clone(),
        old_commit: None,
        fail_on,
        projects: Vec::new(),
        errors: Vec::new(),
        warnings: Vec::new(),
    };
    if let Err(error) = diff.compare_all(source, accept, counts_affected) {
        diff.errors.push(error);
    }
    diff
}

impl Diff {
    fn compare_all(
        &mut self,
        source: &ProjectSource,
        accept: Option<&Path>,
        counts_affected: bool,
    ) -> Result<(), Diagnostic> {
        let history = History::open(&source.path(), &self.old).map_err(in_old_version)?;
        let approvals = accept.map(|path| approvals(path, &history)).transpose()?;
        let approvals = approvals.unwrap_or_default();
        self.warnings.extend(history.warning());
        self.old_commit = history.files.commit().map(short_hash);

        let (pairs, found) = if source.path().is_dir() {
            let found = history.found_in(&source.path())?;
            (history.pairs(&found), found)
        } else {
            (vec![history.pair(source)], vec![history.identify(source.path())])
        };
        if pairs.is_empty() {
            return Err(nothing_in(&source.path()));
        }

        let mut opaque: Vec<Vec<OpaqueEdit>> =
            pairs.iter().map(|pair| project_edits::list(pair, &pairs, source, &history)).collect();
        let mut across_projects = claims::removed(&found, &pairs, &history);
        if pairs.iter().all(|pair| pair.suites.is_ok()) {
            across_projects.extend(unread::edits(&pairs, source, &history)?);
        }
        for (project, edit) in across_projects {
            opaque[project].push(edit);
        }

        let fail_on = self.fail_on;
        let compare = |(mut pair, mut opaque): (Pair, Vec<OpaqueEdit>)| {
            opaque.extend(entities::edits(&mut pair, source, &history));
            compare(pair, opaque, source, &approvals, fail_on, counts_affected)
        };
        self.projects = pairs.into_par_iter().zip(opaque).map(compare).collect();
        if let Some(path) = accept {
            self.warnings.extend(self.unused_approvals(&approvals, path));
        }
        Ok(())
    }

    /// Only where the gate fails, since the user then wonders why an approval did not count.
    fn unused_approvals(&self, approvals: &Approvals, path: &Path) -> Option<Diagnostic> {
        let causes = self.comparisons().flat_map(|(_, it)| &it.causes);
        let used: HashSet<&String> = causes.map(|cause| &cause.id).collect();
        let unused = approvals.added().iter().find(|id| !used.contains(id))?;
        if self.verdict().is_none() || self.is_success() {
            return None;
        }
        let message = format!("the approval `{unused}` in `{}` fits no edit", paths::short(path));
        let help = "replace it with the line that this review gives. An id changes with its edit \
                    and with the policies for the same actions, and those of release 0.1.0 no \
                    longer count";
        let warning = Diagnostic::warning(Category::Load, Code::ApprovalUnused, message);
        Some(warning.help(help).in_file(path))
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

    /// `None` unless every project could be compared.
    pub(crate) fn verdict(&self) -> Option<Verdict> {
        if !self.all_errors().is_empty() {
            return None;
        }
        self.comparisons().map(|(_, it)| it.verdict()).reduce(Verdict::and)
    }

    pub(crate) fn is_success(&self) -> bool {
        self.verdict().is_some() && self.comparisons().all(|(_, it)| it.passes(self.fail_on))
    }
}

fn approvals(path: &Path, history: &History) -> Result<Approvals, Diagnostic> {
    let new = Files::disk().load(path, Category::Load)?;
    if history.work_tree.is_none() || !history.files.is_file(path) {
        return Ok(Approvals::new(&new.text, ""));
    }
    let old = history.files.load(path, Category::Load).map_err(in_old_version)?;
    Ok(Approvals::new(&new.text, &old.text))
}

fn nothing_in(folder: &Path) -> Diagnostic {
    let message = format!("`{}` holds no fixture and no manifest", paths::short(folder));
    Diagnostic::new(Category::Load, Code::NothingFound, message).in_file(folder)
}

/// What sets a project apart from the others of its repository, wherever `diff` is run from.
fn project_name(fixture: &Path, source: &ProjectSource) -> String {
    if source.policies.is_empty() {
        return inputs::name_in_repository(fixture);
    }
    let names: Vec<_> = source.policies.iter().map(|it| inputs::name_in_repository(it)).collect();
    names.join(", ")
}

fn compare(
    pair: Pair,
    opaque: Vec<OpaqueEdit>,
    source: &ProjectSource,
    approvals: &Approvals,
    fail_on: FailOn,
    counts_affected: bool,
) -> ProjectDiff {
    let Pair { mut info, suites, note, .. } = pair;
    let name = project_name(&info.path, source);
    let judge = |comparer: &dyn Comparer| {
        info.warnings.extend(comparer.warnings());
        let mut comparison = Comparison::new(comparer, opaque, &name, approvals, fail_on);
        comparison.notes.extend(note);
        comparison
    };
    let result = suites.and_then(|suites| match suites {
        Suites::Cedar { old, new } => {
            info.short_names = new.policies.short_names();
            cedar::check_facts(&new.policies, new.samples())?;
            let versions = cedar::Versions::new(&old, &new.policies, new.samples());
            Ok(judge(&versions.counting_affected(counts_affected)))
        }
        Suites::RuleGate { old, new } => {
            info.short_names = new.policies.short_names();
            Ok(judge(&rulegate::Versions::new(&old, &new.policies, new.samples())))
        }
    });
    ProjectDiff { info, result }
}
