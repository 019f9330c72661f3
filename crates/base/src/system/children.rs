//! Child processes that never outlive the run.

use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A watchdog script. Its input closes when we exit, even by SIGKILL, and it then kills the process
/// groups on the last line that it read.
const GUARDIAN: &str = "while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- -$group; done";

static RUNNING: Mutex<Running> = Mutex::new(Running { ids: Vec::new(), guardian: None });

/// The children that have not been waited for.
#[derive(Debug)]
pub(super) struct Running {
    ids: Vec<u32>,
    guardian: Option<Child>,
}

/// A child process which is killed, with all that it started, on drop and when we end in any way.
#[derive(Debug)]
pub struct Supervised(pub Child);

impl Supervised {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut running = running();
        let child = in_own_group(command).spawn()?;
        running.ids.push(child.id());
        running.tell_guardian();
        Ok(Self(child))
    }

    /// The exit status of a child that is ending.
    pub fn status_soon(&mut self) -> Option<i32> {
        for _ in 0..200 {
            if let Some(status) = self.0.try_wait().ok()? {
                return status.code();
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        None
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        let id = self.0.id();
        kill_group(id);
        {
            let mut running = running();
            running.ids.retain(|other| *other != id);
            running.tell_guardian();
        }
        // Either fails only if the child is already gone.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Running {
    /// Without a guardian, children are still killed on every exit that we see.
    fn tell_guardian(&mut self) {
        if cfg!(unix) && self.guardian.is_none() {
            let mut command = Command::new("/bin/sh");
            command
                .args(["-c", GUARDIAN])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            self.guardian = in_own_group(&mut command).spawn().ok();
        }
        if let Some(input) = self.guardian.as_mut().and_then(|guardian| guardian.stdin.as_mut()) {
            let ids: Vec<String> = self.ids.iter().map(ToString::to_string).collect();
            let _ = input.write_all((ids.join(" ") + "\n").as_bytes());
        }
    }
}

/// No new child is started while the result is held.
pub(super) fn kill_all() -> MutexGuard<'static, Running> {
    let mut running = running();
    for id in std::mem::take(&mut running.ids) {
        kill_group(id);
    }
    if running.guardian.is_some() {
        running.tell_guardian();
    }
    running
}

fn running() -> MutexGuard<'static, Running> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn in_own_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}

#[cfg(unix)]
fn kill_group(leader: u32) {
    use nix::sys::signal::{Signal, killpg};
    let _ = killpg(nix::unistd::Pid::from_raw(leader.cast_signed()), Signal::SIGKILL);
}

/// Windows has no process groups to signal, but `taskkill` can end a whole tree.
#[cfg(not(unix))]
fn kill_group(leader: u32) {
    let mut command = Command::new("taskkill");
    command
        .args(["/T", "/F", "/PID", &leader.to_string()])
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let _ = command.status();
}
