//! The two versions' policies for one type of request, ready to be searched.

use std::borrow::Cow;
use std::collections::BTreeSet;

use precedent_base::model::Effect;
use precedent_cedar::engine::assume::Links;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::schema::{RequestEnv, Schema};
use precedent_cedar::engine::scope::{ACTION, PRINCIPAL, RESOURCE};
use precedent_cedar::engine::types::Types;
use precedent_cedar::official::{EntityType, EntityUID};

use super::any_link::SymbolicLink;
use super::both::Both;
use super::edits::{Element, Rule, groups};
use super::merged::Merged;
use super::rewrite::Rewriter;
use super::version::Version;
use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::links;

/// A rule or a symbolic link, as the old and the new version have it.
pub(super) type PolicyVersions<'a> = Both<Option<Cow<'a, Policy>>>;

/// What bears on one type of request.
#[derive(Debug, Default)]
pub(super) struct EnvPolicies<'a> {
    pub(super) shared: Vec<Cow<'a, Policy>>,
    /// The rules that act differently. One of our own making has no rule.
    pub(super) differing: Vec<(Option<&'a Rule>, PolicyVersions<'a>)>,
    pub(super) symbolic_links: Vec<(&'a SymbolicLink, PolicyVersions<'a>)>,
    /// For each version, the widest link of each permit template.
    pub(super) linkable: Both<Vec<Policy>>,
    /// Why nothing can be proved about these requests.
    pub(super) obstacles: BTreeSet<String>,
}

impl<'a> EnvPolicies<'a> {
    pub(super) fn new(
        versions: &'a Both<Version<'a>>,
        symbolic_links: &'a [SymbolicLink],
        finder: &Finder<'_>,
        env: &RequestEnv,
    ) -> Self {
        let merged = versions.old.merged;
        let may_apply = finder.may_apply(env);
        let adapters = versions.each_ref().map(|version| Adapter::new(version, finder.schema, env));
        let adapt = |adapter: &Adapter<'_>, policy: Option<Cow<'a, Policy>>| {
            adapter.policy(policy?).filter(|policy| may_apply(policy))
        };
        let adapt_both = |policies: PolicyVersions<'a>| {
            adapters.each_ref().zip(policies).map(|(adapter, policy)| adapt(adapter, policy))
        };

        let mut found = Self::default();
        for rule in &merged.edits.rules {
            let both = adapt_both(versions.each_ref().map(|version| version.policy(rule)));
            if is_same(&both) {
                found.shared.extend(both.new);
            } else {
                found.differing.push((Some(rule), both));
            }
        }
        for symbolic_link in symbolic_links.iter().filter(|it| it.kind.suits(env, finder.schema)) {
            let both = adapt_both(
                symbolic_link.policies.each_ref().map(|it| it.as_ref().map(Cow::Borrowed)),
            );
            if !is_same(&both) {
                found.symbolic_links.push((symbolic_link, both));
            }
        }
        if merged.project.assume.links != Links::Listed {
            found.linkable = adapters.each_ref().map(|adapter| {
                let statements = merged.edits.statements.iter();
                let templates = statements.filter_map(|pair| adapter.version.template(pair));
                let widest = links::widest(templates, Effect::Permit).into_iter();
                let adapted = widest.filter_map(|link| adapt(adapter, Some(Cow::Owned(link))));
                adapted.map(Cow::into_owned).collect()
            });
        }
        let guards =
            adapters.each_ref().map(|it| it.rewriter.as_ref()?.enum_guard().map(Cow::Owned));
        if !is_same(&guards) {
            found.differing.push((None, guards));
        }
        for rewriter in [adapters.old.rewriter, adapters.new.rewriter].into_iter().flatten() {
            found.obstacles.extend(rewriter.into_obstacles());
        }
        found.obstacles.extend(unfollowed_edit(merged, finder, env));
        found
    }
}

/// Fits one version's policies to one type of request of the merged project.
struct Adapter<'a> {
    version: &'a Version<'a>,
    env: &'a RequestEnv,
    /// Nothing if only policies were edited, or if no schema describes these requests.
    rewriter: Option<Rewriter<'a>>,
    is_refused: bool,
    /// The action's groups, as this version has them.
    groups: BTreeSet<EntityUID>,
}

impl<'a> Adapter<'a> {
    fn new(version: &'a Version<'a>, schema: Option<&'a Schema>, env: &'a RequestEnv) -> Self {
        let rewriter = match schema {
            Some(schema)
                if !version.merged.elements.is_empty() && schema.action(&env.action).is_some() =>
            {
                Some(Rewriter::new(version, Types { schema, env }))
            }
            _ => None,
        };
        Self {
            version,
            env,
            rewriter,
            is_refused: version.refuses(env),
            groups: version.groups(&env.action),
        }
    }

    /// Nothing if the policy cannot apply to these requests on this version.
    fn policy<'p>(&self, policy: Cow<'p, Policy>) -> Option<Cow<'p, Policy>> {
        if self.is_refused {
            return None;
        }
        match &self.rewriter {
            Some(rewriter) if self.has_action_and_types(&policy) => Some(rewriter.policy(policy)),
            Some(_) => None,
            None => Some(policy),
        }
    }

    fn has_action_and_types(&self, policy: &Policy) -> bool {
        let has_type = |part: usize, name: &EntityType| {
            policy.reach[part].entity_type.as_ref().is_none_or(|it| it == name)
        };
        let lineage: Vec<&EntityUID> = [&self.env.action].into_iter().chain(&self.groups).collect();
        policy.reach[ACTION].admits(&lineage)
            && has_type(PRINCIPAL, &self.env.principal)
            && has_type(RESOURCE, &self.env.resource)
    }
}

fn is_same(both: &PolicyVersions<'_>) -> bool {
    match (both.old.as_deref(), both.new.as_deref()) {
        (Some(old), Some(new)) if std::ptr::eq(old, new) => true,
        (old, new) => links::meaning(old) == links::meaning(new),
    }
}

/// Names an edit that no rewriting accounts for, since the schema does not describe these requests' data.
fn unfollowed_edit(merged: &Merged<'_>, finder: &Finder<'_>, env: &RequestEnv) -> Option<String> {
    let cause = match finder.schema {
        Some(schema) if schema.action(&env.action).is_some() => {
            let declared = |project: &Project| -> Option<BTreeSet<EntityUID>> {
                Some(project.schema.as_ref()?.action(&env.action)?.ancestors().cloned().collect())
            };
            let (old, new) = (merged.edits.old, merged.edits.new);
            let is_disputed =
                |project| declared(project).is_some_and(|it| it != groups(project, &env.action));
            let cause = merged.elements.get(&Element::Action(env.action.clone()))?;
            if declared(old) == declared(new) || !is_disputed(old) && !is_disputed(new) {
                return None;
            }
            cause
        }
        _ => merged.elements.values().next()?,
    };
    let cause = &merged.edits.causes[*cause];
    let why = if finder.schema.is_some() {
        "the schema and the entities do not agree on an action"
    } else {
        "there is no schema"
    };
    Some(format!("`{}` ({}) changed, and {why}", cause.name, cause.place))
}
