//! The one place that opens private values, and only after `--show-values`.

use std::sync::atomic::{AtomicBool, Ordering};

use precedent_base::input::{Diagnostic, Private};

static ARE_VALUES_SHOWN: AtomicBool = AtomicBool::new(false);

pub(crate) fn show_values() {
    ARE_VALUES_SHOWN.store(true, Ordering::Relaxed);
}

pub(super) fn are_values_shown() -> bool {
    ARE_VALUES_SHOWN.load(Ordering::Relaxed)
}

pub(super) fn open<T>(private: &Private<T>) -> Option<&T> {
    if are_values_shown() { Some(private.reveal()) } else { None }
}

/// A private list, which reads as empty while it is closed.
pub(super) fn items<T>(private: &Private<Vec<T>>) -> &[T] {
    open(private).map_or(&[], Vec::as_slice)
}

/// A diagnostic's message and help as one sentence.
pub(super) fn summary(diagnostic: &Diagnostic) -> String {
    match diagnostic.with_values.as_ref().and_then(open) {
        Some(message) => message.clone(),
        None => diagnostic.summary(),
    }
}
