//! The policies with one edit. Only the edited policy is parsed and validated again.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use precedent_base::input::Source;
use precedent_base::model::{Attempt, Decision, Effect, Mutant, Name, Operator, Search, Truth};
use precedent_cedar::engine::assume::Links;
use precedent_cedar::engine::claim::Claim;
use precedent_cedar::engine::policies::EditedSet;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::request::Request;
use precedent_cedar::load::policy_text;
use precedent_cedar::official::{PolicyID, Template};
use precedent_cedar::syntax::notation::Notation;

use super::claims::{ClaimSearch, takes_any_link};
use super::search::assumptions::assumed_links;
use super::search::contrast::Contrast;
use super::search::finder::Finder;
use super::search::links::{self, LinkedPair};
use super::search::query::{Found, Query};
use crate::language::Wanted;

/// Policies that take the place of some others.
#[derive(Debug)]
pub(crate) struct Edit {
    statement: usize,
    /// Indexes into the policy set.
    removed: Range<usize>,
    added: Vec<Policy>,
    /// The statement after the edit, unless the edit only deletes.
    template: Option<Arc<Template>>,
    /// Whether the edited policy validates. Only matters where the original did not have to.
    validates: bool,
    /// Whether the edit makes up a name or a value, which a readable test should do without.
    misspells: bool,
}

