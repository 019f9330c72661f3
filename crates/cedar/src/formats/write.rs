//! Writes requests as tests of a Cedar fixture.

mod call;
mod suggested;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::input::yaml_text::{list, mapping, scalar};
use precedent_base::input::{Category, Document, Files, Problems, Source, paths};
use precedent_base::model::{Decision, Name};
use smol_str::SmolStr;

use crate::engine::render::{self, uid_yaml};
use crate::engine::{
    ACTION, EntityData, PolicySet, Project, Record, Request, Schema, SchemaChecks, Store, store,
};
use crate::load::names::{self, Names};
use crate::load::{policy_folder, values};
use crate::official::{Attributes, Entity, EntityUID, Literal, Value, ValueKind};

pub use suggested::{can_name, fixture as suggestions};

/// Writes tests for one project, each as its difference from the project's data.
#[derive(Debug)]
pub struct Writer<'a> {
    pub policies: &'a PolicySet,
    pub schema: Option<&'a Schema>,
    /// Whether the schema will type the values when they are read back.
    pub typed: bool,
    /// The fixture's entities, from which each test states how it differs.
    pub store: Arc<Store>,
    /// The fixture's default context, which a test inherits unless it says otherwise.
    defaults: &'a [(SmolStr, String)],
    known: HashSet<EntityUID>,
    pub names: Names,
}

fn id_list(ids: &[Name]) -> String {
    list(ids.iter().map(|id| scalar(id)))
}

/// The stem, with a number after it if it is taken.
pub fn unused_id(stem: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let (mut id, mut count) = (stem.to_owned(), 1);
    while is_taken(&id) {
        count += 1;
        id = format!("{stem}-{count}");
    }
    id
}

/// An `expect` that holds for exactly this decision.
pub fn expectation(decision: &Decision) -> String {
    let outcome = decision.outcome.name().to_owned();
    let mut fields = vec![("outcome", outcome), ("reasons", id_list(&decision.reasons))];
    if let Some(ids @ [_, ..]) = decision.errors.names() {
        fields.push(("errors", id_list(ids)));
    }
    mapping(fields)
}

impl<'a> Writer<'a> {
    pub fn new(
        policies: &'a PolicySet,
        schema: Option<&'a Schema>,
        checks: SchemaChecks,
        store: &Arc<Store>,
    ) -> Self {
        let known = names::known_entities(store, policies, schema);
        let types = schema.into_iter().flat_map(|schema| schema.declared().entity_type_names());
        let names = Names::new(&known, types);
        Self {
            policies,
            schema,
            typed: schema.is_some() && checks == SchemaChecks::All,
            store: Arc::clone(store),
            defaults: &[],
            known,
            names,
        }
    }

    pub fn for_pasting(project: &'a Project) -> Self {
        Self {
            defaults: &project.default_context,
            ..Self::new(
                &project.policies,
                project.schema.as_deref(),
                project.checks,
                &project.store,
            )
        }
    }

    /// A whole fixture, to be saved at `path`.
    pub fn fixture(&self, path: &Path, tests: impl Iterator<Item = String>) -> String {
        let relative = |file: &Path| scalar(&paths::relative(file, paths::folder_of(path)));
        let files: Vec<String> =
            policy_paths(&self.policies.files, path).iter().map(|file| relative(file)).collect();
        let mut lines = vec!["schemaVersion: 1".to_owned()];
        lines.push(if let [only] = &files[..] {
            format!("policies: {only}")
        } else {
            block("policies", &files)
        });
        if let Some(schema) = self.schema.filter(|it| !it.tools.is_empty()) {
            let own = schema.files.iter().filter(|file| !self.policies.files.contains(file));
            let own = Vec::from_iter(own.map(|file| relative(file)));
            lines.extend((!own.is_empty()).then(|| block("tools", &own)));
        } else if let Some(schema) = self.schema {
            lines.push(format!("schema: {}", relative(&schema.source.path)));
            if !self.typed {
                lines.push("schemaChecks: policies".to_owned());
            }
        }
        lines.extend(
            self.policies.links_file.iter().map(|file| format!("links: {}", relative(file))),
        );
        let mut mentions = Mentions::default();
        let inline =
            self.store.all.iter().filter(|entity| self.store.inline.contains(entity.uid()));
        let inline: Vec<String> = inline
            .map(|entity| self.entity(entity.uid(), None, &EntityData::of(entity), &mut mentions))
            .collect();
        match (&self.store.files[..], &inline[..]) {
            ([], []) => {}
            ([only], []) => lines.push(format!("entities: {}", relative(only))),
            (files, _) => lines.push(block(
                "entities",
                &files.iter().map(|file| relative(file)).chain(inline).collect::<Vec<_>>(),
            )),
        }
        lines.extend(self.absent(&mentions, |_| false));
        format!("{}\n\n{}", lines.join("\n"), test_list(tests))
    }

