//! Runs the solver: one process for each script, so that no answer depends on an earlier one.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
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

/// The versions of cvc5 that count their work differently.
#[derive(Clone, Copy, Debug)]
pub enum Version {
    V1_0,
    /// 1.4.2 counts each rewriting step twice. Other versions get the same allowance.
    Later,
}

/// The version of the solver. Fails unless it starts, and can tell true from false.
pub fn detect() -> io::Result<Version> {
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

/// What the solver prints for a script.
pub fn run(script: String, version: Version) -> io::Result<String> {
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
