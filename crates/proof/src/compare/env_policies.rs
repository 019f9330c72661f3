//! The two versions' policies for one request environment, ready to be searched.

use std::borrow::Cow;
use std::collections::BTreeSet;

use precedent_base::model::{Direction, Effect};
use precedent_cedar::engine::{
    ACTION, Links, PRINCIPAL, Policy, Project, RESOURCE, RequestEnv, Schema, Types,
};
use precedent_cedar::official::{EntityType, EntityUID};

use super::both::Both;
use super::edits::{Obstacle, Rule};
use super::elements::Element;
use super::merged::Merged;
use super::rewrite::Rewriter;
use super::symbolic_links::SymbolicLink;
use super::version::Version;
use crate::contrast::Contrast;
use crate::links;

/// A rule or a symbolic link, as the old and the new version have it.
pub type PolicyVersions<'a> = Both<Option<Cow<'a, Policy>>>;

/// The policies for one request environment.
#[derive(Debug, Default)]
pub struct EnvPolicies<'a> {
    pub shared: Vec<Cow<'a, Policy>>,
    /// The rules that act differently. The host's permit and the forbid for an enumerated type have no rule.
    pub differing: Vec<(Option<&'a Rule>, PolicyVersions<'a>)>,
    pub symbolic_links: Vec<(&'a SymbolicLink, PolicyVersions<'a>)>,
    /// For each version, the widest link of each permit template, and any permit that the host may have.
    linkable: Both<Vec<Policy>>,
    /// Why nothing can be proved about these requests.
    pub obstacles: BTreeSet<Obstacle>,
}

impl<'a> EnvPolicies<'a> {
    pub(super) fn new(
        versions: &'a Both<Version<'a>>,
        symbolic_links: &'a [SymbolicLink],

        env: &RequestEnv,
    ) -> Self {
        let merged = versions.old.merged;
        let (schema, may_apply) = (merged.project.schema.as_deref(), merged.project.may_apply(env));
        let adapters = versions.each_ref().map(|version| Adapter::new(version, schema, env));
        let adapt = |adapter: &Adapter<'_>, policy: Option<Cow<'a, Policy>>| {
            adapter.policy(policy?).filter(|policy| may_apply(policy))
        };
        let adapt_both = |policies: PolicyVersions<'a>| {
            adapters.each_ref().zip(policies).map(|(adapter, policy)| adapt(adapter, policy))
        };

        let mut found = Self::default();
        let adapted = |rule| adapt_both(versions.each_ref().map(|version| version.policy(rule)));
        let listed: Vec<PolicyVersions<'a>> = merged.edits.rules.iter().map(adapted).collect();
        let hosts = versions.each_ref().map(Version::host);
        let own_permit = |adapter: &Adapter<'_>, policies: Vec<&Policy>| {
            let mut permits = adapter.version.host().own_permits(policies, schema).into_iter();
            permits.find(|it| may_apply(it) && !adapter.is_refused).map(Cow::Owned)
        };
        let old =
            own_permit(&adapters.old, listed.iter().filter_map(|it| it.old.as_deref()).collect());
        let new =
            own_permit(&adapters.new, listed.iter().filter_map(|it| it.new.as_deref()).collect());
        for (rule, both) in merged.edits.rules.iter().zip(listed) {
            found.add(Some(rule), both.zip(hosts).map(|(it, host)| it.filter(|it| host.keeps(it))));
        }
        found.add(None, Both { old, new });
        for symbolic_link in symbolic_links.iter().filter(|it| it.kind.suits(env, schema)) {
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
        for (host, linkable) in
            [(hosts.old, &mut found.linkable.old), (hosts.new, &mut found.linkable.new)]
        {
            linkable.extend(host.possible_permit(schema));
        }
        let guards =
            adapters.each_ref().map(|it| it.rewriter.as_ref()?.enum_guard().map(Cow::Owned));
        if !is_same(&guards) {
            found.differing.push((None, guards));
        }
        for rewriter in [adapters.old.rewriter, adapters.new.rewriter].into_iter().flatten() {
            found.obstacles.extend(rewriter.into_obstacles());
        }
        found.obstacles.extend(unfollowed_edit(merged, env));
        found
    }

    fn add(&mut self, rule: Option<&'a Rule>, both: PolicyVersions<'a>) {
        if is_same(&both) {
            self.shared.extend(both.new);
        } else {
            self.differing.push((rule, both));
        }
    }

    /// The two sets of policies, for a change in one direction.
    pub fn contrast(&self, direction: Direction) -> Contrast<'_> {
        let own = self.own(|_, _| true);
        Contrast {
            allowing: own.allowing(direction).clone(),
            denying: own.denying(direction).clone(),
            shared: self.shared.iter().map(|policy| &**policy).collect(),
            linkable: self.linkable.allowing(direction),
        }
    }

    /// The policies that each version has to itself, without the rules that `keep` refuses.
    pub(super) fn own(
        &self,
        keep: impl Fn(&Rule, &PolicyVersions<'_>) -> bool,
    ) -> Both<Vec<&Policy>> {
        let mut own = Both::<Vec<&Policy>>::default();
        for (rule, both) in &self.differing {
            if rule.is_none_or(|rule| keep(rule, both)) {
                own.old.extend(both.old.as_deref());
                own.new.extend(both.new.as_deref());
            }
        }
        own
    }
}

/// Fits one version's policies to one request environment of the merged project.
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

/// An edit that no rewriting accounts for, because the schema does not describe these requests.
fn unfollowed_edit(merged: &Merged<'_>, env: &RequestEnv) -> Option<Obstacle> {
    let obstacle =
        |cause: &usize, why| Obstacle { cause: *cause, why: format!("changed, and {why}") };
    let disputed = "the schema and the entities do not agree on an action";
    let first = merged.elements.values().next().filter(|_| merged.elements_matter)?;
    let Some(schema) = &merged.project.schema else {
        return Some(obstacle(first, "there is no schema"));
    };
    if schema.action(&env.action).is_none() {
        return Some(obstacle(first, disputed));
    }
    let declared = |project: &Project| -> Option<BTreeSet<EntityUID>> {
        Some(project.schema.as_ref()?.action(&env.action)?.ancestors().cloned().collect())
    };
    let is_disputed = |it: &Project| declared(it).is_some_and(|own| own != it.groups(&env.action));
    let (old, new) = (merged.edits.old, merged.edits.new);
    let cause = merged.elements.get(&Element::Action(env.action.clone()))?;
    let is_in_the_way = declared(old) != declared(new) && (is_disputed(old) || is_disputed(new));
    is_in_the_way.then(|| obstacle(cause, disputed))
}
