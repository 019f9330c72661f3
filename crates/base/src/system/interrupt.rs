//! Ctrl-C: stop at once, leaving no child process and no partial file.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use super::{children, progress, write};

pub const EXIT_STATUS: u8 = 130;

static DEFERRED: AtomicBool = AtomicBool::new(false);
static REQUESTED: AtomicBool = AtomicBool::new(false);

/// To be called before any other thread starts.
pub fn install() -> Result<(), ctrlc::Error> {
    // This fails and changes nothing if our parent set one of the signals to be ignored.
    if ctrlc::try_set_handler(on_signal).is_ok() {
        return Ok(());
    }
    #[cfg(unix)]
    honour_nohup()?;
    ctrlc::set_handler(on_signal)
}

/// Our handler also catches SIGHUP, so under `nohup` that signal must be blocked.
#[cfg(unix)]
fn honour_nohup() -> Result<(), ctrlc::Error> {
    use nix::sys::signal::{SigSet, Signal};
    // Safe code cannot ask which signals are ignored, but a child inherits that.
    let probe = std::process::Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).output();
    if probe.is_ok_and(|probe| probe.status.success()) {
        let blocked = SigSet::from(Signal::SIGHUP).thread_block();
        blocked.map_err(|error| ctrlc::Error::System(error.into()))?;
    }
    Ok(())
}

fn on_signal() {
    let is_repeated = REQUESTED.swap(true, Ordering::SeqCst);
    if DEFERRED.load(Ordering::SeqCst) && !is_repeated {
        return;
    }
    // Read the progress first, since a step looks finished once its child process is killed.
    let state = progress::state();
    // Both locks stay held, so nothing new is started before the process ends.
    let _children = children::kill_all();
    let _drafts = write::discard_drafts();
    if let Some(state) = state {
        let past_the_bar = if io::stderr().is_terminal() { "\n" } else { "" };
        // There is nowhere left to report a failure to.
        let _ = writeln!(io::stderr(), "{past_the_bar}Cancelled after {state}.");
    }
    std::process::exit(EXIT_STATUS.into());
}

/// Lets the caller poll `requested` and save its work. A second Ctrl-C still stops at once.
pub fn defer() {
    DEFERRED.store(true, Ordering::SeqCst);
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}
