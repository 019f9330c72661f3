//! `replay`: loads the versions, has a log decided by them, and judges the totals.

use std::path::PathBuf;
use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Place};
use precedent_base::model::{Effect, FileInfo, Language, Name};
use precedent_cedar::engine::Project;
use precedent_cedar::formats::logs::Logs;

use super::findings;
use super::project::{self, cedar_only, cedar_project};
use super::suggest::suggest;
use super::tallying::{Fingerprints, Tallying};
use crate::analysis::diff::FailOn;
use crate::analysis::replay::{Example, GroupKey, Tally};
use crate::cedar::analysis::questions::replay::{Replayer, fingerprint, on_entities_of};
use crate::workspace::history::{History, OldVersion, Pair, Suites, in_old_version};
use crate::workspace::load::Loaded;
use crate::workspace::project::ProjectSource;
use crate::workspace::provenance::Provenance;
use crate::workspace::save::refuse_existing;

/// What `replay` is asked to do.
#[derive(Debug)]
pub(crate) struct Options {
    pub(crate) logs: Vec<PathBuf>,
    pub(crate) old: Option<OldVersion>,
    /// If it is given, there has to be something to compare with.
    pub(crate) fail_on: Option<FailOn>,
    pub(crate) max_unreadable: usize,
    pub(crate) suggest: Option<PathBuf>,
    /// Whether every changed record is to be listed.
    pub(crate) keeps_changed: bool,
    pub(crate) wants_provenance: bool,
}

/// The result of `replay`.
#[derive(Debug)]
pub(crate) struct Replay {
    pub(crate) info: FileInfo,
    pub(crate) old: Option<OldVersion>,
    pub(crate) fail_on: FailOn,
    /// `None` if no log was read.
    pub(crate) replayed: Option<Replayed>,
    pub(crate) errors: Vec<Diagnostic>,
    /// What a reviewer should know of the two versions.
    pub(crate) notes: Vec<String>,
    /// The fixture that `--suggest` wrote, and its number of tests.
    pub(crate) suggested: Option<(PathBuf, usize)>,
}

/// The totals, and the versions that they are of.
#[derive(Debug)]
pub(crate) struct Replayed {
    pub(crate) fingerprints: Fingerprints,
    pub(crate) tally: Tally,
    /// The new version's, in the order of the tally's `usage`.
    pub(crate) policies: Vec<PolicyLabel>,
    pub(crate) old_policies: Vec<PolicyLabel>,
    /// In the order of the logs. Empty unless [`Options::keeps_changed`].
    pub(crate) changed: Vec<(GroupKey, Example)>,
    pub(crate) provenance: Option<Provenance>,
}

/// What a report says of a policy or a link besides its counts.
#[derive(Debug)]
pub(crate) struct PolicyLabel {
    pub(crate) id: Name,
    pub(crate) effect: Effect,
    pub(crate) place: Place,
    /// For a link.
    pub(crate) template: Option<Name>,
}

pub(crate) fn replay(source: &ProjectSource, options: &Options) -> Replay {
    let mut replay = Replay {
        info: FileInfo::new(&source.path(), Language::Cedar),
        old: options.old.clone(),
        fail_on: options.fail_on.unwrap_or(FailOn::Any),
        replayed: None,
        errors: Vec::new(),
        notes: Vec::new(),
        suggested: None,
    };
    if let Err(errors) = replay.run(source, options) {
        replay.errors.extend(errors);
    }
    replay
}

impl Replay {
    pub(crate) fn is_success(&self) -> bool {
        let Some(Replayed { tally, .. }) = &self.replayed else { return false };
        self.errors.is_empty() && (tally.counts.are_usage_only() || tally.counts.pass(self.fail_on))
    }

