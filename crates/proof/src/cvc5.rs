//! Hands SymCC's scripts to the solver, and reads its verdicts.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cedar_policy_symcc::solver::{Decision, DecisionWithModel, Solver as SymccSolver, SolverError};
use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::system::cvc5::{self, Version};

/// What the solver printed, or why it could not.
type Reply = Result<Arc<str>, String>;

/// The program cvc5, and the answers that it has given so far.
#[derive(Debug, Default)]
pub struct Solver {
    version: OnceLock<Result<Version, ErrorKind>>,
    /// By the hash of the script.
    answers: Mutex<BTreeMap<[u8; 20], Arc<OnceLock<Reply>>>>,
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
    pub(crate) fn version(&self) -> Result<Version, Diagnostic> {
        let error = |code, message| Diagnostic::new(Category::Analysis, code, message);
        match self.version.get_or_init(|| cvc5::detect().map_err(|cause| cause.kind())) {
            Ok(version) => Ok(*version),
            Err(ErrorKind::NotFound) => {
                let message = "a proof needs the solver `cvc5`, which was not found";
                let help = "install it (`apt-get install cvc5`, or the wheel's extra `[prove]`), \
                            or set `CVC5` to its path";
                Err(error(Code::SolverMissing, message).help(help))
            }
            Err(_) => {
                let message = "the solver `cvc5` does not answer a trivial question";
                let help = "check the program that `CVC5` or the PATH names";
                Err(error(Code::SolverFailed, message).help(help))
            }
        }
    }

    fn answer(&self, script: String) -> Reply {
        let key = sha1_smol::Sha1::from(&script).digest().bytes();
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = Arc::clone(answers.entry(key).or_default());
        drop(answers);
        let version = self.version().map_err(|error| error.message.clone())?;
        let run = || cvc5::run(script, version).map(Arc::from).map_err(|error| error.to_string());
        answer.get_or_init(run).clone()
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
        Err(SolverError::Solver("the kernel always asks for a model".into()))
    }

    async fn check_sat_with_model(&mut self) -> Result<DecisionWithModel, SolverError> {
        let mut script = without_comments(&String::from_utf8_lossy(&self.text));
        script += "(check-sat)\n(get-model)\n";
        let output = self.solver.answer(script).map_err(SolverError::Solver)?;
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
    let lines = script.split_inclusive('\n');
    lines.filter(|line| !line.starts_with(';') && *line != "(reset)\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_comment_is_left() {
        assert_eq!(without_comments("; x\r(assert false);\n(assert t1)\n"), "(assert t1)\n");
    }
}
