//! Writes requests as tests of a Cedar fixture.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use smol_str::SmolStr;

use crate::cedar::engine::policies::PolicySet;
use crate::cedar::engine::project::{Project, SchemaChecks};
use crate::cedar::engine::render::{self, uid_yaml};
use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::Schema;
use crate::cedar::engine::scope::ACTION;
use crate::cedar::engine::store::{self, EntityData, Record, Store};
use crate::cedar::load::names::{self, Names};
use crate::cedar::load::policy_files::{self, Naming};
use crate::cedar::load::policy_folder;
use crate::cedar::official::EntityUID;
use crate::cedar::syntax::notation::Notation;
use crate::input::yaml_text::{list, mapping, scalar};
use crate::input::{Category, Code, Diagnostic, Files, Problems, paths};
use crate::model::{Decision, Name, NewTest};

pub(crate) struct Writer<'a> {
    pub(crate) policies: &'a PolicySet,
    pub(crate) schema: Option<&'a Schema>,
    /// Whether the schema will type the values when they are read back.
    pub(crate) typed: bool,
    /// The fixture's entities, from which each test states how it differs.
    pub(crate) store: Arc<Store>,
    /// The fixture's default context keys, which a test has to take out if it does not want them.
    defaults: &'a [(SmolStr, String)],
    known: HashSet<EntityUID>,
    pub(crate) names: Names,
}

