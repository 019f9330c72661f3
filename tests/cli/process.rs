//! Signals, pipes, full disks and watching.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::project::{BINARY, FIXTURE, Project, files_below};

/// The deadline only keeps a broken build from hanging.
#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    let pause = |_: &u32| std::thread::sleep(Duration::from_millis(10));
    assert!((0..12_000).inspect(pause).any(|_| holds()), "it never happened");
}

fn interrupt(mut child: Child) -> Option<i32> {
    assert!(
        Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success()
    );
    child.wait().unwrap().code()
}

fn has_ended(process: &str) -> bool {
    !fs::read_to_string(format!("/proc/{}/stat", process.trim()))
        .is_ok_and(|it| !it.contains(") Z "))
}

#[test]
fn no_child_outlives_ctrl_c_or_a_time_out() {
    let project = Project::of("small");
    let arguments = "test --filter owner-edits --engine 'sleep 600 & echo $! > id.new; mv id.new \
                     id; wait' --report json=report.json";
    let child = project.command(&format!("{arguments} --engine-timeout 600")).spawn().unwrap();
    wait_until(|| project.root.join("id").exists());
    assert_eq!(interrupt(child), Some(130));
    wait_until(|| has_ended(&project.read("id")));
    assert!(!project.root.join("report.json").exists());

    project.fail(&format!("{arguments} --engine-timeout 1"), "timed out");
    wait_until(|| has_ended(&project.read("id")));
}

#[test]
fn ctrl_c_leaves_a_valid_corpus() {
    let project = Project::new();
    let child = project
        .command("corpus generate --out corpus --time 600")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    // A fifth of a second of work is well past the start.
    let ticks = || {
        fs::read_to_string(format!("/proc/{}/stat", child.id()))
            .unwrap()
            .split(' ')
            .nth(13)
            .unwrap()
            .parse::<u32>()
            .unwrap()
    };
    wait_until(|| ticks() > 20);
    assert_eq!(interrupt(child), Some(130));
    project.succeed("test corpus");
    assert_eq!(fs::read_dir(&project.root).unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let project = Project::of("small");
    let status = || {
        let (_, writer) = std::io::pipe().unwrap();
        let ran = project.finish(project.command("test").stdout(writer));
        (ran.exit, ran.stderr)
    };
    assert_eq!(status(), (0, String::new()));
    project.edit(FIXTURE, "outcome: allow", "outcome: deny");
    assert_eq!(status(), (1, String::new()));
}

#[test]
fn a_write_that_fails_loses_nothing_and_leaves_nothing() {
    let project = Project::of("small");
    let matrix = "  - id: all\n    matrix: { principals: [User], resources: [Doc] }\n";
    project.write("matrix.yaml", project.read(FIXTURE) + matrix).write("report.xml", "earlier");
    project.succeed("corpus generate --out corpus --runs 2");
    project.succeed("corpus generate --out corpus.tar.gz --runs 2");
    let before = files_below(&project.root);
    let commands = [
        "test matrix.yaml --update",
        "test --report junit=report.xml",
        "mutate --suggest new.yaml",
        "init new",
        "corpus generate --out corpus --runs 3",
        "corpus generate --out corpus.tar.gz --runs 3",
    ];
    for arguments in commands {
        // A limit of no bytes on files fails each write as a full disk does.
        let script = format!("trap '' XFSZ; ulimit -f 0; CVC5=none exec '{BINARY}' {arguments}");
        let ran =
            project.finish(Command::new("sh").args(["-c", &script]).current_dir(&project.root));
        assert!(ran.exit == 1 && ran.stderr.contains("cannot write"), "{arguments}: {ran:?}");
        assert!(files_below(&project.root) == before, "{arguments}");
    }
}

#[test]
fn watching_reruns_only_what_a_saved_file_affects() {
    let project = Project::new();
    project.copy(&Project::of("small").root, "cedar").copy(&Project::of("shop").root, "shop");
    let mut child = project
        .command("test . --watch")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (sender, summaries) = std::sync::mpsc::channel();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
    std::thread::spawn(move || {
        lines.filter(|line| line.starts_with("Summary")).try_for_each(|line| sender.send(line))
    });
    let next = || summaries.recv_timeout(Duration::from_secs(120)).unwrap();
    assert!(next().contains("5 passed, 0 failed"));
    project
        .write("draft", project.read("cedar/policies.cedar").replace("resource.locked", "false"));
    fs::rename(project.root.join("draft"), project.root.join("cedar/policies.cedar")).unwrap();
    assert!(next().contains("2 passed, 1 failed, 3 selected"));
    assert_eq!(interrupt(child), Some(130));
}
