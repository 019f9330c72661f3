//! Finds guarantees that hold today, for `precedent claims` and `init`.
//!
//! `candidates` guesses them from the policies' text. Each guess is then proved as the `forAll`
//! that it would be written as, and those that follow from another are dropped.

mod candidates;
mod sentence;
mod when;

use precedent_base::input::yaml_text::{list, scalar};
use precedent_base::input::{Category, Code, Diagnostic, Place};
use precedent_base::model::{Effect, Name, Outcome, Proof, Suite};
use precedent_cedar::engine::render::uid_yaml;
use precedent_cedar::engine::{ForAll, Policy, Project};
use precedent_cedar::formats::write::unused_id;
use precedent_cedar::infer::Inferred;
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::{EntityUID, Expr};
use precedent_proof::Query;
use rayon::prelude::*;

use self::candidates::Candidate;
use super::claims;
use super::search::finder::Finder;
use crate::language::Wanted;

/// Nobody reads more claims than this, and each needs a call to the solver.
const MOST_CLAIMS: usize = 100;

/// The claims that are proposed for a project.
#[derive(Debug, Default)]
pub(crate) struct Proposals {
    pub(crate) claims: Vec<Proposal>,
    /// What their proofs rest on.
    pub(crate) assumptions: Vec<String>,
}

/// A proved claim that some requests are denied, with the values of a `forAll`'s keys.
#[derive(Debug)]
pub(crate) struct Proposal {
    pub(crate) id: String,
    pub(crate) sentence: String,
    pub(crate) principals: Vec<String>,
    pub(crate) actions: Vec<String>,
    pub(crate) resources: Vec<String>,
    pub(crate) when: Option<String>,
    /// The permits for which it does not hold.
    pub(crate) except: Vec<(Name, Place)>,
}

/// A candidate that holds.
struct Proved {
    candidate: Candidate,
    when: Option<String>,
    claim: ForAll,
    except: Vec<(Name, Place)>,
    assumptions: Vec<String>,
}

/// At most as many claims as there are policies, the most general first. None says that all the
/// requests to which one of the `doubtful` policies applies are denied.
pub(crate) fn propose(
    suite: &Suite<Project>,
    doubtful: &[Policy],
) -> Result<Proposals, Diagnostic> {
    let project = &*suite.policies;
    let finder = Finder::new(project, suite.samples());
    finder.can_prove()?;
    // An inferred draft only suggests the candidates. The proofs do not use it.
    let draft;
    let schema = match &project.schema {
        Some(schema) => &**schema,
        None => {
            let tests: Vec<_> = finder.samples.iter().map(|test| test.request).collect();
            draft = Inferred::new(project, &tests).schema().map_err(|cause| {
                let message = format!("no schema could be inferred: {cause}");
                Diagnostic::new(Category::Schema, Code::SchemaNeeded, message)
                    .help("add `schema:` to the fixture")
            })?;
            &draft
        }
    };
    let candidates = candidates::list(project, schema, 2 * MOST_CLAIMS);
    let place = suite.source.place(0);
    let mut proved: Vec<Proved> =
        candidates.into_par_iter().filter_map(|it| prove(&finder, it, &place)).collect();
    proved.retain(|it| !doubtful.iter().any(|policy| denies_all_of(&finder, it, policy)));
    for index in (0..proved.len()).rev() {
        let mut others = proved.iter().enumerate().filter(|(other, _)| *other != index);
        if others.any(|(_, other)| implies(&finder, other, &proved[index])) {
            proved.remove(index);
        }
    }
    proved.truncate(project.policy_count().min(MOST_CLAIMS));

    let mut proposals = Proposals::default();
    for Proved { candidate, when, except, assumptions, .. } in proved {
        let is_taken = |id: &str| {
            proposals.claims.iter().any(|it| it.id == id)
                || suite.cases.iter().any(|it| it.id == id)
        };
        let selection = &candidate.selection;
        proposals.claims.push(Proposal {
            id: unused_id(&candidate.id, is_taken),
            sentence: sentence::of(&candidate, schema, &except),
            principals: selection.principals.iter().map(ToString::to_string).collect(),
            actions: selection.actions.iter().map(|it| action_name(it, project)).collect(),
            resources: selection.resources.iter().map(ToString::to_string).collect(),
            when,
            except,
        });
        for assumption in assumptions {
            if !proposals.assumptions.contains(&assumption) {
                proposals.assumptions.push(assumption);
            }
        }
    }
    Ok(proposals)
}

