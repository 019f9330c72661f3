//! `replay` counts what deciding each record plainly would, and never hides a change.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestCaseResult;
use serde_json::{Value as Json, json};

use crate::project::{Project, items};
use crate::properties::cedar::{
    self, Entity, Oracle, Situation, Version, entity_json, generate, record_json,
};
use crate::properties::check;
use crate::properties::gate::edits::{apply, edits};

const REPLAY: &str = "replay new.yaml --old old.yaml";

/// Two versions, and requests as the application makes them for the new one.
#[derive(Debug)]
struct Traffic {
    old: Version,
    new: Version,
    requests: Vec<Situation>,
}

/// What the log leaves out of each request.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Omitted {
    Nothing,
    Context,
    Entities,
}

fn traffic() -> impl Strategy<Value = Traffic> {
    let parts = (generate::version(generate::groups()), edits(), vec(generate::test(), 30));
    parts.prop_map(|(base, edits, mut requests)| {
        let (mut old, mut new) = apply(&base, &edits);
        // Assumptions are for proofs, and play no part in a count.
        (old.assume, new.assume) = Default::default();
        for request in &mut requests {
            for (uid, entity) in &mut request.entities {
                // What only the old schema requires had some value, which the log does not tell.
                let grade = entity.attrs.remove_entry("grade");
                *entity = new.visible_entity(uid, entity);
                entity.attrs.extend(grade);
            }
        }
        Traffic { old, new, requests }
    })
}

impl Traffic {
    fn write(&self, project: &Project) {
        cedar::write(project, "old", &self.old, &[generate::plain_test()]);
        cedar::write(project, "new", &self.new, &[generate::plain_test()]);
    }

    fn log<'r>(
        &self,
        requests: impl IntoIterator<Item = &'r Situation>,
        omitted: Omitted,
    ) -> String {
        let mut log = String::new();
        for request in requests {
            let Situation { principal, action, resource, context, entities, .. } = request;
            let mut record =
                json!({ "principal": principal, "action": action, "resource": resource });
            if omitted != Omitted::Context {
                record["context"] = record_json(&self.new.visible_context(action, context));
            }
            if omitted != Omitted::Entities {
                let visible = |(uid, it): (&String, &Entity)| {
                    entity_json(uid, &self.new.visible_entity(uid, it))
                };
                record["entities"] = entities.iter().map(visible).collect();
            }
            log += &format!("{record}\n");
        }
        log
    }

    /// The requests by what becomes of them. `situation` gives what a version sees of one.
    fn by_change(
        &self,
        situation: impl Fn(&Version, &Situation) -> Situation,
    ) -> BTreeMap<&'static str, Vec<&Situation>> {
        let oracles = [&self.old, &self.new].map(Oracle::new);
        let mut sorted: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for request in &self.requests {
            let change =
                match oracles.each_ref().map(|it| it.outcome(&situation(&it.version, request))) {
                    ["deny", "allow"] => "gained",
                    ["allow", "deny"] => "lost",
                    _ => "unchanged",
                };
            sorted.entry(change).or_default().push(request);
        }
        sorted
    }

    /// Replays the requests of each kind apart, which may count only as that kind or as a doubt.
    fn check_soundness(
        &self,
        project: &Project,
        sorted: BTreeMap<&str, Vec<&Situation>>,
        omitted: Omitted,
        flags: &str,
    ) -> TestCaseResult {
        for (change, requests) in sorted {
            project.write("log", self.log(requests.iter().copied(), omitted));
            let replay = project.json(&format!("{REPLAY} --log log {flags}"));
            let allowed: &[&str] = match change {
                "gained" => &["gained", "maybeGained", "unknown"],
                "lost" => &["lost", "maybeLost", "unknown"],
                _ => &["unchanged", "maybeGained", "maybeLost", "unknown"],
            };
            let counted: u64 = allowed.iter().filter_map(|key| replay[key].as_u64()).sum();
            prop_assert_eq!(counted, requests.len() as u64, "{} but {}", change, replay);
            prop_assert!(change == "unchanged" || replay["isSuccess"] == false, "{replay}");
        }
        Ok(())
    }
}

#[test]
fn the_counts_are_those_of_deciding_each_record() {
    check(30, Project::new, traffic(), |project, traffic| {
        traffic.write(project);
        let sorted = traffic.by_change(Version::with_store);
        if !traffic.old.pieces.is_subset(&traffic.new.pieces) {
            return traffic.check_soundness(project, sorted, Omitted::Nothing, "");
        }
        project.write("log", traffic.log(&traffic.requests, Omitted::Nothing));
        let replay = project.json(&format!("{REPLAY} --log log"));
        for change in ["gained", "lost", "unchanged"] {
            let expected = sorted.get(change).map_or(0, Vec::len);
            prop_assert!(replay[change] == expected, "not {expected} {change}: {replay}");
        }
        let oracle = Oracle::new(&traffic.new);
        let answer = |request| oracle.answer(&traffic.new.with_store(request));
        let answers: Vec<_> = traffic.requests.iter().map(answer).collect();
        for usage in items(&replay["usage"]) {
            let id = usage["policyId"].as_str().unwrap();
            let determined = answers.iter().filter(|it| it.reasons.contains(id)).count();
            let errors = answers.iter().filter(|it| it.errors.contains(id)).count();
            prop_assert!(usage["determined"] == determined && usage["errors"] == errors, "{usage}");
        }
        Ok(())
    });
}

#[test]
fn the_reports_of_the_parts_add_up_to_that_of_the_whole() {
    check(12, Project::new, (traffic(), any::<Index>()), |project, (traffic, cut)| {
        traffic.write(project);
        let (first, second) = traffic.requests.split_at(cut.index(traffic.requests.len()));
        project.write("a.log", traffic.log(first, Omitted::Context) + "broken\n");
        project.write("b.log", traffic.log(second, Omitted::Nothing));
        for part in ["a", "b"] {
            project.run(&format!("{REPLAY} --log {part}.log --report json=parts/{part}.json"));
        }
        let whole = project.json(&format!("{REPLAY} --log a.log b.log"));
        prop_assert!(whole["records"] == traffic.requests.len() + 1, "{whole}");
        prop_assert_eq!(project.json(&format!("{REPLAY} --log parts")), whole);
        Ok(())
    });
}

#[test]
fn without_context_no_change_is_called_unchanged() {
    check(30, Project::new, traffic(), |project, traffic| {
        traffic.write(project);
        let sorted = traffic.by_change(Version::with_store);
        traffic.check_soundness(project, sorted, Omitted::Context, "")
    });
}

#[test]
fn with_entities_missing_no_change_is_called_unchanged() {
    check(30, Project::new, traffic(), |project, traffic| {
        traffic.write(project);
        let mut dump: Vec<Json> = serde_json::from_str(&project.read("new.entities.json")).unwrap();
        dump.retain(|entity| !["1", "a"].iter().any(|id| entity["uid"]["id"] == *id));
        project.write("dump.json", json!(dump).to_string());
        let sorted = traffic.by_change(|_, request| {
            let mut entities = traffic.new.entities.clone();
            for (_, user) in entities.iter_mut().filter(|(uid, _)| uid.starts_with("User")) {
                user.attrs.entry("grade".into()).or_insert("2".into());
            }
            Situation { entities, ..request.clone() }
        });
        traffic.check_soundness(project, sorted, Omitted::Entities, "--entities dump.json")
    });
}
