//! The two sides' policies for one type of request, ready to be searched.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::any_link::StandIn;
use super::edits::{Piece, Rule, groups};
use super::merged::Merged;
use super::rewrite::Rewriter;
use super::side::{NEW, OLD, Side};
use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::links;
use crate::cedar::analysis::search::types::Types;
use crate::cedar::engine::assume::Links;
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::schema::RequestType;
use crate::cedar::engine::scope::{ACTION, PRINCIPAL, RESOURCE};
use crate::cedar::official::{EntityType, EntityUID};
use crate::model::Effect;

/// A rule or a stand-in, as the old and the new side have it.
pub(super) type Both<'a> = [Option<Cow<'a, Policy>>; 2];

/// What bears on one type of request.
#[derive(Debug, Default)]
pub(super) struct KindPolicies<'a> {
    pub(super) shared: Vec<Cow<'a, Policy>>,
    /// The rules that act differently. One of our own making has no rule.
    pub(super) differing: Vec<(Option<&'a Rule>, Both<'a>)>,
    pub(super) stand_ins: Vec<(&'a StandIn, Both<'a>)>,
    /// For each side, the widest link of each permit template.
    pub(super) linkable: [Vec<Policy>; 2],
    /// Why nothing can be proved about these requests.
    pub(super) obstacles: BTreeSet<String>,
}

impl<'a> KindPolicies<'a> {
    pub(super) fn new(
        sides: &'a [Side<'a>; 2],
        stand_ins: &'a [StandIn],
        finder: &Finder<'_>,
        kind: &RequestType,
    ) -> Self {
        let merged = sides[0].merged;
        let schema = finder
            .schema
            .filter(|schema| !merged.pieces.is_empty() && schema.action(&kind.action).is_some());
        let rewriters = sides
            .each_ref()
            .map(|side| schema.map(|schema| Rewriter::new(side, Types { schema, kind })));
        let refuses = sides.each_ref().map(|side| side.refuses(kind));
        let groups = sides.each_ref().map(|side| side.groups(&kind.action));
        let lineages = groups
            .each_ref()
            .map(|groups| [&kind.action].into_iter().chain(groups).collect::<Vec<_>>());
        let may_apply = finder.may_apply(kind);
        let adapt = |side: usize, policy: Cow<'a, Policy>| {
            let policy = match &rewriters[side] {
                _ if refuses[side] => return None,
                Some(_) if !has_action_and_types(&policy, &lineages[side], kind) => return None,
                Some(rewriter) => rewriter.policy(policy),
                None => policy,
            };
            Some(policy).filter(|policy| may_apply(policy))
        };
        let is_same = |[old, new]: &Both<'_>| match (old.as_deref(), new.as_deref()) {
            (Some(old), Some(new)) if std::ptr::eq(old, new) => true,
            (old, new) => links::meaning(old) == links::meaning(new),
        };

        let mut found = Self::default();
        for rule in &merged.edits.rules {
            let both = [OLD, NEW].map(|side| adapt(side, sides[side].policy(rule)?));
            if is_same(&both) {
                let [_, new] = both;
                found.shared.extend(new);
            } else {
                found.differing.push((Some(rule), both));
            }
        }
        for stand_in in stand_ins.iter().filter(|it| it.kind.suits(kind, finder.schema)) {
            let both = [OLD, NEW]
                .map(|side| adapt(side, Cow::Borrowed(stand_in.policies[side].as_ref()?)));
            if !is_same(&both) {
                found.stand_ins.push((stand_in, both));
            }
        }
        if merged.project.assume.links != Links::Listed {
            for side in [OLD, NEW] {
                let templates =
                    merged.edits.statements.iter().filter_map(|pair| sides[side].template(pair));
                for widest in links::widest(templates, Effect::Permit) {
                    found.linkable[side]
                        .extend(adapt(side, Cow::Owned(widest)).map(Cow::into_owned));
                }
            }
        }
        let guards =
            rewriters.each_ref().map(|rewriter| rewriter.as_ref()?.enum_guard().map(Cow::Owned));
        if !is_same(&guards) {
            found.differing.push((None, guards));
        }
        found.obstacles =
            rewriters.into_iter().flatten().flat_map(Rewriter::into_obstacles).collect();
        found.obstacles.extend(unfollowed(merged, finder, kind));
        found
    }
}

fn has_action_and_types(policy: &Policy, lineage: &[&EntityUID], kind: &RequestType) -> bool {
    let has_type = |part: usize, name: &EntityType| {
        policy.reach[part].entity_type.as_ref().is_none_or(|it| it == name)
    };
    policy.reach[ACTION].admits(lineage)
        && has_type(PRINCIPAL, &kind.principal)
        && has_type(RESOURCE, &kind.resource)
}

/// Edits that no rewriting accounts for, since the schema does not describe these requests' data.
fn unfollowed(merged: &Merged<'_>, finder: &Finder<'_>, kind: &RequestType) -> Option<String> {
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
