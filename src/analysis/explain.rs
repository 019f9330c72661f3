//! The decision on one request, with the reasons for it.

use precedent_base::input::{Diagnostic, ErrorList};
use precedent_base::model::{Decision, Explanation, FileInfo, Focus, RequestNames, Suite};

use super::run::Runner;
use crate::language::Prove;

/// The result of `explain`.
#[derive(Debug)]
pub(crate) struct Explained {
    /// The test's id. `None` for a request that is no test.
    pub(crate) id: Option<String>,
    pub(crate) info: Option<FileInfo>,
    pub(crate) result: Result<ExplainedTest, ErrorList>,
}

/// A test and its decision. Only one decided request has an explanation.
#[derive(Debug)]
pub(crate) struct ExplainedTest {
    pub(crate) request: Option<RequestNames>,
    pub(crate) decision: Decision,
    pub(crate) explanation: Option<Explanation>,
}

pub(crate) fn explain<P: Prove>(
    suite: &Suite<P>,
    case: usize,
) -> Result<ExplainedTest, Diagnostic> {
    Ok(ExplainedTest {
        request: suite.cases[case].request.clone(),
        decision: Runner::new(suite).answer(case)?,
        explanation: suite.request(case).map(|it| suite.policies.explain(it, Focus::EveryPolicy)),
    })
}
