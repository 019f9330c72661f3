//! Reads the parts of a project: policies, links, schemas, entities, values and requests.

pub(crate) mod entities;
pub(crate) mod entity_files;
pub(crate) mod hosts;
pub(crate) mod inputs;
pub(crate) mod names;
pub(crate) mod policy_files;
pub(crate) mod policy_folder;
pub(crate) mod policy_text;
pub(crate) mod project;
pub(crate) mod requests;
pub(crate) mod schema;
pub(crate) mod schema_limits;
mod slips;
pub(crate) mod values;
pub(crate) mod variables;
pub(crate) mod verified_permissions;
