//! A set of Cedar policies, and how their results combine into a decision.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use cedar_policy_core::ast::{ActionConstraint, PrincipalConstraint, ResourceConstraint};
use cedar_policy_core::validator::ValidationMode;
use rayon::prelude::*;

use super::expression::{literals, read_depth, truth};
use super::index::{Constraint, Index};
use super::official::{self, EntityUID, Evaluator, Expr, Policy, PolicyID, PolicySet, Template};
use super::query::{Lineages, Query};
use super::schema::Schema;
use super::syntax::{self, Outline};
use super::{Notation, diagnostic};
use crate::input::{Category, Diagnostic, Source, Span};
use crate::model::{Decision, Effect, Errors, Name, Outcome, Reasons, Truth};

pub(super) struct Policies {
    pub(super) written: Vec<Written>,
    /// Grouped by the policy or template that they come from, in its order.
    pub(super) instances: Vec<Instance>,
    pub(super) files: Vec<PathBuf>,
    pub(super) links_file: Option<PathBuf>,
    deciding: Index,
    tracing: OnceLock<Index>,
}

/// A policy or a template as it stands in a file.
pub(super) struct Written {
    pub(super) id: Name,
    /// Whether the id would change if an earlier policy were deleted.
    pub(super) goes_by_position: bool,
    /// For JSON policies, their rendering as Cedar text.
    pub(super) source: Arc<Source>,
    pub(super) span: Span,
    /// The offset from which the places in the template count.
    pub(super) origin: usize,
    pub(super) notation: Notation,
    pub(super) template: Arc<Template>,
    pub(super) instances: Range<usize>,
    pub(super) outline: OnceLock<Option<Outline>>,
}

/// A policy that takes part in decisions: a static one, or a template with a link's values.
#[derive(Clone)]
pub(super) struct Instance {
    pub(super) id: Name,
    /// An index into the written policies.
    pub(super) written: usize,
    pub(super) policy: Policy,
    pub(super) effect: Effect,
    pub(super) scope: [Constraint; 3],
    /// The scope and all clauses, as one expression.
    pub(super) condition: Expr,
    /// What to cut from a file of links to delete this one.
    pub(super) link: Option<(Arc<Source>, Span)>,
    reads: OnceLock<Reads>,
}

/// How far a policy's clauses can look into the entities.
#[derive(Clone, Default)]
pub(super) struct Reads {
    pub(super) literals: Vec<EntityUID>,
    /// The most attributes and tags read in a row.
    pub(super) depth: usize,
}

impl Policies {
    pub(super) fn new(mut written: Vec<Written>, mut instances: Vec<Instance>) -> Self {
        instances.sort_by_key(|instance| instance.written);
        for (index, policy) in written.iter_mut().enumerate() {
            policy.instances = instances.partition_point(|it| it.written < index)
                ..instances.partition_point(|it| it.written <= index);
        }
        let deciding = Index::for_deciding(instances.iter().map(|instance| &instance.scope));
        Self {
            written,
            instances,
            files: Vec::new(),
            links_file: None,
            deciding,
            tracing: OnceLock::new(),
        }
    }

    pub(super) fn as_they_are(&self) -> Version<'_> {
        Version { base: Some(self), removed: 0..0, added: Vec::new() }
    }

    pub(super) fn tracing_index(&self) -> &Index {
        self.tracing.get_or_init(|| {
            Index::for_tracing(self.instances.iter().map(|instance| &instance.scope))
        })
    }

    /// What strict validation says: errors, then warnings, each with its policy.
    pub(super) fn validate(&self, schema: &Schema) -> [Vec<(usize, Diagnostic)>; 2] {
        let each = self
            .written
            .par_iter()
            .with_min_len(8)
            .map(|it| it.validate(&it.template, &self.instances[it.instances.clone()], schema));
        let mut all = [Vec::new(), Vec::new()];
        for (index, found) in each.collect::<Vec<_>>().into_iter().enumerate() {
            all.iter_mut()
                .zip(found)
                .for_each(|(all, found)| all.extend(found.into_iter().map(|it| (index, it))));
        }
        all
    }

    pub(super) fn validation_errors(&self, schema: &Schema) -> Vec<Diagnostic> {
        let [errors, _] = self.validate(schema);
        errors.into_iter().map(|(_, error)| error).collect()
    }

    /// Every entity that a policy, a template or a link names.
    pub(super) fn named_entities(&self) -> Vec<EntityUID> {
        let conditions = self.written.iter().map(|written| written.template.condition());
        let mut named: Vec<EntityUID> =
            conditions.flat_map(|condition| literals(&condition)).collect();
        named.extend(
            self.instances.iter().flat_map(|instance| instance.policy.env().values().cloned()),
        );
        named
    }
}

impl Written {
    /// Nothing for a JSON policy that has no faithful form as Cedar text.
    pub(super) fn outline(&self) -> Option<&Outline> {
        self.outline.get_or_init(|| syntax::outline(&self.source.text, self.span)).as_ref()
    }

    /// Validates this policy, or an edited form of it, with its links. Errors, then warnings.
    pub(super) fn validate(
        &self,
        template: &Template,
        instances: &[Instance],
        schema: &Schema,
    ) -> [Vec<Diagnostic>; 2] {
        let mut set = PolicySet::new();
        // Ids are distinct, so adding cannot fail.
        if instances.is_empty() {
            let _ = set.add_template(template.clone());
        }
        instances.iter().for_each(|instance| drop(set.add(instance.policy.clone())));
        let (errors, warnings) =
            schema.validator.validate(&set, ValidationMode::Strict).into_errors_and_warnings();
        let describe = |code, problem: &dyn miette::Diagnostic| {
            diagnostic(
                Category::Policies,
                code,
                problem,
                &self.source,
                self.origin,
                Some(self.span.start),
            )
        };
        let errors = errors.map(|error| describe("POLICY_INVALID", &error)).collect();
        let warnings =
            warnings.map(|warning| describe("CEDAR_VALIDATOR_WARNING", &warning)).collect();
        [errors, warnings].map(|mut found: Vec<Diagnostic>| {
            found.sort_by(|a, b| {
                (&a.place, &a.message, &a.help).cmp(&(&b.place, &b.message, &b.help))
            });
            found.dedup();
            found
        })
    }
}

