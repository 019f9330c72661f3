//! The policies with one edit. Only the edited policy is parsed and validated again.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::Source;
use precedent_base::model::{
    Decision, Direction, Effect, Mutant, Name, Operator, Outcome, Search, Truth,
};
use precedent_cedar::engine::{Claim, EditedSet, Links, Policy, Project, Replacement, Request};
use precedent_cedar::load::policy_text;
use precedent_cedar::official::{PolicyID, Template};
use precedent_cedar::syntax::notation::Notation;
use precedent_proof::claim::Obligation;
use precedent_proof::equivalence::Equivalence;
use precedent_proof::{Proof, Query};

use super::search::finder::Finder;
use crate::language::Wanted;

/// A mutant, parsed.
#[derive(Debug)]
pub(crate) struct Edit {
    replacement: Replacement,
    /// Whether the edited policy validates. Only matters where the original did not have to.
    validates: bool,
    /// Whether the edit invents a name or a value, which a suggested test should avoid.
    misspells: bool,
}

impl Edit {
    /// Nothing if the edited policy does not parse, or ceases to validate.
    pub(crate) fn new(project: &Project, mutant: &Mutant) -> Option<Self> {
        let (policies, statement) =
            (&project.policies, &project.policies.statements[mutant.policy]);
        let mut edit = Replacement {
            statement: mutant.policy,
            removed: statement.policies.clone(),
            added: Vec::new(),
            edited: None,
        };
        let mut validates = true;
        if mutant.operator == Operator::DeleteLink {
            let link = edit.removed.find(|index| policies.all[*index].id == mutant.policy_id)?;
            edit.removed = link..link + 1;
        } else if mutant.operator != Operator::DeletePolicy {
            let text = statement.source.edited(statement.span, mutant.span, &mutant.replacement);
            let parsed = policy_text::parse(&Arc::new(Source::new("", text)), Notation::Cedar)
                .ok()?
                .pop()?;
            let template =
                Arc::new(parsed.template.new_id(PolicyID::from_smolstr(statement.id.clone())));
            for old in policies.of(statement) {
                let policy = if template.is_static() {
                    Template::try_as_policy(Arc::clone(&template))
                } else {
                    Template::link(
                        Arc::clone(&template),
                        old.policy.id().clone(),
                        old.policy.env().clone(),
                    )
                };
                edit.added.push(Policy::new(mutant.policy, policy.ok()?));
            }
            if let Some(schema) = &project.schema {
                validates = statement.validates_as(&template, &edit.added, schema);
            }
            edit.edited = Some(template);
        }
        if !validates && project.validation_errors.is_empty() {
            return None;
        }
        let misspells = matches!(mutant.operator, Operator::ChangeEntity | Operator::ChangeLiteral);
        Some(Self { replacement: edit, validates, misspells })
    }

    /// The decision with the edit. Nothing if the edited policy has the same result and effect,
    /// since the response is then the same.
    pub(crate) fn decide(&self, project: &Project, request: &Request) -> Option<Decision> {
        let lineages = request.lineages();
        let results = |policies: &[Policy]| -> Vec<(Name, Effect, Truth)> {
            let admitted: Vec<&Policy> =
                policies.iter().filter(|policy| policy.admits(&lineages)).collect();
            if admitted.is_empty() {
                return Vec::new();
            }
            request.evaluate(&admitted, |evaluator| {
                let results =
                    admitted.iter().map(|it| (it.id.clone(), it.effect, it.evaluate(evaluator)));
                results.filter(|(.., result)| *result != Truth::False).collect()
            })
        };
        let Replacement { removed, added, .. } = &self.replacement;
        if results(self.replacement.removed(project)) == results(added) {
            return None;
        }
        Some(EditedSet { base: &project.policies, removed: removed.clone(), added }.decide(request))
    }

    /// Whether a claim that holds of the project fails with the edit. An error says why that is not known.
    pub(crate) fn refutes(&self, finder: &Finder<'_>, claim: &Claim) -> Result<bool, String> {
        let (project, edit) = (finder.project, &self.replacement);
        let claim = match claim {
            // The test expects the policies to be invalid, and the edit mends the only one that is.
            Claim::Validation => {
                let is_only_fault =
                    project.validation_errors.iter().all(|(at, _)| *at == edit.statement);
                return Ok(self.validates
                    && !project.validation_errors.is_empty()
                    && is_only_fault);
            }
            Claim::Answered(_) => return Ok(false),
            Claim::ForAll(claim) => claim,
        };
        let obligation = Obligation::new(project, claim, Some(edit));
        let equivalence = Equivalence::new(project, edit, project.assume.links);
        let direction =
            if claim.outcome == Outcome::Allow { Direction::Loss } else { Direction::Gain };
        let changes = equivalence.question(&finder.prover, &[direction]);
        // The claim held before, so it can only fail where the edit applies.
        let envs = BTreeSet::from_iter(changes.subqueries().iter().map(|(_, env)| env));
        let subqueries: Vec<_> = obligation
            .queries()
            .iter()
            .flat_map(|it| it.split(project, envs.iter().copied()))
            .collect();
        // Most edits keep most claims, and the solver shows that sooner than a search gives up.
        match finder
            .in_tests(&subqueries)
            .map_or_else(|| finder.by_solver(&subqueries), Search::Found)
        {
            Search::Found(_) => Ok(true),
            Search::Impossible(()) => Ok(false),
            Search::Unknown(why) => Err(why),
        }
    }

    /// Looks for a request that the edit decides differently. It is returned only if it needs no
    /// other link than the listed ones, and so can be a test.
    pub(crate) fn tell_apart(
        &self,
        finder: &Finder<'_>,
        wanted: Wanted,
    ) -> Search<Option<Request>, Proof> {
        let project = finder.project;
        let equivalence = Equivalence::new(project, &self.replacement, Links::Listed);
        let question = equivalence.question(&finder.prover, &Direction::BOTH);
        if self.misspells && wanted == Wanted::Readable {
            // A request to which the original applies does not need the misspelt name.
            let originals = self.replacement.removed(project);
            let is_original =
                |query: &&Query<'_>| originals.iter().any(|it| std::ptr::eq(it, query.wanted[0]));
            let queries: Vec<Query<'_>> =
                question.queries().iter().filter(is_original).cloned().collect();
            if let Search::Found(found) = finder.search(&queries, wanted) {
                return Search::Found(Some(found.request));
            }
        }
        let listed = finder.answer(&question, wanted).map(|found| Some(found.request));
        let has_templates = project.policies.statements.iter().any(|it| !it.template.is_static());
        if listed.is_found() || !has_templates || project.assume.links == Links::Listed {
            return listed;
        }
        let equivalence = Equivalence::new(project, &self.replacement, Links::Any);
        finder
            .answer(&equivalence.question(&finder.prover, &Direction::BOTH), Wanted::Any)
            .map(|_| None)
    }
}
