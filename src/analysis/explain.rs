//! Finds one test by its id, and explains its decision.

use std::sync::Arc;

use rayon::prelude::*;

use super::run::{Inputs, no_tests};
use crate::input::{Category, Diagnostic, nearest, paths};
use crate::model::{About, Case, Decision, Detail, Explanation, Loaded};

pub(crate) struct Explained {
    pub(crate) id: String,
    pub(crate) about: Option<About>,
    pub(crate) result: Result<Subject, Vec<Diagnostic>>,
    pub(crate) shows_values: bool,
}

pub(crate) struct Subject {
    cases: Arc<[Case]>,
    case: usize,
    pub(crate) decision: Decision,
    pub(crate) explanation: Option<Explanation>,
}

impl Subject {
    pub(crate) fn case(&self) -> &Case {
        &self.cases[self.case]
    }
}

pub(crate) fn explain(inputs: &dyn Inputs, id: &str, shows_values: bool) -> Explained {
    let position =
        |loaded: &Loaded| loaded.suite.as_ref().ok()?.cases().iter().position(|case| case.id == id);
    let loaded = (0..inputs.count()).into_par_iter().filter_map(|index| inputs.load(index));
    // Only the file that has the test is kept, and the ids of the others.
    let keep = |loaded: Loaded| match (position(&loaded), &loaded.suite) {
        (None, Ok(suite)) => Err((loaded.about, Arc::clone(suite.cases()))),
        _ => Ok(loaded),
    };
    let (mut found, mut others) = (Vec::new(), Vec::new());
    loaded
        .map(keep)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|one| one.map_or_else(|it| others.push(it), |it| found.push(it)));
    found.sort_by_key(|loaded| loaded.suite.is_err());
    let about = found
        .first()
        .map(|it| it.about.clone())
        .or_else(|| others.first().map(|(about, _)| about.clone()));
    let result = match &found[..] {
        [first, second, ..] if second.suite.is_ok() => {
            let [first, second] = [first, second].map(|it| paths::short(&it.about.path));
            let message = format!("both `{first}` and `{second}` have a test `{id}`");
            Err(Diagnostic::new(Category::Selection, "TEST_AMBIGUOUS", message)
                .help("name one file")
                .into())
        }
        [loaded, ..] => loaded.suite.as_ref().map_err(Clone::clone).and_then(|suite| {
            let case = position(loaded).unwrap_or_default();
            let explanation =
                suite.explain(case, Detail { every_policy: true, values: shows_values });
            Ok(Subject {
                cases: Arc::clone(suite.cases()),
                case,
                decision: suite.decide(case)?,
                explanation,
            })
        }),
        [] => {
            let [errors, _] = inputs.remarks();
            Err(if errors.is_empty() { not_found(id, &others).into() } else { errors })
        }
    };
    Explained { id: id.to_owned(), about, result, shows_values }
}

fn not_found(id: &str, suites: &[(About, Arc<[Case]>)]) -> Diagnostic {
    let cases = || suites.iter().flat_map(|(_, cases)| cases.iter());
    let error = Diagnostic::new(
        Category::Selection,
        "RGEXPLAIN_TEST_NOT_FOUND",
        format!("no test has the id `{id}`"),
    );
    let first_cell =
        cases().find(|case| case.cell.as_ref().is_some_and(|cell| *cell.matrix == *id));
    match (first_cell, nearest(id, cases().map(|case| &case.id))) {
        _ if suites.is_empty() => no_tests(),
        (Some(cell), _) => {
            error.help(format!("it is a matrix; name one of its cells, such as `{}`", cell.id))
        }
        (None, Some(meant)) => error.help(format!("did you mean `{meant}`?")),
        (None, None) => error,
    }
}
