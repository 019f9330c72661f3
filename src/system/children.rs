//! Child processes that never outlive the run.

use std::io;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};

static RUNNING: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// A child process which is killed, with all that it started, on drop and on Ctrl-C.
pub(crate) struct Supervised(pub(crate) Child);

impl Supervised {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let mut running = running();
        let child = command.spawn()?;
        running.push(child.id());
        Ok(Self(child))
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        let id = self.0.id();
        kill_group(id);
        running().retain(|other| *other != id);
        // Either fails only if the child is already gone.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(super) fn kill_all() -> MutexGuard<'static, Vec<u32>> {
    let running = running();
    running.iter().copied().for_each(kill_group);
    running
}

fn running() -> MutexGuard<'static, Vec<u32>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
fn kill_group(leader: u32) {
    use nix::sys::signal::{Signal, killpg};
    let _ = killpg(nix::unistd::Pid::from_raw(leader.cast_signed()), Signal::SIGKILL);
}

/// Elsewhere, Ctrl-C reaches every process on the console by itself.
#[cfg(not(unix))]
fn kill_group(_leader: u32) {}
