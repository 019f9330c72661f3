//! What is read from a host's file.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{
    Category, Code, Diagnostic, Excerpt, Node, Part, Problems, Source, paths,
};
use precedent_base::model::Name;

use super::hosted::Hosted;
use crate::load::variables::Variables;
use crate::official::{Eid, EntityType, EntityUID, SlotId};

/// The policies and schema of one policy store in a host's file.
#[derive(Clone, Debug, Default)]
pub struct PolicyGroup {
    /// What the file calls the store. Empty if it has no name for it.
    pub name: String,
    /// The `select` that picks this store's policies and schema. `None` if the file has only one
    /// store.
    pub select: Option<String>,
    pub has_policies: bool,
    pub has_schema: bool,
}

/// The key of a fixture that a file is named under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Policies,
    Schema,
}

/// The texts that were wanted, and with policies also the links.
#[derive(Debug, Default)]
pub struct Contents {
    pub texts: Vec<Text>,
    pub links: Vec<Link>,
    pub hosted: Hosted,
}

/// Policies in Cedar's syntax, or a schema in either notation.
#[derive(Debug)]
pub struct Text {
    pub source: Arc<Source>,
    /// What the host calls it. The first is its id, unless it has an `@id`.
    pub names: Vec<Name>,
    pub role: Role,
}

/// What the host takes a text for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    StaticPolicy,
    Template,
    /// One static policy, of a host that ignores what follows it.
    FirstPolicy,
    Any,
}

/// A template-linked policy.
#[derive(Debug)]
pub struct Link {
    pub id: Name,
    pub template: Name,
    pub values: HashMap<SlotId, EntityUID>,
    /// All that declares the link.
    pub excerpt: Excerpt,
}

/// The state of reading one file.
#[derive(Debug)]
pub(super) struct Reading<'a> {
    pub(super) wanted: Wanted,
    pub(super) variables: &'a Variables,
    pub(super) problems: &'a mut Problems,
    pub(super) contents: Contents,
}

impl PolicyGroup {
    pub(super) fn new(name: &str, select: String) -> Self {
        Self { name: name.to_owned(), select: Some(select), ..Self::default() }
    }

    pub(super) fn holds(&self, wanted: Wanted) -> bool {
        match wanted {
            Wanted::Policies => self.has_policies,
            Wanted::Schema => self.has_schema,
        }
    }
}

impl Wanted {
    pub(super) fn category(self) -> Category {
        match self {
            Self::Policies => Category::Policies,
            Self::Schema => Category::Schema,
        }
    }

    pub(super) fn key(self) -> &'static str {
        match self {
            Self::Policies => "policies",
            Self::Schema => "schema",
        }
    }
}

impl Contents {
    pub(super) fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.links.is_empty()
    }
}

pub(super) fn no_schema(path: &Path) -> Diagnostic {
    let message = format!("`{}` holds no schema", paths::short(path));
    let error = Diagnostic::new(Category::Schema, Code::HostInvalid, message).in_file(path);
    error.help("name the schema's own file, or leave `schema` out")
}

impl<'a> Reading<'a> {
    pub(super) fn new(
        wanted: Wanted,
        variables: &'a Variables,
        problems: &'a mut Problems,
    ) -> Self {
        Self { wanted, variables, problems, contents: Contents::default() }
    }

    /// Adds the text that a node stands for, and returns it.
    pub(super) fn add(
        &mut self,
        node: Node<'_>,
        text: Part,
        names: Vec<Name>,
        role: Role,
    ) -> Arc<Source> {
        let hiding = text.comment_that_hides_text("//");
        let source = text.into_source(&node.document.source, node.span().start);
        if let Some(offset) = hiding {
            let message = "YAML joins the next line to this one, so the comment hides it";
            let error = Diagnostic::new(self.wanted.category(), Code::HostInvalid, message);
            let help = "write the text under `|`, which keeps its lines";
            self.problems.errors.push(error.help(help).quoting(&source, offset));
        }
        self.contents.texts.push(Text { source: Arc::clone(&source), names, role });
        source
    }

    /// Adds a string of a host that has no functions of its own, with the variables filled in.
    pub(super) fn add_string(
        &mut self,
        owner: Node<'_>,
        node: Node<'_>,
        names: Vec<Name>,
        role: Role,
    ) -> Option<()> {
        if let Some(tag) = node.tag() {
            let message = format!("the tag `!{tag}` is unknown, so the text cannot be worked out");
            let help = "name the file that the text comes from";
            return self.problems.fail_with_help(node, Code::HostUnresolved, message, help);
        }
        self.problems.text(node, "Cedar text")?;
        self.add(owner, Part::of(node), names, role);
        let text = self.contents.texts.last_mut()?;
        text.source = self.variables.fill(&text.source, self.problems)?;
        Some(())
    }

    /// Refuses an answer that has further pages.
    pub(super) fn refuse_page(&mut self, answer: Node<'_>) {
        let token = answer.get("nextToken").or(answer.get("NextToken"));
        if let Some(token) = token.filter(|token| !token.raw_text().is_empty()) {
            let message = "this is one page of a longer list, so policies are missing";
            self.problems.error(token, Code::HostInvalid, message);
            self.problems.help("save the whole list, as the CLI does without `--max-items`");
        }
    }

    pub(super) fn pass_over_log_only(&mut self, mode: Node<'_>) {
        let message = "this policy is `LOG_ONLY`, so it decides nothing and is left out";
        self.problems.warn(mode, Code::PolicyPassedOver, message);
    }

    pub(super) fn uid(&mut self, at: Node<'_>, entity_type: &str, id: &str) -> Option<EntityUID> {
        let Ok(name) = EntityType::from_normalized_str(entity_type) else {
            let message = format!("`{entity_type}` is not the name of an entity type");
            return self.problems.fail(at, Code::UidInvalid, message);
        };
        Some(EntityUID::from_components(name, Eid::new(id), None))
    }
}
