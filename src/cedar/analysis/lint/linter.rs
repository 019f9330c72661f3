//! What all of lint's rules share: the policies to judge, and the way to search for a request.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use foldhash::HashSet;
use precedent_base::input::Place;
use precedent_base::model::{Effect, Sample, Search, Suite};
use precedent_cedar::engine::expression::{self, literals};
use precedent_cedar::engine::{Host, Links, Policy, PolicySet, Project, Request, Schema};
use precedent_cedar::infer::{Inferred, TypeError};
use precedent_cedar::official::{EntityUID, Expr};
use precedent_proof::links::LinkKind;
use precedent_proof::{Proof, Query};
use rayon::prelude::*;

use super::finding::Finding;
use crate::cedar::analysis::condition::{Check, Condition};
use crate::cedar::analysis::search::finder::Finder;
use crate::language::Wanted;

/// A project under review.
pub(super) struct Linter<'a> {
    pub(super) finder: &'a Finder<'a>,
    pub(super) suite: &'a Suite<Project>,
    pub(super) project: &'a Project,
    pub(super) policies: &'a PolicySet,
    /// The schema that the user wrote, if there is one.
    pub(super) schema: Option<&'a Schema>,
    /// Each static policy that repeats no earlier one, and the widest link of each template.
    pub(super) subjects: Vec<&'a Policy>,
    /// For each template's statement, the link that applies wherever any link does.
    pub(super) templates: &'a BTreeMap<usize, Policy>,
    /// The permits that the host adds, or may add.
    host_permits: Vec<Policy>,
    /// All of the user's tests, including those that break an assumption.
    pub(super) tests: Vec<Sample<'a, Request>>,
    /// The action groups whose members the schema and the entities do not agree on.
    disputed: HashSet<&'a EntityUID>,
    /// Empty with a schema.
    pub(super) type_errors: Vec<TypeError>,
    /// See [`super::unguarded`].
    pub(super) unguarded: OnceLock<Vec<Unguarded<'a>>>,
    /// See [`super::idle`].
    pub(super) idle: OnceLock<Vec<(&'a Policy, Idleness)>>,
}

/// A forbid that reads values with no `has` before them.
#[derive(Debug)]
pub(super) struct Unguarded<'a> {
    pub(super) policy: &'a Policy,
    /// In the order of evaluation.
    pub(super) reads: Vec<Expr>,
    /// What shows that one of them matters.
    pub(super) finding: Option<Finding>,
}

/// Why no request was found that a policy decides, with the result of the search that says so.
#[derive(Clone, Debug)]
pub(super) enum Idleness {
    NeverMatches(Search<(), Proof>),
    Overridden(Search<(), Proof>),
    /// Other policies of its effect seem to cover it.
    Covered,
}

/// Something that a request must satisfy to be allowed: a check in a permit, or the opposite of
/// one in a forbid.
#[derive(Debug)]
pub(super) struct Requirement {
    pub(super) check: Check,
    /// The other checks of the same branch of the policy, as they are written.
    pub(super) beside: Vec<Check>,
}

pub(super) fn widest_links(policies: &PolicySet) -> BTreeMap<usize, Policy> {
    let mut widest = BTreeMap::new();
    for (index, statement) in policies.statements.iter().enumerate() {
        if !statement.template.is_static()
            && let Some(mut policy) = LinkKind::WIDEST.policy(&statement.template)
        {
            policy.statement = index;
            widest.insert(index, policy);
        }
    }
    widest
}

impl<'a> Linter<'a> {
    pub(super) fn new(
        finder: &'a Finder<'a>,
        suite: &'a Suite<Project>,
        templates: &'a BTreeMap<usize, Policy>,
    ) -> Self {
        let project = finder.project;
        let policies = &*project.policies;
        let (mut subjects, mut seen) = (Vec::new(), HashSet::default());
        for (index, statement) in policies.statements.iter().enumerate() {
            let is_new = |it: &&'a Policy| seen.insert((it.effect.name(), &it.condition));
            let own = || policies.of(statement).first().filter(is_new);
            subjects.extend(templates.get(&index).or_else(own));
        }
        let mut type_errors = Vec::new();
        if project.schema.is_none() {
            let tests: Vec<&Request> = finder.samples.iter().map(|it| it.request).collect();
            type_errors = Inferred::new(project, &tests).type_errors();
        }
        let schema = project.schema.as_deref();
        let mut host_permits = project.host().own_permits(&policies.all, schema);
        host_permits.extend(project.host().possible_permit(schema));
        Self {
            host_permits,
            finder,
            suite,
            project,
            policies,
            schema,
            subjects,
            templates,
            tests: suite.samples(),
            disputed: disputed_groups(project),
            type_errors,
            unguarded: OnceLock::new(),
            idle: OnceLock::new(),
        }
    }

    /// Whether a request meets a query. A test of the user's that meets it overrules any proof.
    pub(super) fn search(&self, query: Query<'_>) -> Search<(), Proof> {
        match self.finder.search(std::slice::from_ref(&query), Wanted::Any) {
            Search::Found(_) => Search::Found(()),
            _ if self.tests.iter().any(|test| query.holds(test.request)) => Search::Found(()),
            other => other.map(drop),
        }
    }

    /// Whether a search that finds nothing can lead to a finding.
    pub(super) fn can_settle(&self) -> bool {
        self.schema.is_some() || self.finder.can_prove().is_ok()
    }

    /// Keeps a finding that holds if no request exists. Without a proof it is a suspicion, and
    /// without a schema not even that.
    pub(super) fn unless_found(
        &self,
        search: &Search<(), Proof>,
        finding: Finding,
    ) -> Option<Finding> {
        match search {
            Search::Impossible(_) => Some(finding),
            Search::Unknown(why) if self.schema.is_some() => {
                let has_solver = self.finder.can_prove().is_ok();
                Some(finding.unproved(has_solver.then_some(why)))
            }
            Search::Found(()) | Search::Unknown(_) => None,
        }
    }

