//! Makes a test of each transcript in `cases/`, named by its path.
//!
//! `cargo test NAME` runs those whose path contains NAME, and `BLESS=1 cargo test NAME` rewrites
//! their results. One that lies below a `solver` folder or has the step `with solver` gets cvc5,
//! and runs only with `-- --include-ignored`. So does one with the step `slow: REASON`.
//!
//! A transcript is a sentence, then steps. A step is a line that starts with `=== `, whose words
//! are quoted as in a shell, and the lines below it. These steps set things up:
//!
//! | Step | What it does |
//! |---|---|
//! | `copy NAME` | Copies in `projects/NAME` |
//! | `file PATH`, `append PATH` | Writes the lines, or adds them at the end |
//! | `bytes PATH` | Like `file`, with the escapes `\xNN`, `\\`, and `\` to join two lines |
//! | `edit PATH` | Replaces the first match of the lines marked `- ` by those marked `+ ` |
//! | `remove PATH...` | Removes files or folders |
//! | `move FROM TO`, `duplicate FROM TO` | TO is the whole new path |
//! | `symlink TARGET PATH` | Makes PATH a symbolic link |
//! | `gzip PATH` | Replaces the file by `PATH.gz` |
//! | `pad PATH COUNT` | Adds COUNT zero bytes |
//! | `git commit` | Commits all that is in the current folder, making a repository if need be |
//! | `git ARGUMENTS` | Runs git, which must succeed |
//! | `cd PATH` | Changes the current folder, making it if need be |
//! | `env NAME=VALUE` | Sets a variable for later runs. `$DIR` is the top folder |
//! | `stdin`, `stdin PATH` | Gives the lines, or the file, to the next run |
//! | `save PATH QUERY [TEXT]` | Writes a line for each string that QUERY picks from the last `json`, ending in TEXT |
//! | `# TEXT` | Nothing: it is a comment |
//!
//! These check them. The lines below a step are its result:
//!
//! | Step | Its result |
//! |---|---|
//! | `run ARGUMENTS` | The exit status, stdout and stderr |
//! | `json ARGUMENTS` | Runs with `--format json`. Write JSONPath queries below it, one a line: the result is the exit status and `QUERY = MATCHES` for each |
//! | `show PATH` | The file |
//! | `same PATH PATH`, `missing PATH` | None. The files must be equal, or the file not exist |

mod files;
mod session;

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Failed, Trial};
use walkdir::WalkDir;

use self::session::Session;
use crate::harness;
use crate::project::{Project, repository};

/// One step of a transcript.
#[derive(Debug)]
struct Step<'t> {
    head: &'t str,
    /// The lines below the head, each with its line break.
    body: String,
}

/// Every file counts whatever its name, so that none is left out by a slip.
pub fn trials() -> Vec<Trial> {
    let top = repository("tests/cli");
    let mut trials = Vec::new();
    for entry in WalkDir::new(top.join("cases")).follow_links(true).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let name = path.strip_prefix(&top).unwrap().to_str().unwrap().replace('\\', "/");
            trials.push(trial(name, path));
        }
    }
    assert!(!trials.is_empty(), "there are no transcripts");
    trials
}

fn trial(name: String, path: PathBuf) -> Trial {
    let text = match fs::read_to_string(&path) {
        Ok(text) => text,
        Err(error) => return Trial::test(name, move || Err(error.into())),
    };
    if needs_solver(&name, &text) {
        let trial = Trial::test(name, move || check(&path, &text, Project::with_solver()));
        return harness::ignored(trial, "needs cvc5");
    }
    let slow_step = text.lines().find(|line| line.starts_with("=== slow: ")).map(str::to_owned);
    let trial = Trial::test(name, move || check(&path, &text, Project::new()));
    match slow_step {
        Some(step) => harness::ignored(trial, step.trim_start_matches("=== ")),
        None => trial,
    }
}

fn needs_solver(name: &str, text: &str) -> bool {
    name.contains("/solver/") || text.lines().any(|line| line == "=== with solver")
}

fn check(path: &Path, expected: &str, project: Project) -> Result<(), Failed> {
    let is_blessing = match std::env::var("BLESS").as_deref() {
        Ok("1") => true,
        Ok("") | Err(_) => false,
        Ok(_) => return Err("to rewrite results, say `BLESS=1 cargo test NAME`".into()),
    };
    let actual = perform(expected, project);
    if actual == expected {
        return Ok(());
    }
    if is_blessing {
        return Ok(fs::write(path, actual)?);
    }
    let same = expected.lines().zip(actual.lines()).take_while(|(a, b)| a == b).count();
    let excerpt = |text: &str| text.lines().skip(same).take(12).collect::<Vec<_>>().join("\n");
    let (expected, actual) = (excerpt(expected), excerpt(&actual));
    let place = format!("{}:{}", path.display(), same + 1);
    Err(format!("{place}\n--- expected\n{expected}\n--- actual\n{actual}").into())
}

/// The transcript with today's results.
fn perform(transcript: &str, project: Project) -> String {
    let mut parts = transcript.strip_suffix('\n').unwrap_or(transcript).split("\n=== ");
    let sentence = parts.next().unwrap();
    assert!(!sentence.is_empty() && !sentence.starts_with("=== "), "start with a sentence");
    let mut text = format!("{sentence}\n");
    let mut session = Session::new(project);
    for part in parts {
        let step = match part.split_once('\n') {
            Some((head, body)) => Step { head, body: format!("{body}\n") },
            None => Step { head: part, body: String::new() },
        };
        text += &format!("=== {}\n{}", step.head, session.perform(&step));
        if !text.ends_with('\n') {
            text.push('\n');
        }
    }
    session.finish();
    text
}

#[test]
fn the_folder_or_a_step_asks_for_the_solver() {
    assert!(needs_solver("cases/solver/a.case", ""));
    assert!(needs_solver("cases/gate/solver/a.case", ""));
    assert!(needs_solver("cases/gate/a.case", "A.\n=== with solver\n=== run test\n"));
    assert!(!needs_solver("cases/lint/without-the-solver.case", "A.\n=== run test\n"));
}