    /// One entry of `tests`, not indented.
    pub fn test(
        &self,
        id: &str,
        description: Option<&str>,
        request: &Request,
        expect: &str,
    ) -> String {
        let mut mentions = Mentions::default();
        let mut lines = vec![format!("id: {}", scalar(id))];
        lines.extend(description.map(|text| format!("description: {}", scalar(text))));
        let [principal, action, resource] = &request.scope;
        let fields = if let Some((fields, store, named)) = self.call(request) {
            lines.extend(self.entity_changes(&Request { store, ..request.clone() }, &mut mentions));
            mentions.extend(named);
            fields
        } else {
            lines.extend(self.entity_changes(request, &mut mentions));
            mentions.extend(request.scope.iter().map(|uid| EntityUID::clone(uid)));
            let mut fields = vec![
                ("principal", self.uid(principal)),
                ("action", self.action(action)),
                ("resource", self.uid(resource)),
            ];
            fields.extend(
                self.own_context(request, &mut mentions).map(|context| ("context", context)),
            );
            fields
        };
        let fields = Vec::from_iter(fields.iter().map(|(key, value)| format!("{key}: {value}")));
        lines.extend(self.absent(&mentions, |uid| request.store.get(uid).is_some()));
        lines.push(format!("request:\n  {}", fields.join("\n  ")));
        lines.push(format!("expect: {expect}"));
        format!("- {}", lines.join("\n").replace('\n', "\n  "))
    }

