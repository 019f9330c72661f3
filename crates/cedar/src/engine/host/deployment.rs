//! What a host's files say about the policies beyond their text: the values that were filled in,
//! and what else the policies depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{Diagnostic, Severity, Source, Span};
use precedent_base::model::{Cause, Name, OpaqueInput};

use crate::engine::service::{Declared, DeclaredKind};
use crate::engine::statement::Statement;
use crate::official::SlotId;

/// How the policies that were read relate to those of a deployment.
#[derive(Clone, Debug, Default)]
pub struct Deployment {
    /// The values that were taken from `variables` or from a parameter's `Default`.
    pub settings: BTreeMap<String, String>,
    /// What a proof assumes because something is not read, each as a clause.
    pub assumptions: BTreeSet<String>,
    /// Why nothing can be proved about the policies.
    pub obstacle: Option<Diagnostic>,
    /// The definitions of parameters, conditions and other sources of values. Unlike with
    /// `PolicySet::host_inputs`, starting or ceasing to use one shows as an edit to a policy.
    pub definitions: Vec<OpaqueInput>,
    /// The resources that hold the policies. One with an input stays deployed when it is removed.
    pub resources: BTreeMap<String, Option<OpaqueInput>>,
    /// The schemas of the policy store, each with its file.
    pub schemas: Vec<(Arc<Path>, OpaqueInput)>,
    /// The host's own entities, as Cedar's JSON.
    pub entities: Vec<Arc<Source>>,
    /// The statements that another deployment could have in another form, or not at all.
    pub statements: Vec<(Arc<Source>, Varying)>,
    /// The same for the entity ids of links.
    pub links: Vec<(Name, SlotId, Varying)>,
    /// Whether another deployment could have policies that were not read.
    pub has_other_policies: bool,
    /// Whether another deployment could enforce policies that this one only logs.
    pub may_enforce: bool,
    /// Targets, identity sources and the like.
    pub declared: Vec<Declared>,
    /// Numbers in the policies that stand for any number.
    pub unknown_numbers: BTreeSet<i64>,
}

/// A text that depends on how a stack is deployed.
#[derive(Clone, Debug)]
pub struct Varying {
    pub text: String,
    /// In order.
    pub(crate) holes: Vec<Hole>,
    /// Names the conditions under which the text is deployed, unless it always is.
    pub condition: Option<Name>,
}

/// A part of a text that another deployment could fill with another value.
#[derive(Clone, Debug)]
pub struct Hole {
    pub span: Span,
    /// Holes with one name have one value, in any deployment of either version.
    pub name: Name,
}

impl Hole {
    /// `identity` is the name if it is a plain one, and is hashed if not.
    pub fn new(span: Span, identity: &str) -> Self {
        let is_plain = identity.chars().all(|it| it.is_ascii_alphanumeric() || ".:".contains(it));
        let name = if is_plain { identity.into() } else { Cause::digest(&[identity]).into() };
        Self { span, name }
    }
}

impl Varying {
    pub fn value(&self, hole: &Hole) -> &str {
        &self.text[hole.span.start..hole.span.end]
    }
}

impl Deployment {
    pub fn absorb(&mut self, other: Self) {
        self.settings.extend(other.settings);
        self.assumptions.extend(other.assumptions);
        self.obstacle = self.obstacle.take().or(other.obstacle);
        self.definitions.extend(other.definitions);
        self.resources.extend(other.resources);
        self.schemas.extend(other.schemas);
        self.entities.extend(other.entities);
        self.statements.extend(other.statements);
        self.links.extend(other.links);
        self.declared.extend(other.declared);
        self.has_other_policies |= other.has_other_policies;
        self.may_enforce |= other.may_enforce;
    }

    /// The resource that creates an AgentCore policy.
    pub fn declaration_of(&self, statement: &Statement) -> Option<&Declared> {
        let (file, offset) = statement.source.in_file(statement.span.start);
        let holds_it = |it: &&Declared| {
            it.excerpt.source.path == file.path
                && it.excerpt.span.contains(Span::new(offset, offset))
        };
        let policies =
            || self.declared.iter().filter(|it| it.kind == DeclaredKind::AgentCorePolicy);
        policies().find(|it| it.id == statement.id).or_else(|| policies().find(holds_it))
    }

    /// Fails if a proof could not tell a stand-in from plain text.
    pub fn check_stand_ins(&self) -> Result<(), Diagnostic> {
        let Some(mut obstacle) = self.obstacle.clone() else { return Ok(()) };
        obstacle.severity = Severity::Error;
        Err(obstacle)
    }

    /// Whether another deployment of the same files could decide differently.
    pub fn varies(&self) -> bool {
        self.has_other_policies
            || self.may_enforce
            || !self.statements.is_empty()
            || !self.links.is_empty()
    }

    /// The value that each hole was filled with.
    pub fn values(&self) -> BTreeMap<&Name, &str> {
        let statements = self.statements.iter().map(|(_, text)| text);
        let mut values = BTreeMap::new();
        for text in statements.chain(self.links.iter().map(|(_, _, text)| text)) {
            values.extend(text.holes.iter().map(|hole| (&hole.name, text.value(hole))));
        }
        values
    }

    /// What a proof about the policies rests on, each as a clause.
    pub fn clauses(&self) -> Vec<String> {
        let mut clauses = Vec::from_iter(self.assumptions.iter().cloned());
        if !self.settings.is_empty() {
            clauses.push(format!("the stack is deployed with {}", self.describe_settings()));
        }
        clauses
    }

    pub(crate) fn describe_settings(&self) -> String {
        let each = self.settings.iter().map(|(name, value)| format!("`{name}` = `{value}`"));
        each.collect::<Vec<_>>().join(", ")
    }
}
