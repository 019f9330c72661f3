//! The entity types and actions that a file names, by which files are matched to each other.

use std::collections::BTreeSet;

use precedent_cedar::engine::{PolicySet, Schema};
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::{EntityType, EntityUID, ExprKind};

/// Entity types and actions, each as its namespace and the rest of its name.
#[derive(Clone, Debug, Default)]
pub(super) struct Vocabulary(BTreeSet<(String, String)>);

impl Vocabulary {
    pub(super) fn of_policies(policies: &PolicySet) -> Self {
        let mut names = Self::of_entities(&policies.named_entities());
        for statement in &policies.statements {
            for part in statement.template.condition().subexpressions() {
                if let ExprKind::Is { entity_type, .. } = part.expr_kind() {
                    names.add_type(entity_type);
                }
            }
        }
        names
    }

    pub(super) fn of_schema(schema: &Schema) -> Self {
        let mut names = Self::of_entities(schema.actions.iter().map(|action| action.uid()));
        for entity_type in schema.declared().entity_type_names() {
            names.add_type(entity_type);
        }
        names
    }

    pub(super) fn of_entities<'u>(uids: impl IntoIterator<Item = &'u EntityUID>) -> Self {
        let mut names = Self::default();
        for uid in uids {
            if uid.is_action() {
                let (namespace, _) = split(&uid.entity_type().to_string());
                names.0.insert((namespace, format!("\"{}\"", id_of(uid))));
            } else {
                names.add_type(uid.entity_type());
            }
        }
        names
    }

    fn add_type(&mut self, entity_type: &EntityType) {
        self.0.insert(split(&entity_type.to_string()));
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    /// The namespace of all names that have one, if that is the same.
    pub(super) fn only_namespace(&self) -> Option<&str> {
        let mut namespaces =
            self.0.iter().map(|(namespace, _)| namespace).filter(|it| !it.is_empty());
        let first = namespaces.next()?;
        if namespaces.all(|other| other == first) { Some(first) } else { None }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn shared_with(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }

    pub(super) fn is_all_in(&self, other: &Self) -> bool {
        self.0.is_subset(&other.0)
    }

    pub(super) fn shares_an_action_with(&self, other: &Self) -> bool {
        self.0.intersection(&other.0).any(|(_, name)| name.starts_with('"'))
    }

    /// Whether a schema declares at least half of the names. A forgotten namespace is overlooked,
    /// so that validation can point it out.
    pub(super) fn is_mostly_in(&self, declared: &Self) -> bool {
        let is_declared = |name: &&(String, String)| {
            declared.0.contains(name)
                || name.0.is_empty() && declared.0.iter().any(|(_, rest)| *rest == name.1)
        };
        2 * self.0.iter().filter(is_declared).count() >= self.0.len()
    }

    /// Whether both have names, and no namespace in common.
    pub(super) fn is_foreign_to(&self, other: &Self) -> bool {
        let own: BTreeSet<&String> = self.0.iter().map(|(namespace, _)| namespace).collect();
        !self.is_empty()
            && !other.is_empty()
            && other.0.iter().all(|(namespace, _)| !own.contains(namespace))
    }
}

fn split(name: &str) -> (String, String) {
    let (namespace, rest) = name.rsplit_once("::").unwrap_or(("", name));
    (namespace.to_owned(), rest.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(uids: &[&str]) -> Vocabulary {
        let uids: Vec<EntityUID> = uids.iter().map(|uid| uid.parse().unwrap()).collect();
        Vocabulary::of_entities(&uids)
    }

    #[test]
    fn a_forgotten_namespace_fits_and_another_one_does_not() {
        let declared = names(&[r#"Shop::Till::"a""#, r#"Shop::Action::"open""#]);
        assert!(names(&[r#"Action::"open""#]).is_mostly_in(&declared));
        assert!(!names(&[r#"Bank::Action::"open""#]).is_mostly_in(&declared));
        assert!(names(&[r#"Bank::Action::"open""#]).is_foreign_to(&declared));
        assert!(!names(&[]).is_foreign_to(&declared));
    }
}
