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
pub mod request;
pub mod schema;
pub mod scope;
pub mod service;
pub mod statement;
pub mod store;
pub mod trace;
pub mod types;
