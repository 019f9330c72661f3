//! `docs/questions.md` shows what its commands print.

use std::path::Path;
use std::process::Command;

use crate::project::{BINARY, Project, repository};

#[test]
fn the_page_shows_real_output() {
    let page = std::fs::read_to_string(repository("docs/questions.md")).unwrap();
    let project = Project::new();
    project.copy(&repository("examples/docshare"), ".").commit();
    let folder = Path::new(BINARY).parent().unwrap().display();
    let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
    let (mut printed, mut compared) = (String::new(), 0);
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) if script.starts_with("cd ") => {}
            ("sh" | "bash", script) => {
                let mut shell = Command::new("sh");
                shell.args(["-c", script]).current_dir(&project.root).env("PATH", &path);
                printed = project.finish(shell.env_remove("GIT_DIR")).text();
            }
            ("diff", lines) => {
                let (old, new) = lines.trim_end().split_once('\n').unwrap();
                project.edit("policies/documents.cedar", &old[1..], &new[1..]);
            }
            (_, shown) => {
                assert_eq!(shown, printed);
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 5);
}
