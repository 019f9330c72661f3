//! Seeded property tests. The oracles are Cedar's authorizer, its symbolic compiler, and `test`.
//!
//! `PRECEDENT_SEED=N cargo test properties -- --include-ignored` tries other cases. Tests with
//! `known` in their name use no seed: they show that each kind of result occurs, which random cases
//! cannot promise.

mod cedar;
mod diff;
mod evaluation;
mod for_all;
mod gate;
mod mutation;
mod no_schema;
mod pairs;
mod proofs;
mod questions;
mod rulegate;
#[cfg(unix)]
mod shrinking;
mod stacks;
mod tool_schemas;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestError, TestRunner};

use crate::project::Project;

const DEFAULT_SEED: u64 = 0;

/// Each step of shrinking runs the binary. `PROPTEST_MAX_SHRINK_ITERS` can lower this.
const MOST_SHRINKING_STEPS: u32 = 150;

fn seed() -> u64 {
    number_in("PRECEDENT_SEED").unwrap_or(DEFAULT_SEED)
}

fn number_in(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{variable} is not a whole number")))
}

fn runner(seed: u64, cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        max_shrink_iters: Config::default().max_shrink_iters.min(MOST_SHRINKING_STEPS),
        failure_persistence: None,
        ..Config::default()
    })
}

/// Checks a property on random cases, each in a new project. A case that fails is shrunk, and its
/// files are kept.
fn check<S: Strategy>(
    cases: u32,
    new_project: fn() -> Project,
    strategy: S,
    property: impl Fn(&Project, &S::Value) -> TestCaseResult,
) {
    if let Err(why) = check_seed(seed(), cases, new_project, strategy, property) {
        panic!("{why}");
    }
}

fn check_seed<S: Strategy>(
    seed: u64,
    cases: u32,
    new_project: fn() -> Project,
    strategy: S,
    property: impl Fn(&Project, &S::Value) -> TestCaseResult,
) -> Result<(), String> {
    match runner(seed, cases).run(&strategy, |case| property(&new_project(), &case)) {
        Ok(()) => Ok(()),
        Err(TestError::Abort(why)) => Err(format!("with PRECEDENT_SEED={seed}: {why}")),
        Err(TestError::Fail(why, smallest)) => {
            let project = new_project();
            let _ = property(&project, &smallest);
            Err(format!(
                "with PRECEDENT_SEED={seed}: {why}
{}",
                keep(&project)
            ))
        }
    }
}

/// Checks one case that was written by hand.
fn check_known(name: &str, project: &Project, property: impl Fn(&Project) -> TestCaseResult) {
    if let Err(why) = property(project) {
        panic!("{name}: {why}\n{}", keep(project));
    }
}

/// Copies a project to a lasting folder, and says where.
fn keep(project: &Project) -> String {
    let name = project.root.file_name().unwrap().to_str().unwrap();
    let kept = Project::in_target(&format!("failed/{name}"));
    format!("The case is in {}", kept.copy(&project.root, ".").root.display())
}

fn samples<S: Strategy>(seed: u64, strategy: S, count: usize) -> Vec<S::Value> {
    let mut runner = runner(seed, 0);
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn one_of(choices: &'static [&'static str]) -> impl Strategy<Value = String> + Clone {
    proptest::sample::select(choices).prop_map(str::to_owned)
}
