//! Hands SymCC's scripts to the solver, and reads its verdicts.

use cedar_policy_symcc::solver::{Decision, DecisionWithModel, Solver as SymccSolver, SolverError};
use precedent_base::system::cvc5::Solver;

/// Collects a script from Cedar's symbolic compiler.
pub(crate) struct Script<'a> {
    pub(crate) solver: &'a Solver,
    pub(crate) text: Vec<u8>,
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
