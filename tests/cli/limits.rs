//! At each limit of `docs/limits.md` the answer is right, and past it there is a refusal.

use std::fmt::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use crate::project::{FIXTURE, Project};

const REQUEST: &str = r#"request: { principal: U::"0", action: go, resource: U::"0" }"#;
const SCHEMA: &str = "entity U; action go appliesTo { principal: U, resource: U };";

/// A project whose one test passes only if the forbid's condition is evaluated, and holds.
fn forbidding(condition: &str, settings: &str) -> Project {
    let project = Project::new();
    project.write(
        "p.cedar",
        format!(
            "permit (principal, action, resource);\nforbid (principal, action, resource) when {{ \
             {condition} }};"
        ),
    );
    let absent = if settings.contains("entities") { r#"[Action::"go"]"# } else { r#"[U::"0"]"# };
    let action = if settings.contains("schema") || settings.contains("entities") {
        ""
    } else {
        r#"entities: [{ uid: Action::"go" }]"#
    };
    project.write(
        FIXTURE,
        format!(
            "schemaVersion: 1\npolicies: p.cedar\n{settings}\n{action}\nabsent: {absent}\ntests: \
             [{{ id: t, {REQUEST}, expect: {{ outcome: deny, reasons: [policy1] }} }}]"
        ),
    );
    project
}

fn with_schema(condition: &str, more: &str) -> Project {
    let project = forbidding(condition, "schema: s.cedarschema");
    project.write("s.cedarschema", format!("{SCHEMA}\n{more}"));
    project
}

fn nested(open: &str, core: &str, close: &str, levels: usize) -> String {
    format!("{}{core}{}", open.repeat(levels), close.repeat(levels))
}

fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[track_caller]
fn check(within: usize, past: usize, project: impl Fn(usize) -> Project) {
    project(within).succeed("test");
    project(past).fail("test", "the limit of");
}

#[test]
fn brackets_and_expressions() {
    check(199, 200, |levels| with_schema(&nested("(", "true", ")", levels), ""));
    check(3_990, 4_001, |terms| {
        with_schema(&format!("{}true", "principal != resource || ".repeat(terms)), "")
    });
    check(3_990, 4_001, |terms| with_schema(&format!("0{} > 0", " + 1".repeat(terms)), ""));
    check(1_990, 4_001, |terms| {
        with_schema(&format!("{}true", "if false then false else ".repeat(terms)), "")
    });
    check(99, 100, |parts| with_schema(&format!("!(principal has a{})", ".a".repeat(parts)), ""));
    check(12, 13, |levels| {
        with_schema(
            &nested("(if ", "true", " then principal else resource) is U in principal", levels),
            "",
        )
    });
    with_schema(&format!("[{}0].contains(0)", "1,".repeat(750_000)), "")
        .fail("test", "more tokens");
}

#[test]
fn a_type_error_is_found_in_the_deepest_expression() {
    with_schema(&format!("1{}", " || principal != resource".repeat(3_990)), "")
        .fail("test", "unexpected type");
}

#[test]
fn schemas() {
    check(195, 201, |levels| {
        with_schema("true", &format!("type T = {};", nested("{a: ", "Long", "}", levels)))
    });
    let doubling = |count| each(count, |n| format!("type T{} = {{a: T{n}, b: T{n}}};", n + 1));
    check(10, 40, |count| with_schema("true", &format!("type T0 = Long; {}", doubling(count))));
    check(100, 3_000, |count| {
        with_schema(
            "true",
            &format!("entity E0; {}", each(count, |n| format!("entity E{} in [E{n}];", n + 1))),
        )
    });
    check(50, 1_000, |count| {
        with_schema(
            "true",
            &format!(
                "entity {}E {{ {} }};",
                each(count, |n| format!("E{n},")),
                each(count, |n| format!("a{n}: Long,"))
            ),
        )
    });
    check(20, 224, |count| {
        let types = each(count, |n| format!("E{n},")) + "E";
        with_schema(
            "true",
            &format!(
                "entity {types}; action more appliesTo {{ principal: [{types}], resource: \
                 [{types}] }};"
            ),
        )
    });
}

#[test]
fn ancestors() {
    check(300, 7_000, |length| {
        let uid = |n: usize| format!(r#"{{"type": "U", "id": "{n}"}}"#);
        let chain: Vec<_> = (0..length)
            .map(|n| {
                format!(r#"{{"uid": {}, "attrs": {{}}, "parents": [{}]}}"#, uid(n), uid(n + 1))
            })
            .collect();
        let project = forbidding(&format!(r#"principal in U::"{length}""#), "entities: e.json");
        project.write("e.json", format!("[{}]", chain.join(",")));
        project
    });
}

#[test]
fn documents() {
    check(60, 64, |levels| {
        forbidding("true", &format!("x-deep: {}", nested("[", "", "]", levels)))
    });
    check(120, 125, |levels| {
        let project = forbidding("true", "entities: e.json");
        project.write(
            "e.json",
            format!(
                r#"[{{"uid": {{"type": "U", "id": "0"}}, "parents": [], "attrs": {{"a": {}}}}}]"#,
                nested("[", "", "]", levels)
            ),
        );
        project
    });
    check(10, 30, |count| {
        forbidding(
            "true",
            &format!(
                "x-0: &a0 [x]\n{}",
                each(count, |n| format!("x-{0}: &a{0} [*a{n}, *a{n}]\n", n + 1))
            ),
        )
    });
    check(1_000, 500_001, |count| forbidding("true", &format!("x-long: [{}]", "0,".repeat(count))));
    check(10, 4_000, |count| {
        let project = forbidding("true", &format!("context: {{ a: [{}] }}", "0,".repeat(count)));
        project.edit(
            FIXTURE,
            "tests: [",
            &format!(
                "tests: [{}",
                each(count, |n| format!("{{ id: t{n}, {REQUEST}, expect: {{ outcome: deny }} }},"))
            ),
        );
        project
    });
    let project = forbidding("true", "");
    std::fs::File::create(project.root.join("p.cedar")).unwrap().set_len((512 << 20) + 1).unwrap();
    project.fail("test", "the limit of 512 MiB");
}

#[test]
fn matrix_cells() {
    check(30, 708, |count| {
        let project = forbidding("true", "");
        let mut fixture =
            "schemaVersion: 1\npolicies: p.cedar\nentities:\n- uid: Action::\"go\"\n".to_owned();
        (0..count).for_each(|n| writeln!(fixture, "- uid: U::\"{n}\"").unwrap());
        project.write(
            FIXTURE,
            fixture + "tests: [{ id: t, matrix: { principals: [U], resources: [U] } }]",
        );
        project
    });
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    forbidding("true", &each(1_500, |n| format!("key{n}: 0\n")))
        .fail("test", "and 500 more errors");
}

/// Gzip streams can be joined, so a huge archive takes little time to make.
#[test]
fn archives() {
    let packed = |size: usize, members: usize| {
        let mut header = tar::Header::new_ustar();
        header.set_path("folder/").unwrap();
        header.set_entry_type(tar::EntryType::Directory);
        header.set_size(size as u64);
        header.set_cksum();
        let mut stream = GzEncoder::new(Vec::new(), Compression::fast());
        std::io::copy(
            &mut &[header.as_bytes(), &vec![0; size][..]].concat().repeat(members)[..],
            &mut stream,
        )
        .unwrap();
        stream.finish().unwrap()
    };
    let project = Project::new();
    project
        .write("c.tar.gz", packed(0, 1_000).repeat(501))
        .fail("test c.tar.gz", "more members than the limit");
    project
        .write("c.tar.gz", packed(1 << 20, 1).repeat(1_025))
        .fail("test c.tar.gz", "more than the limit of 1024 MiB");
}

#[test]
fn each_of_thousands_of_links_is_validated() {
    let project = Project::new();
    let files = "policies: p.cedar\nschema: s.cedarschema\nlinks: links.json";
    project.write(FIXTURE, format!("schemaVersion: 1\n{files}")).write("s.cedarschema", SCHEMA);
    project.write("p.cedar", r#"@id("t") permit (principal == ?principal, action, resource);"#);
    for wrong in [0, 999, 1000, 2000] {
        let mut links = Vec::new();
        for at in 0..=2000 {
            let principal = if at == wrong { r#"Unknown::"0""# } else { r#"U::"0""# };
            let (id, args) = (format!("l{at}"), json!({ "?principal": principal }));
            links.push(json!({ "template_id": "t", "link_id": id, "args": args }));
        }
        project.write("links.json", json!(links).to_string());
        project.fail("validate", &format!("`l{wrong}`, unrecognized entity type `Unknown`"));
    }
}
