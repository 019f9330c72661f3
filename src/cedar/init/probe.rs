//! Finds requests, by asking what would change if a policy were deleted.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::header::{Entry, Header};
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::request::Request;
use crate::cedar::official::EntityUID;
use crate::input::{Files, paths};
use crate::model::{
    Mutant, Mutate, Name, Operator, Outcome, Policies, Prove, Reach, Sample, Search, Shift, Wanted,
};

/// How often a request is sought again, with the policies that spoilt the last one ruled out.
const MOST_ROUNDS: usize = 6;

/// What a request should be like, as the scope and the clauses of a policy that permits it.
#[derive(Clone, Debug)]
pub(super) struct Goal {
    scope: [String; 3],
    clauses: Vec<String>,
}

/// What becomes of a request that a forbid of the project applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Forbids {
    Avoided,
    Accepted,
}

impl Goal {
    pub(super) fn anything() -> Self {
        Self { scope: ["principal", "action", "resource"].map(str::to_owned), clauses: Vec::new() }
    }

    pub(super) fn meeting(policy: &Policy) -> Self {
        let policy = &policy.policy;
        let scope = [
            policy.principal_constraint().to_string(),
            policy.action_constraint().to_string(),
            policy.resource_constraint().to_string(),
        ];
        let clauses = policy.non_scope_constraints().map(|it| format!("when {{ {it} }}"));
        Self { scope, clauses: clauses.into_iter().collect() }
    }

    pub(super) fn with_action(mut self, action: &EntityUID) -> Self {
        self.scope[1] = format!("action == {action}");
        self
    }

    pub(super) fn and(mut self, policy: &Policy) -> Self {
        self.clauses.push(format!("when {{ {} }}", policy.condition));
        self
    }

    pub(super) fn but_not(mut self, policy: &Policy) -> Self {
        self.clauses.push(format!("unless {{ {} }}", policy.condition));
        self
    }

    fn without_error_in(mut self, policy: &Policy) -> Self {
        self.clauses.push(format!("when {{ !({0}) || ({0}) }}", policy.condition));
        self
    }

    /// A request that meets the goal, and on which no policy of the project fails to evaluate.
    pub(super) fn reach(
        mut self,
        project: &Project,
        samples: &[(&str, &Request)],
        forbids: Forbids,
    ) -> Option<Request> {
        for _ in 0..MOST_ROUNDS {
            let request = self.search(project, samples)?;
            let decision = project.decide(&request);
            let failed = decision.errors.names().unwrap_or_default();
            let is_forbidden = forbids == Forbids::Avoided && decision.outcome == Outcome::Deny;
            if failed.is_empty() && !is_forbidden {
                return Some(request);
            }
            for policy in named(project, failed) {
                self = self.without_error_in(policy);
            }
            if is_forbidden {
                for policy in named(project, &decision.reasons) {
                    self = self.but_not(policy);
                }
            }
        }
        None
    }

    fn search(&self, project: &Project, samples: &[(&str, &Request)]) -> Option<Request> {
        let text = format!("permit ({}) {};", self.scope.join(", "), self.clauses.join(" "));
        let path = paths::absolute(Path::new("/goal/goal.cedar"));
        let members = BTreeMap::from([(path.clone(), text.into_bytes())]);
        let files = Files::in_memory(paths::folder_of(&path), members);
        let policies = Header::trial(vec![Entry::whole(&path)]).load(&files).ok()?.policies;
        let goal = Project { policies, ..project.clone() };
        let edit = goal.edit(&deletion(&goal, goal.policies.all.first()?))?;
        tell_apart(&finder(&goal, samples), &edit)
    }
}

pub(super) fn named<'p>(project: &'p Project, ids: &[Name]) -> Vec<&'p Policy> {
    project.policies.all.iter().filter(|policy| ids.contains(&policy.id)).collect()
}

pub(super) fn finder<'a>(
    project: &'a Project,
    samples: &[(&'a str, &'a Request)],
) -> <Project as Prove>::Finder<'a> {
    project.finder(samples.iter().map(|&(id, request)| Sample { id, request }).collect())
}

/// A request whose outcome the edit changes.
pub(super) fn tell_apart(
    finder: &<Project as Prove>::Finder<'_>,
    edit: &<Project as Mutate>::Edit,
) -> Option<Request> {
    match Project::tell_apart(finder, edit, Wanted::Readable) {
        Search::Found(request) => request,
        Search::Impossible(_) | Search::Unknown(_) => None,
    }
}

/// The mutant that deletes a policy or a link.
pub(super) fn deletion(project: &Project, policy: &Policy) -> Mutant {
    let statement = &project.policies.statements[policy.statement];
    let is_link = !statement.template.is_static();
    Mutant {
        policy: policy.statement,
        policy_id: policy.id.clone(),
        source: Arc::clone(&statement.source),
        span: statement.span,
        replacement: String::new(),
        operator: if is_link { Operator::DeleteLink } else { Operator::DeletePolicy },
        shift: Shift::Either,
        reach: Reach::Applied,
    }
}
