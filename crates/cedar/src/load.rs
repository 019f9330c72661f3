//! Reads the parts of a project: policies, links, schemas, entities, values and requests.

pub mod any_deployment;
pub mod calls;
pub mod dogwood;
pub mod entities;
pub mod entity_files;
mod explicit_json;
pub mod file_kind;
pub mod hosts;
pub mod identity;
pub mod inputs;
pub mod json;
pub mod names;
pub mod policy_files;
pub mod policy_folder;
pub mod policy_text;
pub mod project;
pub mod requests;
pub mod schema;
pub mod schema_limits;
pub mod service;
mod terraform;
pub mod tools;
mod typos;
pub mod values;
pub mod variables;
pub mod verified_permissions;
