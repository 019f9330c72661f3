//! Signals, pipes, full disks and watching.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use crate::project::{BINARY, FIXTURE, Project, files_below};

/// The deadline only keeps a broken build from hanging.
#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    let pause = |_: &u32| std::thread::sleep(Duration::from_millis(10));
    assert!((0..12_000).inspect(pause).any(|_| holds()), "it never happened");
}

fn signal(child: &Child, name: &str) {
    assert!(Command::new("kill").args([name, &child.id().to_string()]).status().unwrap().success());
}

fn interrupt(mut child: Child) -> Option<i32> {
    signal(&child, "-INT");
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
#[ignore = "slow: waits for a corpus to grow"]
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
    project
        .write("matrix.yaml", project.read(FIXTURE) + matrix)
        .write("report.xml", "<testsuites/>");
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

/// A running `test --watch`, and the lines that it prints on either stream.
struct Watching {
    child: Child,
    lines: Receiver<String>,
}

impl Watching {
    fn start(project: &Project) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let mut command = project.command("test . --watch");
        let child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        let (sender, lines) = std::sync::mpsc::channel();
        let printed = BufReader::new(reader).lines().map_while(Result::ok);
        std::thread::spawn(move || printed.into_iter().try_for_each(|line| sender.send(line)));
        Self { child, lines }
    }

    /// What the next run prints.
    fn next_run(&self) -> String {
        let mut text = String::new();
        while !text.contains("Watching for changes") {
            text += &self.lines.recv_timeout(Duration::from_secs(120)).unwrap();
        }
        text
    }
}

/// Saves a file in one step, as editors do.
fn save(project: &Project, name: &str, text: &str) {
    project.write(".draft", text);
    fs::rename(project.root.join(".draft"), project.root.join(name)).unwrap();
}

#[test]
fn watching_reruns_only_what_a_saved_file_affects() {
    let project = Project::new();
    project.copy(&Project::of("small").root, "cedar").copy(&Project::of("shop").root, "shop");
    let watching = Watching::start(&project);
    let first = watching.next_run();
    assert!(first.contains("Run 1 ") && first.contains("5 passed, 0 failed"), "{first}");
    let policies = project.read("cedar/policies.cedar").replace("resource.locked", "false");
    save(&project, "cedar/policies.cedar", &policies);
    let second = watching.next_run();
    assert!(second.contains("Run 2: cedar/policies.cedar changed"), "{second}");
    assert!(second.contains("2 passed, 1 failed, 3 selected"), "{second}");
    assert_eq!(interrupt(watching.child), Some(130));
}

#[test]
fn watching_sees_a_folder_that_was_empty_at_first() {
    let project = Project::of("small");
    let watching = Watching::start(&project);
    watching.next_run();
    fs::create_dir_all(project.root.join("new/deeper")).unwrap();
    // An empty folder starts no run, so there is only the system's list of watches to wait for.
    let inode = fs::metadata(project.root.join("new/deeper")).unwrap().ino();
    wait_until(|| {
        let files = fs::read_dir(format!("/proc/{}/fdinfo", watching.child.id())).unwrap();
        let mut texts = files.flatten().flat_map(|file| fs::read_to_string(file.path()));
        texts.any(|text| text.contains(&format!(" ino:{inode:x} ")))
    });
    save(&project, "new/deeper/bad.tests.yaml", "[");
    assert!(watching.next_run().contains("new/deeper/bad.tests.yaml:1"));
    assert_eq!(interrupt(watching.child), Some(130));
}

/// A run that waits in its engine until the file `go` exists.
fn waiting_run(project: &Project, launcher: &str) -> Child {
    let engine = "touch started; until [ -e go ]; do sleep 0.05; done";
    let child = Command::new(launcher)
        .args([BINARY, "test", "--engine", engine, "--engine-timeout", "600"])
        .current_dir(&project.root)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| project.root.join("started").exists());
    child
}

#[test]
fn a_hang_up_ends_a_run_unless_it_is_under_nohup() {
    let project = Project::of("small");
    let child = waiting_run(&project, "nohup");
    signal(&child, "-HUP");
    project.write("go", "");
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(1), "the engine gave up");

    // The tests may be under `nohup` themselves.
    let is_ignored = Command::new("sh").args(["-c", "kill -HUP $$"]).status().unwrap().success();
    let project = Project::of("small");
    let child = waiting_run(&project, "env");
    signal(&child, if is_ignored { "-TERM" } else { "-HUP" });
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
}

#[test]
fn ctrl_c_says_how_far_the_run_got() {
    let project = Project::of("small");
    let child = waiting_run(&project, "env");
    signal(&child, "-INT");
    let stderr = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(stderr.contains("Cancelled after 0 of "), "{stderr}");
}
