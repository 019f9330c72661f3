//! `explain --test`: finds one test by its id among the files.

use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, ErrorList, paths};
use precedent_base::model::{Case, FileInfo, Policies, ShortNames};
use rayon::prelude::*;

use super::find::{Tests, no_tests};
use super::load::{AnySuite, Loaded};
use crate::analysis::explain::{self, Explained};

/// What one file has to say about the id. Only a file that has the test stays loaded.
enum Lookup {
    Has(FileInfo, AnySuite, usize),
    Lacks(FileInfo, Arc<Vec<Case>>),
    Broken(FileInfo, ErrorList),
}

pub(crate) fn explain_test(tests: &Tests, id: &str) -> Explained {
    let look_up = |Loaded { info, suite }| match suite {
        Err(errors) => Lookup::Broken(info, errors),
        Ok(suite) => match find(&suite, id) {
            Some((case, short_names)) => Lookup::Has(FileInfo { short_names, ..info }, suite, case),
            None => Lookup::Lacks(info, Arc::clone(suite.cases())),
        },
    };
    let (mut having, mut lacking, mut broken) = (Vec::new(), Vec::new(), Vec::new());
    for lookup in tests.load_all().map(look_up).collect::<Vec<_>>() {
        match lookup {
            Lookup::Has(info, suite, case) => having.push((info, suite, case)),
            Lookup::Lacks(info, cases) => lacking.push((info, cases)),
            Lookup::Broken(info, errors) => broken.push((info, errors)),
        }
    }
    let (info, result) = match (&having[..], broken.first()) {
        ([(first, ..), (second, ..), ..], _) => {
            let [one, other] = [first, second].map(|info| paths::short(&info.path));
            let message = format!("both `{one}` and `{other}` have a test `{id}`");
            let error = Diagnostic::new(Category::Selection, Code::TestAmbiguous, message);
            (Some(first), Err(error.help("name one file").into()))
        }
        ([(info, suite, case)], _) => {
            let explained = match suite {
                AnySuite::Cedar(suite) => explain::explain(suite, *case),
                AnySuite::RuleGate(suite) => explain::explain(suite, *case),
            };
            (Some(info), explained.map_err(ErrorList::from))
        }
        ([], Some((info, errors))) => (Some(info), Err(errors.clone())),
        ([], None) => {
            let errors = ErrorList::check(tests.run_of(Vec::new()).errors).err();
            let errors = errors.unwrap_or_else(|| not_found(id, &lacking).into());
            (lacking.first().map(|(info, _)| info), Err(errors))
        }
    };
    Explained { id: Some(id.to_owned()), info: info.cloned(), result }
}

fn find(suite: &AnySuite, id: &str) -> Option<(usize, ShortNames)> {
    match suite {
        AnySuite::Cedar(suite) => Some((suite.find(id)?, suite.policies.short_names())),
        AnySuite::RuleGate(suite) => Some((suite.find(id)?, suite.policies.short_names())),
    }
}

fn not_found(id: &str, suites: &[(FileInfo, Arc<Vec<Case>>)]) -> Diagnostic {
    if suites.is_empty() {
        return no_tests();
    }
    let cases = || suites.iter().flat_map(|(_, cases)| cases.iter());
    let message = format!("no test has the id `{id}`");
    let mut error = Diagnostic::new(Category::Selection, Code::RgExplainTestNotFound, message);
    let is_its_cell = |case: &&Case| case.cell.as_ref().is_some_and(|cell| *cell.matrix == *id);
    if let Some(cell) = cases().find(is_its_cell) {
        return error.help(format!("it is a matrix; name one of its cells, such as `{}`", cell.id));
    }
    error.suggest(id, cases().map(|case| &case.id));
    error
}
