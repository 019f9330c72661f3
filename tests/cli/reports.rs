//! Reports, as the programs that they are meant for read them.

mod pages;
mod suspects;

use std::collections::BTreeSet;
use std::process::Command;

use crate::project::{FIXTURE, Project};

const MARKUP: &str = "</pre><script>document.title='owned'</script><img src=x>]]>&amp;";

/// Markup and control characters are in a test's id, a uid, a policy's id and a condition.
fn project() -> Project {
    let project = Project::of("small");
    project.edit("policies.cedar", "staff-view", MARKUP).edit(
        "policies.cedar",
        "resource.locked",
        &format!("resource.locked && \"{MARKUP}\" != \"\""),
    );
    project.edit("entities.json", "bob", "<b>bob").edit(FIXTURE, "bob", "<b>bob");
    let tests = format!(
        "  - id: \"{MARKUP}\\e[2J\\0\"\n    matrix: {{ principals: [User], resources: [Doc] }}\n"
    );
    project.write("failing.yaml", project.read(FIXTURE) + &tests);
    project
}

#[test]
fn junit_is_well_formed_and_counts_the_tests() {
    let project = project();
    let ran = project.fail("test failing.yaml --report junit=out.xml", "4 passed, 3 failed");
    assert!(!ran.text().contains(['\x1b', '\0']));
    let xml = project.read("out.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let named = |name| document.descendants().filter(move |node| node.has_tag_name(name));
    assert_eq!(["testcase", "failure", "script"].map(|name| named(name).count()), [7, 3, 0]);
    assert!(named("testcase").any(|case| case.attribute("name").unwrap().starts_with(MARKUP)));
}

#[test]
fn junit_cases_have_distinct_names_a_class_and_a_time() {
    let project = Project::of("small");
    project.write("bad.tests.yaml", project.read(FIXTURE) + "one: 1\ntwo: 2\n");
    project.fail("test . missing.yaml absent.yaml --report junit=out.xml", "could not be run");
    let xml = project.read("out.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let mut names = BTreeSet::new();
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        assert!(case.attribute("time").unwrap().parse::<f64>().is_ok());
        let name = ["classname", "name"].map(|key| case.attribute(key).unwrap());
        assert!(names.insert(name), "{xml}");
    }
    assert_eq!(names.len(), 7, "{xml}");
}

#[test]
fn annotations_start_at_the_top_of_the_repository() {
    let project = Project::new();
    project.copy(&Project::of("small").root, "checkout/app");
    project.edit("checkout/app/authorization.tests.yaml", "outcome: allow", "outcome: deny");
    crate::project::commit(&project.root.join("checkout"));
    let mut command = project.command("test --format github");
    command.current_dir(project.root.join("checkout/app"));
    let expected = "::error file=app/authorization.tests.yaml,";
    assert!(project.finish(&mut command).stdout.starts_with(expected));
    command.env("GITHUB_WORKSPACE", &project.root);
    assert!(project.finish(&mut command).stdout.starts_with(expected));
}

#[test]
fn the_worst_annotations_come_first() {
    let project = Project::of("small");
    let tests = r#"
  - id: too-strict
    request: { principal: User::"bob", action: edit, resource: Doc::"plan" }
    expect: { outcome: allow }
  - id: too-open
    matrix: { principals: [User], resources: [Doc] }
"#;
    project.write(FIXTURE, project.read(FIXTURE) + tests);
    let printed = project.run("test --format github").stdout;
    let titles =
        printed.lines().filter_map(|line| line.strip_prefix("::error ")?.split("title=").nth(1));
    let titles: Vec<&str> = titles.map(|title| &title[..8]).collect();
    assert_eq!(titles, ["too-open", "too-stri", "too-open", "too-open"], "{printed}");
}

#[test]
fn help_lists_the_formats_and_reports_that_a_command_takes() {
    let project = Project::new();
    for command in [
        "test",
        "explain --test x",
        "validate",
        "lint",
        "mutate",
        "diff --old x",
        "init new",
        "corpus stats x",
        "corpus minimize x --out y",
    ] {
        let help = project.succeed(&format!("{command} --help")).stdout;
        let listed = |option: &str, label: &str| -> Vec<String> {
            let words: Vec<&str> = help.split(option).nth(1).unwrap().split_whitespace().collect();
            let text = words.join(" ");
            let list = text.split(label).nth(1).unwrap().split(']').next().unwrap();
            list.split(", ").map(str::to_owned).collect()
        };
        let is_taken = |option: String| project.run(&format!("{command} {option}")).exit != 2;
        let mut formats = vec!["text", "json", "github", "markdown", "csv", "sarif"];
        formats.retain(|format| is_taken(format!("--format {format}")));
        assert_eq!(listed("--format <", "values: "), formats, "{command}");
        let mut kinds = vec!["json", "junit", "lcov", "html", "sarif"];
        kinds.retain(|kind| is_taken(format!("--report {kind}=out")));
        assert_eq!(listed("--report <", "kinds: "), kinds, "{command}");
    }
}

#[test]
fn users_text_gives_the_github_runner_no_command() {
    let project = Project::of("small");
    project.edit("policies.cedar", "staff-view", "::stop-commands::x");
    project.write("wrong.yaml", project.read(FIXTURE) + "'##[stop-commands]x': 1\n");
    for arguments in ["test wrong.yaml", "test --coverage"] {
        let text = project.run(&format!("{arguments} --format github")).text();
        let is_ours = |line: &&str| ["::error ", "::notice "].iter().any(|it| line.starts_with(it));
        let others: Vec<&str> = text.lines().filter(|line| !is_ours(line)).collect();
        assert!(others.iter().any(|line| line.contains("stop-commands")), "{text}");
        let is_command = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
        assert!(!others.iter().any(is_command), "{text}");
    }
}

#[test]
#[ignore = "needs genhtml, from lcov"]
fn genhtml_reads_the_coverage() {
    let project = Project::of("small");
    let errors = "@id(\"errors\") forbid (principal, action, resource)\nwhen { 9223372036854775807 + 1 > 0 };\n";
    project.write("policies.cedar", project.read("policies.cedar") + errors);
    assert_eq!(project.run("test --report lcov=out.info").exit, 1, "the errors are unexpected");
    let mut genhtml = Command::new("genhtml");
    genhtml.args(["--branch-coverage", "out.info", "-o", "html"]).current_dir(&project.root);
    let ran = project.finish(&mut genhtml);
    assert!(ran.exit == 0 && !ran.stderr.contains("WARNING"), "{ran:?}");
    assert!(ran.stdout.contains("(2 of 4 functions)"), "{ran:?}");
    assert!(ran.stdout.contains("(8 of 12 branches)"), "{ran:?}");
}

#[test]
fn sarif_has_each_finding_at_its_line_and_a_waived_one_as_suppressed() {
    let project = Project::new();
    let pattern = |host| {
        format!(
            "permit (principal, action, resource) when {{ context.url like \"https://[{host}*\" }};\n"
        )
    };
    let waiver = "// precedent: allow CEDAR_LOOSE_PATTERN the proxy checks it\n";
    project
        .write("my rules/p.cedar", format!("\n{}{waiver}{}", pattern("a.test"), pattern("b.test")));
    project.write("other/q.cedar", "permit (principal, action);").commit();
    let printed = project.run("lint --format sarif --report sarif=out.sarif");
    assert_eq!(printed.stdout, project.read("out.sarif"));
    let run = &printed.json()["runs"][0];
    let summary = |result: &serde_json::Value| {
        let location = &result["locations"][0]["physicalLocation"];
        let (file, line) = (&location["artifactLocation"]["uri"], &location["region"]["startLine"]);
        format!(
            "{} {} {file} {line} {}",
            result["ruleId"], result["level"], result["suppressions"][0]["kind"]
        )
    };
    let results: Vec<String> = run["results"].as_array().unwrap().iter().map(summary).collect();
    assert_eq!(
        results,
        [
            r#""POLICY_SYNTAX" "error" "other/q.cedar" 1 null"#,
            r#""CEDAR_LOOSE_PATTERN" "note" "my%20rules/p.cedar" 2 null"#,
            r#""CEDAR_LOOSE_PATTERN" "note" "my%20rules/p.cedar" 4 "inSource""#,
        ]
    );
    assert!(run["results"][1]["message"]["text"].as_str().unwrap().contains(r"https://\[a.test"));
}
