//! Tool definitions, and the schema that a gateway makes from them. `docs/gateways.md` describes both.

pub mod definitions;
pub mod gateway_schema;
mod lambda;
mod openapi;
mod shape;
pub mod targets;
