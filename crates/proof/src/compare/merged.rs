//! One project in which the requests of both versions can be written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use precedent_base::input::{Excerpt, Source, Span};
use precedent_cedar::engine::store::{get_in, set_in};
use precedent_cedar::engine::{
    Assume, AssumedFact, EntityData, Holder, Links, Project, Record, RequestEnv, SchemaPath, Store,
    example,
};
use precedent_cedar::official::EntityUID;
use smol_str::SmolStr;

use super::data_reads::ChangedData;
use super::edits::Edits;
use super::elements::{Element, ValueEdit, listed_data};
use super::enum_reads::{self, EnumRead};
use super::union_schema;

/// The new version, widened to admit the requests and entities of the old one too.
#[derive(Debug)]
pub struct Merged<'a> {
    pub edits: &'a Edits<'a>,
    /// For each cause, whether it is taken as already made in the old version.
    pub made: Vec<bool>,
    /// The elements whose causes are not yet made, and so are compared.
    pub elements: BTreeMap<Element, usize>,
    pub values: Vec<EditedValue>,
    pub(super) enum_reads: BTreeMap<RequestEnv, Vec<EnumRead>>,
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
        let mut elements = edits.elements.clone();
        elements.retain(|_, cause| !made[*cause]);
        let changed = ChangedData::new([edits.old, edits.new], &edits.elements, &elements);
        let has_schema = edits.old.schema.is_some() || edits.new.schema.is_some();
        let is_schema_edited =
            has_schema && elements.keys().any(|it| !matches!(it, Element::Entity(_)));
        let mut statements =
            edits.old.policies.statements.iter().chain(&edits.new.policies.statements);
        let elements_matter = is_schema_edited
            || !elements.is_empty()
                && statements.any(|it| changed.is_read_by(&it.template.condition()));
        let mut merged = Self {
            edits,
            made,
            elements,
            values: Vec::new(),
            enum_reads: BTreeMap::new(),
            project: edits.new.clone(),
            elements_matter,
            tested,
        };
        if let (Some(old), Some(new)) = (&edits.old.schema, &edits.new.schema)
            && !edits.elements.is_empty()
        {
            for (element, cause) in &merged.elements {
                if let Element::Value(path) = element
                    && let Some(edit) = ValueEdit::of(path, old, new)
                {
                    merged.values.push(EditedValue { path: path.clone(), edit, cause: *cause });
                }
            }
            let schema = union_schema::of(old, new, &merged.elements);
            merged.enum_reads = enum_reads::list(edits, &schema, &merged.elements);
            merged.project.schema = Some(Arc::new(schema));
        }
        if !merged.elements.is_empty() {
            merged.project.store = Arc::new(merged.store());
        }
        merged.project.assume = merged.shared_assumptions(&changed);
        merged
    }

    /// The fixed entities that are compared, each with its cause.
    pub(super) fn entities(&self) -> impl Iterator<Item = (&EntityUID, usize)> {
        self.elements.iter().filter_map(|(element, cause)| match element {
            Element::Entity(uid) => Some((uid, *cause)),
            _ => None,
        })
    }

    /// The values that only the old schema has.
    pub fn removed_values(&self) -> impl Iterator<Item = &SchemaPath> {
        self.values.iter().filter(|it| it.edit == ValueEdit::Removed).map(|it| &it.path)
    }

    fn is_compared(&self, uid: &EntityUID) -> bool {
        self.elements.contains_key(&Element::Entity(uid.clone()))
    }

    fn store(&self) -> Store {
        let (old, new) = (&self.edits.old.store, &self.edits.new.store);
        let mut uids: Vec<&EntityUID> = new.all.iter().map(|entity| entity.uid()).collect();
        for uid in old.all.iter().map(|entity| entity.uid()) {
            if new.get(uid).is_none() && (uid.is_action() || self.is_compared(uid)) {
                uids.push(uid);
            }
        }
        let schema = self.project.data_schema();
        if schema.is_some() {
            uids.retain(|uid| !uid.is_action());
        }
        // An action that is in neither file comes from the old schema.
        let old_schema = self.edits.old.schema.as_ref().map(|it| Arc::clone(&it.source));
        let start = Excerpt {
            source: old_schema.unwrap_or_else(|| Arc::new(Source::new("", String::new()))),
            span: Span::new(0, 0),
        };
        let excerpt = |index: usize| {
            new.excerpt(uids[index]).or(old.excerpt(uids[index])).unwrap_or(&start).clone()
        };
        let store_of = |entity: &dyn Fn(&EntityUID) -> EntityData| {
            Store::new(
                uids.iter().map(|uid| entity(uid).into_entity(uid)).collect(),
                schema,
                excerpt,
            )
        };
        // Where a change turns a hierarchy upside down, the old parents would close a cycle.
        let store = store_of(&|uid| self.with_old_parents(uid, self.entity(uid)))
            .or_else(|_| store_of(&|uid| self.entity(uid)));
        #[expect(clippy::expect_used, reason = "they have only parents that the new version has")]
        store.expect("the entities of both versions")
    }

    /// A fixed entity that is compared has only the parents that both versions give it.
    fn entity(&self, uid: &EntityUID) -> EntityData {
        let new = listed_data(self.edits.new, uid).unwrap_or_default();
        if !self.is_compared(uid) {
            return self.completed(uid, new);
        }
        let mut data = listed_data(self.edits.old, uid).unwrap_or_default();
        data.attrs.extend(new.attrs);
        data.tags.extend(new.tags);
        if uid.is_action() {
            data.parents = new.parents;
        } else {
            data.parents.retain(|parent| new.parents.contains(parent));
        }
        self.completed(uid, data)
    }

    /// Gives a sample entity back the parents whose type only the old schema lets it have.
    fn with_old_parents(&self, uid: &EntityUID, mut data: EntityData) -> EntityData {
        let member = uid.entity_type();
        let (Some(old), Some(schema)) = (self.edits.old.store.get(uid), &self.edits.new.schema)
        else {
            return data;
        };
        if !self.elements.contains_key(&Element::Parents(member.clone()))
            || self.edits.elements.contains_key(&Element::Entity(uid.clone()))
        {
            return data;
        }
        for parent in old.parents() {
            if !schema.may_be_in(member, parent.entity_type()) && !data.parents.contains(parent) {
                data.parents.push(parent.clone());
            }
        }
        data.parents.sort();
        data
    }

    /// Adds the values that only the old version has, from its entities or else made up.
    pub fn completed(&self, uid: &EntityUID, mut data: EntityData) -> EntityData {
        let old = || listed_data(self.edits.old, uid).unwrap_or_default();
        for path in self.removed_values() {
            match &path.holder {
                Holder::Entity(name) if name == uid.entity_type() => {
                    self.complete(&mut data.attrs, path, &path.steps, &old().attrs);
                }
                Holder::Tag(name) if name == uid.entity_type() && path.steps.is_empty() => {
                    data.tags = old().tags;
                }
                Holder::Tag(name) if name == uid.entity_type() => {
                    for key in data.tags.keys().cloned().collect::<Vec<_>>() {
                        let steps = [&[key], &path.steps[..]].concat();
                        self.complete(&mut data.tags, path, &steps, &old().tags);
                    }
                }
                _ => {}
            }
        }
        data
    }

    pub fn complete(
        &self,
        record: &mut Record,
        path: &SchemaPath,
        steps: &[SmolStr],
        old: &Record,
    ) {
        let Some((declared, is_required)) =
            self.edits.old.schema.as_deref().and_then(|schema| path.declared(schema))
        else {
            return;
        };
        let has_owner = steps.len() == 1 || get_in(record, &steps[..steps.len() - 1]).is_some();
        if !has_owner || get_in(record, steps).is_some() {
            return;
        }
        let mut value = get_in(old, steps).cloned();
        if value.is_none() && is_required {
            value = Some(example::value(declared, self.edits.new.store.by_type()));
        }
        set_in(record, steps, value);
    }

    /// What both versions assume, so that a change cannot hide its own gain.
    fn shared_assumptions(&self, changed: &ChangedData) -> Assume {
        let (old, new) = (&self.edits.old.assume, &self.edits.new.assume);
        let mut fixed_entities = &old.fixed_entities | &new.fixed_entities;
        fixed_entities.retain(|uid| old.fixes(uid) && new.fixes(uid));
        // Such an edit matters only if production loads the file, and the entity is then as listed.
        fixed_entities
            .extend(self.edits.in_files.iter().filter(|it| self.is_compared(it)).cloned());
        Assume {
            fixed_types: &old.fixed_types & &new.fixed_types,
            fixed_entities,
            facts: new.facts.iter().filter_map(|fact| self.shared_fact(fact, changed)).collect(),
            links: if old.links == new.links { new.links } else { Links::Any },
            entities_are_samples: false,
        }
    }

    /// A fact about an edited entity or group would say different things in the two versions.
    fn shared_fact(&self, fact: &AssumedFact, changed: &ChangedData) -> Option<AssumedFact> {
        let condition = &fact.test.condition;
        let old = self.edits.old.assume.facts.iter().find(|it| it.test.condition == *condition)?;
        if changed.is_read_by(condition) {
            return None;
        }
        let holds_in = |project: &Project, fact: &AssumedFact, env: &RequestEnv| {
            let is_declared = project
                .schema
                .as_ref()
                .is_some_and(|it| it.applies(&env.principal, &env.action, &env.resource));
            fact.request_envs.contains(env) || !is_declared
        };
        let mut request_envs = &old.request_envs | &fact.request_envs;
        request_envs.retain(|env| {
            holds_in(self.edits.old, old, env) && holds_in(self.edits.new, fact, env)
        });
        if let Some(schema) = &self.project.schema
            && !self.elements.is_empty()
        {
            request_envs.retain(|env| schema.type_error(condition, env).is_none());
        }
        Some(AssumedFact { request_envs, ..fact.clone() })
    }
}