pub(crate) fn suggestions(
    project: &Project,
    path: &Path,
    tests: &[NewTest<'_, Request>],
) -> String {
    // Ids depend on the test format, and on the folder that they are seen from.
    let listed: Vec<_> =
        project.policies.files.iter().map(|file| (file.clone(), Notation::of(file))).collect();
    let (links, naming) =
        (project.policies.links_file.as_deref(), Naming::Fixture(paths::folder_of(path)));
    let renamed = policy_files::load(
        &Files::disk(),
        &listed,
        links,
        naming,
        &mut Problems::new(Category::Policies),
    );
    let policies = renamed.as_ref().unwrap_or(&project.policies);
    let writer = Writer::new(
        policies,
        project.schema.as_deref().filter(|_| project.objections.is_empty()),
        project.checks,
        &project.store,
    );
    let tests = tests.iter().map(|test| {
        let expect = expectation(&policies.as_they_are().decide(test.request));
        writer.test(&test.id, Some(&test.description), test.request, &expect)
    });
    writer.fixture(path, tests)
}

/// A fixture names files on disk, and tells JSON from Cedar text by the name.
pub(crate) fn can_name(project: &Project) -> Result<(), Diagnostic> {
    let policies = project.policies.statements.iter().map(|it| (&it.source.path, it.notation));
    let mut files = policies.chain(project.schema.iter().map(|it| (&it.source.path, it.notation)));
    let Some((path, _)) =
        files.find(|(path, notation)| Notation::of(path) != *notation || !path.is_file())
    else {
        return Ok(());
    };
    let help = if path.is_file() {
        "give JSON files, and only those, names that end in `.json`"
    } else {
        "unpack the archive first"
    };
    let message =
        format!("`--suggest` writes a fixture, and a fixture cannot name `{}`", paths::short(path));
    Err(Diagnostic::new(Category::Output, Code::NotWritten, message).help(help))
}

pub(crate) fn id_list(ids: &[Name]) -> String {
    list(ids.iter().map(|id| scalar(id)))
}

/// An `expect` that holds for exactly this decision.
pub(crate) fn expectation(decision: &Decision) -> String {
    let errors =
        decision.errors.names().filter(|ids| !ids.is_empty()).map(|ids| ("errors", id_list(ids)));
    mapping(
        [("outcome", decision.outcome.name().to_owned()), ("reasons", id_list(&decision.reasons))]
            .into_iter()
            .chain(errors),
    )
}

impl<'a> Writer<'a> {
    pub(crate) fn new(
        policies: &'a PolicySet,
        schema: Option<&'a Schema>,
        checks: SchemaChecks,
        store: &Arc<Store>,
    ) -> Self {
        let known = names::known_entities(store, policies, schema);
        let mut names = Names::default();
        known.iter().for_each(|uid| names.learn(uid));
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

    pub(crate) fn for_pasting(project: &'a Project) -> Self {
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
    pub(crate) fn fixture(&self, path: &Path, tests: impl Iterator<Item = String>) -> String {
        let relative = |file: &Path| scalar(&paths::relative(file, paths::folder_of(path)));
        let files: Vec<String> =
            policy_paths(&self.policies.files, path).iter().map(|file| relative(file)).collect();
        let mut lines = vec!["schemaVersion: 1".to_owned()];
        lines.push(if let [only] = &files[..] {
            format!("policies: {only}")
        } else {
            block("policies", &files)
        });
        lines
            .extend(self.schema.map(|schema| format!("schema: {}", relative(&schema.source.path))));
        lines.extend(
            self.schema.filter(|_| !self.typed).map(|_| "schemaChecks: policies".to_owned()),
        );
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
        let tests: Vec<String> =
            tests.map(|test| test.lines().map(|line| format!("  {line}\n")).collect()).collect();
        format!("{}\n\ntests:\n{}", lines.join("\n"), tests.join("\n"))
    }

    /// One entry of `tests`, not indented.
    pub(crate) fn test(
        &self,
        id: &str,
        description: Option<&str>,
        query: &Request,
        expect: &str,
    ) -> String {
        let mut mentions = Mentions::default();
        let (mut added, mut patches) = (Vec::new(), Vec::new());
        let starts_alike = Arc::ptr_eq(&query.store.base, &self.store);
        let own: Vec<_> = if starts_alike {
            query.store.changes.values().collect()
        } else {
            query.store.all().collect()
        };
        for entity in own.into_iter().filter(|entity| !(self.typed && entity.uid().is_action())) {
            let (parts, before) =
                (EntityData::of(entity), self.store.get(entity.uid()).map(|it| EntityData::of(it)));
            if before.as_ref() != Some(&parts) {
                if before.is_some() { &mut patches } else { &mut added }.push(self.entity(
                    entity.uid(),
                    before,
                    &parts,
                    &mut mentions,
                ));
            }
        }
        let [principal, action, resource] = &query.scope;
        mentions.0.extend(query.scope.iter().map(|uid| EntityUID::clone(uid)));
        let mut request = vec![
            format!("principal: {}", uid_yaml(principal)),
            format!("action: {}", self.action(action)),
            format!("resource: {}", uid_yaml(resource)),
        ];
        let declared = self
            .schema
            .filter(|_| self.typed)
            .and_then(|schema| schema.context(&query.scope[ACTION]));
        let reaching = self
            .defaults
            .iter()
            .map(|(key, _)| key)
            .filter(|key| declared.is_none_or(|it| it.get_attr(key).is_some()));
        request.extend(
            self.record(&query.context, &Record::new(), reaching, &mut mentions)
                .map(|it| format!("context: {it}")),
        );
        let mut lines = vec![format!("id: {}", scalar(id))];
        lines.extend(description.map(|text| format!("description: {}", scalar(text))));
        lines.extend(
            [("entities", added), ("patch", patches)]
                .iter()
                .filter(|(_, it)| !it.is_empty())
                .map(|(key, it)| block(key, it)),
        );
        lines.extend(self.absent(&mentions, |uid| query.store.get(uid).is_some()));
        lines
            .extend([format!("request:\n  {}", request.join("\n  ")), format!("expect: {expect}")]);
        format!("- {}", lines.join("\n").replace('\n', "\n  "))
    }

    pub(crate) fn action(&self, action: &EntityUID) -> String {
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
        let mut fields = vec![("uid", uid_yaml(uid))];
        if parts.parents != before.parents {
            mentions.0.extend(parts.parents.iter().cloned());
            fields.push(("parents", list(parts.parents.iter().map(uid_yaml))));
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

    /// The keys whose values are not `already` right, and a null for each `inherited` one that must go.
    fn record<'k>(
        &self,
        record: &Record,
        already: &Record,
        inherited: impl Iterator<Item = &'k SmolStr>,
        mentions: &mut Mentions,
    ) -> Option<String> {
        let changed: Vec<_> =
            record.iter().filter(|(key, value)| already.get(*key) != Some(value)).collect();
        let mut uids = Vec::new();
        changed.iter().for_each(|(_, value)| store::all_uids(value, &mut uids));
        mentions.0.extend(uids.into_iter().cloned());
        let removed = inherited
            .filter(|key| !record.contains_key(*key))
            .map(|key| (key.clone(), "null".to_owned()));
        let fields: Vec<_> = changed
            .into_iter()
            .map(|(key, value)| (key.clone(), render::yaml(value, self.typed)))
            .chain(removed)
            .collect();
        (!fields.is_empty()).then(|| mapping(fields))
    }

    /// A matrix's context, and the `absent` line that it and the axes need.
    pub(crate) fn context<'u>(
        &self,
        context: &Record,
        axes: impl Iterator<Item = &'u EntityUID>,
    ) -> (Option<String>, Option<String>) {
        let mut mentions = Mentions(axes.cloned().collect());
        (
            self.record(context, &Record::new(), [].iter(), &mut mentions),
            self.absent(&mentions, |_| false),
        )
    }

    fn absent(&self, written: &Mentions, exists: impl Fn(&EntityUID) -> bool) -> Option<String> {
        let unknown: Vec<_> = written
            .0
            .iter()
            .filter(|uid| !self.known.contains(*uid) && !exists(uid))
            .map(uid_yaml)
            .collect();
        (!unknown.is_empty()).then(|| format!("absent: {}", list(unknown)))
    }
}

/// The folder that holds exactly these files, if there is one, so that a policy added later is tested.
fn policy_paths(files: &[PathBuf], fixture: &Path) -> Vec<PathBuf> {
    let around = files.first().and_then(|first| {
        first.ancestors().skip(1).find(|it| files.iter().all(|file| file.starts_with(it)))
    });
    let holds_exactly = |folder: &&Path| {
        let found =
            policy_folder::expand(&Files::disk(), folder, &mut Problems::new(Category::Policies));
        BTreeSet::from_iter(&found) == BTreeSet::from_iter(files)
    };
    // A folder around the fixture or a lone file is not theirs, and may hold anything.
    let is_theirs = |folder: &&Path| {
        !fixture.starts_with(folder) && (files.len() > 1 || paths::ends_with(folder, &["policies"]))
    };
    around
        .filter(is_theirs)
        .filter(holds_exactly)
        .map_or(files.to_vec(), |folder| vec![folder.to_owned()])
}

/// The entities that some text refers to.
#[derive(Default)]
struct Mentions(BTreeSet<EntityUID>);

fn block(key: &str, items: &[String]) -> String {
    items.iter().fold(format!("{key}:"), |text, item| format!("{text}\n  - {item}"))
}
