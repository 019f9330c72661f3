//! One process of an engine, which answers a line with a line.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStderr, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender, TryRecvError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use precedent_base::input::limits;
use precedent_base::system::children::Supervised;
use precedent_base::system::interrupt;

/// How many bytes of each end of stderr are kept. Some languages say first why they crashed, and
/// some last.
const STDERR_KEPT: usize = 2_000;
const LEFT_OUT: &[u8] = "\n[…]\n".as_bytes();
/// How soon Ctrl-C is noticed.
const POLL: Duration = Duration::from_millis(50);

/// A running engine. Each pipe has a thread, since any of them can block for ever.
pub(super) struct Process {
    child: Supervised,
    messages: Sender<String>,
    lines: Receiver<Vec<u8>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_reader: JoinHandle<()>,
}

impl Process {
    pub(super) fn start(command_line: &str) -> io::Result<Self> {
        let mut command = shell(command_line);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = Supervised::spawn(&mut command)?;
        let pipes = (child.0.stdin.take(), child.0.stdout.take(), child.0.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(errors)) = pipes else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (messages, to_write) = mpsc::channel::<String>();
        thread::spawn(move || to_write.iter().try_for_each(|it| stdin.write_all(it.as_bytes())));
        let (line_sender, lines) = mpsc::sync_channel(0);
        thread::spawn(move || read_lines(stdout, &line_sender));
        let stderr = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&stderr);
        let stderr_reader = thread::spawn(move || keep_both_ends(errors, &kept));
        Ok(Self { child, messages, lines, stderr, stderr_reader })
    }

    /// False if it has ended, or has printed a line that would be taken for the next answer.
    pub(super) fn is_waiting(&self) -> bool {
        self.lines.try_recv() == Err(TryRecvError::Empty)
    }

    /// The error completes a sentence that starts with "the engine".
    pub(super) fn ask(&self, message: String, timeout: Duration) -> Result<Vec<u8>, String> {
        // If it has stopped reading, that shows in the reply.
        let _ = self.messages.send(message);
        let started = Instant::now();
        while started.elapsed() < timeout && !interrupt::requested() {
            match self.lines.recv_timeout(POLL.min(timeout)) {
                Ok(line) if line.len() as u64 > limits::ENGINE_REPLY_BYTES => {
                    let limit = limits::ENGINE_REPLY_BYTES >> 20;
                    return Err(format!("printed more than the limit of {limit} MiB on one line"));
                }
                Ok(line) => return Ok(line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err("exited without an answer".into());
                }
            }
        }
        Err(format!("timed out after {} s without an answer", timeout.as_secs_f64()))
    }

    pub(super) fn clear_stderr(&self) {
        self.stderr.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// Kills it, and returns what it wrote to stderr since its last answer.
    pub(super) fn stop(self) -> String {
        // An engine that is dying may close stdout before it has said why.
        if self.lines.try_recv() == Err(TryRecvError::Disconnected) {
            wait_for(&self.stderr_reader, Duration::from_millis(200));
        }
        drop(self.child);
        wait_for(&self.stderr_reader, Duration::from_millis(500));
        let stderr = self.stderr.lock().unwrap_or_else(PoisonError::into_inner);
        String::from_utf8_lossy(&stderr).into_owned()
    }
}

#[cfg(not(windows))]
fn shell(command_line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", command_line]);
    command
}

/// `cmd` does not undo the escapes that `arg` would add. With `/S` it takes off just the outer quotes.
#[cfg(windows)]
fn shell(command_line: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut command = Command::new("cmd");
    command.args(["/D", "/S", "/C"]).raw_arg(format!("\"{command_line}\""));
    command
}

fn read_lines(stdout: ChildStdout, lines: &SyncSender<Vec<u8>>) {
    let mut stdout = BufReader::new(stdout);
    loop {
        let mut line = Vec::new();
        let read =
            stdout.by_ref().take(limits::ENGINE_REPLY_BYTES + 1).read_until(b'\n', &mut line);
        if !matches!(read, Ok(1..)) || lines.send(line).is_err() {
            return;
        }
    }
}

fn keep_both_ends(mut stderr: ChildStderr, kept: &Mutex<Vec<u8>>) {
    let mut chunk = [0; 8192];
    while let Ok(length @ 1..) = stderr.read(&mut chunk) {
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend(&chunk[..length]);
        if kept.len() > 2 * STDERR_KEPT + LEFT_OUT.len() {
            let end = kept.len() - STDERR_KEPT;
            kept.splice(STDERR_KEPT..end, LEFT_OUT.iter().copied());
        }
    }
}

fn wait_for(thread: &JoinHandle<()>, most: Duration) {
    let started = Instant::now();
    while !thread.is_finished() && started.elapsed() < most {
        thread::sleep(Duration::from_millis(2));
    }
}
