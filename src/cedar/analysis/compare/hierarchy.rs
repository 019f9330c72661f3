//! Where a side's hierarchy is not that of the merged project.

use super::edits::Piece;
use super::entity_edits::compared_data;
use super::side::Side;
use crate::cedar::analysis::search::types::parent_types;
use crate::cedar::official::{EntityType, EntityUID};

/// A parent that only one side gives to a fixed entity.
#[derive(Debug)]
pub(super) struct Edge<'a> {
    pub(super) child: &'a EntityUID,
    pub(super) parent: EntityUID,
    pub(super) cause: usize,
}

/// A type of group that only the other side lets a type of member be in.
#[derive(Debug)]
pub(super) struct LackingParent<'a> {
    pub(super) member: &'a EntityType,
    pub(super) group: &'a EntityType,
    pub(super) cause: usize,
}

pub(super) fn own_edges<'a>(side: &Side<'a>) -> Vec<Edge<'a>> {
    let mut edges = Vec::new();
    for (child, cause) in side.merged.entities() {
        let parents = |project| compared_data(project, child).unwrap_or_default().parents;
        let common = parents(&side.merged.project);
        for parent in parents(side.version(Some(cause))) {
            if !common.contains(&parent) {
                edges.push(Edge { child, parent, cause });
            }
        }
    }
    edges
}

pub(super) fn lacking_parents<'a>(side: &Side<'a>) -> Vec<LackingParent<'a>> {
    let mut lacking = Vec::new();
    for (piece, cause) in &side.merged.pieces {
        let (Piece::Parents(member), Some(schema)) = (piece, &side.merged.project.schema) else {
            continue;
        };
        for group in parent_types(schema, member) {
            if side.lacks_parent(member, group) {
                lacking.push(LackingParent { member, group, cause: *cause });
            }
        }
    }
    lacking
}
