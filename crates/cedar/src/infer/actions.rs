//! The action groups and actions that a project without a schema does not declare.

use std::collections::BTreeSet;

use crate::engine::expression::literal;
use crate::engine::schema::known_name;
use crate::engine::scope::part_of;
use crate::engine::{ACTION, Project};
use crate::official::{BinaryOp, Eid, EntityUID, Expr, ExprKind};
use crate::syntax::tokens::tokens;

/// The actions that policies use as groups, as in `action in Action::"read"`, and of which the
/// entities say nothing. A list after `in` usually names plain actions.
pub fn unlisted_groups(project: &Project) -> BTreeSet<EntityUID> {
    let mut groups = BTreeSet::new();
    for statement in &project.policies.statements {
        // Cedar's syntax tree makes a list of a single group in the scope.
        let words: Vec<&str> =
            tokens(statement.source.slice(statement.span), 0).map(|it| it.1).collect();
        let scope =
            words.split(|word| ["when", "unless"].contains(word)).next().unwrap_or_default();
        if scope.windows(3).any(|it| it[..2] == ["action", "in"] && it[2] != "[") {
            groups.extend(statement.template.action_constraint().iter_euids().cloned());
        }
        for part in
            statement.template.non_scope_constraints().into_iter().flat_map(Expr::subexpressions)
        {
            if let ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } = part.expr_kind()
                && part_of(arg1) == Some(ACTION)
            {
                groups.extend(literal(arg2).cloned());
            }
        }
    }
    for action in project.store.all.iter().filter(|entity| entity.uid().is_action()) {
        groups.retain(|group| group != action.uid() && !action.is_child_of(group));
    }
    groups
}

/// An action that is none of these, in the namespace of the first.
pub fn unnamed_action(named: &BTreeSet<EntityUID>) -> EntityUID {
    let first = named.iter().find(|uid| uid.is_action());
    let name = first.map_or_else(|| known_name("Action"), |uid| uid.entity_type().clone());
    let mut id = "another".to_owned();
    loop {
        let uid = EntityUID::from_components(name.clone(), Eid::new(id.as_str()), None);
        if !named.contains(&uid) {
            return uid;
        }
        id = format!("yet-{id}");
    }
}