fn prove(finder: &Finder<'_>, candidate: Candidate, place: &Place) -> Option<Proved> {
    let (when, condition) = match when::text(&candidate, finder.project.schema.as_deref())? {
        text if text.is_empty() => (None, Expr::val(true)),
        text => (Some(text.clone()), text.parse().ok()?),
    };
    let mut claim = ForAll {
        request_envs: candidate.envs.clone(),
        selection: candidate.selection.clone(),
        when: condition,
        except: Vec::new(),
        outcome: Outcome::Deny,
        place: place.clone(),
    };
    let mut except = Vec::new();
    if !candidate.may_except.is_empty() {
        except = claims::breakers(finder, &claim);
        claim.except = except.iter().map(|(id, _)| id.clone()).collect();
        if !claim.except.iter().all(|id| candidate.may_except.contains(id)) {
            return None;
        }
    }
    let assumptions = claims::decide_plainly(finder, &claim)?.assumptions().to_vec();
    Some(Proved { candidate, when, claim, except, assumptions })
}

/// Whether one claim denies all the requests that another does.
fn implies(finder: &Finder<'_>, general: &Proved, special: &Proved) -> bool {
    let (checks, special_checks) =
        (general.candidate.condition.checks(), special.candidate.condition.checks());
    let is_related =
        checks.is_empty() || checks.iter().any(|a| special_checks.iter().any(|b| a.expr == b.expr));
    if !is_related
        || !special.candidate.envs.iter().all(|env| general.candidate.has(env))
        || !general.claim.except.iter().all(|id| special.claim.except.contains(id))
    {
        return false;
    }
    let [wide, narrow] =
        [general, special].map(|it| Policy::invented(Effect::Permit, it.claim.when.clone()));
    let query = Query::of(&narrow).without([&wide]).within(special.candidate.selection.clone());
    finder.search(&[query], Wanted::Any).is_impossible()
}

/// Whether a policy applies to some of the requests that a claim selects, and the claim denies them all.
fn denies_all_of(finder: &Finder<'_>, proved: &Proved, policy: &Policy) -> bool {
    let denied = Policy::invented(Effect::Permit, proved.claim.when.clone());
    let applies = Query::of(policy).within(proved.candidate.selection.clone());
    proved.except.is_empty()
        && finder.search(std::slice::from_ref(&applies), Wanted::Any).is_found()
        && finder.search(&[applies.without([&denied])], Wanted::Any).is_impossible()
}

/// An action as YAML: its id alone, where that can mean no other.
fn action_name(action: &EntityUID, project: &Project) -> String {
    let id = id_of(action);
    let is_plain = id.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    let declared = project.schema.iter().flat_map(|schema| &schema.actions);
    let is_unique = declared.filter(|other| id_of(other.uid()) == id).count() == 1;
    if is_plain && is_unique { id.to_owned() } else { action.to_string() }
}

impl Proposal {
    /// As an entry of a fixture's `tests`, not indented.
    pub(crate) fn test(&self) -> String {
        let item = |name: &String| name.parse().map_or_else(|_| scalar(name), |uid| uid_yaml(&uid));
        let mut keys = String::new();
        for (key, names) in [
            ("principals", &self.principals),
            ("actions", &self.actions),
            ("resources", &self.resources),
        ] {
            if !names.is_empty() {
                keys += &format!("\n    {key}: {}", list(names.iter().map(item)));
            }
        }
        if let Some(when) = &self.when {
            keys += &format!("\n    when: {}", scalar(when));
        }
        if !self.except.is_empty() {
            keys += &format!("\n    except: {}", list(self.except.iter().map(|it| scalar(&it.0))));
        }
        let keys = if keys.is_empty() { " {}" } else { &keys };
        let (id, sentence) = (scalar(&self.id), scalar(&self.sentence));
        format!(
            "- id: {id}\n  description: {sentence}\n  forAll:{keys}\n  expect: {{ outcome: deny }}"
        )
    }
}
