//! Performs the steps of one transcript, in order.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Component, Path, PathBuf};

use serde_json::Value as Json;
use serde_json_path::JsonPath;

use super::{Step, files};
use crate::project::{self, Project, Ran, repository};

/// What the steps so far have set up.
#[derive(Debug)]
pub struct Session {
    project: Project,
    current_folder: PathBuf,
    variables: Vec<(String, String)>,
    stdin: Option<Vec<u8>>,
    last_json: Option<Json>,
    has_run: bool,
}

impl Session {
    pub fn new(project: Project) -> Self {
        Self {
            current_folder: project.root.clone(),
            project,
            variables: Vec::new(),
            stdin: None,
            last_json: None,
            has_run: false,
        }
    }

    /// Returns the lines that belong below the step.
    pub fn perform(&mut self, step: &Step) -> String {
        let (verb, rest) = step.head.split_once(' ').unwrap_or((step.head, ""));
        match verb {
            "run" => return describe(&self.run(rest)),
            "json" => return self.json(rest, &step.body),
            "show" => {
                let text = fs::read_to_string(self.path(rest));
                return self.project.masked(&text.unwrap_or_else(|why| panic!("{rest}: {why}")));
            }
            "file" => files::write(&self.path(rest), step.body.as_bytes()),
            "bytes" => files::write(&self.path(rest), &files::unescape(&step.body)),
            "append" => files::append(&self.path(rest), step.body.as_bytes()),
            "edit" => files::edit(&self.path(rest), &step.body),
            "stdin" if rest.is_empty() => self.stdin = Some(step.body.clone().into_bytes()),
            "#" => {}
            _ => {
                assert!(step.body.is_empty(), "`{}` takes no lines", step.head);
                self.perform_one_line(step.head);
            }
        }
        step.body.clone()
    }

    pub fn finish(self) {
        assert!(self.has_run, "the transcript runs nothing");
        assert!(self.stdin.is_none(), "no run follows `stdin`");
    }

    fn perform_one_line(&mut self, head: &str) {
        let words = shell_words::split(head).unwrap();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        match words[..] {
            // These were read when the test was made.
            ["with", "solver"] if head == "with solver" => {}
            ["slow:", _, ..] => {}
            ["copy", name] => {
                files::copy(&repository("tests/cli/projects").join(name), &self.current_folder);
            }
            ["duplicate", from, to] => files::copy(&self.path(from), &self.path(to)),
            ["move", from, to] => files::rename(&self.path(from), &self.path(to)),
            ["remove", _, ..] => {
                for name in &words[1..] {
                    files::remove(&self.path(name));
                }
            }
            ["symlink", target, name] => files::symlink(target, &self.path(name)),
            ["gzip", name] => files::gzip(&self.path(name)),
            ["pad", name, count] => {
                files::append(&self.path(name), &vec![0; count.parse().unwrap()]);
            }
            ["git", "commit"] => project::commit(&self.current_folder),
            ["git", _, ..] => project::git(&self.current_folder, &words[1..]),
            ["cd", name] => {
                self.current_folder = self.path(name);
                fs::create_dir_all(&self.current_folder).unwrap();
            }
            ["env", setting] => {
                let (name, value) = setting.split_once('=').expect("`env` takes NAME=VALUE");
                let value = value.replace("$DIR", self.project.root.to_str().unwrap());
                self.variables.push((name.to_owned(), value));
            }
            ["stdin", name] => self.stdin = Some(files::read(&self.path(name))),
            ["save", name, query] => self.save(name, query, ""),
            ["save", name, query, text] => self.save(name, query, text),
            ["same", first, second] => {
                let is_same = files::read(&self.path(first)) == files::read(&self.path(second));
                assert!(is_same, "{first} and {second} differ");
            }
            ["missing", name] => {
                assert!(self.path(name).symlink_metadata().is_err(), "{name} exists");
            }
            _ => panic!("unknown step `{head}`"),
        }
    }

    /// A path from the current folder. It may not leave the temporary folder.
    fn path(&self, name: &str) -> PathBuf {
        let mut path = self.current_folder.clone();
        for component in Path::new(name).components() {
            if component == Component::ParentDir {
                path.pop();
            } else {
                path.push(component);
            }
        }
        assert!(path.starts_with(&self.project.root), "{name} is outside: `cd` to a folder first");
        path
    }

    fn run(&mut self, arguments: &str) -> Ran {
        self.has_run = true;
        let mut command = self.project.command(arguments);
        command.current_dir(&self.current_folder).envs(self.variables.clone());
        if let Some(bytes) = self.stdin.take() {
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(&bytes).unwrap();
            file.rewind().unwrap();
            command.stdin(file);
        }
        self.project.finish(&mut command)
    }

    fn json(&mut self, arguments: &str, lines: &str) -> String {
        let ran = self.run(&format!("{arguments} --format json"));
        let document = ran.json();
        let mut shown = String::new();
        for line in lines.lines().filter(|line| line.starts_with('$')) {
            let query = line.split_once(" = ").map_or(line, |(query, _)| query);
            let matches: Vec<String> = pick(&document, query).map(Json::to_string).collect();
            let matches = if matches.is_empty() { "nothing".into() } else { matches.join(", ") };
            shown += &format!("{query} = {matches}\n");
        }
        assert!(!shown.is_empty(), "`json {arguments}` has no query below it");
        self.last_json = Some(document);
        describe(&Ran { stdout: shown, ..ran })
    }

    fn save(&self, name: &str, query: &str, ending: &str) {
        let document = self.last_json.as_ref().expect("`save` follows a `json` step");
        let mut text = String::new();
        for value in pick(document, query) {
            text += &format!("{}{ending}\n", value.as_str().expect("`save` takes strings"));
        }
        assert!(!text.is_empty(), "`{query}` picks nothing to save");
        files::write(&self.path(name), text.as_bytes());
    }
}

fn pick<'d>(document: &'d Json, query: &str) -> impl Iterator<Item = &'d Json> {
    let path = JsonPath::parse(query).unwrap_or_else(|why| panic!("{query}: {why}"));
    path.query(document).all().into_iter()
}

fn describe(ran: &Ran) -> String {
    let label = if ran.stderr.is_empty() { "" } else { "--- stderr\n" };
    format!("exit {}\n{}{label}{}", ran.exit, ran.stdout, ran.stderr)
}