    pub(super) fn has_type_error(&self, policy: &Policy) -> bool {
        self.type_errors.iter().any(|error| error.statement == policy.statement)
    }

    /// Whether a policy may act otherwise in production, because it names a disputed action group.
    pub(super) fn is_disputed(&self, policy: &Policy) -> bool {
        !self.disputed.is_empty()
            && literals(&policy.condition).iter().any(|uid| self.disputed.contains(uid))
    }

    pub(super) fn forbid_subjects(&self) -> impl ParallelIterator<Item = &'a Policy> {
        self.subjects.par_iter().copied().filter(|policy| policy.effect == Effect::Forbid)
    }

    pub(super) fn with_effect(&self, effect: Effect) -> impl Iterator<Item = &Policy> {
        self.policies.all.iter().filter(move |policy| policy.effect == effect)
    }

    pub(super) fn forbids(&self) -> impl Iterator<Item = &Policy> {
        self.with_effect(Effect::Forbid).filter(|it| self.policies.host.keeps(it))
    }

    /// Whether the host skips a policy that fails to evaluate, as Cedar does.
    pub(super) fn skips_errors(&self) -> bool {
        self.policies.host != Host::ToolHive
    }

    /// Asks for a request that is permitted, and denied because a policy fails. `None` if the host
    /// skips such a policy.
    pub(super) fn denied_by_failure<T>(
        &self,
        policy: &Policy,
        ask: impl FnOnce(Query<'_>) -> T,
    ) -> Option<T> {
        if self.skips_errors() {
            return None;
        }
        let evaluates = Policy::invented(Effect::Permit, expression::succeeds(&policy.condition));
        let permitted = Query::any_of(self.with_effect(Effect::Permit).collect());
        Some(ask(permitted.without([&evaluates]).without(self.forbids())))
    }

    /// The permits by the host's rule, then the permit templates of which the application may make more links.
    pub(super) fn permits(&self) -> Vec<&Policy> {
        let listed = self.with_effect(Effect::Permit).filter(|it| self.policies.host.keeps(it));
        listed.chain(&self.host_permits).chain(self.linkable()).collect()
    }

    pub(super) fn linkable(&self) -> impl Iterator<Item = &Policy> {
        let takes_links = self.project.assume.links != Links::Listed;
        self.templates.values().filter(move |policy| takes_links && policy.effect == Effect::Permit)
    }

    /// The query for a request to which both a permit and `selector` apply.
    pub(super) fn permitted<'q>(&'q self, selector: &'q Policy) -> Query<'q> {
        Query { also: Some(self.permits()), ..Query::of(selector) }
    }

    /// The query for a request that the project allows, and to which `selector` applies.
    pub(super) fn allowed<'q>(&'q self, selector: &'q Policy) -> Query<'q> {
        self.permitted(selector).without(self.forbids())
    }

    /// Whether a subject stands for a whole template.
    pub(super) fn is_template(&self, subject: &Policy) -> bool {
        self.templates.get(&subject.statement).is_some_and(|it| std::ptr::eq(it, subject))
    }

    /// A policy that applies where a permit does, or in a forbid's scope, if the checks hold too.
    pub(super) fn narrowed<'c>(
        &self,
        policy: &Policy,
        checks: impl IntoIterator<Item = &'c Check>,
    ) -> Policy {
        let mut parts = match policy.effect {
            Effect::Permit => vec![policy.condition.clone()],
            Effect::Forbid => vec![scope_of(policy)],
        };
        for check in checks {
            parts.push(if self.schema.is_some() { check.guarded() } else { check.to_expr() });
        }
        policy.with_condition(expression::all(&parts))
    }

    /// As in "`id` (file:line:column)".
    pub(super) fn cite(&self, policy: &Policy) -> String {
        format!("`{}` ({})", policy.id, self.place(policy))
    }

    pub(super) fn place(&self, policy: &Policy) -> Place {
        self.policies.statements[policy.statement].place()
    }

    pub(super) fn finding(&self, policy: &Policy, message: String) -> Finding {
        Finding::on_policy(&policy.id, self.place(policy), message)
    }
}

/// The requirements of a policy that `is_wanted` picks, each once.
pub(super) fn requirements(
    policy: &Policy,
    is_wanted: impl Fn(&Check) -> bool,
) -> Vec<Requirement> {
    let mut found: Vec<Requirement> = Vec::new();
    for branch in Condition::of_clauses(policy).branches() {
        for &written in &branch {
            let check =
                if policy.effect == Effect::Permit { written.clone() } else { written.negated() };
            if is_wanted(&check) && found.iter().all(|other| other.check != check) {
                let others = branch.iter().copied().filter(|other| *other != written);
                found.push(Requirement { check, beside: others.cloned().collect() });
            }
        }
    }
    found
}

pub(super) fn scope_of(policy: &Policy) -> Expr {
    let policy = &policy.policy;
    expression::all(&[
        policy.principal_constraint().as_expr(),
        policy.action_constraint().as_expr(),
        policy.resource_constraint().as_expr(),
    ])
}

fn disputed_groups(project: &Project) -> HashSet<&EntityUID> {
    let mut disputed = HashSet::default();
    if let (Some(schema), None) = (&project.schema, project.data_schema()) {
        for action in &schema.actions {
            let declared: HashSet<&EntityUID> = action.ancestors().collect();
            let stored =
                project.store.get(action.uid()).into_iter().flat_map(|it| it.ancestors()).collect();
            disputed.extend(declared.symmetric_difference(&stored));
        }
    }
    disputed
}
