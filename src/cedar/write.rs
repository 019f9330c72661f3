//! Writes requests as tests of a Cedar fixture.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use smol_str::SmolStr;

use super::Notation;
use super::names::{self, Names};
use super::official::EntityUID;
use super::policies::Policies;
use super::policy_files::{self, Naming};
use super::query::{ACTION, Query};
use super::render::{self, uid_yaml};
use super::schema::Schema;
use super::store::{self, Parts, Record, Store};
use super::suite::{CedarSuite, Project};
use crate::input::yaml_text::{list, mapping, scalar};
use crate::input::{Category, Diagnostic, Files, Problems, paths};
use crate::model::{Decision, Name, NewTest};

pub(super) struct Writer<'a> {
    pub(super) policies: &'a Policies,
    pub(super) schema: Option<&'a Schema>,
    /// Whether the schema will type the values when they are read back.
    pub(super) typed: bool,
    /// The fixture's entities, from which each test states how it differs.
    pub(super) store: Arc<Store>,
    /// The fixture's default context keys, which a test has to take out if it does not want them.
    defaults: &'a [SmolStr],
    known: HashSet<EntityUID>,
    pub(super) names: Names,
}

pub(super) fn suggestions(suite: &CedarSuite, path: &Path, tests: &[NewTest<'_>]) -> String {
    let project = &suite.project;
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
        project.schema.as_ref().filter(|_| project.objections.is_empty()),
        project.checks_data,
        &suite.store,
    );
    let tests = tests.iter().filter_map(|test| {
        let query: &Query = test.example.downcast_ref()?;
        Some(writer.test(
            &test.id,
            Some(&test.description),
            query,
            &expectation(&policies.as_they_are().decide(query)),
        ))
    });
    writer.fixture(path, tests)
}

/// A fixture names files on disk, and tells JSON from Cedar text by the name.
pub(super) fn can_name(project: &Project) -> Result<(), Diagnostic> {
    let policies = project.policies.written.iter().map(|it| (&it.source.path, it.notation));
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
    Err(Diagnostic::new(Category::Output, "NOT_WRITTEN", message).help(help))
}

pub(super) fn id_list(ids: &[Name]) -> String {
    list(ids.iter().map(|id| scalar(id)))
}

