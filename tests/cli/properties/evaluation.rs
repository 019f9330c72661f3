//! Our ways to decide faster, or step by step, give the answers of `Authorizer::is_authorized`.
//! A generated corpus holds those answers, and its passing already covers the scope index.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prop_assert;
use serde_json::{Value as Json, json};

use super::cedar::{self, generate};
use super::{check, seed};
use crate::project::{Project, files_below, items};

#[test]
fn tests_that_expect_the_official_answers_pass() {
    let cases = (generate::version(generate::groups()), vec(generate::test(), 1..8));
    check(20, Project::new, cases, |project, (version, tests)| {
        cedar::write(project, "a", version, tests);
        let run = project.json("test a.yaml");
        prop_assert!(run["isSuccess"] == true && run["passedTestCount"] == tests.len(), "{run}");
        Ok(())
    });
}

/// A project with a corpus, and the corpus's tests.
fn corpus() -> (Project, Vec<Json>) {
    let project = Project::new();
    project.succeed(&format!("corpus generate --out corpus --runs 80 --seed {}", seed()));
    let files = files_below(&project.root.join("corpus/corpus-tests"));
    let tests =
        files.iter().filter(|(name, _)| name.ends_with(".json") && !name.contains("entities"));
    let tests: Vec<Json> = tests.map(|(_, bytes)| serde_json::from_slice(bytes).unwrap()).collect();
    assert!(!tests.is_empty());
    (project, tests)
}

#[test]
fn a_traced_decision_equals_the_untraced_one() {
    let (project, tests) = corpus();
    let run = project.json("test corpus --coverage");
    assert_eq!(run["isSuccess"], true);
    let policies = items(&run["coverage"]["policies"]);
    assert!(policies.len() >= tests.len());
    for policy in policies {
        let test = tests
            .iter()
            .find(|it| policy["file"].as_str().unwrap().ends_with(it["policies"].as_str().unwrap()))
            .unwrap();
        let naming = |key: &str| {
            items(&test["requests"])
                .iter()
                .filter(|it| items(&it[key]).contains(&policy["id"]))
                .count() as u64
        };
        let errors: u64 =
            items(&policy["conditions"]).iter().map(|it| it["error"].as_u64().unwrap()).sum();
        assert_eq!(
            (policy["determined"].as_u64().unwrap(), errors),
            (naming("reason"), naming("errors")),
            "{policy}"
        );
    }
}

fn uids(value: &Json, found: &mut BTreeSet<String>) {
    match value {
        Json::Array(members) => members.iter().for_each(|member| uids(member, found)),
        Json::Object(fields) => {
            let parents = fields.get("parents").and_then(Json::as_array).into_iter().flatten();
            let named =
                ["__entity", "principal", "resource"].into_iter().filter_map(|key| fields.get(key));
            found.extend(named.chain(parents).map(Json::to_string));
            fields.values().for_each(|field| uids(field, found));
        }
        _ => {}
    }
}

/// YAML lets fewer characters stand for themselves than JSON does.
fn as_yaml(json: &Json) -> String {
    let mut text = String::new();
    for character in json.to_string().chars() {
        match character {
            ' '..='~' => text.push(character),
            _ => text += &format!("\\U{:08x}", u32::from(character)),
        }
    }
    text
}

/// A test with a patch is decided on a slice of the store. Here the shared store is wrong, and
/// each test's patch puts it right.
#[test]
fn a_patched_store_decides_as_the_whole_store_does() {
    let (project, tests) = corpus();
    for (index, test) in tests.iter().enumerate() {
        let read = |key: &str| project.read(&format!("corpus/{}", test[key].as_str().unwrap()));
        let entities: Vec<Json> = serde_json::from_str(&read("entities")).unwrap();
        let patch: Vec<&Json> = entities.iter().step_by(2).collect();
        let spoil = |entity: &Json| {
            let parents = if index % 2 == 0 { &json!([]) } else { &entity["parents"] };
            if patch.contains(&entity) {
                json!({ "uid": entity["uid"], "attrs": {}, "parents": parents })
            } else {
                entity.clone()
            }
        };
        let mut absent = BTreeSet::new();
        uids(&json!([entities, test["requests"]]), &mut absent);
        entities.iter().for_each(|entity| _ = absent.remove(&entity["uid"].to_string()));
        let case = |(id, it): (usize, &Json)| {
            json!({
                "id": id.to_string(),
                "patch": patch,
                "request": { "principal": it["principal"], "action": it["action"], "resource": it["resource"], "context": it["context"] },
                "expect": { "outcome": it["decision"], "reasons": it["reason"], "errors": it["errors"] },
            })
        };
        let fixture = json!({
            "schemaVersion": 1,
            "policies": format!("{index}.cedar"),
            "entities": entities.iter().map(spoil).collect::<Json>(),
            "absent": absent.iter().map(|uid| uid.parse::<Json>().unwrap()).collect::<Json>(),
            "tests": items(&test["requests"]).iter().enumerate().map(case).collect::<Json>(),
        });
        project.write(&format!("patched/{index}.cedar"), read("policies").replace("@id", "@name"));
        project.write(&format!("patched/{index}.tests.yaml"), as_yaml(&fixture));
    }
    assert!(
        project.succeed("test patched").stdout.contains(&format!("{} passed", tests.len() * 8))
    );
}
