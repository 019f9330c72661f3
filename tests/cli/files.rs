//! Files as people save them, and archives as tools pack them.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value as Json, json};
use tar::EntryType;

use crate::project::{FIXTURE, Project, files_below, items};

const CEDAR_FILES: [&str; 4] = [FIXTURE, "policies.cedar", "app.cedarschema", "entities.json"];

#[test]
fn marks_and_line_ends_read_like_the_clean_file() {
    let clean = Project::of("small").succeed("test --coverage").stdout;
    let ways: [fn(&str) -> Vec<u8>; 5] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for save in ways {
        let project = Project::of("small");
        CEDAR_FILES.iter().for_each(|name| _ = project.write(name, save(&project.read(name))));
        assert_eq!(project.succeed("test --coverage").stdout, clean);
    }
}

#[test]
fn another_encoding_is_named_as_the_cause() {
    for name in CEDAR_FILES {
        let project = Project::of("small");
        let text = project.read(name);
        let unmarked: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [unmarked, [text.as_bytes(), b"\xe9"].concat()] {
            assert!(project.write(name, bytes).fail("test", "UTF-8").text().contains(name));
        }
    }
}

/// Names are written as they are, which `tar` would refuse for some.
fn archive(members: &[(String, Vec<u8>)], kind: EntryType) -> Vec<u8> {
    let mut packed = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, bytes) in members {
        let mut header = tar::Header::new_old();
        (&mut header.as_old_mut().name[..]).write_all(name.as_bytes()).unwrap();
        header.set_size(bytes.len() as u64);
        header.set_entry_type(kind);
        header.set_cksum();
        packed.append(&header, &bytes[..]).unwrap();
    }
    packed.into_inner().unwrap().finish().unwrap()
}

