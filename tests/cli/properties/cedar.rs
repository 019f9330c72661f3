//! Random Cedar projects and requests, and the official answers.

mod comparison;
mod files;
pub mod generate;
mod oracle;
mod situation;
pub mod symcc;
mod version;

pub use comparison::Comparison;
pub use files::{entity_json, record_json, write};
pub use oracle::{Condition, Oracle};
pub use situation::{Entity, Link, Situation};
pub use version::{
    Assumptions, Format, Groups, Links, PIECES, REQUIRED_NICK, STRING_BADGE, Version,
};

pub const VIEW: &str = r#"Action::"view""#;
pub const EDIT: &str = r#"Action::"edit""#;
pub const EXPORT: &str = r#"Action::"export""#;
pub const DEPLOY: &str = r#"Ops::Action::"deploy""#;
pub const DOCUMENT: &str = r#"Doc::"d""#;
