//! The only place that reveals private values.

use precedent_base::input::{Diagnostic, Private};

/// Whether a report may show values from the user's requests and entities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Privacy {
    #[default]
    Redact,
    ShowValues,
}

impl Privacy {
    pub(super) fn open<T>(self, private: &Private<T>) -> Option<&T> {
        match self {
            Self::Redact => None,
            Self::ShowValues => Some(private.reveal()),
        }
    }

    /// A private list, which is empty when redacted.
    pub(super) fn items<T>(self, private: &Private<Vec<T>>) -> &[T] {
        self.open(private).map_or(&[], Vec::as_slice)
    }

    /// The summary of a test's error, which may quote what an engine said about the request.
    pub(super) fn summary(self, error: &Diagnostic) -> String {
        match error.with_values.as_ref().and_then(|message| self.open(message)) {
            Some(message) => message.clone(),
            None => error.summary(),
        }
    }
}
