//! The texts of a test that the generator corrupts and `shrink` cuts.

use precedent_base::input::Span;
use precedent_cedar::formats::written::Test;
use precedent_cedar::syntax::notation::Notation;

/// One text of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum File {
    Policies,
    Schema,
    Entities,
    /// That of the first request.
    Context,
}

impl File {
    /// Nothing if the test has no schema, or no request.
    pub(super) fn text(self, test: &Test) -> Option<(&str, Notation)> {
        match self {
            Self::Policies => Some((&test.policies.text, test.policies.notation)),
            Self::Schema => test.schema.as_ref().map(|schema| (&*schema.text, schema.notation)),
            Self::Entities => Some((&test.entities, Notation::Json)),
            Self::Context => test.requests.first().map(|it| (it.context.as_str(), Notation::Json)),
        }
    }

    /// Does nothing if the test has no such text.
    pub(super) fn set_text(self, test: &mut Test, text: String) {
        match self {
            Self::Policies => test.policies.text = text.into(),
            Self::Schema => {
                if let Some(schema) = &mut test.schema {
                    schema.text = text.into();
                }
            }
            Self::Entities => test.entities = text.into(),
            Self::Context => {
                if let Some(request) = test.requests.first_mut() {
                    request.context = text;
                }
            }
        }
    }
}

pub(super) fn replaced(text: &str, span: Span, new: &str) -> String {
    [&text[..span.start], new, &text[span.end..]].concat()
}
