//! The links that stand in for all that an application could make of a template, in a comparison.

use std::collections::BTreeSet;

use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::request::Request;
use precedent_cedar::engine::schema::Schema;
use precedent_cedar::official::{Eid, EntityUID, SlotEnv, SlotId};

use super::both::Both;
use super::hierarchy::{LackingParent, lacking_parents, own_edges};
use super::version::{ExtraLink, Version};
use crate::cedar::analysis::search::links::{self, LinkKind, LinkedPair};

/// Groups tried in one slot.
const MOST_GROUPS: usize = 30;

/// One kind of link of a template, as each version has it.
#[derive(Clone, Debug)]
pub(super) struct SymbolicLink {
    /// An index into the statement pairs.
    pub(super) statement: usize,
    pub(super) kind: LinkKind,
    /// The slots that hold a particular group, whatever the kind says.
    pub(super) groups: SlotEnv,
    pub(super) policies: Both<Option<Policy>>,
}

/// The stand-ins for each template that the versions may treat differently, and whether they cover
/// all links.
pub(super) fn symbolic_links(versions: &Both<Version<'_>>) -> (Vec<SymbolicLink>, bool) {
    let merged = versions.old.merged;
    let groups = regrouped(versions);
    let (mut all, mut is_complete) = (Vec::new(), true);
    for (statement, pair) in merged.edits.statements.iter().enumerate() {
        let templates =
            versions.each_ref().map(|version| version.template(pair).filter(|it| !it.is_static()));
        let is_untouched = pair.cause.is_none() && merged.elements.is_empty();
        if is_untouched || templates.iter().all(Option::is_none) {
            continue;
        }
        let mut fills = vec![SlotEnv::new()];
        let slots: BTreeSet<SlotId> =
            templates.iter().flatten().flat_map(|it| links::group_slots(it)).collect();
        for slot in slots {
            is_complete &= groups.len() <= MOST_GROUPS;
            for fill in fills.clone() {
                for group in groups.iter().take(MOST_GROUPS) {
                    let mut fill = fill.clone();
                    fill.insert(slot, group.clone());
                    fills.push(fill);
                }
            }
        }
        for groups in fills {
            let Both { old, new } =
                templates.map(|template| Some(links::filled(template?, &groups)));
            for LinkedPair { kind, old, new } in links::kinds(old.as_ref(), new.as_ref()) {
                let policies = Both { old, new };
                all.push(SymbolicLink { statement, kind, groups: groups.clone(), policies });
            }
        }
    }
    (all, is_complete)
}

/// The groups that have other members on the two versions. Even a template that is the same tells the
/// versions apart when it is linked to one of them.
fn regrouped(versions: &Both<Version<'_>>) -> BTreeSet<EntityUID> {
    let mut groups = BTreeSet::new();
    for version in versions.iter() {
        groups.extend(own_edges(version).into_iter().map(|edge| edge.parent));
        for LackingParent { group, .. } in lacking_parents(version) {
            let schema = version.merged.project.schema.as_ref();
            if let Some(values) = schema.and_then(|schema| schema.enums().get(group)) {
                groups.extend(values.iter().cloned());
            } else {
                groups.insert(EntityUID::from_components(group.clone(), Eid::new("linked"), None));
            }
        }
    }
    groups
}

impl SymbolicLink {
    /// A real link that acts on a request as this does. The request is given a parent if it needs one.
    pub(super) fn link_for(
        &self,
        request: &mut Request,
        schema: Option<&Schema>,
    ) -> Option<ExtraLink> {
        let mut values = self.kind.values(request, schema)?;
        values.extend(self.groups.clone());
        Some(ExtraLink { statement: self.statement, values })
    }
}
