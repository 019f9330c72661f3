//! Turns a symbolic link into a real one, for an example.

use precedent_base::model::AssumedLink;
use precedent_cedar::engine::types::parent_types;
use precedent_cedar::engine::{PRINCIPAL, Policy, RESOURCE, Request, Schema};
use precedent_cedar::official::{EntityUID, SlotEnv, SlotId};
use precedent_proof::links::{LinkKind, Relation};

use super::location::with_entity;
use super::ordinary;

/// The values of such a link for a request, which is given a parent if the link needs one.
pub(crate) fn link_values(
    kind: &LinkKind,
    request: &mut Request,
    schema: Option<&Schema>,
) -> Option<SlotEnv> {
    let principal = entity(&kind.principal, request, PRINCIPAL, schema)?;
    let resource = entity(&kind.resource, request, RESOURCE, schema)?;
    Some([(SlotId::principal(), principal), (SlotId::resource(), resource)].into())
}

fn entity(
    relation: &Relation,
    request: &mut Request,
    part: usize,
    schema: Option<&Schema>,
) -> Option<EntityUID> {
    let own = EntityUID::clone(&request.scope[part]);
    match relation {
        Relation::Itself => Some(own),
        Relation::Group(group) => Some(EntityUID::clone(group)),
        Relation::Stranger => Some(ordinary::unused(own.entity_type(), request)),
        Relation::Ancestor => {
            if let Some(ancestor) = request.store.ancestors(&own).into_iter().min() {
                return Some(ancestor.clone());
            }
            let name = schema.map_or(Some(own.entity_type()), |it| {
                parent_types(it, own.entity_type()).pop_first()
            })?;
            let listed = schema.and_then(|it| it.enums().get(name)?.first().cloned());
            let parent = listed.unwrap_or_else(|| ordinary::unused(name, request));
            *request = with_entity(request, &own, |data| data.parents.push(parent.clone()));
            Some(parent)
        }
    }
}

/// A link as a witness shows it.
pub(crate) fn describe_link(link: &Policy) -> AssumedLink {
    let [principal, resource] = link.slot_values().map(|uid| uid.map(ToString::to_string));
    AssumedLink { template: link.id.clone(), principal, resource }
}
