//! The policies with one edit. Only the edited policy is parsed and validated again.

mod claims;
mod member;

use std::sync::{Arc, OnceLock};

use precedent_base::input::Source;
use precedent_base::model::{Decision, Direction, Effect, Mutant, Name, Operator, Search, Truth};
use precedent_cedar::engine::{
    ACTION, Claim, Lineages, Links, Policy, PolicySet, Project, Replacement, Request,
};
use precedent_cedar::load::policy_text;
use precedent_cedar::official::{PolicyID, Template};
use precedent_cedar::syntax::notation::Notation;
use precedent_proof::equivalence::Equivalence;
use precedent_proof::{Proof, Query};

use self::member::MemberEdit;
use super::search::finder::Finder;
use crate::language::Wanted;

const UNPARSED: &str = "the mutant does not parse";

/// A mutant that leaves the policies valid, or that need not.
#[derive(Debug)]
pub(crate) struct Edit {
    mutant: Mutant,
    /// If this is set, the mutant is parsed only once a test could notice it.
    member: Option<MemberEdit>,
    replacement: OnceLock<Option<Replacement>>,
    /// Whether the edited policy validates. Only matters where the original did not have to.
    validates: bool,
}

/// A request, and how the unedited policies fare on it.
#[derive(Debug)]
pub(crate) struct Baseline<'r> {
    request: &'r Request,
    lineages: Lineages<'r>,
    /// The index and the result of each policy that applies or fails.
    results: OnceLock<Vec<(usize, Truth)>>,
}

impl<'r> Baseline<'r> {
    pub(crate) fn new(request: &'r Request) -> Self {
        Self { request, lineages: request.lineages(), results: OnceLock::new() }
    }

    /// The id, the effect and the result of each of a few policies that applies or fails.
    fn evaluate<'p>(&self, policies: &'p [Policy]) -> Vec<(&'p Name, Effect, Truth)> {
        let admitted = policies.iter().filter(|it| it.admits(&self.lineages));
        let results = admitted.map(|it| (&it.id, it.effect, self.request.result(it)));
        results.filter(|(.., result)| *result != Truth::False).collect()
    }

    fn results(&self, policies: &PolicySet) -> &[(usize, Truth)] {
        self.results.get_or_init(|| {
            let indexes = policies.admitting(&self.lineages);
            let admitted: Vec<&Policy> = indexes.iter().map(|it| &policies.all[*it]).collect();
            self.request.evaluate(&admitted, |evaluator| {
                let results = admitted.iter().map(|it| it.evaluate(evaluator));
                indexes.into_iter().zip(results).filter(|(_, it)| *it != Truth::False).collect()
            })
        })
    }
}

impl Edit {
    /// Nothing if the edited policy does not parse, or ceases to validate.
    pub(crate) fn new(project: &Project, mutant: &Mutant) -> Option<Self> {
        let member = MemberEdit::of(project, mutant);
        let mut edit =
            Self { mutant: mutant.clone(), member, replacement: OnceLock::new(), validates: true };
        if edit.member.is_none() {
            let Replacement { statement, added, edited, .. } = edit.replacement(project)?;
            if let (Some(schema), Some(edited)) = (&project.schema, edited) {
                edit.validates =
                    project.policies.statements[*statement].validates_as(edited, added, schema);
            }
        }
        Some(edit).filter(|it| it.validates || !project.validation_errors.is_empty())
    }

    fn replacement(&self, project: &Project) -> Option<&Replacement> {
        self.replacement.get_or_init(|| parse(project, &self.mutant)).as_ref()
    }

    /// The decision with the edit. Nothing if the edited policy has the same result and effect,
    /// since the response is then the same.
    pub(crate) fn decide(&self, project: &Project, baseline: &Baseline<'_>) -> Option<Decision> {
        if self.member.as_ref().is_some_and(|it| !it.may_matter(project, baseline.request)) {
            return None;
        }
        let (edit, policies) = (self.replacement(project)?, &project.policies);
        let mut each = baseline.evaluate(&edit.added);
        if each == baseline.evaluate(edit.removed(project)) {
            return None;
        }
        for &(index, result) in baseline.results(policies) {
            if !edit.removed.contains(&index) {
                each.push((&policies.all[index].id, policies.all[index].effect, result));
            }
        }
        Some(project.host().respond(&baseline.request.scope[ACTION], &each))
    }

    /// The index of a claim that fails with the edit, of some that hold of the project. An error
    /// says why it is not known whether one does.
    pub(crate) fn refuted(
        &self,
        finder: &Finder<'_>,
        all: &[&Claim],
    ) -> Result<Option<usize>, String> {
        let errors = &finder.project.validation_errors;
        let mut for_all = Vec::new();
        for (index, claim) in all.iter().enumerate() {
            match claim {
                // The test expects the policies to be invalid, and the edit mends the only one that is.
                Claim::Validation
                    if self.validates
                        && !errors.is_empty()
                        && errors.iter().all(|(at, _)| *at == self.mutant.policy) =>
                {
                    return Ok(Some(index));
                }
                Claim::ForAll(claim) => for_all.push((index, &**claim)),
                Claim::Validation | Claim::Answered(_) => {}
            }
        }
        if for_all.is_empty() {
            return Ok(None);
        }
        claims::refuted(finder, self.replacement(finder.project).ok_or(UNPARSED)?, &for_all)
    }

    /// Looks for a request that the edit decides differently. It is returned only if it needs no
    /// other link than the listed ones, and so can be a test.
    pub(crate) fn tell_apart(
        &self,
        finder: &Finder<'_>,
        wanted: Wanted,
    ) -> Search<Option<Request>, Proof> {
        let project = finder.project;
        let Some(edit) = self.replacement(project) else { return Search::Unknown(UNPARSED.into()) };
        // Such an edit invents a name or a value, which a suggested test should avoid.
        let misspells =
            matches!(self.mutant.operator, Operator::ChangeEntity | Operator::ChangeLiteral);
        let equivalence = Equivalence::new(project, edit, Links::Listed);
        let question = equivalence.question(&finder.prover, &Direction::BOTH);
        if misspells && wanted == Wanted::Readable {
            // A request to which the original applies does not need the misspelt name.
            let originals = edit.removed(project);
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
        let equivalence = Equivalence::new(project, edit, Links::Any);
        finder
            .answer(&equivalence.question(&finder.prover, &Direction::BOTH), Wanted::Any)
            .map(|_| None)
    }
}

fn parse(project: &Project, mutant: &Mutant) -> Option<Replacement> {
    let (policies, statement) = (&project.policies, &project.policies.statements[mutant.policy]);
    let mut edit = Replacement {
        statement: mutant.policy,
        removed: statement.policies.clone(),
        added: Vec::new(),
        edited: None,
    };
    if mutant.operator == Operator::DeleteLink {
        let link = edit.removed.find(|index| policies.all[*index].id == mutant.policy_id)?;
        edit.removed = link..link + 1;
    } else if mutant.operator != Operator::DeletePolicy {
        let text = statement.source.edited(statement.span, mutant.span, &mutant.replacement);
        let parsed =
            policy_text::parse(&Arc::new(Source::new("", text)), Notation::Cedar).ok()?.pop()?;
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
        edit.edited = Some(template);
    }
    Some(edit)
}