/// What upstream's generated tests are like: odd ids, all ancestors, missing entities, ill-typed policies.
fn awkward_test() -> (Project, Json) {
    let project = Project::new();
    let uid = |kind: &str, id: &str| json!({ "type": kind, "id": id });
    let call = |function: &str, text: &str| json!({ "__extn": { "fn": function, "arg": text } });
    let (odd, action) = (uid("U", "\0\";\n"), uid("Action", ""));
    let later = json!({ "__extn": { "fn": "offset", "args": [call("datetime", "1970-01-01"), call("duration", "1ms")] } });
    let entities = json!([
        { "uid": odd, "attrs": { "n": i64::MIN, "at": later }, "parents": [uid("G", "a"), uid("G", "b")] },
        { "uid": uid("G", "a"), "attrs": {}, "parents": [uid("G", "b")] },
        { "uid": action, "attrs": {}, "parents": [] },
    ]);
    project.write("t/a.entities.json", entities.to_string());
    project.write("t/a.cedarschema", r#"entity G in [G]; entity U in [G] { n: Long, at: datetime }; action "" appliesTo { principal: U, resource: U };"#);
    project.write("t/a.cedar", r#"@id("ignored") permit (principal in G::"b", action, resource) when { principal.n == -9223372036854775808 };
        forbid (principal, action, resource) when { decimal("1.0").lessThan() };"#);
    let request = |principal: Json, decision: &str, reason: &[&str]| {
        json!({
            "description": "",
            "principal": principal,
            "action": action,
            "resource": uid("U", ""),
            "context": {},
            "decision": decision,
            "reason": reason,
            "errors": ["policy1"],
        })
    };
    let requests = [
        request(json!({ "__entity": odd }), "Allow", &["policy0"]),
        request(uid("U", "missing"), "deny", &[]),
    ];
    let test = json!({
        "policies": "t/a.cedar",
        "entities": "t/a.entities.json",
        "schema": "t/a.cedarschema",
        "shouldValidate": false,
        "requests": requests,
    });
    project.write("t/a.json", test.to_string());
    (project, test)
}

#[test]
fn changing_one_expectation_in_an_archive_fails_exactly_that_test() {
    let changes = [
        ("/requests/0/description", json!("any"), None),
        ("/shouldValidate", json!(true), Some("t/a.json#validation")),
        ("/requests/1/decision", json!("allow"), Some("t/a.json#1")),
        ("/requests/0/reason", json!([]), Some("t/a.json#0")),
        ("/requests/1/errors", json!(["policy0"]), Some("t/a.json#1")),
    ];
    for (pointer, value, failing) in changes {
        let (project, mut test) = awkward_test();
        *test.pointer_mut(pointer).unwrap() = value;
        let mut members = files_below(&project.write("t/a.json", test.to_string()).root);
        members.reverse();
        let run =
            project.write("c.tar.gz", archive(&members, EntryType::Regular)).json("test c.tar.gz");
        let failed =
            items(&run["suites"][0]["tests"]).iter().filter(|test| test["passed"] == false);
        assert_eq!(
            failed.map(|test| test["id"].as_str().unwrap()).collect::<Vec<_>>(),
            failing.as_slice()
        );
        assert_eq!(
            [&run["isSuccess"], &run["totalTestCount"], &run["warnings"]],
            [&json!(failing.is_none()), &json!(3), &json!([])]
        );
    }
}

#[test]
fn a_damaged_archive_is_refused() {
    let (project, _) = awkward_test();
    let whole = archive(&files_below(&project.root), EntryType::Regular);
    for length in [0, 5, whole.len() / 2, whole.len() - 1] {
        project.write("c.tar.gz", &whole[..length]).fail("test c.tar.gz", "truncated");
    }
}

#[test]
fn a_member_cannot_name_or_reach_a_file_outside_the_archive() {
    let (project, mut test) = awkward_test();
    let cases = [
        ("../a.json", EntryType::Regular, "outside the archive"),
        ("/a.json", EntryType::Regular, "outside the archive"),
        ("a.json", EntryType::Symlink, "a link"),
        ("a.json", EntryType::Link, "a link"),
    ];
    for (name, kind, words) in cases {
        project
            .write("c.tar.gz", archive(&[(name.into(), Vec::new())], kind))
            .fail("test c.tar.gz", words);
    }
    for outside in ["../t/a.cedar".to_owned(), project.root.join("t/a.cedar").display().to_string()]
    {
        test["policies"] = outside.into();
        let mut members = files_below(&project.write("t/a.json", test.to_string()).root.join("t"));
        members.retain(|(name, _)| name != "a.cedar");
        members.iter_mut().for_each(|(name, _)| name.insert_str(0, "t/"));
        project
            .write("c.tar.gz", archive(&members, EntryType::Regular))
            .fail("test c.tar.gz", "there is no file");
    }
}

#[test]
fn the_library_reports_as_the_command_does() {
    let project = Project::of("small");
    let report = precedent::test([project
        .edit(FIXTURE, "outcome: allow", "outcome: deny")
        .root
        .join(FIXTURE)]);
    assert_eq!((report.is_success(), report.passed(), report.failed()), (false, 2, 1));
    assert!(report.to_string().contains("FAIL owner-edits"));
    assert!(std::panic::catch_unwind(|| report.assert_success()).is_err());
    assert!(!precedent::test([&Project::new().root]).is_success());
}

#[test]
fn what_pasting_brings_along_is_named_as_the_only_cause() {
    for name in [FIXTURE, "entities.json"] {
        let project = Project::of("small");
        let matrix = "  - { id: m, matrix: { principals: [User], resources: [Doc] }, allow: { \
                      Doc::\"plan\": { User::\"bob\": [view] } } }";
        let text = project
            .write(FIXTURE, project.read(FIXTURE) + matrix)
            .edit(
                FIXTURE,
                "entities: entities.json",
                "entities: [entities.json, { uid: User::\"eve\" }]",
            )
            .read(name);
        for (pasted, cause) in [
            (format!("```\n{text}```"), "code fence"),
            (text.replacen(": ", ":\u{a0}", 1), "no-break space"),
        ] {
            project.write(name, pasted).fail("test", cause);
            assert_eq!(items(&project.json("test")["errors"]).len(), 1);
        }
    }
}

#[test]
#[cfg(unix)]
fn old_policies_behind_a_link_are_read_and_those_in_a_submodule_are_refused() {
    let project = Project::of("small");
    project.write("policies/own.cedar", project.read("policies.cedar")).edit(
        FIXTURE,
        "policies.cedar",
        "policies",
    );
    project.write("shared/rule.cedar", "@id(\"never\") forbid (principal, action, resource);");
    std::os::unix::fs::symlink("../shared", project.root.join("policies/shared")).unwrap();
    project.commit();
    project.succeed("diff --base main");
    project.write("shared/rule.cedar", "").fail("diff --base main", "Verdict: widened");

    let inner = Project::new();
    inner.write("rule.cedar", "").commit();
    project.copy(&inner.root, "policies/inner").commit();
    project.fail("diff --base main", "is a submodule");
}

/// A long file is parsed in pieces.
#[test]
fn ids_and_lines_are_right_far_into_a_file_of_policies() {
    let project = Project::of("small");
    let filler = "// ;\nforbid (principal, action, resource) when { \";\" == \"\" };\n".repeat(150);
    let policies = filler + &project.read("policies.cedar").replace("@id(\"owner\")", "");
    project
        .write("policies.cedar", &policies)
        .edit(FIXTURE, "[owner]", "[policy150]")
        .succeed("test");
    for mistake in ["resource.lockd", "resource..locked"] {
        project
            .write("policies.cedar", policies.replace("resource.locked", mistake))
            .fail("test", "policies.cedar:310:");
    }
}
