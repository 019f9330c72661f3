//! Runs the solver: one process for each script, so that no answer depends on an earlier one.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::time::Duration;

use cedar_policy_symcc::solver::{Decision, DecisionWithModel, Solver as SymccSolver, SolverError};
use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::system::children::Supervised;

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
    version: OnceLock<Result<Version, Diagnostic>>,
    /// By the hash of the script.
    answers: Mutex<BTreeMap<[u8; 20], Arc<OnceLock<Reply>>>>,
}

/// The versions of cvc5 that count their work differently.
#[derive(Clone, Copy, Debug)]
enum Version {
    V1_0,
    /// 1.4.2 counts each rewriting step twice. Other versions get the same allowance.
    Later,
}

/// Collects a script from Cedar's symbolic compiler.
#[derive(Debug)]
pub(crate) struct Script<'a> {
    solver: &'a Solver,
    text: Vec<u8>,
}

impl Solver {
    pub(crate) fn script(&self) -> Script<'_> {
        Script { solver: self, text: Vec::new() }
    }

    /// Fails unless the solver starts, and can tell true from false.
    pub(crate) fn check_installed(&self) -> Result<(), Diagnostic> {
        self.version().map(drop)
    }

    fn version(&self) -> Result<Version, Diagnostic> {
        self.version.get_or_init(ask_trivial_questions).clone()
    }

    fn answer(&self, script: String) -> Reply {
        let key = sha1_smol::Sha1::from(&script).digest().bytes();
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = Arc::clone(answers.entry(key).or_default());
        drop(answers);
        let version = self.version().map_err(|error| error.message.clone())?;
        answer
            .get_or_init(|| run(script, version).map(Arc::from).map_err(|error| error.to_string()))
            .clone()
    }
}

fn ask_trivial_questions() -> Result<Version, Diagnostic> {
    let error = |code, message| Diagnostic::new(Category::Analysis, code, message);
    let answer = |claim: &str| {
        let script =
            format!("(set-logic ALL)\n(assert {claim})\n(check-sat)\n(get-info :version)\n");
        run(script, Version::Later)
    };
    match answer("true").and_then(|first| Ok([first, answer("false")?])) {
        Ok([first, second]) if first.starts_with("sat") && second.starts_with("unsat") => {
            Ok(if first.contains("\"1.0.") { Version::V1_0 } else { Version::Later })
        }
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            let message = "a proof needs the solver `cvc5`, which was not found";
            let help = "install it (`apt-get install cvc5`, or the wheel's extra `[prove]`), or \
                        set `CVC5` to its path";
            Err(error(Code::SolverMissing, message).help(help))
        }
        _ => Err(error(Code::SolverFailed, "the solver `cvc5` does not answer a trivial question")
            .help("check the program that `CVC5` or the PATH names")),
    }
}

impl SymccSolver for Script<'_> {
    fn smtlib_input(&mut self) -> &mut (dyn tokio::io::AsyncWrite + Unpin + Send) {
        &mut self.text
    }

    async fn enable_models(&mut self) -> Result<(), SolverError> {
        self.text.extend(b"(set-option :produce-models true)\n");
        Ok(())
    }

    async fn check_sat(&mut self) -> Result<Decision, SolverError> {
        Ok(match self.check_sat_with_model().await? {
            DecisionWithModel::Sat { .. } => Decision::Sat,
            DecisionWithModel::Unsat => Decision::Unsat,
            DecisionWithModel::Unknown => Decision::Unknown,
        })
    }

    async fn check_sat_with_model(&mut self) -> Result<DecisionWithModel, SolverError> {
        let script = without_comments(&String::from_utf8_lossy(&std::mem::take(&mut self.text)));
        let output = self
            .solver
            .answer(script + "(check-sat)\n(get-model)\n")
            .map_err(SolverError::Solver)?;
        let (verdict, model) = output.split_once('\n').unwrap_or((&output, ""));
        match verdict.trim() {
            "sat" => Ok(DecisionWithModel::Sat { model: model.to_owned() }),
            "unsat" => Ok(DecisionWithModel::Unsat),
            "unknown" => Ok(DecisionWithModel::Unknown),
            "" => Err(SolverError::Solver("it stopped without an answer".into())),
            other => Err(SolverError::UnrecognizedSolverOutput(other.chars().take(200).collect())),
        }
    }
}

/// Comments hold the user's names unescaped, and a carriage return in one would end it. Without
/// them, questions that differ only in those names are also the same script.
fn without_comments(script: &str) -> String {
    script
        .split_inclusive('\n')
        .filter(|line| !line.starts_with(';') && *line != "(reset)\n")
        .collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_comment_is_left() {
        assert_eq!(without_comments("; x\r(assert false);\n(assert t1)\n"), "(assert t1)\n");
    }
}
