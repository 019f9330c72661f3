//! Ctrl-C: stop at once, leaving no child process and no partial file.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{children, write};

pub(crate) const EXIT_STATUS: u8 = 130;

static DEFERRED: AtomicBool = AtomicBool::new(false);
static REQUESTED: AtomicBool = AtomicBool::new(false);

pub(crate) fn install() -> Result<(), ctrlc::Error> {
    ctrlc::set_handler(|| {
        let repeated = REQUESTED.swap(true, Ordering::SeqCst);
        if repeated || !DEFERRED.load(Ordering::SeqCst) {
            // Both locks stay held, so nothing new is started before the process ends.
            let _children = children::kill_all();
            let _drafts = write::discard_drafts();
            std::process::exit(EXIT_STATUS.into());
        }
    })
}

/// Lets the caller poll `requested` and save its work. A second Ctrl-C still stops at once.
pub(crate) fn defer() {
    DEFERRED.store(true, Ordering::SeqCst);
}

pub(crate) fn requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}
