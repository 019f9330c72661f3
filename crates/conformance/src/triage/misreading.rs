//! Finds out whether an engine fails a test only because of how its schema is written. A misread
//! schema can show as refused entities, accepted requests and wrong validation, all from one bug.

use cedar_policy::SchemaFragment;
use precedent_cedar::formats::reference;
use precedent_cedar::formats::written::{Step, Test, Text};
use precedent_cedar::syntax::notation::Notation;

use crate::Engine;
use crate::failure::{self, Failure};

/// Which equivalent schemas the engine gets right. Different bugs tend to differ in this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Misreading {
    passes_in_other_notation: bool,
    passes_with_names_resolved: bool,
}

impl Misreading {
    /// Nothing if the engine refuses the schema, or also fails the test with an equivalent one.
    pub(super) fn behind(failure: &Failure, engine: &Engine) -> Option<Self> {
        let schema = failure.test.schema.as_ref()?;
        let passes = |test: Test, step| {
            let Some((test, verdict)) = reference::answer(test) else { return false };
            failure::passes(&test, &verdict, step, engine)
        };
        let passes_with = |schema: Option<Text>| {
            schema.is_some() && passes(Test { schema, ..failure.test.clone() }, failure.step)
        };
        let misreading = Self {
            passes_in_other_notation: passes_with(in_other_notation(schema)),
            passes_with_names_resolved: passes_with(with_names_resolved(schema)),
        };
        let alone = Test { schema: Some(schema.clone()), ..Test::plain() };
        let is_fixed = misreading.passes_in_other_notation || misreading.passes_with_names_resolved;
        if is_fixed && passes(alone, Step::Reading) { Some(misreading) } else { None }
    }
}

fn in_other_notation(schema: &Text) -> Option<Text> {
    match schema.notation {
        Notation::Cedar => {
            let (fragment, _warnings) = SchemaFragment::from_cedarschema_str(&schema.text).ok()?;
            fragment.to_json_string().ok().map(Text::json)
        }
        Notation::Json => {
            SchemaFragment::from_json_str(&schema.text).ok()?.to_cedarschema().ok().map(Text::cedar)
        }
    }
}

/// JSON with every name in full, and without common types.
fn with_names_resolved(schema: &Text) -> Option<Text> {
    let resolved = reference::read_schema(schema).ok()?.as_ref().to_json_schema().ok()?;
    serde_json::to_string(&resolved).ok().map(Text::json)
}
