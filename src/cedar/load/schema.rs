//! Reads a schema in either notation.

use super::schema_limits;
use crate::cedar::engine::schema::Schema;
use crate::cedar::official::{Extensions, Fragment, RawName, ValidatorSchema};
use crate::cedar::syntax::errors::{diagnostic, json_error};
use crate::cedar::syntax::limits::{check_schema, past_limit};
use crate::cedar::syntax::notation::Notation;
use crate::input::{Category, Code, Diagnostic, Document, Files, limits};
use std::path::Path;

impl Schema {
    pub(crate) fn load(files: &Files, path: &Path, notation: Notation) -> Result<Self, Diagnostic> {
        let source = files.read(path).map_err(|error| error.about(Category::Schema, path))?;
        let invalid = |error: &dyn miette::Diagnostic| {
            diagnostic(Category::Schema, Code::SchemaInvalid, error, &source, 0, None)
        };
        let fragment: Fragment<RawName> = match notation {
            Notation::Cedar => {
                check_schema(&source)?;
                Fragment::from_cedarschema_str(&source.text, Extensions::all_available())
                    .map_err(|it| invalid(&it))?
                    .0
            }
            Notation::Json => {
                Document::json(&source, Category::Schema)?;
                serde_json::from_str(&source.text).map_err(|error| {
                    json_error(Category::Schema, Code::SchemaInvalid, &error, &source)
                })?
            }
        };
        schema_limits::check(&fragment).map_err(|error| error.in_file(path))?;
        let schema = ValidatorSchema::try_from(fragment).map_err(|error| invalid(&error))?;
        schema.check_complete().map_err(|error| invalid(&error))?;
        let request_types = schema
            .action_ids()
            .map(|it| it.principals().count().saturating_mul(it.resources().count()));
        if request_types.fold(0, usize::saturating_add) > limits::REQUEST_TYPES {
            let what =
                "the schema has more combinations of principal type, action and resource type";
            return Err(past_limit(Category::Schema, what, limits::REQUEST_TYPES).in_file(path));
        }
        Ok(Self::new(source, notation, schema))
    }
}
