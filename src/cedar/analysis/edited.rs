//! The policies with one edit. Only the edited policy is parsed and validated again.

use std::ops::Range;
use std::sync::Arc;

use super::search::{Finder, Question};
use crate::cedar::engine::claim::Claim;
use crate::cedar::engine::policies::Version;
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::request::Request;
use crate::cedar::load::policy_text;
use crate::cedar::official::{PolicyID, Template};
use crate::cedar::syntax::notation::Notation;
use crate::input::Source;
use crate::model::{Attempt, Decision, Effect, Mutant, Name, Operator, Search, Truth, Wanted};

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
}

impl Edit {
    pub(crate) fn new(project: &Project, mutant: &Mutant) -> Option<Self> {
        let (policies, statement) =
            (&project.policies, &project.policies.statements[mutant.policy]);
        let mut edit = Self {
            statement: mutant.policy,
            removed: statement.policies.clone(),
            added: Vec::new(),
            template: None,
            validates: true,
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

    fn after<'p>(&'p self, project: &'p Project) -> Version<'p> {
        Version {
            base: Some(&project.policies),
            removed: self.removed.clone(),
            added: self.added.clone(),
        }
    }

    /// Nothing if the edited policy has the same result and effect, since the response is then the same.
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
            Claim::ForAll(claim) => {
                let within = |kind: &_| {
                    self.before(project)
                        .iter()
                        .chain(&self.added)
                        .any(|policy| finder.may_apply(policy, kind))
                };
                claim.counterexample(finder, &self.after(project), &within, false).map(drop)
            }
        }
    }

    pub(crate) fn tell_apart(
        &self,
        finder: &Finder<'_>,
        _wanted: Wanted,
    ) -> Search<Option<Request>> {
        let project = finder.project;
        let (after, original) = (self.after(project), project.policies.as_they_are());
        let focus: Vec<_> = self.before(project).iter().chain(&self.added).collect();
        let questions = [Question::new(&after, &original), Question::new(&original, &after)];
        Search::through(
            [finder
                .find(&questions.map(|it| it.about(focus.clone())))
                .map(|found| Some(found.query))],
            Vec::new,
        )
    }
}
