//! What the README and the docs show is true.

use std::process::Command;

use rayon::prelude::*;

use crate::project::{FIXTURE, Project, files_below, repository};

/// Each page's name and text.
fn pages() -> Vec<(String, String)> {
    let mut pages = files_below(&repository("docs"));
    pages.retain(|(name, _)| name.ends_with(".md"));
    pages.iter_mut().for_each(|(name, _)| name.insert_str(0, "docs/"));
    pages.push(("README.md".into(), std::fs::read(repository("README.md")).unwrap()));
    pages.into_iter().map(|(name, bytes)| (name, String::from_utf8(bytes).unwrap())).collect()
}

fn blocks<'t>(text: &'t str, language: &'t str) -> impl Iterator<Item = &'t str> {
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
#[ignore = "needs cvc5, and all that the adapters need"]
fn commands_succeed() {
    let run_page = |(_, text): &(String, String)| {
        let project = Project::with_solver();
        project.copy(&repository("examples"), "examples").commit();
        #[cfg(unix)]
        std::os::unix::fs::symlink(repository("adapters"), project.root.join("adapters")).unwrap();
        let (mut folder, mut count) = (project.root.clone(), 0);
        for line in blocks(text, "sh").flat_map(str::lines) {
            folder.extend(line.strip_prefix("cd "));
            if let Some(arguments) =
                line.strip_prefix("precedent ").or(line.strip_prefix("cargo run -- "))
            {
                let ran = project.finish(
                    project.command(arguments.split(" > ").next().unwrap()).current_dir(&folder),
                );
                assert_eq!(ran.exit, 0, "{line}\n{}", ran.text());
                count += 1;
            }
        }
        count
    };
    assert!(pages().par_iter().map(run_page).sum::<usize>() > 30);
}

#[test]
#[ignore = "needs actionlint"]
fn workflows_pass_actionlint() {
    let (project, pages) = (Project::new(), pages());
    let workflows: Vec<&str> = pages
        .iter()
        .flat_map(|(_, text)| blocks(text, "yaml"))
        .filter(|it| it.starts_with("name:"))
        .collect();
    assert!(!workflows.is_empty());
    for workflow in workflows {
        let ran = project.finish(
            Command::new("actionlint")
                .arg(project.write("workflow.yml", workflow).root.join("workflow.yml")),
        );
        assert_eq!(ran.exit, 0, "{}", ran.text());
    }
}

#[test]
fn the_readme_shows_a_real_fixture_and_a_real_failure() {
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    let project = Project::new();
    project.copy(&repository("examples"), "examples").succeed("test examples --no-proofs");
    project
        .copy(&repository("examples/docshare"), ".")
        .write(FIXTURE, blocks(&readme, "yaml").next().unwrap());
    assert_eq!(project.run("test").text(), blocks(&readme, "text").next().unwrap());
}

/// What GitHub makes of each heading, to link to it.
fn anchors(text: &str) -> Vec<String> {
    let headings = text.lines().filter(|line| line.starts_with('#'));
    let words = headings.map(|line| line.trim_start_matches('#').trim().to_lowercase());
    let is_dropped = |letter: char| !letter.is_alphanumeric() && letter != '-';
    words.map(|words| words.replace(' ', "-").replace(is_dropped, "")).collect()
}

#[test]
fn links_lead_to_files_and_headings() {
    for (name, text) in pages() {
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.starts_with("https:")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let page = repository(&name);
            let path = if file.is_empty() { page } else { page.with_file_name(file) };
            assert!(path.exists(), "{name}: {target}");
            if !anchor.is_empty() {
                let anchors = anchors(&std::fs::read_to_string(path).unwrap());
                assert!(anchors.iter().any(|it| it == anchor), "{name}: {target}");
            }
        }
    }
}

/// `BLESS=1` rewrites the tables.
#[test]
fn the_lint_page_lists_the_rules_of_the_registry() {
    const HEADER: &str = "| Code | Level | Finding | Usual fix |\n|---|---|---|---|\n";
    let sarif = Project::new().run("lint --format sarif").stdout;
    let sarif: serde_json::Value = serde_json::from_str(&sarif).unwrap();
    let mut tables = [String::new(), String::new()];
    for rule in sarif["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap() {
        let text = |pointer| rule.pointer(pointer).unwrap().as_str().unwrap();
        let level = text("/defaultConfiguration/level").replace("note", "advice");
        let (summary, fix) = (text("/shortDescription/text"), text("/help/text"));
        let is_for_manifests = text("/properties/tags/0") == "rulegate";
        tables[usize::from(is_for_manifests)] +=
            &format!("| `{}` | {level} | {summary} | {fix} |\n", text("/id"));
    }
    let page = std::fs::read_to_string(repository("docs/lint.md")).unwrap();
    let mut parts = page.split(HEADER);
    let mut expected = parts.next().unwrap().to_owned();
    for table in &tables {
        let rest =
            parts.next().unwrap().split_inclusive('\n').skip_while(|line| line.starts_with('|'));
        expected += &format!("{HEADER}{table}{}", rest.collect::<String>());
    }
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(repository("docs/lint.md"), &expected).unwrap();
    } else {
        assert_eq!(page, expected);
    }
}

#[test]
#[ignore = "needs cvc5"]
fn the_readme_opens_with_what_lint_really_prints() {
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    let shown =
        blocks(&readme, "console").next().unwrap().strip_prefix("$ precedent lint\n").unwrap();
    let project = Project::with_solver();
    let printed = project.copy(&repository("examples/helpdesk"), ".").run("lint").stdout;
    assert!(shown.contains("CEDAR_MISSING_CHECK") && printed.starts_with(shown), "{printed}");
}
