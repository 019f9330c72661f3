//! Cuts a test that an engine fails down to a few lines that it still fails.

mod cuts;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Engine;
use super::corpus::{self, Answers, Stored, Test};
use super::reference::Parsed;
use crate::cedar::formats::protocol::batches;
use crate::input::{Category, Code, Diagnostic, ErrorList, Private, nearest};
use crate::model::{Answer, Expectation};
use crate::system::progress;

pub(crate) struct Shrunk {
    pub(crate) path: PathBuf,
    /// Shrinking writes values from the entities and the context into them.
    pub(crate) policies: Private<Arc<str>>,
    pub(crate) failure: Failure,
    /// The bytes of the policies, the schema and the entities, before and after.
    pub(crate) sizes: [usize; 2],
}

pub(crate) struct Failure {
    pub(crate) id: String,
    pub(crate) expect: Expectation,
    pub(crate) answer: Answer,
}

impl Failure {
    /// This must stay the same, so that a cut does not trade a wrong answer for a crash.
    fn error_code(&self) -> Option<&Code> {
        self.answer.as_ref().err().map(|error| &error.code)
    }
}

pub(crate) fn shrink(
    path: &Path,
    id: &str,
    engine: &Engine,
    out: &Path,
) -> Result<Shrunk, ErrorList> {
    corpus::check_replaceable(out)?;
    let error = |code, message| Diagnostic::new(Category::Selection, code, message).in_file(path);
    let [source, target] = [path, out].map(|it| it.canonicalize().ok());
    if source.zip(target).is_some_and(|(source, target)| source.starts_with(target)) {
        return Err(error(
            Code::NotACorpus,
            "the shrunk test would replace the whole corpus".to_owned(),
        )
        .help("give `--out` another path")
        .into());
    }
    let stored = corpus::read(path, Answers::Unchecked)?;
    let (original, parts) = select(&stored, id).map_err(|it| it.in_file(path))?;
    let start = parts.into_iter().find_map(|test| failure(engine, test));
    let (mut test, mut found) = start.ok_or_else(|| {
        error(
            Code::EngineAgrees,
            format!("the engine does not fail `{id}`, so there is nothing to shrink"),
        )
        .help("`precedent test --engine` lists the tests that it fails")
    })?;
    let bar = progress::bar(original.size(), "bytes cut");
    // Cuts come in a steady order, so after a success it pays to go on from the same place.
    let (mut resume, mut is_stuck) = (0, false);
    while !is_stuck {
        let still_fails = |(position, smaller): (usize, Test)| {
            let (smaller, failure) = failure(engine, smaller)?;
            (failure.error_code() == found.error_code()).then_some((position, smaller, failure))
        };
        let cuts = cuts::of(&test);
        let mut smaller = cuts
            .iter()
            .enumerate()
            .skip(resume)
            .filter_map(|(position, cut)| Some((position, cut.apply(&test)?)));
        match smaller.find_map(still_fails) {
            Some(better) => (resume, test, found) = better,
            None => is_stuck = std::mem::take(&mut resume) == 0,
        }
        bar.set_position(original.size().saturating_sub(test.size()) as u64);
    }
    corpus::write(out, std::slice::from_ref(&test), &[("command", "shrink".into())])?;
    Ok(Shrunk {
        path: out.to_owned(),
        sizes: [original.size(), test.size()],
        policies: Private::new(test.policies.text),
        failure: found,
    })
}

/// The test file that an id is in, and a test for each part of it that the id names.
fn select<'s>(stored: &'s [Stored], id: &str) -> Result<(&'s Test, Vec<Test>), Diagnostic> {
    let (name, part) = id.rsplit_once('#').map_or((id, None), |(name, part)| (name, Some(part)));
    let not_found = || {
        let error = Diagnostic::new(
            Category::Selection,
            Code::TestNotFound,
            format!("no test has the id `{id}`"),
        );
        let file = nearest(name, stored.iter().map(|it| &it.name)).unwrap_or(&stored[0].name);
        error.help(format!("an id is as `precedent test` prints it, such as `{file}#0`"))
    };
    let by_stem =
        || stored.iter().find(|it| Path::new(&it.name).file_stem() == Some(name.as_ref()));
    let test =
        &stored.iter().find(|it| it.name == name).or_else(by_stem).ok_or_else(not_found)?.test;
    let with = |requests: &[_]| Test { requests: requests.to_vec(), ..test.clone() };
    let requests = test
        .requests
        .chunks(1)
        .zip(0..)
        .map(|(one, index): (_, usize)| (index.to_string(), with(one)));
    let parts = [("validation".to_owned(), with(&[]))].into_iter().chain(requests);
    let named: Vec<Test> = parts
        .filter(|(label, _)| part.is_none_or(|it| it == label))
        .map(|(_, test)| test)
        .collect();
    if named.is_empty() { Err(not_found()) } else { Ok((test, named)) }
}

/// The test with the official answers, and how the engine fails its request or, if it has none,
/// its validation. Nothing if it does not, or if Cedar cannot read the test.
fn failure(engine: &Engine, test: Test) -> Option<(Test, Failure)> {
    let test = Parsed::new(&test)?.answered(test)?;
    let suite = test.suite()?;
    let last = suite.cases.len() - 1;
    let answer = engine.answer(batches(&suite, &[last]).first()?, &suite.cases).0.pop()?.1?;
    let case = &suite.cases[last];
    case.expect.mismatch(&answer)?;
    Some((test, Failure { id: case.id.clone(), expect: case.expect.clone(), answer }))
}
