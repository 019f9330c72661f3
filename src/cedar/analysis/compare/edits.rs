//! Everything that differs between two versions of a project, each with its cause.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::model::Cause;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::types::SchemaPath;
use precedent_cedar::official::{EntityType, EntityUID};

use super::both::Both;

/// Two versions, with the parts of one matched to those of the other.
#[derive(Debug)]
pub(super) struct Edits<'a> {
    pub(super) old: &'a Project,
    pub(super) new: &'a Project,
    pub(super) causes: Vec<Cause>,
    pub(super) statements: Vec<StatementPair>,
    pub(super) rules: Vec<Rule>,
    /// The edits that are not to policies, each with its cause.
    pub(super) elements: BTreeMap<Element, usize>,
}

/// A policy or a template in both versions, as indexes into their statements.
#[derive(Debug)]
pub(super) struct StatementPair {
    pub(super) old: Option<usize>,
    pub(super) new: Option<usize>,
    /// Nothing if it means the same in both.
    pub(super) cause: Option<usize>,
}

/// A policy or a link in both versions, as indexes into their policies.
#[derive(Debug)]
pub(super) struct Rule {
    /// An index into the statement pairs.
    pub(super) statement: usize,
    pub(super) old: Option<usize>,
    pub(super) new: Option<usize>,
    /// The cause, if it is a link and was itself edited.
    pub(super) link: Option<usize>,
}

/// A part of the schema or of the entities that was edited.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Element {
    /// Whether there is a schema, and whether requests are held to it.
    Binding,
    /// An entity type's presence, or its list of values.
    Type(EntityType),
    /// The types that an entity of this type may be in.
    Parents(EntityType),
    /// An attribute, a context key, or tags.
    Value(SchemaPath),
    /// An action's presence, the types that it applies to, or its groups.
    Action(EntityUID),
    /// A fixed entity.
    Entity(EntityUID),
}

impl<'a> Edits<'a> {
    /// With no edit listed yet.
    pub(super) fn new(old: &'a Project, new: &'a Project) -> Self {
        Self {
            old,
            new,
            causes: Vec::new(),
            statements: Vec::new(),
            rules: Vec::new(),
            elements: BTreeMap::new(),
        }
    }

    pub(super) fn projects(&self) -> Both<&'a Project> {
        Both { old: self.old, new: self.new }
    }

    /// Returns the cause's index.
    pub(super) fn add(&mut self, cause: Cause) -> usize {
        self.causes.push(cause);
        self.causes.len() - 1
    }

    /// The edits to a rule: to its policy or template, and to the link.
    pub(super) fn causes_of(&self, rule: &Rule) -> impl Iterator<Item = usize> + use<> {
        self.statements[rule.statement].cause.into_iter().chain(rule.link)
    }
}

/// The groups that an action is in, at any depth, as a version's decisions have them.
pub(super) fn groups(project: &Project, action: &EntityUID) -> BTreeSet<EntityUID> {
    let declared = project.data_schema().and_then(|schema| schema.action(action));
    declared
        .or_else(|| project.store.get(action))
        .into_iter()
        .flat_map(|it| it.ancestors())
        .cloned()
        .collect()
}

/// Those of its groups that an action is not in through another.
pub(super) fn direct_groups(project: &Project, action: &EntityUID) -> BTreeSet<EntityUID> {
    let all = groups(project, action);
    let indirect: BTreeSet<EntityUID> =
        all.iter().flat_map(|group| groups(project, group)).collect();
    &all - &indirect
}
