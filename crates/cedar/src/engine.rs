//! A loaded project, and deciding requests on it with the official evaluator.

pub mod assume;
pub mod claim;
pub mod closure;
pub mod example;
pub mod expression;
pub mod extension;
pub mod host;
pub mod index;
pub mod policies;
pub mod policy;
mod positions;
pub mod project;
pub mod render;
pub mod replacement;
pub mod request;
pub mod schema;
pub mod scope;
pub mod service;
pub mod statement;
pub mod store;
pub mod trace;
pub mod types;

pub use assume::{Assume, AssumedFact, Links};
pub use claim::{Answered, Claim, ForAll, Selection};
pub use closure::Cycles;
pub use host::{GatewayMode, Host, Results};
pub use index::Index;
pub use policies::{EditedSet, PolicySet};
pub use policy::Policy;
pub use project::{Project, SchemaChecks};
pub use replacement::Replacement;
pub use request::Request;
pub use schema::{RequestEnv, Schema};
pub use scope::{ACTION, Constraint, Lineages, PRINCIPAL, RESOURCE, SCOPE_NAMES};
pub use service::{
    Declared, DeclaredKind, IdentitySource, Prefix, Property, Service, Shape, TARGET_SEPARATOR,
    Token, Tool, ToolHiveSettings,
};
pub use statement::Statement;
pub use store::{ByType, EntityData, PatchedStore, Record, Store};
pub use trace::Steps;
pub use types::{Holder, SchemaPath, Types};
