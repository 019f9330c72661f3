//! What all of lint's rules share: the policies to judge, and how a search becomes a finding.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, Place, Severity, Source};
use precedent_base::model::{Attempt, Effect, Name, Truth};
use precedent_cedar::engine::assume::Links;
use precedent_cedar::engine::expression::literals;
use precedent_cedar::engine::policies::PolicySet;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::project::Project;
use precedent_cedar::official::EntityUID;

use crate::cedar::analysis::search::assumptions::assumed_links;
use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::links::LinkKind;
use crate::cedar::analysis::search::query::Query;
use crate::language::Wanted;

/// A project under review. The files beside this one each add some rules.
#[derive(Debug)]
pub(super) struct Linter<'a> {
    pub(super) finder: &'a Finder<'a>,
    pub(super) policies: &'a PolicySet,
    pub(super) fixture: &'a Arc<Source>,
    /// For each template, the link that applies wherever any does.
    pub(super) widest: BTreeMap<usize, Policy>,
    /// The statements of which a policy applies in one of the tests that production could see.
    pub(super) tested: HashSet<usize>,
    /// The action groups whose members the schema and the entities do not agree on.
    disputed: HashSet<&'a EntityUID>,
}

impl<'a> Linter<'a> {
    pub(super) fn new(finder: &'a Finder<'a>, fixture: &'a Arc<Source>) -> Self {
        let policies = &*finder.project.policies;
        let mut widest = BTreeMap::new();
        for (index, statement) in
            policies.statements.iter().enumerate().filter(|(_, it)| !it.template.is_static())
        {
            if let Some(mut policy) = LinkKind::WIDEST.policy(&statement.template) {
                policy.statement = index;
                widest.insert(index, policy);
            }
        }
        let mut tested = HashSet::default();
        for request in finder.samples.iter().map(|sample| sample.request) {
            for policy in policies
                .admitting(&request.lineages())
                .into_iter()
                .map(|index| &policies.all[index])
            {
                if !tested.contains(&policy.statement) && request.result(policy) == Truth::True {
                    tested.insert(policy.statement);
                }
            }
        }
        Self {
            finder,
            policies,
            fixture,
            widest,
            tested,
            disputed: disputed_groups(finder.project),
        }
    }

    /// Whether a policy may act otherwise in production, because it names a disputed action group.
    pub(super) fn is_disputed(&self, policy: &Policy) -> bool {
        !self.disputed.is_empty()
            && literals(&policy.condition).iter().any(|uid| self.disputed.contains(uid))
    }

    /// Each policy, and each template as its widest link, unless it already has a finding.
    pub(super) fn subjects(&self, flagged: &HashSet<&Name>) -> Vec<&Policy> {
        let open =
            self.policies.statements.iter().enumerate().filter(|(_, it)| !flagged.contains(&it.id));
        open.filter_map(|(index, it)| self.widest.get(&index).or(self.policies.of(it).first()))
            .collect()
    }

    pub(super) fn with_effect(&self, effect: Effect) -> impl Iterator<Item = &'a Policy> + use<'a> {
        self.policies.all.iter().filter(move |policy| policy.effect == effect)
    }

    /// The permit templates of which the application may make further links.
    pub(super) fn linkable(&self) -> impl Iterator<Item = &Policy> {
        let takes_links = self.finder.project.assume.links != Links::Listed;
        self.widest.values().filter(move |policy| takes_links && policy.effect == Effect::Permit)
    }

    pub(super) fn assumptions(&self) -> Vec<String> {
        let mut clauses =
            self.finder.assumptions(self.policies.all.iter().chain(self.widest.values()));
        clauses.extend(assumed_links(self.finder.project));
        clauses
    }

    pub(super) fn exists(&self, query: Query<'_>) -> Attempt<()> {
        self.finder.find(&self.finder.subqueries(&[query]), Wanted::Any).map(drop)
    }

    pub(super) fn place(&self, policy: &Policy) -> Place {
        self.policies.statements[policy.statement].place()
    }

    pub(super) fn finding_on(&self, policy: &Policy, code: Code, message: String) -> Diagnostic {
        finding(code, Some(&policy.id), self.place(policy), message)
    }

    /// Keeps a finding that holds when a search finds nothing. With no schema, a fruitless search shows nothing.
    pub(super) fn unless_found(
        &self,
        search: Attempt<()>,
        mut finding: Diagnostic,
    ) -> Option<Diagnostic> {
        match search {
            Attempt::Nothing => Some(finding),
            Attempt::GaveUp(why) if self.finder.schema.is_some() => {
                let cause = if self.finder.can_prove().is_ok() {
                    format!(": {why}")
                } else {
                    String::new()
                };
                finding.message =
                    format!("it seems that {}, but that is not proved{cause}", finding.message);
                finding.code = Code::CedarNotProved;
                Some(finding)
            }
            Attempt::Found(()) | Attempt::GaveUp(_) => None,
        }
    }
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

pub(super) fn finding(
    code: Code,
    policy: Option<&Name>,
    place: Place,
    message: String,
) -> Diagnostic {
    let is_error = matches!(code, Code::CedarForbidCanError | Code::CedarTooDeep);
    let mut found = Diagnostic::warning(Category::Policies, code, message);
    if is_error {
        found.severity = Severity::Error;
    }
    found.path = Some(place.to_string());
    found.policy = policy.cloned();
    found.at(place)
}
