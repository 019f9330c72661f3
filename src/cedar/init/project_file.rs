//! Files of policies, schemas and entities, with what is needed to match them to each other.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::header::{Entry, Header};
use super::vocabulary::Vocabulary;
use crate::cedar::engine::policies::PolicySet;
use crate::cedar::engine::schema::Schema;
use crate::cedar::engine::statement::Statement;
use crate::cedar::load::policy_text::annotated_id;
use crate::cedar::load::requests;
use crate::cedar::official::{EntityUID, ExprKind, Literal};
use crate::cedar::syntax::notation::Notation;
use crate::input::{Document, ErrorList, Files};
use crate::model::Name;

/// The policies of one file, or of one policy store in it.
#[derive(Debug)]
pub(super) struct PolicyFile {
    pub(super) entry: Entry,
    pub(super) policies: Arc<PolicySet>,
    /// Whether it is a whole policy store, to which no other file adds.
    pub(super) stands_alone: bool,
    pub(super) vocabulary: Vocabulary,
    /// What each policy says, without its layout and annotations.
    pub(super) meanings: BTreeSet<String>,
    /// What each policy speaks of, which a small edit leaves as it is.
    pub(super) likenesses: BTreeSet<BTreeSet<String>>,
    pub(super) ids: BTreeSet<Name>,
}

/// A schema, in one file or several.
#[derive(Debug)]
pub(super) struct SchemaFile {
    pub(super) paths: Vec<PathBuf>,
    pub(super) select: Option<String>,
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

impl PolicyFile {
    pub(super) fn load(files: &Files, entry: Entry) -> Result<Self, ErrorList> {
        let policies = Header::trial(vec![entry.clone()]).load(files)?.policies;
        let statements = || policies.statements.iter();
        let meaning =
            |it: &Statement| format!("{} {}", it.template.effect(), it.template.condition());
        Ok(Self {
            entry,
            stands_alone: false,
            vocabulary: Vocabulary::of_policies(&policies),
            meanings: statements().map(meaning).collect(),
            likenesses: statements().map(likeness).collect(),
            ids: statements().filter_map(|it| annotated_id(&it.template)).collect(),
            policies,
        })
    }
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
    pub(super) fn load(
        files: &Files,
        paths: Vec<PathBuf>,
        select: Option<String>,
    ) -> Result<Self, ErrorList> {
        let schema = Arc::new(Schema::load(files, &paths[0], Notation::of(&paths[0]))?);
        let vocabulary = Vocabulary::of_schema(&schema);
        Ok(Self { paths, select, schema, is_in_host: false, vocabulary })
    }

    /// Its first file.
    pub(super) fn path(&self) -> &Path {
        &self.paths[0]
    }

    pub(super) fn entries(&self) -> Vec<Entry> {
        let entry = |path: &PathBuf| Entry { path: path.clone(), select: self.select.clone() };
        self.paths.iter().map(entry).collect()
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
