//! Another Cedar implementation, run as a child process that answers a line with a line.

use foldhash::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use rayon::prelude::*;

use super::protocol::{self, BatchAnswers};
use crate::cedar::engine::project::Project;
use crate::cedar::formats::protocol::{Batch, batches};
use crate::input::{Category, Code, Diagnostic, Private, limits};
use crate::model::{Answers, Case, Check, Decision, Errors, Suite};
use crate::system::children::Supervised;

/// How much of the end of an engine's stderr is shown.
const STDERR_BYTES: usize = 2_000;
/// More is kept, so that a value is taken out before the cut can split it.
const STDERR_KEPT: usize = 64 * STDERR_BYTES;

/// What is unchecked in a test that the engine is never asked.
pub(crate) const NOT_ASKED: &str = "`forAll` is decided by the solver and not by the engine, in";
const NO_VALIDATION: &str = "the engine does not validate policies, which leaves out";
const NO_ERROR_IDS: &str = "the engine counts errors but does not name the policies, in";
const NO_REJECTED_PART: &str = "the engine does not say which part of a request it rejects, in";

/// A command that starts the implementation, and those of its processes that are waiting for work.
pub(crate) struct Engine {
    command: String,
    timeout: Duration,

    /// Each worker takes one, or starts one.
    idle: Mutex<Vec<Process>>,
}

impl Engine {
    pub(crate) fn new(command: &str, timeout: Duration) -> Self {
        Self { command: command.to_owned(), timeout, idle: Mutex::default() }
    }

    pub(crate) fn answers(&self, suite: &Suite<Project>, selected: &[usize]) -> Answers {
        let batches = batches(suite, selected);
        let replies: Vec<_> =
            batches.par_iter().flat_map_iter(|batch| self.answer(batch, &suite.cases).0).collect();
        let sent: HashSet<usize> = replies.iter().map(|(case, _)| *case).collect();
        let mut answers = Answers::default();
        let mut unchecked = |what| *answers.unchecked.entry(what).or_default() += 1;
        for (case, answer) in replies {
            let expect = &suite.cases[case].expect;
            match &answer {
                None => unchecked(NO_VALIDATION),
                Some(Ok(_)) if expect.rejected_at.is_some() => unchecked(NO_REJECTED_PART),
                Some(Ok(Decision { errors: Errors::Counted(1..), .. }))
                    if expect.errors.names().is_some() =>
                {
                    unchecked(NO_ERROR_IDS)
                }
                Some(_) => {}
            }
            answers.given.extend(answer.map(|answer| (case, answer)));
        }
        for case in selected.iter().filter(|case| !sent.contains(case)) {
            if let Check::Claim(_) = suite.checks[*case] {
                unchecked(NOT_ASKED);
            }
            answers.left.push(*case);
        }
        answers
    }

    /// A process that misbehaves fails the batch and is killed. The next batch gets a new one.
    pub(crate) fn answer(&self, batch: &Batch<'_>, cases: &[Case]) -> BatchAnswers {
        let message: Arc<str> = ((batch.message)() + "\n").into();
        let private = |text: &str| protocol::redact(text, &message);
        let reused = self
            .idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop()
            .filter(Process::is_waiting);
        let process = match reused.map_or_else(|| Process::start(&self.command), Ok) {
            Ok(process) => process,
            Err(error) => {
                let message = format!("the engine cannot be started: {error}");
                return BatchAnswers::failed(
                    batch,
                    &Diagnostic::new(Category::Analysis, Code::EngineFailed, message),
                );
            }
        };
        let answers = process
            .ask(&message, self.timeout)
            .and_then(|line| protocol::read(&line, batch, cases, &private));
        match answers {
            Ok(answers) => {
                process.stderr.lock().unwrap_or_else(PoisonError::into_inner).clear();
                self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(process);
                answers
            }
            Err(what) => {
                let stderr = process.stop();
                let describe = |stderr: &str| {
                    let tail = &stderr
                        [stderr.ceil_char_boundary(stderr.len().saturating_sub(STDERR_BYTES))..];
                    let label = if tail.is_empty() { "" } else { "; its stderr:\n" };
                    format!("the engine {what}{label}{tail}")
                };
                let mut error = Diagnostic::new(
                    Category::Analysis,
                    Code::EngineFailed,
                    describe(&private(stderr.trim())),
                );
                error.with_values = Some(Private::new(describe(stderr.trim())));
                BatchAnswers::failed(batch, &error)
            }
        }
    }
}

