//! `mutate`: runs the tests as they are, and then each language's mutants.

use precedent_base::input::{Category, Code, Diagnostic, ErrorList};
use rayon::prelude::*;

use super::find::Tests;
use super::load::{AnySuite, Loaded};
use super::test;
use crate::analysis::coverage::Coverage;
use crate::analysis::mutation::{self, Campaign, Mutation, Options, Trial};
use crate::analysis::run::Run;

/// `settled` sees each trial once its status is final.
pub(crate) fn mutate(tests: &Tests, options: &Options, settled: &dyn Fn(&[Trial])) -> Mutation {
    let loaded: Vec<Loaded> = tests.load_all().collect();
    let mut mutation = Mutation {
        baseline: baseline(tests, &loaded, options),
        options: options.clone(),
        ..Mutation::default()
    };
    if mutation.baseline.all_errors().is_empty()
        && let Err(errors) = run(&loaded, &mut mutation, settled)
    {
        mutation.errors.extend(errors);
    }
    mutation
}

fn baseline(tests: &Tests, loaded: &[Loaded], options: &Options) -> Run {
    let options = test::Options { coverage: options.coverage, ..test::Options::default() };
    let run_one = |loaded: &Loaded| test::run_file(loaded, &loaded.select(None), &options);
    let (suites, measured): (Vec<_>, Vec<_>) = loaded.par_iter().map(run_one).unzip();
    let mut coverage = Coverage::default();
    for policies in measured {
        coverage.add(policies);
    }
    test::conclude(tests.run_of(suites), &options, 0, coverage)
}

fn run(
    loaded: &[Loaded],
    mutation: &mut Mutation,
    settled: &dyn Fn(&[Trial]),
) -> Result<(), ErrorList> {
    let options = &mutation.options;
    let error = |code, message| Diagnostic::new(Category::Analysis, code, message);
    if !options.list && mutation.baseline.failed() > 0 {
        return Err(error(Code::TestsFail, "mutation needs a green suite, and some tests fail")
            .help("fix them first")
            .into());
    }
    let (mut cedar, mut rulegate) = (Vec::new(), Vec::new());
    for suite in loaded.iter().flat_map(|loaded| &loaded.suite) {
        match suite {
            AnySuite::Cedar(suite) => cedar.push(suite),
            AnySuite::RuleGate(suite) => rulegate.push(suite),
        }
    }
    let mut cedar = Campaign::new(&cedar, options)?;
    let mut rulegate = Campaign::new(&rulegate, options)?;
    let total = cedar.len() + rulegate.len();
    if total == 0 {
        let why = if cedar.has_exemptions() || rulegate.has_exemptions() {
            "every policy is exempt from mutation"
        } else {
            "there is no policy to mutate"
        };
        return Err(error(Code::NoMutants, why).into());
    }
    if let Some(shard) = options.shard {
        rulegate.keep(shard, cedar.len());
        cedar.keep(shard, 0);
        if cedar.len() + rulegate.len() == 0 {
            return Err(shard.empty_error("mutants", total).into());
        }
    }
    cedar.run(mutation, settled);
    rulegate.run(mutation, settled);
    mutation::sort(&mut mutation.trials);
    Ok(())
}
