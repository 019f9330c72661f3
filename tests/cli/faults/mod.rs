//! Deliberately wrong Cedar engines, to measure how many porting mistakes a corpus exposes.
//!
//! There is one interpreter, in which faults can be switched on. The faults come from the
//! language's semantics and know nothing of how corpora are generated.

mod authorizer;
mod catalogue;
mod corpus;
pub mod engine;
pub mod erratic;
mod extensions;
mod interpreter;
mod pattern;
pub mod reading;
mod time;
mod validator;
mod value;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use catalogue::Fault;
use corpus::Test;
use rayon::prelude::*;

/// What a corpus says about the correct engine and the faulty ones.
#[derive(Debug)]
pub struct Findings {
    /// How many test files were found.
    pub tests: usize,
    /// Tests that cannot be loaded or that the fault-free engine fails, each with the cause.
    pub false_alarms: Vec<String>,
    /// Faults that fail at least one test.
    pub exposed: Vec<String>,
    /// Faults that pass every test.
    pub missed: Vec<String>,
}

/// Runs every integration test under `root` with no fault, then with each fault in turn.
pub fn examine(root: &Path) -> Findings {
    let exposed: Vec<_> = Fault::ALL.iter().map(|_| AtomicBool::new(false)).collect();
    // Unoptimised recursion over a deep expression can outgrow a thread's default stack.
    let pool = rayon::ThreadPoolBuilder::new().stack_size(32 << 20).build();
    let alarms: Vec<Option<String>> = pool.expect("threads can be started").install(|| {
        corpus::json_files(root)
            .par_iter()
            .filter_map(|path| {
                let outcome = Test::load(root, path)?.and_then(|test| try_faults(&test, &exposed));
                let name = path.strip_prefix(root).unwrap_or(path).display();
                Some(outcome.err().map(|cause| format!("{name}: {cause}")))
            })
            .collect()
    });
    let names = |wanted: bool| {
        let faults = Fault::ALL.iter().zip(&exposed);
        faults
            .filter(|(_, exposed)| exposed.load(Ordering::Relaxed) == wanted)
            .map(|(fault, _)| fault.name().to_owned())
            .collect()
    };
    Findings {
        tests: alarms.len(),
        false_alarms: alarms.into_iter().flatten().collect(),
        exposed: names(true),
        missed: names(false),
    }
}

fn try_faults(test: &Test, exposed: &[AtomicBool]) -> Result<(), String> {
    // A wrong expectation would fail every engine, and so seem to expose every fault.
    run(test, None)?;
    for (&fault, exposed) in Fault::ALL.iter().zip(exposed) {
        if !exposed.load(Ordering::Relaxed) && run(test, Some(fault)).is_err() {
            exposed.store(true, Ordering::Relaxed);
        }
    }
    Ok(())
}

/// Fails with the first difference between the engine's answers and the test's.
fn run(test: &Test, fault: Option<Fault>) -> Result<(), String> {
    if validator::accepts(&test.validation_errors, fault) != test.should_validate {
        return Err(format!("`shouldValidate` is not {}", test.should_validate));
    }
    for (index, (request, expected)) in test.cases.iter().enumerate() {
        let engine = interpreter::Interpreter {
            request,
            entities: test.entities.as_ref(),
            faults: fault.as_slice(),
        };
        let actual = authorizer::authorize(&engine, &test.policies);
        if actual != *expected {
            return Err(format!("request {index}: expected {expected:?}, got {actual:?}"));
        }
    }
    Ok(())
}
