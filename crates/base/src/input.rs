//! Files to text, text to YAML or JSON with positions, and the diagnostics for what goes wrong.

mod archive;
mod code;
pub mod comments;
mod diagnostic;
mod files;
mod git;
mod gzip;
mod json;
mod letter_case;
pub mod limits;
mod part;
pub mod paths;
mod private;
mod problems;
mod read_error;
mod source;
mod tree;
mod yaml;
pub mod yaml_text;

pub use code::Code;
pub use diagnostic::{Category, Diagnostic, ErrorList, Severity, edit_distance, nearest};
pub use files::Files;
pub use git::{Gap, WorkTree};
pub use gzip::Unzipped;

pub use letter_case::fold_case;
pub use part::Part;
pub use private::Private;
pub use problems::{Fields, MOST_SUGGESTIONS, Problems};
pub use read_error::ReadError;
pub use source::{Excerpt, Place, Position, Source, Span};
pub use tree::{Document, Kind, Node, SyntaxError};