/// An `expect` that holds for exactly this decision.
pub(super) fn expectation(decision: &Decision) -> String {
    let errors =
        decision.errors.names().filter(|ids| !ids.is_empty()).map(|ids| ("errors", id_list(ids)));
    mapping(
        [("outcome", decision.outcome.name().to_owned()), ("reasons", id_list(&decision.reasons))]
            .into_iter()
            .chain(errors),
    )
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        policies: &'a Policies,
        schema: Option<&'a Schema>,
        checks_data: bool,
        store: &Arc<Store>,
    ) -> Self {
        let known = names::known_entities(store, policies, schema);
        let mut names = Names::default();
        known.iter().for_each(|uid| names.learn(uid));
        Self {
            policies,
            schema,
            typed: schema.is_some() && checks_data,
            store: Arc::clone(store),
            defaults: &[],
            known,
            names,
        }
    }

    pub(super) fn for_pasting(suite: &'a CedarSuite) -> Self {
        let project = &suite.project;
        Self {
            defaults: &suite.default_context,
            ..Self::new(
                &project.policies,
                project.schema.as_ref(),
                project.checks_data,
                &suite.store,
            )
        }
    }

    /// A whole fixture, to be saved at `path`.
    pub(super) fn fixture(&self, path: &Path, tests: impl Iterator<Item = String>) -> String {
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
        let mut written = Written::default();
        let inline =
            self.store.all.iter().filter(|entity| self.store.inline.contains(entity.uid()));
        let inline: Vec<String> = inline
            .map(|entity| self.entity(entity.uid(), None, &Parts::of(entity), &mut written))
            .collect();
        match (&self.store.files[..], &inline[..]) {
            ([], []) => {}
            ([only], []) => lines.push(format!("entities: {}", relative(only))),
            (files, _) => lines.push(block(
                "entities",
                &files.iter().map(|file| relative(file)).chain(inline).collect::<Vec<_>>(),
            )),
        }
        lines.extend(self.absent(&written, |_| false));
        let tests: Vec<String> =
            tests.map(|test| test.lines().map(|line| format!("  {line}\n")).collect()).collect();
        format!("{}\n\ntests:\n{}", lines.join("\n"), tests.join("\n"))
    }

    /// One entry of `tests`, not indented.
    pub(super) fn test(
        &self,
        id: &str,
        description: Option<&str>,
        query: &Query,
        expect: &str,
    ) -> String {
        let mut written = Written::default();
        let (mut added, mut patches) = (Vec::new(), Vec::new());
        let starts_alike = Arc::ptr_eq(&query.world.base, &self.store);
        let own: Vec<_> = if starts_alike {
            query.world.changes.values().collect()
        } else {
            query.world.all().collect()
        };
        for entity in own.into_iter().filter(|entity| !(self.typed && entity.uid().is_action())) {
            let (parts, before) =
                (Parts::of(entity), self.store.get(entity.uid()).map(|it| Parts::of(it)));
            if before.as_ref() != Some(&parts) {
                if before.is_some() { &mut patches } else { &mut added }.push(self.entity(
                    entity.uid(),
                    before,
                    &parts,
                    &mut written,
                ));
            }
        }
        let [principal, action, resource] = &query.scope;
        written.0.extend(query.scope.iter().map(|uid| EntityUID::clone(uid)));
        let mut request = vec![
            format!("principal: {}", uid_yaml(principal)),
            format!("action: {}", self.action(action)),
            format!("resource: {}", uid_yaml(resource)),
        ];
        let declared = self
            .schema
            .filter(|_| self.typed)
            .and_then(|schema| schema.context(&query.scope[ACTION]));
        let reaching =
            self.defaults.iter().filter(|key| declared.is_none_or(|it| it.get_attr(key).is_some()));
        request.extend(
            self.record(&query.context, &Record::new(), reaching, &mut written)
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
        lines.extend(self.absent(&written, |uid| query.world.get(uid).is_some()));
        lines
            .extend([format!("request:\n  {}", request.join("\n  ")), format!("expect: {expect}")]);
        format!("- {}", lines.join("\n").replace('\n', "\n  "))
    }

    pub(super) fn action(&self, action: &EntityUID) -> String {
        self.names.short_action(action).map_or_else(|| uid_yaml(action), scalar)
    }

    /// A new entity, or a patch that turns `before` into it.
    fn entity(
        &self,
        uid: &EntityUID,
        before: Option<Parts>,
        parts: &Parts,
        written: &mut Written,
    ) -> String {
        let before = before.unwrap_or_default();
        let mut fields = vec![("uid", uid_yaml(uid))];
        if parts.parents != before.parents {
            written.0.extend(parts.parents.iter().cloned());
            fields.push(("parents", list(parts.parents.iter().map(uid_yaml))));
        }
        for (key, after, before) in
            [("attrs", &parts.attrs, &before.attrs), ("tags", &parts.tags, &before.tags)]
        {
            fields.extend(
                self.record(after, before, before.keys(), written).map(|record| (key, record)),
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
        written: &mut Written,
    ) -> Option<String> {
        let changed: Vec<_> =
            record.iter().filter(|(key, value)| already.get(*key) != Some(value)).collect();
        let mut uids = Vec::new();
        changed.iter().for_each(|(_, value)| store::all_uids(value, &mut uids));
        written.0.extend(uids.into_iter().cloned());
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
    pub(super) fn context<'u>(
        &self,
        context: &Record,
        axes: impl Iterator<Item = &'u EntityUID>,
    ) -> (Option<String>, Option<String>) {
        let mut written = Written(axes.cloned().collect());
        (
            self.record(context, &Record::new(), [].iter(), &mut written),
            self.absent(&written, |_| false),
        )
    }

    fn absent(&self, written: &Written, exists: impl Fn(&EntityUID) -> bool) -> Option<String> {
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
        let found = policy_files::expand(&Files::disk(), folder).unwrap_or_default();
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
struct Written(BTreeSet<EntityUID>);

fn block(key: &str, items: &[String]) -> String {
    items.iter().fold(format!("{key}:"), |text, item| format!("{text}\n  - {item}"))
}
