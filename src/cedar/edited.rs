//! A suite with one policy edited. Only that policy is parsed and validated again.

use std::sync::Arc;

use super::expression::literals;
use super::official::{EntityUID, Evaluator, PolicyID, Template};
use super::policies::{Instance, Version};
use super::policy_files;
use super::query::Query;
use super::search::{Finder, Question};
use super::suite::{CedarSuite, Check};
use super::{Notation, mutants};
use crate::input::{Diagnostic, Source};
use crate::model::{Edited, Example, Mutant, Search, Truth};

pub(super) struct EditedSuite<'s> {
    suite: &'s CedarSuite,
    written: usize,
    before: &'s [Instance],
    after: Version<'s>,
    /// Whether the edited policy validates. Only matters where the original did not have to.
    validates: bool,
}

impl<'s> EditedSuite<'s> {
    pub(super) fn new(suite: &'s CedarSuite, mutant: &Mutant) -> Option<Self> {
        let (project, policies) = (&suite.project, &suite.project.policies);
        let written = &policies.written[mutant.policy];
        let (mut removed, mut added, mut validates) = (written.instances.clone(), Vec::new(), true);
        if mutant.operator == mutants::DELETE_LINK {
            let link = removed.find(|index| policies.instances[*index].id == mutant.policy_id)?;
            removed = link..link + 1;
        } else if mutant.operator != mutants::DELETE_POLICY {
            let text = written.source.edited(written.span, mutant.span, &mutant.replacement);
            let parsed = policy_files::parse(&Arc::new(Source::new("", text)), Notation::Cedar)
                .ok()?
                .pop()?;
            let template =
                Arc::new(parsed.template.new_id(PolicyID::from_smolstr(written.id.clone())));
            for old in &policies.instances[removed.clone()] {
                let policy = if template.is_static() {
                    Template::try_as_policy(Arc::clone(&template))
                } else {
                    Template::link(
                        Arc::clone(&template),
                        old.policy.id().clone(),
                        old.policy.env().clone(),
                    )
                };
                added.push(Instance::new(mutant.policy, policy.ok()?));
            }
            validates = project
                .schema
                .as_ref()
                .is_none_or(|schema| written.validate(&template, &added, schema)[0].is_empty());
        }
        let before = &policies.instances[removed.clone()];
        let after = Version { base: Some(policies), removed, added };
        (validates || !project.objections.is_empty()).then_some(Self {
            suite,
            written: mutant.policy,
            before,
            after,
            validates,
        })
    }

    /// Whether the edited policy has another result or effect. If not, the response is the same.
    fn matters(&self, query: &Query) -> bool {
        let lineages = query.lineages();
        let results = |policies: &[Instance]| -> Vec<_> {
            let admitted: Vec<&Instance> =
                policies.iter().filter(|policy| policy.admits(&lineages)).collect();
            if admitted.is_empty() {
                return Vec::new();
            }
            let result = |evaluator: &Evaluator<'_>| {
                admitted
                    .iter()
                    .map(|it| (it.id.clone(), it.effect, it.evaluate(evaluator)))
                    .collect::<Vec<_>>()
            };
            query
                .evaluate(&admitted, result)
                .into_iter()
                .filter(|(.., result)| *result != Truth::False)
                .collect()
        };
        results(self.before) != results(&self.after.added)
    }

    fn focus(&self) -> Vec<&Instance> {
        self.before.iter().chain(&self.after.added).collect()
    }
}

impl Edited for EditedSuite<'_> {
    fn fails(&self, case: usize) -> Result<bool, Diagnostic> {
        let test = &self.suite.cases[case];
        Ok(match &self.suite.checks[case] {
            Check::Request { query, .. } => {
                self.matters(query) && test.expect.mismatch(&Ok(self.after.decide(query))).is_some()
            }
            Check::Validation => {
                let objections = &self.suite.project.objections;
                !objections.is_empty()
                    && self.validates
                    && objections.iter().all(|(policy, _)| *policy == self.written)
            }
            Check::ForAll(claim) => {
                let (finder, focus) = (Finder::new(self.suite), self.focus());
                let within = |kind: &_| focus.iter().any(|policy| finder.may_apply(policy, kind));
                let found = claim.counterexample(self.suite, &self.after, &within, false);
                found.map_err(|error| error.at(self.suite.source.place(test.offset)))?.is_some()
            }
            Check::Rejected { .. } | Check::Broken(_) => false,
        })
    }

    fn breaks(&self) -> Option<usize> {
        let is_named = |uid: &EntityUID| {
            // A template names its entities even once it has no link.
            let written = self.suite.project.policies.written.iter().enumerate();
            let is_as_it_was = |index: usize| index != self.written || self.after.added.is_empty();
            let mut templates =
                written.filter(|(index, it)| !it.template.is_static() && is_as_it_was(*index));
            self.after.instances().any(|policy| literals(&policy.condition).contains(uid))
                || templates.any(|(_, it)| literals(&it.template.condition()).contains(uid))
        };
        let named = self.before.iter().flat_map(|policy| literals(&policy.condition));
        named
            .filter_map(|uid| self.suite.borrowed.get(&uid).filter(|_| !is_named(&uid)))
            .min()
            .copied()
    }

    fn witness(&self) -> Search<Example> {
        let (finder, original) =
            (Finder::new(self.suite), self.suite.project.policies.as_they_are());
        let questions =
            [Question::new(&self.after, &original), Question::new(&original, &self.after)];
        finder
            .find(&questions.map(|question| question.about(self.focus())))
            .map(|found| Box::new(found.query) as Example)
    }

    fn changes(&self, example: &Example) -> bool {
        let original = self.suite.project.policies.as_they_are();
        example.downcast_ref::<Query>().is_some_and(|query| {
            self.matters(query) && original.allows(query) != self.after.allows(query)
        })
    }
}
