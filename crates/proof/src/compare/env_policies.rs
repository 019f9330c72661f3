//! The two versions' policies for one request environment, ready to be searched.

use std::borrow::Cow;
use std::collections::BTreeSet;

use precedent_base::model::{Both, Effect};
use precedent_cedar::engine::{Links, Policy, Project, RequestEnv, Types};
use precedent_cedar::official::EntityUID;

use super::edits::Rule;
use super::elements::Element;
use super::merged::Merged;
use super::rewrite::{Obstacles, Rewriter};
use super::symbolic_links::SymbolicLinks;
use super::version::Version;
use crate::contrast::{Contrast, Policies};
use crate::links::{self, LinkKind};

/// A rule or a symbolic link, as the old and the new version have it.
pub type PolicyVersions<'a> = Both<Option<Cow<'a, Policy>>>;

/// The policies for one request environment.
#[derive(Debug, Default)]
pub struct EnvPolicies<'a> {
    shared: Vec<Cow<'a, Policy>>,
    pub differing: Vec<Differing<'a>>,
    /// Those that act differently, each with its template as an index into the statement pairs.
    pub symbolic_links: Vec<(usize, &'a LinkKind, PolicyVersions<'a>)>,
    /// For each version, the widest link of each permit template, and any permit that the host may have.
    possible: Both<Vec<Policy>>,
    /// Why nothing can be proved about these requests.
    pub obstacles: Obstacles,
}

/// A policy or a link that acts differently in the two versions.
#[derive(Debug)]
pub struct Differing<'a> {
    /// The host's permit and the forbid for an enumerated type have none.
    pub rule: Option<&'a Rule>,
    /// Its template, if it is a link that differs only as the symbolic links of that template do.
    pub covered_by: Option<usize>,
    pub policies: PolicyVersions<'a>,
}

impl<'a> EnvPolicies<'a> {
    pub(super) fn new(
        versions: &'a Both<Version<'a>>,
        links: &'a SymbolicLinks,
        env: &RequestEnv,
    ) -> Self {
        let Merged { edits, project, elements, .. } = versions.old.merged;
        let (schema, may_apply) = (project.schema.as_deref(), project.may_apply(env));
        // If only policies were edited, or no schema describes these requests, nothing is rewritten.
        let described = schema.filter(|it| it.action(&env.action).is_some());
        let described = described.filter(|_| !elements.is_empty());
        let sides = versions.each_ref().map(|version| {
            let rewriter = described.map(|schema| Rewriter::new(version, Types { schema, env }));
            Side { version, rewriter, is_refused: version.refuses(env) }
        });
        let fit = |side: &Side<'_, '_>, policy: Option<Cow<'a, Policy>>| match &side.rewriter {
            _ if side.is_refused => None,
            Some(rewriter) => rewriter.policy(policy?).filter(|it| may_apply(it)),
            None => policy.filter(|it| may_apply(it)),
        };
        let (mut found, hosts) = (Self::default(), versions.each_ref().map(Version::host));