    /// The entities of a request that may differ from the fixture's.
    fn own_entities<'r>(&self, request: &'r Request) -> Vec<&'r Arc<Entity>> {
        if Arc::ptr_eq(&request.store.base, &self.store) {
            request.store.changes.values().collect()
        } else {
            request.store.all().collect()
        }
    }

    /// A test's `entities` and `patch`.
    fn entity_changes(&self, request: &Request, mentions: &mut Mentions) -> Vec<String> {
        let (mut added, mut patches) = (Vec::new(), Vec::new());
        for entity in self.own_entities(request) {
            let uid = entity.uid();
            let after = EntityData::of(entity);
            let before = self.store.get(uid).map(|it| EntityData::of(it));
            if self.typed && uid.is_action() || before.as_ref() == Some(&after) {
                continue;
            }
            let list = if before.is_some() { &mut patches } else { &mut added };
            list.push(self.entity(uid, before, &after, mentions));
        }
        let mut blocks = Vec::new();
        for (key, items) in [("entities", added), ("patch", patches)] {
            if !items.is_empty() {
                blocks.push(block(key, &items));
            }
        }
        blocks
    }

    /// How a request's context differs from the fixture's.
    fn own_context(&self, request: &Request, mentions: &mut Mentions) -> Option<String> {
        let declared = self.data_schema().and_then(|schema| schema.context(&request.scope[ACTION]));
        let (mut keys, mut inherited) = (Vec::new(), Record::new());
        for (key, text) in self.defaults {
            if declared.is_some_and(|declared| declared.get_attr(key).is_none()) {
                continue;
            }
            keys.push(key);
            if let Some(value) = self.default_value(key, text, declared) {
                inherited.insert(key.clone(), value);
            }
        }
        self.record(&request.context, &inherited, keys.into_iter(), mentions)
    }

    /// A default's value for one action. If this is `None`, the test writes out its own value.
    fn default_value(&self, key: &str, text: &str, declared: Option<&Attributes>) -> Option<Value> {
        let document = Document::yaml(&Arc::new(Source::new("", text.to_owned()))).ok()?;
        let mut reader = values::Reader::new(&self.names, self.data_schema(), Category::Fixture);
        let wanted = declared.and_then(|it| it.get_attr(key)).map(|it| &*it.attr_type);
        let value = reader.value(document.root(), wanted, key);
        if reader.problems.errors.is_empty() { value } else { None }
    }

    fn data_schema(&self) -> Option<&'a Schema> {
        if self.typed { self.schema } else { None }
    }

    /// Without its namespace, if the schema shows that no other type has its name.
    fn uid(&self, uid: &EntityUID) -> String {
        let short: &str = uid.entity_type().name().basename_as_ref().as_ref();
        let id = names::id_of(uid);
        match Names::default().uid(short, id) {
            Ok(bare) if self.typed && self.names.uid(short, id).as_ref() == Ok(uid) => {
                uid_yaml(&bare)
            }
            _ => uid_yaml(uid),
        }
    }

    fn value(&self, value: &Value) -> String {
        match &value.value {
            ValueKind::Lit(Literal::EntityUID(uid)) if self.typed => self.uid(uid),
            ValueKind::Set(members) => list(members.iter().map(|member| self.value(member))),
            _ => render::yaml(value, self.typed),
        }
    }

    pub fn action(&self, action: &EntityUID) -> String {
        self.names.short_action(action).map_or_else(|| uid_yaml(action), scalar)
    }

    /// A new entity, or a patch that turns `before` into it.
    fn entity(
        &self,
        uid: &EntityUID,
        before: Option<EntityData>,
        parts: &EntityData,
        mentions: &mut Mentions,
    ) -> String {
        let before = before.unwrap_or_default();
        let mut fields = vec![("uid", self.uid(uid))];
        if parts.parents != before.parents {
            mentions.extend(parts.parents.iter().cloned());
            fields.push(("parents", list(parts.parents.iter().map(|parent| self.uid(parent)))));
        }
        for (key, after, before) in
            [("attrs", &parts.attrs, &before.attrs), ("tags", &parts.tags, &before.tags)]
        {
            fields.extend(
                self.record(after, before, before.keys(), mentions).map(|record| (key, record)),
            );
        }
        mapping(fields)
    }

    /// The keys whose values differ from `already`, and a null for each `inherited` key to remove.
    fn record<'k>(
        &self,
        record: &Record,
        already: &Record,
        inherited: impl Iterator<Item = &'k SmolStr>,
        mentions: &mut Mentions,
    ) -> Option<String> {
        let mut fields = Vec::new();
        let mut uids = Vec::new();
        for (key, value) in record {
            if already.get(key) != Some(value) {
                store::all_uids(value, &mut uids);
                fields.push((key.clone(), self.value(value)));
            }
        }
        mentions.extend(uids.into_iter().cloned());
        for key in inherited.filter(|key| !record.contains_key(*key)) {
            fields.push((key.clone(), "null".to_owned()));
        }
        if fields.is_empty() { None } else { Some(mapping(fields)) }
    }

    /// The key `absent`, for the entities that a fixture would not know.
    fn absent(&self, mentions: &Mentions, exists: impl Fn(&EntityUID) -> bool) -> Option<String> {
        let unknown: Vec<_> = mentions
            .iter()
            .filter(|uid| !self.known.contains(*uid) && !exists(uid))
            .map(|uid| self.uid(uid))
            .collect();
        if unknown.is_empty() { None } else { Some(format!("absent: {}", list(unknown))) }
    }
}

/// The folder that holds exactly these files, if there is one, so that a policy added later is tested.
fn policy_paths(files: &[PathBuf], fixture: &Path) -> Vec<PathBuf> {
    let around = files.first().and_then(|first| {
        first.ancestors().skip(1).find(|it| files.iter().all(|file| file.starts_with(it)))
    });
    let Some(folder) = around else { return files.to_vec() };
    // A folder that contains the fixture, or only one policy file, is probably not a policy folder.
    if fixture.starts_with(folder) || files.len() == 1 && !paths::ends_with(folder, &["policies"]) {
        return files.to_vec();
    }
    let found =
        policy_folder::expand(&Files::disk(), folder, &mut Problems::new(Category::Policies));
    let holds_exactly = BTreeSet::from_iter(&found) == BTreeSet::from_iter(files);
    if holds_exactly { vec![folder.to_owned()] } else { files.to_vec() }
}

/// The entities that some text refers to.
type Mentions = BTreeSet<EntityUID>;

/// The key `tests`, with a blank line between its entries.
pub fn test_list(tests: impl Iterator<Item = String>) -> String {
    let indented = |test: String| test.lines().map(|line| format!("  {line}\n")).collect();
    format!("tests:\n{}", tests.map(indented).collect::<Vec<String>>().join("\n"))
}

fn block(key: &str, items: &[String]) -> String {
    items.iter().fold(format!("{key}:"), |text, item| format!("{text}\n  - {item}"))
}
