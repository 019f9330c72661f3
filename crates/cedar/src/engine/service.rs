//! What a host needs, beside the policies, to turn a tool call or a token into a request.

use std::collections::BTreeMap;
use std::sync::Arc;

use precedent_base::input::Excerpt;
use serde_json::Value as Json;

use super::schema::Schema;
use crate::official::{Eid, EntityType, EntityUID};

/// Between a target's name and a tool's, in the id of an AgentCore action.
pub const TARGET_SEPARATOR: &str = "___";

/// The settings of the service in front of the policies.
#[derive(Debug, Default)]
pub struct Service {
    /// By the name that a call gives.
    pub tools: BTreeMap<String, Tool>,
    /// The gateway's targets whose tools no file lists.
    pub(crate) unlisted_targets: Vec<String>,
    /// The schema that the listed tools give an AgentCore gateway.
    pub(crate) tool_schema: Option<Arc<Schema>>,
    pub identity_source: Option<IdentitySource>,
    pub toolhive: ToolHiveSettings,
}

/// Something in a host's file that the [`Service`] is made from.
#[derive(Clone, Debug)]
pub struct Declared {
    pub kind: DeclaredKind,
    /// What the file calls it.
    pub id: String,
    /// With functions worked out, and `${name}` for what only a deployment knows.
    pub properties: Json,
    pub excerpt: Excerpt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeclaredKind {
    Target,
    IdentitySource,
    AgentCorePolicy,
    ToolHive,
}

/// A tool that agents can call.
#[derive(Clone, Debug)]
pub struct Tool {
    pub input: Shape,
    pub output: Option<Shape>,
    /// MCP's annotations, such as `readOnlyHint`.
    pub hints: BTreeMap<String, bool>,
    pub definition: Excerpt,
}

/// A JSON Schema, as far as Cedar's types can express it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Bool,
    Long,
    Decimal,
    String,
    /// A string in a `format` that one of Cedar's extension types stands for.
    Formatted(&'static str),
    Enum(Vec<String>),
    Set(Box<Shape>),
    Tuple(Vec<Shape>),
    Union(Vec<Shape>),
    /// Its properties, and the shape of any others.
    Object(Vec<Property>, Option<Box<Shape>>),
    Null,
    Unknown,
}

/// A property of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    pub name: String,
    pub shape: Shape,
    pub is_required: bool,
}

/// How Verified Permissions makes a principal from a token.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IdentitySource {
    pub principal: EntityType,
    pub group: Option<EntityType>,
    pub prefix: Prefix,
    pub(crate) group_claim: String,
    pub(crate) id_claim: String,
    /// The only kind of token that it takes, if there is one.
    pub token: Option<Token>,
}

/// What stands before the `|` in the ids of users and groups.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Prefix {
    Text(String),
    None,
    /// An OpenID Connect source sets none, and the service does not document its default.
    Undocumented,
}

/// An ID token's claims are the principal's attributes. An access token's are `context.token`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Token {
    Id,
    Access,
}

/// The keys of ToolHive's configuration that say how claims are read.
#[derive(Clone, Debug, Default)]
pub struct ToolHiveSettings {
    pub(crate) group_claim: Option<String>,
    pub(crate) role_claim: Option<String>,
    pub group_type: Option<EntityType>,
    pub(crate) multi_valued_claims: Vec<String>,
}

impl IdentitySource {
    /// The id that the service gives a user or a group of this name.
    pub fn id(&self, name: &str) -> Option<String> {
        match &self.prefix {
            Prefix::Text(prefix) => Some(format!("{prefix}|{name}")),
            Prefix::None => Some(name.to_owned()),
            Prefix::Undocumented => None,
        }
    }
}

/// The target in an AgentCore action's id.
pub fn target_of(action: &str) -> Option<&str> {
    action.split_once(TARGET_SEPARATOR).map(|(target, _)| target)
}

/// An entity of a type whose name is written in our own code.
pub fn fixed_uid(entity_type: &'static str, id: &str) -> EntityUID {
    EntityUID::from_components(fixed_type(entity_type), Eid::new(id), None)
}

pub fn fixed_type(name: &'static str) -> EntityType {
    #[expect(clippy::expect_used, reason = "callers pass constants")]
    EntityType::from_normalized_str(name).expect("the name of an entity type")
}
