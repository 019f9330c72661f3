//! Extends a comparison to every deployment of a host's files, whatever their parameters are.
//!
//! The listed policies are those of one deployment. An edit that is harmless there may not be in
//! another, so the kernel is asked again about versions in which all values are unknown.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::Place;
use precedent_base::model::{
    Both, Cause, CauseKind, Differences, Direction, Ending, Name, Proof as _,
};
use precedent_cedar::engine::{GatewayMode, Host, Project, RequestEnv};
use precedent_cedar::load::any_deployment::{self, Deployments};
use precedent_proof::compare::{Comparison, Edit, Edits, Merged};
use precedent_proof::{Proof, Solver};

use crate::cedar::analysis::search::finder::Finder;

/// Each default that changes doubles the comparisons, since a deployment may use it or set its own.
const MOST_CHANGED_VALUES: usize = 3;

/// The two versions in all their deployments.
#[derive(Debug)]
pub(super) struct AllDeployments {
    /// Pairs of versions that together stand for them, or why there are none.
    pairs: Result<Vec<Pair>, String>,
}

#[derive(Debug)]
struct Pair {
    projects: Both<Project>,
    /// For each of its edits, the listed cause that has to be accepted for it.
    causes: Vec<usize>,
}

/// Describes an edit as a cause.
type Describe = fn(&Edits<'_>, &Edit) -> Cause;

impl AllDeployments {
    /// `None` if the versions decide alike in all their deployments. Adds to `causes` the edits that
    /// show only in other deployments than the listed one.
    pub(super) fn new(
        listed: Both<&Project>,
        causes: &mut Vec<Cause>,
        describe: Describe,
    ) -> Option<Self> {
        if !listed.iter().any(|project| project.policies.deployment.varies()) {
            return None;
        }
        let pairs = versions(listed).map(|all| {
            let pair = |projects| Pair::new(projects, listed, causes, describe);
            all.into_iter().map(pair).collect()
        });
        Some(Self { pairs })
    }

    /// Keeps a direction ruled out only if it is in every deployment.
    pub(super) fn extend(
        &self,
        listed: &mut Differences,
        made: &BTreeSet<usize>,
        tested: &BTreeSet<RequestEnv>,
        finder: &Finder<'_>,
        solver: &Arc<Solver>,
    ) {
        if !listed.rules_out(Direction::Gain) && !listed.rules_out(Direction::Loss) {
            return;
        }
        let mut results = Vec::new();
        for pair in self.pairs.iter().flatten() {
            let edits = edits(&pair.projects);
            let made = pair.causes.iter().map(|cause| made.contains(cause)).collect();
            let merged = Merged::new(&edits, made, tested.clone());
            results.push(Comparison::new(&merged, solver).check(&|_| false));
        }
        for (direction, noun, ending) in [
            (Direction::Gain, "gain", &mut listed.gains),
            (Direction::Loss, "loss", &mut listed.losses),
        ] {
            if !matches!(ending, Ending::RuledOut(_)) {
                continue;
            }
            let proofs: Option<Vec<&Proof>> =
                results.iter().map(|result| result[&direction].as_ref().ok()).collect();
            // A pair in which nothing can move has a proof with no assumptions.
            let proof =
                proofs.and_then(|all| all.into_iter().max_by_key(|it| it.assumptions().len()));
            *ending = match (&self.pairs, proof) {
                (Err(why), _) => Ending::without_proof([why.clone()]),
                (Ok(_), Some(proof)) => {
                    Ending::RuledOut(Arc::new(finder.with_remarks(proof.clone())))
                }
                (Ok(_), None) => Ending::without_proof([format!(
                    "a {noun} is not ruled out for other values of the parameters"
                )]),
            };
        }
    }
}

/// The cause for a change of host, or of a gateway's mode.
pub(super) fn host_cause(projects: Both<&Project>) -> Cause {
    let Both { old: before, new: after } = projects.map(|project| match project.host() {
        Host::AgentCore(GatewayMode::LogOnly) => "agentcore, in LOG_ONLY mode".to_owned(),
        host => host.name().to_owned(),
    });
    let file = projects.new.policies.files.first().cloned().unwrap_or_default();
    Cause {
        id: Cause::id_of(CauseKind::Host, &before, &after),
        kind: CauseKind::Host,
        name: "the host's rule".to_owned(),
        place: Place { file: file.into(), line: 1, column: 1 },
        before,
        after,
    }
}

/// One pair for each set of the changed values that a deployment could leave to their defaults.
fn versions(listed: Both<&Project>) -> Result<Vec<Both<Project>>, String> {
    let Both { old, new } = listed.map(|project| &project.policies.deployment);
    let (before, after) = (old.values(), new.values());
    let is_changed = |name: &&Name| after.get(name).is_some_and(|value| *value != before[name]);
    let changed: Vec<&Name> = before.keys().copied().filter(is_changed).collect();
    if changed.len() > MOST_CHANGED_VALUES {
        return Err(format!(
            "more than {MOST_CHANGED_VALUES} values that are filled into policies changed at once"
        ));
    }
    let mut pairs = Vec::new();
    for subset in 0..1_usize << changed.len() {
        let kept = changed.iter().enumerate().filter(|(index, _)| subset >> index & 1 == 1);
        let deployments = Deployments {
            kept: kept.map(|(_, name)| Name::clone(name)).collect(),
            have_other_policies: old.has_other_policies || new.has_other_policies,
            may_enforce: old.may_enforce || new.may_enforce,
        };
        let Both { old: Some(old), new: Some(new) } =
            listed.map(|project| any_deployment::project(project, &deployments))
        else {
            return Err(
                "a parameter fills a part of a policy that a proof cannot leave open".to_owned()
            );
        };
        pairs.push(Both { old, new });
    }
    Ok(pairs)
}

fn edits(projects: &Both<Project>) -> Edits<'_> {
    Edits::new(&projects.old, &projects.new, |_, _| Vec::new())
}

impl Pair {
    fn new(
        projects: Both<Project>,
        listed: Both<&Project>,
        causes: &mut Vec<Cause>,
        describe: Describe,
    ) -> Self {
        let (edits, mut own) = (edits(&projects), Vec::new());
        for edit in &edits.causes {
            let mut cause = describe(&edits, edit);
            let is_same = |it: &Cause| {
                it.name == cause.name && (it.kind == cause.kind || it.kind == CauseKind::Host)
            };
            if let Some(index) = causes.iter().position(is_same) {
                // An approval must not carry over to another edit that looks the same here.
                causes[index].id = Cause::digest(&[&causes[index].id, &cause.id]);
                own.push(index);
                continue;
            }
            if matches!(cause.kind, CauseKind::Policy | CauseKind::Template) {
                let texts = listed.map(|it| any_deployment::with_names(&it.policies, &cause.name));
                (cause.before, cause.after) = (texts.old, texts.new);
            }
            own.push(causes.len());
            causes.push(Cause { kind: CauseKind::Host, ..cause });
        }
        drop(edits);
        Self { projects, causes: own }
    }
}
