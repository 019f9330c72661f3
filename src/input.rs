//! Files to text, text to YAML or JSON with positions, and the diagnostics for what goes wrong.

mod archive;
mod code;
pub(crate) mod comments;
mod diagnostic;
mod files;
mod git;
mod gzip;
mod json;
mod letter_case;
pub(crate) mod limits;
mod part;
pub(crate) mod paths;
mod private;
mod problems;
mod read_error;
mod source;
mod tree;
mod yaml;
pub(crate) mod yaml_text;

pub(crate) use code::Code;
pub(crate) use diagnostic::{Category, Diagnostic, ErrorList, Severity, nearest};
pub(crate) use files::Files;
pub(crate) use gzip::Unzipped;

pub(crate) use letter_case::fold_case;
pub(crate) use part::Part;
pub(crate) use private::Private;
pub(crate) use problems::{Fields, MOST_SUGGESTIONS, Problems};
pub(crate) use read_error::ReadError;
pub(crate) use source::{Excerpt, Place, Position, Source, Span};
pub(crate) use tree::{Document, Kind, Node, SyntaxError};
