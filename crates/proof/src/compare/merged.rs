//! One project in which the requests of both versions can be written.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_cedar::engine::{
    Assume, AssumedFact, EntityData, Links, Project, RequestEnv, SchemaPath, Store,
};
use precedent_cedar::official::EntityUID;

use super::data_reads::ChangedData;
use super::edits::Edits;
use super::elements::{Element, Elements, ValueEdit};
use super::enum_reads::{self, EnumReads};
use super::union_schema;

/// The new version, widened to admit the requests and entities of the old one too.
#[derive(Debug)]
pub struct Merged<'a> {
    pub edits: &'a Edits<'a>,
    /// For each cause, whether it is taken as already made in the old version.
    pub made: Vec<bool>,
    /// The elements whose causes are not yet made, and so are compared.
    pub elements: Elements,
    pub values: Vec<EditedValue>,
    pub(super) enum_reads: EnumReads,
    pub project: Project,
    /// Whether those elements can change a decision.
    pub(super) elements_matter: bool,
    /// The request environments that the new version's tests have.
    pub tested: BTreeSet<RequestEnv>,
}

/// An attribute, a context key or a type's tags that the two schemas declare differently.
#[derive(Debug)]
pub struct EditedValue {
    pub path: SchemaPath,
    pub edit: ValueEdit,
    pub cause: usize,
}

impl<'a> Merged<'a> {
    pub fn new(edits: &'a Edits<'a>, made: Vec<bool>, tested: BTreeSet<RequestEnv>) -> Self {
        let (old, new, mut elements) = (edits.old, edits.new, edits.elements.clone());
        elements.retain(|_, cause| !made[*cause]);
        let changed = ChangedData::new([old, new], &edits.elements, &elements);
        let has_schema = old.schema.is_some() || new.schema.is_some();
        let mut statements = old.policies.statements.iter().chain(&new.policies.statements);
        let elements_matter = has_schema && elements.keys().any(|it| it.entity().is_none())
            || !elements.is_empty()
                && statements.any(|it| changed.is_read_by(&it.template.condition()));
        let (mut project, mut values, mut enum_reads) = (new.clone(), Vec::new(), EnumReads::new());
        let schemas = old.schema.as_ref().zip(new.schema.as_ref());
        if let Some((old, new)) = schemas.filter(|_| !edits.elements.is_empty()) {
            for (element, &cause) in &elements {
                let Element::Value(path) = element else { continue };
                let edit = ValueEdit::of(path, old, new);
                values.extend(edit.map(|edit| EditedValue { path: path.clone(), edit, cause }));
            }
            let schema = union_schema::of(old, new, &elements);
            enum_reads = enum_reads::list(edits, &schema, &elements);
            project.schema = Some(Arc::new(schema));
        }
        let mut merged =
            Self { edits, made, elements, values, enum_reads, project, elements_matter, tested };
        if !merged.elements.is_empty() {
            merged.project.store = Arc::new(merged.store());
        }
        merged.project.assume = merged.shared_assumptions(&changed);
        merged
    }

    /// The fixed entities that are compared, each with its cause.
    pub(super) fn entities(&self) -> impl Iterator<Item = (&EntityUID, usize)> {
        self.elements.iter().filter_map(|(element, cause)| Some((element.entity()?, *cause)))
    }

    fn is_compared(&self, uid: &EntityUID) -> bool {
        self.elements.contains_key(&Element::Entity(uid.clone()))
    }

    fn store(&self) -> Store {
        let (old, new) = (&*self.edits.old.store, &*self.edits.new.store);
        let removed = old.all.iter().map(|it| it.uid()).filter(|uid| new.get(uid).is_none());
        let removed = removed.filter(|uid| uid.is_action() || self.is_compared(uid));
        let uids = new.all.iter().map(|it| it.uid()).chain(removed);
        let schema = self.project.data_schema();
        #[expect(clippy::expect_used, reason = "they have only parents that the new version has")]
        Store::derived(uids, |it| self.entity(it), schema, &[new, old]).expect("no cycle")
    }

    /// A fixed entity that is compared has only the parents that both versions give it.
    fn entity(&self, uid: &EntityUID) -> EntityData {
        let mut data = self.edits.new.store.data(uid).unwrap_or_default();
        if self.is_compared(uid) {
            let old = self.edits.old.store.data(uid).unwrap_or_default();
            data.attrs = old.attrs.into_iter().chain(data.attrs).collect();
            data.tags = old.tags.into_iter().chain(data.tags).collect();
            data.parents.retain(|parent| uid.is_action() || old.parents.contains(parent));
        }
        data
    }

    /// What both versions assume, so that a change cannot hide its own gain.
    fn shared_assumptions(&self, changed: &ChangedData) -> Assume {
        let (old, new) = (&self.edits.old.assume, &self.edits.new.assume);
        let mut fixed_entities = &old.fixed_entities | &new.fixed_entities;
        fixed_entities.retain(|uid| old.fixes(uid) && new.fixes(uid));
        // Such an edit matters only if production loads the file, and the entity is then as listed.
        let in_files = self.edits.in_files.iter().filter(|it| self.is_compared(it));
        fixed_entities.extend(in_files.cloned());
        // A fact about an edited entity or group would say different things in the two versions.
        let facts = new.facts.iter().filter(|fact| !changed.is_read_by(&fact.test.condition));
        Assume {
            fixed_types: &old.fixed_types & &new.fixed_types,
            fixed_entities,
            facts: facts.filter_map(|fact| self.shared_fact(fact)).collect(),
            links: if old.links == new.links { new.links } else { Links::Any },
            entities_are_samples: false,
        }
    }

    /// A fact of the new version, for the environments in which the old one assumes it too.
    fn shared_fact(&self, new: &AssumedFact) -> Option<AssumedFact> {
        let condition = &new.test.condition;
        let old = self.edits.old.assume.facts.iter().find(|it| it.test.condition == *condition)?;
        let mut request_envs = &old.request_envs | &new.request_envs;
        for (project, fact) in [(self.edits.old, old), (self.edits.new, new)] {
            let is_declared = |env: &_| project.schema.as_ref().is_some_and(|it| it.declares(env));
            request_envs.retain(|env| fact.request_envs.contains(env) || !is_declared(env));
        }
        if let Some(schema) = self.project.schema.as_ref().filter(|_| !self.elements.is_empty()) {
            request_envs.retain(|env| schema.type_error(condition, env).is_none());
        }
        Some(AssumedFact { request_envs, ..new.clone() })
    }
}
