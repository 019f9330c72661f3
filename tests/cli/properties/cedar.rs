//! Random Cedar projects and requests, and the official answers.

mod comparison;
mod files;
pub mod generate;
mod oracle;
mod situation;
mod version;

pub use comparison::Comparison;
pub use files::{entity_json, record_json, write};
pub use oracle::{Condition, Oracle};
pub use situation::{Entity, Link, Situation};
pub use version::{Assumptions, Format, Groups, Links, PIECES, Version};

pub const VIEW: &str = r#"Action::"view""#;
pub const EDIT: &str = r#"Action::"edit""#;
pub const EXPORT: &str = r#"Action::"export""#;
