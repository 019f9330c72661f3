//! A loaded project, and deciding requests on it with the official evaluator.

pub(crate) mod assume;
pub(crate) mod claim;
pub(crate) mod closure;
pub(crate) mod expression;
pub(crate) mod extension;
pub(crate) mod index;
pub(crate) mod policies;
pub(crate) mod policy;
mod positions;
pub(crate) mod project;
pub(crate) mod render;
pub(crate) mod request;
pub(crate) mod schema;
pub(crate) mod scope;
pub(crate) mod statement;
pub(crate) mod store;
pub(crate) mod trace;