impl Edit {
    /// Nothing if the edited policy does not parse, or ceases to validate.
    pub(crate) fn new(project: &Project, mutant: &Mutant) -> Option<Self> {
        let (policies, statement) =
            (&project.policies, &project.policies.statements[mutant.policy]);
        let mut edit = Self {
            statement: mutant.policy,
            removed: statement.policies.clone(),
            added: Vec::new(),
            template: None,
            validates: true,
            misspells: matches!(mutant.operator, Operator::ChangeEntity | Operator::ChangeLiteral),
        };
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
                edit.validates =
                    statement.validate(&template, &edit.added, schema).errors.is_empty();
            }
            edit.template = Some(template);
        }
        if edit.validates || !project.objections.is_empty() { Some(edit) } else { None }
    }

    fn before<'p>(&self, project: &'p Project) -> &'p [Policy] {
        &project.policies.all[self.removed.clone()]
    }

    fn after<'p>(&'p self, project: &'p Project) -> EditedSet<'p> {
        EditedSet { base: &project.policies, removed: self.removed.clone(), added: &self.added }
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
        if results(self.before(project)) == results(&self.added) {
            return None;
        }
        Some(self.after(project).decide(request))
    }

    /// Looks for a reason why a claim that holds of the project fails with the edit.
    pub(crate) fn refute(&self, finder: &Finder<'_>, claim: &Claim) -> Attempt<()> {
        let project = finder.project;
        match claim {
            // The test expects the policies to be invalid, and the edit mends the only one that is.
            Claim::Validation => {
                let is_only_fault =
                    project.objections.iter().all(|(statement, _)| *statement == self.statement);
                if self.validates && !project.objections.is_empty() && is_only_fault {
                    Attempt::Found(())
                } else {
                    Attempt::Nothing
                }
            }
            Claim::Answered(_) => Attempt::Nothing,
            Claim::ForAll(claim) => {
                let open = project
                    .policies
                    .statements
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| takes_any_link(project, it));
                let templates =
                    open.map(|(index, _)| self.template_after(project, index)).collect();
                let search = ClaimSearch::new(
                    finder,
                    claim,
                    self.unedited(project).chain(&self.added).collect(),
                    templates,
                );
                let stand_ins: Vec<Policy> = self
                    .link_pairs(project)
                    .into_iter()
                    .flat_map(|pair| pair.old.into_iter().chain(pair.new))
                    .collect();
                let mut subqueries = search.subqueries();
                subqueries.retain(|(_, kind)| {
                    self.before(project)
                        .iter()
                        .chain(&self.added)
                        .chain(&stand_ins)
                        .any(finder.may_apply(kind))
                });
                finder.find(&subqueries, Wanted::Any).map(drop)
            }
        }
    }

    /// Looks for a request that the edit decides differently. It is returned only if it needs no
    /// other link than the listed ones, and so can be a test.
    pub(crate) fn tell_apart(
        &self,
        finder: &Finder<'_>,
        wanted: Wanted,
    ) -> Search<Option<Request>> {
        let project = finder.project;
        let shared: Vec<&Policy> = self.unedited(project).collect();
        let (before, after): (Vec<_>, Vec<_>) =
            (self.before(project).iter().collect(), self.added.iter().collect());
        let gain = Contrast {
            allowing: after.clone(),
            denying: before.clone(),
            shared: &shared,
            linkable: &[],
        };
        let loss = Contrast { allowing: before, denying: after, shared: &shared, linkable: &[] };
        let listed = iter::once_with(|| {
            self.with_listed_links(finder, &gain, &loss, wanted).map(|found| Some(found.request))
        });
        let linked = iter::once_with(|| self.with_another_link(finder, &gain, &loss).map(|_| None));
        Search::through(listed.chain(linked), || {
            let mut clauses = finder.assumptions(&project.policies.all);
            clauses.extend(assumed_links(project));
            clauses
        })
    }

    fn with_listed_links(
        &self,
        finder: &Finder<'_>,
        gain: &Contrast<'_>,
        loss: &Contrast<'_>,
        wanted: Wanted,
    ) -> Attempt<Found> {
        let queries = [gain.queries(), loss.queries()].concat();
        let find = |queries: &[Query<'_>]| finder.find(&finder.subqueries(queries), wanted);
        if !self.misspells || wanted == Wanted::Any {
            return find(&queries);
        }
        // A request to which the original applies does without the misspelt name.
        let is_original = |query: &Query<'_>| {
            self.before(finder.project).iter().any(|it| std::ptr::eq(it, query.wanted[0]))
        };
        let (original, edited): (Vec<_>, Vec<_>) = queries.into_iter().partition(is_original);
        Attempt::first([original, edited].iter().map(|queries| find(queries)))
    }

    fn with_another_link(
        &self,
        finder: &Finder<'_>,
        gain: &Contrast<'_>,
        loss: &Contrast<'_>,
    ) -> Attempt<Found> {
        let project = finder.project;
        if project.assume.links == Links::Listed {
            return Attempt::Nothing;
        }
        let statements = &project.policies.statements;
        let old = links::widest(statements.iter().map(|it| &it.template), Effect::Permit);
        let templates = (0..statements.len()).map(|index| self.template_after(project, index));
        let new = links::widest(templates, Effect::Permit);
        let gain = Contrast { linkable: &new, ..gain.clone() };
        let loss = Contrast { linkable: &old, ..loss.clone() };
        let mut subqueries =
            finder.subqueries(&[gain.queries_with_a_link(), loss.queries_with_a_link()].concat());
        let pairs = self.link_pairs(project);
        for LinkedPair { kind: link_kind, old, new } in &pairs {
            let (old, new) = (old.as_ref(), new.as_ref());
            let mut linked =
                finder.subqueries(&[gain.with_link(new, old), loss.with_link(old, new)].concat());
            linked.retain(|(_, kind)| link_kind.suits(kind, finder.schema));
            subqueries.extend(linked);
        }
        if subqueries.is_empty() && pairs.is_empty() {
            return Attempt::Nothing;
        }
        finder.find(&subqueries, Wanted::Any)
    }

    fn unedited<'p>(&self, project: &'p Project) -> impl Iterator<Item = &'p Policy> + use<'p> {
        let all = &project.policies.all;
        all[..self.removed.start].iter().chain(&all[self.removed.end..])
    }

    fn template_after<'p>(&'p self, project: &'p Project, statement: usize) -> &'p Arc<Template> {
        match &self.template {
            Some(edited) if statement == self.statement => edited,
            _ => &project.policies.statements[statement].template,
        }
    }

    /// The kinds of link that the edit changes, if it is to a template.
    fn link_pairs(&self, project: &Project) -> Vec<LinkedPair> {
        let original = &project.policies.statements[self.statement].template;
        if original.is_static() {
            Vec::new()
        } else {
            links::pairs(Some(original), Some(self.template_after(project, self.statement)))
        }
    }
}
