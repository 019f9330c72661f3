//! Runs the transcripts in `cases/`. Each is a sentence, then steps that start with `=== `:
//!
//! - `copy NAME` copies in `projects/NAME`, and `git commit` commits all that is there;
//! - `file PATH` writes the lines below it;
//! - `run ARGUMENTS` and `show PATH` must give the lines below them.
//!
//! `BLESS=WORD cargo test cases` rewrites the results of the cases whose path contains WORD.

use std::fs;

use rayon::prelude::*;

use crate::project::{Project, files_below, repository};

const SOLVER_GROUP: &str = "solver/";

#[test]
fn transcripts() {
    check(|name| !name.starts_with(SOLVER_GROUP), Project::new);
}

#[test]
#[ignore = "needs cvc5"]
fn transcripts_with_the_solver() {
    check(|name| name.starts_with(SOLVER_GROUP), Project::with_solver);
}

fn check(belongs: fn(&str) -> bool, project: fn() -> Project) {
    let (folder, bless) = (repository("tests/cli/cases"), std::env::var("BLESS").ok());
    let mut cases = files_below(&folder);
    cases.retain(|(name, _)| belongs(name));
    assert!(!cases.is_empty());
    cases.retain(|(name, _)| bless.as_ref().is_none_or(|word| name.contains(word)));
    let failure = |(name, bytes): (String, Vec<u8>)| {
        let expected = String::from_utf8(bytes).unwrap();
        assert!(expected.contains("\n=== run "), "{name} runs nothing");
        let actual = perform(&expected, &project());
        if bless.is_some() {
            fs::write(folder.join(&name), &actual).unwrap();
        }
        let same = expected.lines().zip(actual.lines()).take_while(|(a, b)| a == b).count();
        let excerpt = |text: &str| text.lines().skip(same).take(8).collect::<Vec<_>>().join("\n");
        (bless.is_none() && actual != expected).then(|| {
            let [expected, actual] = [&expected, &actual].map(|text| excerpt(text));
            format!("{name}:{}\n--- expected\n{expected}\n--- actual\n{actual}\n", same + 1)
        })
    };
    let failures: Vec<String> = cases.into_par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The case's text with today's results.
fn perform(case: &str, project: &Project) -> String {
    let mut steps = case.strip_suffix('\n').unwrap_or(case).split("\n=== ");
    let mut text = format!("{}\n", steps.next().unwrap());
    for step in steps {
        let step = format!("{step}\n");
        let (head, body) = step.split_once('\n').unwrap();
        let mut result = body.to_owned();
        match head.split_once(' ').unwrap_or((head, "")) {
            ("copy", name) => _ = project.copy(&repository("tests/cli/projects").join(name), "."),
            ("file", name) => _ = project.write(name, body),
            ("git", "commit") => project.commit(),
            ("show", name) => result = project.masked(&project.read(name)),
            ("run", arguments) => {
                let ran = project.run(arguments);
                let label = if ran.stderr.is_empty() { "" } else { "--- stderr\n" };
                result = format!("exit {}\n{}{label}{}", ran.exit, ran.stdout, ran.stderr);
            }
            _ => panic!("unknown step `{head}`"),
        }
        let last_break = if result.is_empty() || result.ends_with('\n') { "" } else { "\n" };
        text += &format!("=== {head}\n{result}{last_break}");
    }
    text
}
