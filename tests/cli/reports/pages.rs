//! Makes each kind of page, and has `tests/browser/tasks.mjs` do a reader's tasks on it.

use std::process::Command;

use super::MARKUP;
use crate::project::{FIXTURE, Project, repository};

const POLICIES: &str = r#"// Owners may do anything with their own documents.
@id("owner")
permit (principal, action, resource)
when { resource.owner == principal };

@id("viewer")
permit (principal in ?principal, action == Action::"view", resource);

// Nobody changes a locked document.
@id("locked")
forbid (principal, action == Action::"edit", resource)
when { resource.locked };
"#;

const LINKS: &str = r#"[{ "template_id": "viewer", "link_id": "staff-view", "args": { "?principal": "Team::\"staff\"" } }]"#;

const MATRIX: &str = r#"
  - id: when-locked
    description: After the audit has begun.
    patch: [{ uid: Doc::"plan", attrs: { locked: true } }]
    matrix: { principals: [User], resources: [Doc] }
    allow:
      Doc::"plan": { User::"alice": [view], User::"bob": [view] }
"#;

/// Comments, a linked template and a patched matrix.
fn fill(project: Project) -> Project {
    project.copy(&repository("tests/cli/projects/small"), ".");
    project.write("policies.cedar", POLICIES).write("links.json", LINKS);
    project.edit(FIXTURE, "tests:", "links: links.json\ntests:");
    project.write(FIXTURE, project.read(FIXTURE) + MATRIX);
    project
}

fn project() -> Project {
    fill(Project::new())
}