impl Instance {
    pub(super) fn new(written: usize, policy: Policy) -> Self {
        let effect = if policy.effect() == official::Effect::Permit {
            Effect::Permit
        } else {
            Effect::Forbid
        };
        Self {
            id: policy.id().clone().into_smolstr(),
            written,
            effect,
            scope: Constraint::of(&policy),
            condition: standalone(&policy, policy.id().clone()).condition(),
            policy,
            link: None,
            reads: OnceLock::new(),
        }
    }

    /// A policy for a question of our own, with no scope.
    pub(super) fn invented(effect: Effect, condition: Expr) -> Self {
        let effect = if effect == Effect::Permit {
            official::Effect::Permit
        } else {
            official::Effect::Forbid
        };
        let scope =
            (PrincipalConstraint::any(), ActionConstraint::any(), ResourceConstraint::any());
        let annotations = cedar_policy_core::ast::Annotations::new();
        let template = Template::new(
            PolicyID::from_string(""),
            None,
            annotations,
            effect,
            scope.0,
            scope.1,
            scope.2,
            Some(condition),
        );
        Self::new(usize::MAX, static_policy(template))
    }

    /// This policy with another effect.
    pub(super) fn with_effect(&self, effect: Effect) -> Self {
        Self { scope: self.scope.clone(), ..Self::invented(effect, self.condition.clone()) }
    }

    pub(super) fn admits(&self, lineages: &Lineages<'_>) -> bool {
        self.scope.iter().zip(lineages).all(|(constraint, lineage)| constraint.admits(lineage))
    }

    pub(super) fn evaluate(&self, evaluator: &Evaluator<'_>) -> Truth {
        truth(evaluator, &self.condition)
    }

    pub(super) fn reads(&self) -> &Reads {
        self.reads.get_or_init(|| {
            let clauses = self.policy.non_scope_constraints();
            clauses.map_or_else(Reads::default, |clauses| Reads {
                literals: literals(clauses),
                depth: read_depth(clauses),
            })
        })
    }
}

/// The policy with a link's values written into its scope.
pub(super) fn standalone(policy: &Policy, id: PolicyID) -> Policy {
    static_policy(Template::new_shared(
        id,
        None,
        Arc::clone(policy.annotations_arc()),
        policy.effect(),
        policy.principal_constraint(),
        policy.action_constraint().clone(),
        policy.resource_constraint(),
        policy.non_scope_constraints_arc().cloned(),
    ))
}

fn static_policy(template: Template) -> Policy {
    #[expect(clippy::expect_used, reason = "callers have filled every slot")]
    Template::try_as_policy(Arc::new(template)).expect("a template without slots")
}

/// A set of policies, given as a change to one that is already indexed.
#[derive(Clone)]
pub(super) struct Version<'p> {
    pub(super) base: Option<&'p Policies>,
    pub(super) removed: Range<usize>,
    pub(super) added: Vec<Instance>,
}

impl Version<'_> {
    pub(super) fn only(added: Vec<Instance>) -> Self {
        Self { base: None, removed: 0..0, added }
    }

    pub(super) fn instances(&self) -> impl Iterator<Item = &Instance> {
        let all = self.base.map_or(&[][..], |base| &base.instances);
        all[..self.removed.start].iter().chain(&all[self.removed.end..]).chain(&self.added)
    }

    pub(super) fn decide(&self, query: &Query) -> Decision {
        let lineages = query.lineages();
        let kept = self.base.into_iter().flat_map(|base| {
            let indexes = base.deciding.candidates(&lineages).into_iter();
            indexes
                .filter(|index| !self.removed.contains(index))
                .map(|index| &base.instances[index])
        });
        let candidates: Vec<&Instance> =
            kept.chain(&self.added).filter(|policy| policy.admits(&lineages)).collect();
        let results: Vec<Truth> = query.evaluate(&candidates, |evaluator| {
            candidates.iter().map(|it| it.evaluate(evaluator)).collect()
        });
        let results = || candidates.iter().copied().zip(results.iter().copied());
        let prevailing = prevailing(results());
        let ids = |keep: &dyn Fn(&Instance, Truth) -> bool| {
            Reasons::set(
                results().filter(|(it, result)| keep(it, *result)).map(|(it, _)| it.id.clone()),
            )
        };
        Decision {
            reasons: ids(&|policy, result| {
                result == Truth::True && Some(policy.effect) == prevailing
            }),
            errors: Errors::Named(ids(&|_, result| result == Truth::Error)),
            ..Decision::of(Outcome::allow_if(prevailing == Some(Effect::Permit)))
        }
    }

    pub(super) fn allows(&self, query: &Query) -> bool {
        self.decide(query).outcome == Outcome::Allow
    }
}

/// The effect of the determining policies: a forbid that applies overrides every permit.
pub(super) fn prevailing<'p>(
    results: impl Iterator<Item = (&'p Instance, Truth)>,
) -> Option<Effect> {
    let applying =
        results.filter(|(_, result)| *result == Truth::True).map(|(policy, _)| policy.effect);
    applying.max_by_key(|effect| *effect == Effect::Forbid)
}