        let mut listed = Vec::new();
        for rule in &edits.rules {
            let policies = sides.each_ref().map(|side| fit(side, side.version.policy(rule)));
            if policies.iter().any(Option::is_some) {
                listed.push((rule, policies));
            }
        }
        let old = Vec::from_iter(listed.iter().filter_map(|(_, it)| it.old.as_deref()));
        let new = Vec::from_iter(listed.iter().filter_map(|(_, it)| it.new.as_deref()));
        let host_permits = sides.each_ref().zip(Both { old, new }).map(|(side, policies)| {
            let mut permits = side.version.host().own_permits(policies, schema).into_iter();
            permits.find(|it| may_apply(it) && !side.is_refused).map(Cow::Owned)
        });
        for (rule, policies) in listed {
            let policies = policies.zip(hosts).map(|(it, host)| it.filter(|it| host.keeps(it)));
            let is_link = policies.iter().flatten().any(|it| !it.policy.is_static());
            let is_covered = is_link && rule.link.is_none() && elements.is_empty();
            let covered_by = is_covered.then_some(rule.statement);
            found.add(Differing { rule: Some(rule), covered_by, policies });
        }
        found.add(Differing { rule: None, covered_by: None, policies: host_permits });
        let guards = sides.each_ref().map(|it| it.rewriter.as_ref()?.enum_guard().map(Cow::Owned));
        found.add(Differing { rule: None, covered_by: None, policies: guards });
        for (template, link) in links.all.iter().filter(|(_, it)| it.kind.suits(env, schema)) {
            let both = sides.each_ref().zip(link.versions());
            let policies = both.map(|(side, policy)| fit(side, policy.map(Cow::Borrowed)));
            if !act_alike(&policies) {
                found.symbolic_links.push((*template, &link.kind, policies));
            }
        }
        found.possible = sides.each_ref().map(|side| {
            let pairs = edits.statements.iter().filter(|_| project.assume.links == Links::Any);
            let templates = Vec::from_iter(pairs.filter_map(|it| side.version.template(it)));
            let widest = links::widest(&templates, Effect::Permit).into_iter();
            let fitted = widest.filter_map(|link| fit(side, Some(Cow::Owned(link))));
            fitted.map(Cow::into_owned).chain(side.version.host().possible_permit(schema)).collect()
        });
        for rewriter in [sides.old.rewriter, sides.new.rewriter].into_iter().flatten() {
            found.obstacles.extend(rewriter.obstacles.into_inner());
        }
        found.obstacles.extend(unfollowed_edit(versions.old.merged, env));
        found
    }

    fn add(&mut self, candidate: Differing<'a>) {
        if act_alike(&candidate.policies) {
            self.shared.extend(candidate.policies.new);
        } else {
            self.differing.push(candidate);
        }
    }

    pub fn contrast(&self) -> Contrast<'_> {
        let shared = self.shared.iter().map(|policy| &**policy).collect();
        let possible = self.possible.each_ref().map(Vec::from_iter);
        Contrast { own: self.own(|_| true), shared, possible }
    }

    /// The policies that each version has to itself, without those that `keep` refuses.
    pub(super) fn own(&self, keep: impl Fn(&Differing<'_>) -> bool) -> Policies<'_> {
        let mut own = Policies::default();
        for Differing { policies, .. } in self.differing.iter().filter(|it| keep(it)) {
            own.old.extend(policies.old.as_deref());
            own.new.extend(policies.new.as_deref());
        }
        own
    }
}

/// One version, in one request environment of the merged project.
struct Side<'a, 'e> {
    version: &'a Version<'a>,
    rewriter: Option<Rewriter<'e>>,
    is_refused: bool,
}

fn act_alike(both: &PolicyVersions<'_>) -> bool {
    Policy::act_alike(both.old.as_deref(), both.new.as_deref())
}

/// An edit that no rewriting accounts for, because the schema does not describe these requests.
fn unfollowed_edit(merged: &Merged<'_>, env: &RequestEnv) -> Option<(usize, String)> {
    let disputed = "changed, and the schema and the entities do not agree on an action";
    let first = *merged.elements.values().next().filter(|_| merged.elements_matter)?;
    match merged.project.schema.as_ref().map(|schema| schema.action(&env.action)) {
        None => return Some((first, "changed, and there is no schema".into())),
        Some(None) => return Some((first, disputed.into())),
        Some(Some(_)) => {}
    }
    let cause = *merged.elements.get(&Element::Action(env.action.clone()))?;
    let declared = |project: &Project| -> Option<BTreeSet<EntityUID>> {
        Some(project.schema.as_ref()?.action(&env.action)?.ancestors().cloned().collect())
    };
    let is_disputed = |it: &Project| declared(it).is_some_and(|own| own != it.groups(&env.action));
    let Both { old, new } = merged.edits.projects();
    let is_in_the_way = declared(old) != declared(new) && (is_disputed(old) || is_disputed(new));
    is_in_the_way.then(|| (cause, disputed.into()))
}