    fn run(&mut self, source: &ProjectSource, options: &Options) -> Result<(), ErrorList> {
        if let Some(path) = &options.suggest {
            refuse_existing(path)?;
        }
        let logs = Logs::open(&options.logs)?;
        let (old, new) = self.load_versions(source)?;
        let replayer = Replayer::new(old.as_deref(), &new);
        if replayer.have_other_entities() {
            self.notes
                .push("The two versions list different entities, and each uses its own.".into());
        }
        let fingerprints =
            Fingerprints { old: old.as_deref().map(fingerprint), new: fingerprint(&new) };
        let tallying = Tallying {
            replayer: &replayer,
            project: &new,
            fingerprints: &fingerprints,
            keeps_changed: options.keeps_changed,
        };
        let mut totals = tallying.run(logs);
        totals.tally.rank();
        totals.changed.sort_by(|(_, a), (_, b)| {
            (&a.file, a.line, a.column, a).cmp(&(&b.file, b.line, b.column, b))
        });

        let (errors, warnings) = (&mut self.errors, &mut self.info.warnings);
        errors.extend(findings::errors(&totals.tally, options.max_unreadable, options.fail_on));
        warnings.extend(findings::warnings(&totals, options.max_unreadable));
        if let Some(path) = &options.suggest {
            match suggest(path, &totals, &new, warnings) {
                Ok(tests) => self.suggested = Some((path.clone(), tests)),
                Err(unwritten) => errors.extend(unwritten),
            }
        }
        self.replayed = Some(Replayed {
            fingerprints,
            tally: totals.tally,
            policies: labels(&new),
            old_policies: old.as_deref().map(labels).unwrap_or_default(),
            changed: totals.changed,
            provenance: options.wants_provenance.then(|| Provenance::of(&new, &self.info)),
        });
        Ok(())
    }

    /// The old version, if one is named, and the new one.
    fn load_versions(
        &mut self,
        source: &ProjectSource,
    ) -> Result<(Option<Arc<Project>>, Arc<Project>), ErrorList> {
        let Some(named) = &self.old else {
            let Loaded { info, suite } = project::load(source);
            self.info = info;
            return Ok((None, cedar_project(suite?, "replay")?));
        };
        let history = History::open(&source.path(), named).map_err(in_old_version)?;
        let Pair { info, suites, note, guess, .. } = history.pair(source);
        self.info = info;
        // The fixture's tests play no part here.
        self.info.warnings.retain(|warning| warning.code != Code::TestsLeftOut);
        self.info.warnings.extend(history.warning());
        self.notes.extend(note);
        let Suites::Cedar { mut old, new } = suites? else {
            return Err(cedar_only("replay").into());
        };
        if let Some(why) = guess {
            let message = format!("the old version may lack some of its policies: {why}");
            let help = "name the old project with `--old FIXTURE`, or give `--policies`";
            let (category, code) = (Category::Load, Code::OldFixtureMissing);
            if self.fail_on == FailOn::Never {
                self.info.warnings.push(Diagnostic::warning(category, code, message).help(help));
            } else {
                self.errors.push(Diagnostic::new(category, code, message).help(help));
            }
        }
        if source.entities.is_some() {
            old = Arc::new(on_entities_of(&old, &new.policies).map_err(in_old_version)?);
        } else if let Some(error) = &old.unread_entities {
            let help = "with `--entities FILE`, both versions use that file";
            return Err(in_old_version(error.clone()).help(help).into());
        }
        Ok((Some(old), new.policies))
    }
}

fn labels(project: &Project) -> Vec<PolicyLabel> {
    let mut labels = Vec::new();
    for policy in &project.policies.all {
        let statement = &project.policies.statements[policy.statement];
        let link = policy.link.as_ref().map(|(source, span)| source.place(span.start));
        labels.push(PolicyLabel {
            id: policy.id.clone(),
            effect: policy.effect,
            place: link.unwrap_or_else(|| statement.place()),
            template: if policy.policy.is_static() { None } else { Some(statement.id.clone()) },
        });
    }
    labels
}
