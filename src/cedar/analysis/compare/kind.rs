//! The two sides' policies for one type of request, ready to be searched.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::any_link::StandIn;
use super::both::Both;
use super::edits::{Piece, Rule, groups};
use super::merged::Merged;
use super::rewrite::Rewriter;
use super::side::Side;
use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::links;
use crate::cedar::analysis::search::types::Types;
use crate::cedar::engine::assume::Links;
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::schema::{RequestType, Schema};
use crate::cedar::engine::scope::{ACTION, PRINCIPAL, RESOURCE};
use crate::cedar::official::{EntityType, EntityUID};
use crate::model::Effect;

/// A rule or a stand-in, as the old and the new side have it.
pub(super) type PolicyVersions<'a> = Both<Option<Cow<'a, Policy>>>;

/// What bears on one type of request.
#[derive(Debug, Default)]
pub(super) struct KindPolicies<'a> {
    pub(super) shared: Vec<Cow<'a, Policy>>,
    /// The rules that act differently. One of our own making has no rule.
    pub(super) differing: Vec<(Option<&'a Rule>, PolicyVersions<'a>)>,
    pub(super) stand_ins: Vec<(&'a StandIn, PolicyVersions<'a>)>,
    /// For each side, the widest link of each permit template.
    pub(super) linkable: Both<Vec<Policy>>,
    /// Why nothing can be proved about these requests.
    pub(super) obstacles: BTreeSet<String>,
}

impl<'a> KindPolicies<'a> {
    pub(super) fn new(
        sides: &'a Both<Side<'a>>,
        stand_ins: &'a [StandIn],
        finder: &Finder<'_>,
        kind: &RequestType,
    ) -> Self {
        let merged = sides.old.merged;
        let may_apply = finder.may_apply(kind);
        let adapters = sides.each_ref().map(|side| Adapter::new(side, finder.schema, kind));
        let adapt = |adapter: &Adapter<'_>, policy: Option<Cow<'a, Policy>>| {
            adapter.policy(policy?).filter(|policy| may_apply(policy))
        };
        let adapt_both = |policies: PolicyVersions<'a>| {
            adapters.each_ref().zip(policies).map(|(adapter, policy)| adapt(adapter, policy))
        };

        let mut found = Self::default();
        for rule in &merged.edits.rules {
            let both = adapt_both(sides.each_ref().map(|side| side.policy(rule)));
            if is_same(&both) {
                found.shared.extend(both.new);
            } else {
                found.differing.push((Some(rule), both));
            }
        }
        for stand_in in stand_ins.iter().filter(|it| it.kind.suits(kind, finder.schema)) {
            let both =
                adapt_both(stand_in.policies.each_ref().map(|it| it.as_ref().map(Cow::Borrowed)));
            if !is_same(&both) {
                found.stand_ins.push((stand_in, both));
            }
        }
        if merged.project.assume.links != Links::Listed {
            found.linkable = adapters.each_ref().map(|adapter| {
                let statements = merged.edits.statements.iter();
                let templates = statements.filter_map(|pair| adapter.side.template(pair));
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
        found.obstacles.extend(unfollowed_edit(merged, finder, kind));
        found
    }
}

/// Fits one side's policies to one type of request of the merged project.
struct Adapter<'a> {
    side: &'a Side<'a>,
    kind: &'a RequestType,
    /// Nothing if only policies were edited, or if no schema describes these requests.
    rewriter: Option<Rewriter<'a>>,
    is_refused: bool,
    /// The action's groups, as this side has them.
    groups: BTreeSet<EntityUID>,
}

impl<'a> Adapter<'a> {
    fn new(side: &'a Side<'a>, schema: Option<&'a Schema>, kind: &'a RequestType) -> Self {
        let rewriter = match schema {
            Some(schema)
                if !side.merged.pieces.is_empty() && schema.action(&kind.action).is_some() =>
            {
                Some(Rewriter::new(side, Types { schema, kind }))
            }
            _ => None,
        };
        Self {
            side,
            kind,
            rewriter,
            is_refused: side.refuses(kind),
            groups: side.groups(&kind.action),
        }
    }

    /// Nothing if the policy cannot apply to these requests on this side.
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
        let lineage: Vec<&EntityUID> =
            [&self.kind.action].into_iter().chain(&self.groups).collect();
        policy.reach[ACTION].admits(&lineage)
            && has_type(PRINCIPAL, &self.kind.principal)
            && has_type(RESOURCE, &self.kind.resource)
    }
}

fn is_same(both: &PolicyVersions<'_>) -> bool {
    match (both.old.as_deref(), both.new.as_deref()) {
        (Some(old), Some(new)) if std::ptr::eq(old, new) => true,
        (old, new) => links::meaning(old) == links::meaning(new),
    }
}

/// Names an edit that no rewriting accounts for, since the schema does not describe these requests' data.
fn unfollowed_edit(merged: &Merged<'_>, finder: &Finder<'_>, kind: &RequestType) -> Option<String> {
    let cause = match finder.schema {
        Some(schema) if schema.action(&kind.action).is_some() => {
            let declared = |project: &Project| -> Option<BTreeSet<EntityUID>> {
                Some(project.schema.as_ref()?.action(&kind.action)?.ancestors().cloned().collect())
            };
            let (old, new) = (merged.edits.old, merged.edits.new);
            let is_disputed =
                |project| declared(project).is_some_and(|it| it != groups(project, &kind.action));
            let cause = merged.pieces.get(&Piece::Action(kind.action.clone()))?;
            if declared(old) == declared(new) || !is_disputed(old) && !is_disputed(new) {
                return None;
            }
            cause
        }
        _ => merged.pieces.values().next()?,
    };
    let cause = &merged.edits.causes[*cause];
    let why = if finder.schema.is_some() {
        "the schema and the entities do not agree on an action"
    } else {
        "there is no schema"
    };
    Some(format!("`{}` ({}) changed, and {why}", cause.name, cause.place))
}