struct Process {
    child: Supervised,
    messages: Sender<Arc<str>>,
    lines: Receiver<Vec<u8>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_reader: JoinHandle<()>,
}

impl Process {
    fn start(command_line: &str) -> io::Result<Self> {
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let mut command = Command::new(shell);
        command
            .args([flag, command_line])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = Supervised::spawn(&mut command)?;
        let pipes = (child.0.stdin.take(), child.0.stdout.take(), child.0.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(mut errors)) = pipes else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        // Each pipe has a thread, since any of them can block for ever.
        let (messages, to_write) = mpsc::channel::<Arc<str>>();
        std::thread::spawn(move || {
            to_write.iter().try_for_each(|message| stdin.write_all(message.as_bytes()))
        });
        let (line_sender, lines) = mpsc::sync_channel(0);
        std::thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            let mut next = || {
                let mut line = Vec::new();
                let length = stdout
                    .by_ref()
                    .take(limits::ENGINE_REPLY_BYTES + 1)
                    .read_until(b'\n', &mut line);
                length.is_ok_and(|length| length > 0).then_some(line)
            };
            while next().is_some_and(|line| line_sender.send(line).is_ok()) {}
        });
        let stderr = Arc::new(Mutex::new(Vec::new()));
        let tail = Arc::clone(&stderr);
        let stderr_reader = std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = errors.read(&mut chunk) {
                let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
                tail.extend(&chunk[..length]);
                let excess = tail.len().saturating_sub(STDERR_KEPT);
                tail.drain(..excess);
            }
        });
        Ok(Self { child, messages, lines, stderr, stderr_reader })
    }

    /// False if it has ended, or has printed a line that would be taken for the next answer.
    fn is_waiting(&self) -> bool {
        self.lines.try_recv() == Err(mpsc::TryRecvError::Empty)
    }

    fn ask(&self, message: &Arc<str>, timeout: Duration) -> Result<Vec<u8>, String> {
        // If it has stopped reading, that shows in the reply.
        let _ = self.messages.send(Arc::clone(message));
        match self.lines.recv_timeout(timeout) {
            Ok(line) if line.len() as u64 > limits::ENGINE_REPLY_BYTES => Err(format!(
                "printed more than the limit of {} MiB on one line",
                limits::ENGINE_REPLY_BYTES >> 20
            )),
            Ok(line) => Ok(line),
            Err(RecvTimeoutError::Timeout) => {
                Err(format!("timed out: it gave no answer in {} s", timeout.as_secs_f64()))
            }
            Err(RecvTimeoutError::Disconnected) => Err("exited without an answer".into()),
        }
    }

    /// Kills it, and returns its last words.
    fn stop(self) -> String {
        let wait_for_stderr = |most: u32| {
            (0..most)
                .take_while(|_| !self.stderr_reader.is_finished())
                .for_each(|_| std::thread::sleep(Duration::from_millis(2)));
        };
        // An engine that is dying may close stdout before it has said why.
        if self.lines.try_recv() == Err(mpsc::TryRecvError::Disconnected) {
            wait_for_stderr(100);
        }
        drop(self.child);
        wait_for_stderr(250);
        String::from_utf8_lossy(&self.stderr.lock().unwrap_or_else(PoisonError::into_inner))
            .into_owned()
    }
}
