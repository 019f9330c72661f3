//! Puts a question to `cvc5` through Cedar's symbolic compiler, one process for each question.

use std::io::{self, Read, Write};
use std::pin::pin;
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock, mpsc};
use std::task::{self, Poll, Waker};
use std::time::Duration;

use cedar_policy::RequestEnv;
use cedar_policy_symcc::solver::{Decision, DecisionWithModel, Solver, SolverError};
use cedar_policy_symcc::{CedarSymCompiler, CompiledPolicySet, CompiledSchema, Env};

use crate::cedar::engine::policy::{Policy, standalone};
use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::{RequestType, Schema};
use crate::cedar::engine::store::{EntityData, PatchedStore, Store};
use crate::cedar::official::{CedarPolicySet, CedarRequest, Context, Entities, PolicyID};
use crate::input::{Category, Code, Diagnostic};
use crate::system::children::Supervised;

/// In the solver's own units of work, so that where it gives up does not depend on the machine.
const EFFORT: &str = "--rlimit-per=5000000";
/// Only for a solver that hangs.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const MOST_OUTPUT: u64 = 64 << 20;

/// Checks once that the solver starts, and that it can tell true from false.
pub(super) fn check_installed() -> Result<(), Diagnostic> {
    static RESULT: OnceLock<Result<(), Diagnostic>> = OnceLock::new();
    let check = || {
        let error = |code, message| Diagnostic::new(Category::Analysis, code, message);
        let answers =
            |claim: &str| run(format!("(set-logic ALL)\n(assert {claim})\n(check-sat)\n").into());
        match answers("true").and_then(|first| Ok([first, answers("false")?])) {
            Ok([first, second]) if first.starts_with("sat") && second.starts_with("unsat") => {
                Ok(())
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(error(
                Code::SolverMissing,
                "a proof needs the solver `cvc5`, which was not found",
            )
            .help("install it (`apt-get install cvc5`), or set `CVC5` to its path")),
            _ => Err(error(
                Code::SolverFailed,
                "the solver `cvc5` does not answer a trivial question",
            )
            .help("check the program that `CVC5` or the PATH names")),
        }
    };
    RESULT.get_or_init(check).clone()
}

/// A request of this type that the first policies allow and the second do not, with the solver's
/// entities laid over `store`. Nothing if there is none; an error if that is not known.
pub(super) fn allowed_only_by_first(
    schema: &Schema,
    kind: &RequestType,
    sides: [&[Policy]; 2],
    store: &Arc<Store>,
) -> Result<Option<Request>, String> {
    let request_type = RequestEnv::new(
        kind.principal.clone().into(),
        kind.action.clone().into(),
        kind.resource.clone().into(),
    );
    let failed = |error: cedar_policy_symcc::err::Error| match error {
        cedar_policy_symcc::err::Error::SolverUnknown => "the solver gave up".to_owned(),
        other => format!("the solver failed: {other}"),
    };
    let compile = || CompiledSchema::new(&schema.declared().clone().into()).map_err(failed);
    let compiled_schema = schema.compiled.get_or_init(compile).as_ref().map_err(String::clone)?;
    let [first, second] = sides.map(|policies| {
        let numbered = policies
            .iter()
            .enumerate()
            .map(|(index, it)| standalone(&it.policy, PolicyID::from_string(index.to_string())));
        let set = CedarPolicySet::try_from_iter(numbered).map_err(|error| error.to_string())?;
        CompiledPolicySet::compile(&set.into(), &request_type, compiled_schema).map_err(failed)
    });
    let (first, second) = (first?, second?);
    let mut compiler = CedarSymCompiler::new(Cvc5::default()).map_err(failed)?;
    // `Cvc5` blocks instead of waiting, so the future is done when first polled.
    match pin!(compiler.check_implies_with_counterexample_opt(&first, &second))
        .poll(&mut task::Context::from_waker(Waker::noop()))
    {
        Poll::Ready(answer) => answer
            .map_err(failed)?
            .map(|model| query(&model, store).ok_or("the solver's answer is incomplete".into()))
            .transpose(),
        Poll::Pending => Err("the solver did not finish".into()),
    }
}

fn query(model: &Env, store: &Arc<Store>) -> Option<Request> {
    let (request, entities): (&CedarRequest, &Entities) =
        (model.request.as_ref(), model.entities.as_ref());
    let Context::Value(context) = request.context()? else { return None };
    let [principal, action, resource] = [request.principal(), request.action(), request.resource()]
        .map(|it| it.uid().cloned().map(Arc::new));
    let mut patched = PatchedStore::new(store);
    // Actions are as the store has them, unless it lacks one that is in a group.
    for entity in entities.iter().filter(|it| {
        !it.uid().is_action() || store.get(it.uid()).is_none() && it.ancestors().next().is_some()
    }) {
        let mut parents: Vec<_> = entity.ancestors().cloned().collect();
        parents.sort();
        patched.set(entity.uid(), EntityData { parents, ..EntityData::of(entity) });
    }
    Some(Request {
        scope: [principal?, action?, resource?],
        context: Arc::clone(context),
        store: patched,
    })
}

#[derive(Default)]
struct Cvc5 {
    script: Vec<u8>,
}

impl Solver for Cvc5 {
    fn smtlib_input(&mut self) -> &mut (dyn tokio::io::AsyncWrite + Unpin + Send) {
        &mut self.script
    }

    async fn enable_models(&mut self) -> Result<(), SolverError> {
        self.script.extend(b"(set-option :produce-models true)\n");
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
        self.script.extend(b"(check-sat)\n(get-model)\n");
        let output = run(std::mem::take(&mut self.script))
            .map_err(|error| SolverError::Solver(error.to_string()))?;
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

fn run(script: Vec<u8>) -> io::Result<String> {
    let mut command =
        Command::new(std::env::var_os("CVC5").filter(|it| !it.is_empty()).unwrap_or("cvc5".into()));
    command
        .args(["--lang", "smt", EFFORT])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut solver = Supervised::spawn(&mut command)?;
    let (mut stdin, stdout) =
        solver.0.stdin.take().zip(solver.0.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = mpsc::channel();
    // A solver that stops reading shows in what it prints.
    std::thread::spawn(move || stdin.write_all(&script));
    std::thread::spawn(move || sender.send(io::read_to_string(stdout.take(MOST_OUTPUT))));
    receiver
        .recv_timeout(TIME_LIMIT)
        .map_err(|_| io::Error::other(format!("no answer in {} s", TIME_LIMIT.as_secs())))?
}
