//! Files of policies, schemas and entities, with what is needed to match them to each other.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{Category, Document, ErrorList, Files, Place, Problems};
use precedent_base::model::{FileInfo, Language, Name, Purpose};
use precedent_cedar::engine::{PolicySet, Schema, Statement};
use precedent_cedar::formats::fixture;
use precedent_cedar::load::inputs::Input;
use precedent_cedar::load::policy_text::annotated_id;
use precedent_cedar::load::requests;
use precedent_cedar::load::variables::Variables;
use precedent_cedar::official::{EntityUID, ExprKind, Literal};

use super::header::{Entry, Header};
use super::placeholders::{self, Values};
use super::vocabulary::Vocabulary;

/// The policies of one file, or of one policy store in it.
#[derive(Debug)]
pub(super) struct PolicyFile {
    /// At least one, all of the same file.
    pub(super) entries: Vec<Entry>,
    pub(super) layout: Layout,
    /// Guessed values for the `${name}` placeholders without which the file does not parse.
    pub(super) variables: Values,
    pub(super) policies: Arc<PolicySet>,
    pub(super) vocabulary: Vocabulary,
    /// What each policy says, without its layout and annotations.
    pub(super) meanings: BTreeSet<String>,
    /// A fingerprint of each policy that survives small edits.
    pub(super) likenesses: BTreeSet<BTreeSet<String>>,
    pub(super) ids: BTreeSet<Name>,
}

/// How a file holds its policies, which says what other files may add to them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    Cedar,
    /// A whole policy store of this name.
    Store(String),
    /// Some of the policies of the store with this id.
    PartOfStore(String),
    /// All of some program's policies, in a layout that we do not know.
    GuessedList,
    /// One text, in a layout that does not say what it belongs to.
    GuessedText,
}

/// A schema, in one file or several.
#[derive(Debug)]
pub(super) struct SchemaFile {
    /// At least one.
    pub(super) entries: Vec<Entry>,
    pub(super) variables: Values,
    pub(super) schema: Arc<Schema>,
    /// Whether it is the schema of a policy store that has policies of its own.
    pub(super) is_in_host: bool,
    pub(super) vocabulary: Vocabulary,
}

/// A list of entities.
#[derive(Debug)]
pub(super) struct EntityFile {
    pub(super) path: PathBuf,
    pub(super) count: usize,
    pub(super) vocabulary: Vocabulary,
}

/// A fixture that is there already.
#[derive(Debug)]
pub(super) struct Fixture {
    pub(super) path: PathBuf,
    /// Where its policies are written.
    places: BTreeSet<Place>,
}

impl Fixture {
    pub(super) fn load(files: &Files, path: &Path) -> Option<Self> {
        let document = Document::yaml(&files.read(path).ok()?).ok()?;
        let mut info = FileInfo::new(path, Language::Cedar);
        let options = fixture::Options::new(Purpose::Policies);
        let project = fixture::load(files, &document, &options, &mut info).ok()?.suite.policies;
        let places = project.policies.statements.iter().map(Statement::place).collect();
        Some(Self { path: path.to_owned(), places })
    }

    pub(super) fn names(&self, file: &PolicyFile) -> bool {
        file.policies.statements.iter().all(|statement| self.places.contains(&statement.place()))
    }
}

impl PolicyFile {
    pub(super) fn load(
        files: &Files,
        entries: Vec<Entry>,
        layout: Layout,
    ) -> Result<Self, ErrorList> {
        let load = |variables| Self::load_with(files, entries.clone(), layout.clone(), variables);
        load_or_guess(files, &entries, load)
    }

    pub(super) fn load_with(
        files: &Files,
        entries: Vec<Entry>,
        layout: Layout,
        variables: Values,
    ) -> Result<Self, ErrorList> {
        let header = Header { variables, ..Header::trial(entries) };
        let policies = header.load(files)?.policies;
        let statements = || policies.statements.iter();
        let meaning =
            |it: &Statement| format!("{} {}", it.template.effect(), it.template.condition());
        Ok(Self {
            entries: header.policies,
            layout,
            variables: header.variables,
            vocabulary: Vocabulary::of_policies(&policies),
            meanings: statements().map(meaning).collect(),
            likenesses: statements().map(likeness).collect(),
            ids: statements().filter_map(|it| annotated_id(&it.template)).collect(),
            policies,
        })
    }

    pub(super) fn path(&self) -> &Path {
        &self.entries[0].path
    }

    /// Whether no other file adds to its policies.
    pub(super) fn stands_alone(&self) -> bool {
        matches!(self.layout, Layout::Store(_) | Layout::GuessedList)
    }

    pub(super) fn has_templates(&self) -> bool {
        self.policies.statements.iter().any(|statement| !statement.template.is_static())
    }

    pub(super) fn is_guessed(&self) -> bool {
        matches!(self.layout, Layout::GuessedList | Layout::GuessedText)
    }
}

/// Loads files as they are, or else with guesses for their variables.
fn load_or_guess<T>(
    files: &Files,
    entries: &[Entry],
    load: impl Fn(Values) -> Result<T, ErrorList>,
) -> Result<T, ErrorList> {
    let loaded = load(Values::new());
    if loaded.is_ok() {
        return loaded;
    }
    let mut guessed = Values::new();
    for source in entries.iter().filter_map(|entry| files.read(&entry.path).ok()) {
        guessed.extend(placeholders::guess(&source.text));
    }
    if guessed.is_empty() { loaded } else { load(guessed) }
}

/// A policy's effect, and the entities, strings and attributes that it names.
fn likeness(statement: &Statement) -> BTreeSet<String> {
    let mut words = BTreeSet::from([statement.template.effect().to_string()]);
    for part in statement.template.condition().subexpressions() {
        match part.expr_kind() {
            ExprKind::Lit(named @ (Literal::String(_) | Literal::EntityUID(_))) => {
                words.insert(named.to_string());
            }
            ExprKind::GetAttr { attr, .. } => {
                words.insert(format!(".{attr}"));
            }
            _ => {}
        }
    }
    words
}

impl SchemaFile {
    pub(super) fn load(files: &Files, entries: Vec<Entry>) -> Result<Self, ErrorList> {
        let input = |it: &Entry| Input { select: it.select.clone(), ..Input::of(&it.path) };
        let inputs: Vec<Input> = entries.iter().map(input).collect();
        let (schema, variables) = load_or_guess(files, &entries, |values| {
            let mut problems = Problems::new(Category::Schema);
            let variables = Variables::new(values.clone());
            let schema = Schema::load_inputs(files, &inputs, &variables, &mut problems);
            Ok((Arc::new(problems.finish(schema)?), values))
        })?;
        let vocabulary = Vocabulary::of_schema(&schema);
        Ok(Self { entries, variables, schema, is_in_host: false, vocabulary })
    }

    /// Its first file.
    pub(super) fn path(&self) -> &Path {
        &self.entries[0].path
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().map(|entry| entry.path.as_path())
    }
}

impl EntityFile {
    pub(super) fn read(document: &Document) -> Result<Self, ErrorList> {
        let listed = requests::read_entities(document.root(), None)?;
        let mut named: BTreeSet<&EntityUID> = BTreeSet::new();
        for (_, entity) in &listed {
            named.insert(entity.uid());
            named.extend(entity.parents());
        }
        let path = document.source.path.to_path_buf();
        Ok(Self { path, count: listed.len(), vocabulary: Vocabulary::of_entities(named) })
    }
}
