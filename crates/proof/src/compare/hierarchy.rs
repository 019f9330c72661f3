//! Where a version's hierarchy is not that of the merged project.

use precedent_cedar::engine::types::parent_types;
use precedent_cedar::official::{EntityType, EntityUID};

use super::elements::{Element, compared_data};
use super::version::Version;

/// A parent that only one version gives to a fixed entity.
#[derive(Debug)]
pub(super) struct Edge<'a> {
    pub(super) child: &'a EntityUID,
    pub(super) parent: EntityUID,
    pub(super) cause: usize,
}

/// A type of group that only the other version lets a type of member be in.
#[derive(Debug)]
pub(super) struct LackingParent<'a> {
    pub(super) member: &'a EntityType,
    pub(super) group: &'a EntityType,
    pub(super) cause: usize,
}

pub(super) fn own_edges<'a>(version: &Version<'a>) -> Vec<Edge<'a>> {
    let mut edges = Vec::new();
    for (child, cause) in version.merged.entities() {
        let parents = |project| compared_data(project, child).unwrap_or_default().parents;
        let common = parents(&version.merged.project);
        for parent in parents(version.project(Some(cause))) {
            if !common.contains(&parent) {
                edges.push(Edge { child, parent, cause });
            }
        }
    }
    edges
}

pub(super) fn lacking_parents<'a>(version: &Version<'a>) -> Vec<LackingParent<'a>> {
    let mut lacking = Vec::new();
    for (element, cause) in &version.merged.elements {
        let (Element::Parents(member), Some(schema)) = (element, &version.merged.project.schema)
        else {
            continue;
        };
        for group in parent_types(schema, member) {
            if version.lacks_parent(member, group) {
                lacking.push(LackingParent { member, group, cause: *cause });
            }
        }
    }
    lacking
}
