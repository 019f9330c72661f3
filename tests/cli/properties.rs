//! Seeded property tests. The oracle is Cedar's own authorizer, or a plain run of `test`.

mod cedar;
mod diff;
mod evaluation;
mod mutation;
mod rulegate;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

/// The same values on every run.
fn samples<S: Strategy>(strategy: S, count: usize) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn one_of(choices: &'static [&'static str]) -> impl Strategy<Value = String> + Clone {
    proptest::sample::select(choices).prop_map(str::to_owned)
}
