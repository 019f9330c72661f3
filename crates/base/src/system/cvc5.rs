//! Runs the solver: one process for each script, so that no answer depends on an earlier one.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::time::Duration;

use super::children::Supervised;

const OPTIONS: [&str; 3] = ["--lang", "smt", "--strings-exp"];
/// In the solver's own units of work, so that where it gives up does not depend on the machine.
const MOST_EFFORT: usize = 5_000_000;
/// The work of turning one such operation into a circuit, as measured on cvc5 1.0.3.
const CIRCUITS: [(&str, usize); 4] =
    [("(bvsdiv ", 230_000), ("(bvsrem ", 230_000), ("(bvsmod ", 230_000), ("(bvmul ", 70_000)];
/// Only for a solver that hangs.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const MOST_OUTPUT: u64 = 64 << 20;
/// The program that the Python package's `prove` extra installs.
const PACKAGED: &str = "precedent-cvc5";
/// How that program, like a shell, says that there is no solver.
const NOT_INSTALLED: i32 = 127;

/// What the solver printed, or why it could not.
type Reply = Result<Arc<str>, String>;

/// The program cvc5, and the answers that it has given so far.
#[derive(Debug, Default)]
pub struct Solver {
    version: OnceLock<Result<Version, Unavailable>>,
    /// By the hash of the script.
    answers: Mutex<BTreeMap<[u8; 20], Arc<OnceLock<Reply>>>>,
}

/// Why the solver cannot be used.
#[derive(Clone, Copy, Debug)]
pub enum Unavailable {
    Missing,
    Broken,
}

/// The versions of cvc5 that count their work differently.
#[derive(Clone, Copy, Debug)]
enum Version {
    V1_0,
    /// 1.4.2 counts each rewriting step twice. Other versions get the same allowance.
    Later,
}

impl Solver {
    /// Fails unless the solver starts, and can tell true from false.
    pub fn check_installed(&self) -> Result<(), Unavailable> {
        self.version().map(drop)
    }

    fn version(&self) -> Result<Version, Unavailable> {
        *self.version.get_or_init(|| match detect() {
            Ok(version) => Ok(version),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(Unavailable::Missing),
            Err(_) => Err(Unavailable::Broken),
        })
    }

    /// Runs a script, unless it has been run before.
    pub fn answer(&self, script: String) -> Reply {
        let key = sha1_smol::Sha1::from(&script).digest().bytes();
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = Arc::clone(answers.entry(key).or_default());
        drop(answers);
        let version = self.version().map_err(|_| "it cannot be run")?;
        let run = || run(script, version).map(Arc::from).map_err(|error| error.to_string());
        answer.get_or_init(run).clone()
    }
}

fn detect() -> io::Result<Version> {
    let answer = |claim: &str| {
        let script =
            format!("(set-logic ALL)\n(assert {claim})\n(check-sat)\n(get-info :version)\n");
        run(script, Version::Later)
    };
    let first = answer("true")?;
    if !first.starts_with("sat") || !answer("false")?.starts_with("unsat") {
        return Err(io::ErrorKind::InvalidData.into());
    }
    Ok(if first.contains("\"1.0.") { Version::V1_0 } else { Version::Later })
}

/// A unit of work takes a hundred times as long in a large circuit, and cvc5 1.0.3 ignores
/// `--rweight`. So such a script gets what building its circuits takes, and only a little more.
fn effort(script: &str, version: Version) -> usize {
    const FOR_SEARCHING: usize = 30_000;
    const FOR_EACH_BYTE: usize = 20;
    let circuits: usize =
        CIRCUITS.iter().map(|(operator, work)| script.matches(operator).count() * work).sum();
    let scale = match version {
        Version::V1_0 => 1,
        Version::Later => 2,
    };
    if circuits == 0 {
        return MOST_EFFORT * scale;
    }
    (MOST_EFFORT * scale).min(circuits * scale + script.len() * FOR_EACH_BYTE + FOR_SEARCHING)
}

fn start(effort: usize) -> io::Result<Supervised> {
    let spawn = |program: &Path| {
        let mut command = Command::new(program);
        command.args(OPTIONS).arg(format!("--rlimit-per={effort}"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Supervised::spawn(&mut command)
    };
    if let Some(named) = std::env::var_os("CVC5").filter(|name| !name.is_empty()) {
        return spawn(named.as_ref());
    }
    match spawn("cvc5".as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let name = format!("{PACKAGED}{}", std::env::consts::EXE_SUFFIX);
            spawn(&std::env::current_exe()?.canonicalize()?.with_file_name(name))
        }
        result => result,
    }
}

fn run(script: String, version: Version) -> io::Result<String> {
    let mut solver = start(effort(&script, version))?;
    let (mut stdin, stdout) =
        solver.0.stdin.take().zip(solver.0.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = mpsc::channel();
    // A solver that stops reading shows in what it prints.
    std::thread::spawn(move || stdin.write_all(script.as_bytes()));
    std::thread::spawn(move || sender.send(io::read_to_string(stdout.take(MOST_OUTPUT))));
    let timed_out = |_| io::Error::other(format!("no answer in {} s", TIME_LIMIT.as_secs()));
    let output = receiver.recv_timeout(TIME_LIMIT).map_err(timed_out)??;
    if output.is_empty() && solver.status_soon() == Some(NOT_INSTALLED) {
        return Err(io::ErrorKind::NotFound.into());
    }
    Ok(output)
}