#[track_caller]
fn browse(project: &Project, arguments: &str, exit: i32, task: &str) {
    let ran = project.run(&format!("{arguments} --quiet --report html=page.html"));
    assert_eq!(ran.exit, exit, "{:.2000}", ran.text());
    let mut node = Command::new("node");
    node.arg(repository("tests/browser/check.mjs")).arg(project.root.join("page.html"));
    let ran = project.finish(node.args([task, MARKUP]));
    assert_eq!(ran.exit, 0, "{}", ran.text());
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn a_failure_leads_to_the_deciding_line() {
    let project = project();
    project.edit("policies.cedar", "{ resource.locked }", "{ resource.locked && false }");
    browse(&project, "test", 1, "followFailure");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn a_grid_says_why_also_on_a_phone() {
    browse(&project(), "test", 0, "readGrid");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn projects_with_the_same_ids_keep_their_own_links() {
    let project = Project::new();
    let small = Project::of("small");
    project.copy(&small.root, "a").copy(&small.root, "b").copy(&Project::of("shop").root, "shop");
    project.edit("b/policies.cedar", "owner == principal", "owner != principal");
    project.edit("shop/rulegate.yaml", "value: 100", "value: 10");
    browse(&project, "test .", 1, "tellProjectsApart");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn any_of_100000_tests_can_be_found() {
    let project = project();
    let users: String = (0..50_000).map(|n| format!("\n  - uid: User::\"u{n}\"")).collect();
    let entities = format!("entities:\n  - entities.json{users}");
    project.edit(FIXTURE, "entities: entities.json", &entities);
    let oops = r#"@id("oops") permit (principal, action == Action::"view", resource);"#;
    project.write("policies.cedar", project.read("policies.cedar") + oops);
    browse(&project, "test", 1, "searchLargeRun");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn a_partial_run_says_so() {
    browse(&project(), "test --filter locked --shard 1/2", 0, "noticePartialRun");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn markup_stays_text() {
    browse(&super::project(), "test failing.yaml", 1, "readMarkup");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn survivors_can_be_stepped_through() {
    let project = project();
    let untested = "@id(\"mfa\")\nforbid (principal, action == Action::\"edit\", resource)\n\
                    when { context has mfa && !context.mfa };\n\
                    @id(\"spare\")\npermit (principal, action, resource)\n\
                    when { principal == resource.owner };\n";
    project.write("policies.cedar", project.read("policies.cedar") + untested);
    // A test that named its reasons would notice the spare policy.
    project.edit(FIXTURE, ", reasons: [owner]", "");
    browse(&project, "mutate", 0, "stepThroughSurvivors");
}

#[test]
#[ignore = "needs cvc5, Chromium, Node, and `npm ci` in tests/browser"]
fn a_run_of_proofs_shows_claims_and_no_coverage() {
    let project = fill(Project::with_solver());
    let fixture = project.read(FIXTURE);
    let claim = "tests:
  - id: locked-never-changes
    forAll: { actions: [edit], when: resource.locked }
    expect: { outcome: deny }
";
    project.write(FIXTURE, format!("{}{claim}", fixture.split("tests:").next().unwrap()));
    browse(&project, "test", 0, "readProofs");
}

#[test]
#[ignore = "needs cvc5, Chromium, Node, and `npm ci` in tests/browser"]
fn a_change_is_reviewed_cause_by_cause() {
    let project = fill(Project::with_solver());
    project.commit();
    project.edit("policies.cedar", "{ resource.locked }", "{ resource.locked && context has mfa }");
    project.edit(
        "policies.cedar",
        "when { resource.owner == principal }",
        "when { resource.owner == principal && action == Action::\"edit\" }",
    );
    browse(&project, "diff --base HEAD", 1, "reviewDiff");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn a_namespace_is_left_out_but_can_be_searched_for() {
    let schema = "namespace Admin { entity User; }
namespace Shop { entity User, Item; action buy appliesTo { principal: User, resource: Item }; }";
    let fixture = r#"schemaVersion: 1
policies: policies.cedar
schema: app.cedarschema
entities: [{ uid: Shop::User::"a" }, { uid: Item::"pen" }]
tests:
  - id: m
    matrix: { principals: [Shop::User::"a"], actions: [buy], resources: [Item] }
    allow: { Item::"pen": { Shop::User::"a": [buy] } }
"#;
    let project = Project::new();
    project.write("app.cedarschema", schema).write(FIXTURE, fixture);
    project.write("policies.cedar", "permit (principal, action, resource);");
    browse(&project, "test", 0, "findByEitherName");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn a_refuted_claim_names_the_test_that_refutes_it() {
    let project = project();
    let claim =
        "  - { id: nobody-edits, forAll: { actions: [edit] }, expect: { outcome: deny } }\n";
    project.write(FIXTURE, project.read(FIXTURE) + claim);
    browse(&project, "test", 1, "readRefutedClaim");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn an_auditor_finds_who_may_do_what_and_on_which_condition() {
    let project = Project::new();
    project.copy(&repository("examples/docshare"), ".");
    project.edit("policies/guardrails.cedar", "\"step-up\"", &format!("{MARKUP:?}"));
    browse(&project, "access", 0, "auditAccess");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn a_replay_leads_to_the_requests_that_a_change_breaks() {
    let project = Project::new();
    project.copy(&repository("examples/docshare"), ".").commit();
    let narrowed = "resource.published && principal.clearance > 1";
    project.edit("policies/documents.cedar", "resource.published", narrowed);
    browse(&project, "replay --log requests.jsonl --base HEAD", 1, "reviewReplay");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn a_weakened_forbid_is_blamed_for_what_permits_let_through() {
    let project = Project::new();
    project.copy(&repository("examples/docshare"), ".");
    let narrowed = "forbid (principal, action in Action::\"write\", resource)\nunless { principal";
    let guard = "forbid (principal, action, resource)\nunless { principal";
    project.edit("policies/guardrails.cedar", guard, narrowed);
    browse(&project, "test", 1, "blameTheForbid");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn a_printout_of_250_principals_has_every_grant() {
    let users = (0..250).map(|n| format!("  - uid: User::\"u{n}\"\n"));
    let documents = (0..30).map(|n| format!("  - uid: Doc::\"d{n}\"\n"));
    let entities: String = users.chain(documents).collect();
    let fixture = "schemaVersion: 1\npolicies: p.cedar\nschema: app.cedarschema\nentities:\n";
    let schema = "entity User, Doc; action view appliesTo { principal: User, resource: Doc };";
    let project = Project::new();
    project.write(FIXTURE, format!("{fixture}{entities}")).write("app.cedarschema", schema);
    project.write("p.cedar", "@id(\"all\") permit (principal, action, resource);").commit();
    browse(&project, "access", 0, "printAccess");
}

#[test]
#[ignore = "needs Chromium, Node, and `npm ci` in tests/browser"]
fn a_replay_lists_who_is_affected_up_to_its_limit() {
    let record = |n: usize| {
        let principal = format!("User::\"u{n:04}\"");
        let (action, resource) = ("Action::\"view\"", "Doc::\"plan\"");
        let record = serde_json::json!({
            "principal": principal, "action": action, "resource": resource, "decision": "allow",
        });
        format!("{record}\n")
    };
    let project = Project::new();
    project.write("log.jsonl", (0..1_200).chain([172]).map(record).collect::<String>());
    project.write("p.cedar", "permit (principal == User::\"root\", action, resource);");
    browse(&project, "replay -p p.cedar --log log.jsonl", 1, "findAffected");
}

#[test]
#[ignore = "needs cvc5, Chromium, Node, and `npm ci` in tests/browser"]
fn a_review_counts_who_gains_and_says_what_to_decide() {
    let project = Project::with_solver();
    project.copy(&repository("examples/docshare"), ".").commit();
    let both = "[Action::\"delete\", Action::\"share\"], resource)";
    project.edit("policies/guardrails.cedar", both, "[Action::\"delete\"], resource)");
    browse(&project, "diff --base HEAD", 1, "countWhoGains");
}
