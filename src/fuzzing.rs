//! Entry points for the targets in `fuzz/`. Only a build for a fuzzer has them.

#![allow(clippy::expect_used, reason = "a fuzzer should stop when it cannot work")]

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::LazyLock;

use flate2::{Compression, write::GzEncoder};
use precedent_base::input::Files;
use precedent_base::model::{Case, Expectation, Outcome};
use precedent_base::system::threads;
use precedent_cedar::formats::protocol::{Batch, Protocol};
use precedent_cedar::formats::run_tests::Flags;
use precedent_conformance::{generate, protocol};

use crate::analysis::mutation;
use crate::report::{JsonOutput, Privacy, Report, Screen};
use crate::workspace::find::Tests;
use crate::workspace::mutate::mutate;
use crate::workspace::project::ProjectSource;
use crate::workspace::questions::replay;
use crate::workspace::test;

const TOP: &str = "/project";

/// On a stack as large as the binary's.
fn on_worker(work: impl FnOnce() + Send) {
    static POOL: LazyLock<Option<rayon::ThreadPool>> =
        LazyLock::new(|| threads::pool(NonZeroUsize::new(1)).ok());
    POOL.as_ref().map(|pool| pool.install(work)).expect("a thread");
}

/// Runs the tests in one of these files, and renders the results. A later file replaces an
/// earlier one of its name. With `mutates`, it also lists the mutants.
pub fn test(files: &[(&str, &[u8])], tests: &str, mutates: bool) {
    let top = Path::new(TOP);
    let members = files.iter().map(|(name, bytes)| (top.join(name), bytes.to_vec())).collect();
    let flags = Flags {
        host: None,
        policies: top.join("policies.cedar"),
        policy_notation: None,
        schema: Some(top.join("app.cedarschema")),
        schema_notation: None,
        links: None,
    };
    let flags = if tests == "run-tests.json" { Some(&flags) } else { None };

    on_worker(|| {
        let tests = Tests::in_memory(Files::in_memory(top, members), top.join(tests), flags);
        let run = test::run(&tests, &test::Options { coverage: true, ..Default::default() });
        render(&run);
        if mutates && run.selected() > 0 {
            render(&mutate(
                &tests,
                &mutation::Options { list: true, ..Default::default() },
                &|_| {},
            ));
        }
    });
}

/// Takes the archive unpacked, since no changed input would get past gzip's checksum.
pub fn archive(tar: &[u8]) {
    let mut packed =
        GzEncoder::new(tempfile::NamedTempFile::new().expect("a file"), Compression::none());
    let file = packed.write_all(tar).and_then(|()| packed.finish()).expect("room for it");
    let members = Files::archive(file.path()).and_then(|files| files.below(file.path(), |_| true));
    assert!(
        members
            .iter()
            .flatten()
            .all(|it| precedent_base::input::paths::absolute(it).starts_with(file.path()))
    );
}

/// Replays the bytes as a log. A log is read as a stream from disk, so the project lies there too.
pub fn log(fixture: &Path, bytes: &[u8]) {
    let mut file = tempfile::NamedTempFile::new().expect("a file");
    file.write_all(bytes).expect("room for it");
    let options = replay::Options {
        logs: vec![file.path().to_owned()],
        old: None,
        fail_on: None,
        max_unreadable: 0,
        suggest: None,
        keeps_changed: false,
        wants_provenance: false,
    };
    on_worker(|| render(&replay::replay(&ProjectSource::of_fixture(fixture), &options)));
}

fn render(report: &dyn Report) {
    report.text(&mut Screen::default());
    report
        .json(JsonOutput::new(&mut std::io::sink(), &[], Privacy::Redact))
        .expect("a sink takes anything");
    drop((report.junit(Privacy::Redact), report.lcov(), report.html(Privacy::Redact)));
}

/// Reads the line as an engine's reply.
pub fn engine_reply(line: &[u8]) {
    let case = |_| Case {
        id: String::new(),
        description: None,
        offset: 0,
        request: None,
        cell: None,
        expect: Expectation::of(Outcome::Deny),
    };
    for version in [Protocol::Prepared, Protocol::Written] {
        let batch =
            Batch { validation: Some(0), requests: vec![1], ..Batch::new(version, String::new) };
        drop(protocol::read(line, &batch, &[0, 1].map(case)));
    }
}

/// Builds a test from the bytes, and has the official engine answer it.
pub fn generator(bytes: &[u8]) {
    on_worker(|| drop(generate::from_bytes(bytes)));
}
