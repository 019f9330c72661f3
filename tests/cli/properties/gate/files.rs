//! Random edits to a project's files and to its fixture together. Whenever a request gains access
//! under the files that either fixture names, the gate fails. Cedar's own authorizer is the oracle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use cedar_policy::{Authorizer, Context, Decision, Entities, Request};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use serde_json::json;

use super::super::{check, check_known};
use crate::project::{FIXTURE, Project, items};

const SCHEMA: &str = "
    entity Role in [Role];
    entity User in [Role] { level: Long, banned: Bool };
    entity Doc;
    action view, delete appliesTo { principal: User, resource: Doc };";
const POLICIES: &[&str] = &[
    r#"permit (principal, action == Action::"view", resource) when { principal.level > 2 };"#,
    r#"permit (principal in Role::"admin", action, resource);"#,
    "forbid (principal, action, resource) when { principal.banned };",
    r#"permit (principal, action == Action::"view", resource) when { principal.level > 0 };"#,
    r#"permit (principal, action == Action::"delete", resource);"#,
    r#"forbid (principal, action == Action::"delete", resource) when { principal.level < 2 };"#,
];
const FILES: &[&str] =
    &["policies/a.cedar", "policies/b.cedar", "policies/more/c.cedar", "copy/a.cedar"];
const FOLDERS: &[&str] = &["policies", "policies/more", "copy"];
const ENTITY_FILES: &[&str] = &["entities.json", "copy.json"];
const FACTS: &[&str] = &["principal.level > 2", "!principal.banned"];
const USERS: [&str; 3] = ["ann", "bob", "eve"];

/// One version of the repository.
#[derive(Clone, Debug)]
struct Tree {
    policies: BTreeMap<&'static str, &'static str>,
    entities: BTreeMap<&'static str, Data>,
    fixture: Fixture,
    /// `None` once the fixture is deleted.
    fixture_name: Option<&'static str>,
}

#[derive(Clone, Debug)]
struct Fixture {
    policies: BTreeSet<&'static str>,
    exclude: BTreeSet<&'static str>,
    entities: &'static str,
    facts: BTreeSet<&'static str>,
    entities_are_samples: bool,
}

/// What can differ between two entity files.
#[derive(Clone, Copy, Debug)]
struct Data {
    bobs_level: i64,
    eve_is_banned: bool,
    interns_are_admins: bool,
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    Write(&'static str, &'static str),
    /// Deletes the file, and strikes it from the fixture.
    Delete(&'static str),
    Name(&'static str),
    Strike(&'static str),
    Exclude(&'static str),
    /// Copies one policy file to `copy`, and has the fixture name that folder in its place.
    PointAtCopy(&'static str),
    WriteData(&'static str, Data),
    PointAtCopyOfData,
    Assume(&'static str),
    DeclareSamples,
    RenameFixture,
    DeleteFixture,
}

impl Tree {
    fn new(named: &[&'static str]) -> Self {
        let data = Data { bobs_level: 1, eve_is_banned: true, interns_are_admins: false };
        Self {
            policies: FILES[..3].iter().copied().zip(POLICIES.iter().copied()).collect(),
            entities: BTreeMap::from([(ENTITY_FILES[0], data)]),
            fixture: Fixture {
                policies: named.iter().copied().collect(),
                exclude: BTreeSet::new(),
                entities: ENTITY_FILES[0],
                facts: BTreeSet::new(),
                entities_are_samples: false,
            },
            fixture_name: Some(FIXTURE),
        }
    }

    fn edited(&self, edits: &[Edit]) -> Self {
        let mut tree = self.clone();
        for edit in edits {
            let before = tree.clone();
            tree.apply(*edit);
            // An edit that leaves the fixture naming nothing would only test error messages.
            let exists = |named: &&str| tree.policies.keys().any(|path| is_below(path, named));
            if !tree.fixture.policies.iter().all(exists) || tree.named_by(&tree.fixture).is_empty()
            {
                tree = before;
            }
        }
        tree
    }

    fn apply(&mut self, edit: Edit) {
        let fixture = &mut self.fixture;
        match edit {
            Edit::Write(path, text) => _ = self.policies.insert(path, text),
            Edit::Delete(path) => {
                self.policies.remove(path);
                fixture.policies.remove(path);
            }
            Edit::Name(path) => _ = fixture.policies.insert(path),
            Edit::Strike(path) => _ = fixture.policies.remove(path),
            Edit::Exclude(path) => _ = fixture.exclude.insert(path),
            Edit::PointAtCopy(path) => {
                if let Some(text) = self.policies.get(path).copied() {
                    self.policies.insert(FILES[3], text);
                    fixture.policies.remove(path);
                    fixture.policies.insert("copy");
                }
            }
            Edit::WriteData(path, data) => _ = self.entities.insert(path, data),
            Edit::PointAtCopyOfData => {
                self.entities.insert(ENTITY_FILES[1], self.entities[fixture.entities]);
                fixture.entities = ENTITY_FILES[1];
            }
            Edit::Assume(fact) => _ = fixture.facts.insert(fact),
            Edit::DeclareSamples => fixture.entities_are_samples = true,
            Edit::RenameFixture => self.fixture_name = Some("renamed.yaml"),
            Edit::DeleteFixture => self.fixture_name = None,
        }
    }

    /// The texts of this tree's policy files that a fixture names.
    fn named_by(&self, fixture: &Fixture) -> String {
        let is_in = |list: &BTreeSet<&str>, path| list.iter().any(|named| is_below(path, named));
        let mut text = String::new();
        for (path, policy) in &self.policies {
            if is_in(&fixture.policies, path) && !is_in(&fixture.exclude, path) {
                text += policy;
            }
        }
        text
    }

    fn write(&self, project: &Project) {
        for entry in fs::read_dir(&project.root).unwrap().map(Result::unwrap) {
            if entry.file_name() != ".git" {
                fs::remove_file(entry.path())
                    .or_else(|_| fs::remove_dir_all(entry.path()))
                    .unwrap();
            }
        }
        project.write("app.cedarschema", SCHEMA);
        for (path, text) in &self.policies {
            project.write(path, text);
        }
        for (path, data) in &self.entities {
            project.write(path, data.json());
        }
        let Fixture { policies, exclude, entities, facts, entities_are_samples } = &self.fixture;
        let kind = if *entities_are_samples { "samples" } else { "deployed" };
        if let Some(name) = self.fixture_name {
            let text = format!(
                "schemaVersion: 1\nschema: app.cedarschema\npolicies: {}\nexclude: {}\n\
                 entities: {entities}\nassume: {{ facts: {}, entities: {kind} }}\n",
                json!(policies),
                json!(exclude),
                json!(facts)
            );
            project.write(name, text);
        }
    }
}

fn is_below(path: &str, named: &str) -> bool {
    path == named || path.starts_with(&format!("{named}/"))
}

impl Data {
    fn json(self) -> String {
        let uid = |kind, id| json!({ "type": kind, "id": id });
        let user = |id, level, banned, role| {
            let attrs = json!({ "level": level, "banned": banned });
            json!({ "uid": uid("User", id), "attrs": attrs, "parents": [uid("Role", role)] })
        };
        let above_interns = Vec::from_iter(self.interns_are_admins.then(|| uid("Role", "admin")));
        let entities = json!([
            { "uid": uid("Role", "admin"), "attrs": {}, "parents": [] },
            { "uid": uid("Role", "intern"), "attrs": {}, "parents": above_interns },
            { "uid": uid("Doc", "plan"), "attrs": {}, "parents": [] },
            user("ann", 5, false, "intern"),
            user("bob", self.bobs_level, false, "intern"),
            user("eve", 5, self.eve_is_banned, "admin"),
        ]);
        entities.to_string()
    }
}

/// Each user and action that is allowed on the one document.
fn allowed(policies: &str, data: Data) -> BTreeSet<(&'static str, &'static str)> {
    let policies = policies.parse().unwrap();
    let entities = Entities::from_json_str(&data.json(), None).unwrap();
    let mut allowed = BTreeSet::new();
    for user in USERS {
        for action in ["view", "delete"] {
            let [who, what, doc] = [("User", user), ("Action", action), ("Doc", "plan")]
                .map(|(kind, id)| format!("{kind}::\"{id}\"").parse().unwrap());
            let request = Request::new(who, what, doc, Context::empty(), None).unwrap();
            let response = Authorizer::new().is_authorized(&request, &policies, &entities);
            if response.decision() == Decision::Allow {
                allowed.insert((user, action));
            }
        }
    }
    allowed
}

/// What the new tree's files allow and the old version did not, if `fixture` names those deployed.
fn gains(old: &Tree, new: &Tree, fixture: &Fixture) -> BTreeSet<(&'static str, &'static str)> {
    let after = new.entities[fixture.entities];
    // Sample entities are not deployed, so only the policies count.
    let before =
        if old.fixture.entities_are_samples { after } else { old.entities[old.fixture.entities] };
    &allowed(&new.named_by(fixture), after) - &allowed(&old.named_by(&old.fixture), before)
}

fn edit() -> impl Strategy<Value = Edit> {
    let (file, path) = (|| select(FILES), || select([FILES, FOLDERS].concat()));
    let data = (select(&[1, 4][..]), any::<bool>(), any::<bool>()).prop_map(|it| Data {
        bobs_level: it.0,
        eve_is_banned: it.1,
        interns_are_admins: it.2,
    });
    prop_oneof![
        6 => (file(), select(POLICIES)).prop_map(|(path, text)| Edit::Write(path, text)),
        1 => file().prop_map(Edit::Delete),
        1 => path().prop_map(Edit::Name),
        3 => path().prop_map(Edit::Strike),
        2 => path().prop_map(Edit::Exclude),
        3 => file().prop_map(Edit::PointAtCopy),
        3 => (select(ENTITY_FILES), data).prop_map(|(path, data)| Edit::WriteData(path, data)),
        2 => Just(Edit::PointAtCopyOfData),
        2 => select(FACTS).prop_map(Edit::Assume),
        1 => Just(Edit::DeclareSamples),
        1 => Just(Edit::RenameFixture),
        1 => Just(Edit::DeleteFixture),
    ]
}

/// The old version, the version that is reviewed, and that with more edits after its approval.
fn trees() -> impl Strategy<Value = [Tree; 3]> {
    let named = select(vec![&FILES[..3], &FILES[..3], &FILES[..2], &FOLDERS[..1]]);
    (named, vec(edit(), 0..3), vec(edit(), 1..4), edit()).prop_map(|(named, early, edits, late)| {
        let old = Tree { fixture_name: Some(FIXTURE), ..Tree::new(named).edited(&early) };
        let new = old.edited(&edits);
        let later = new.edited(&[late]);
        [old, new, later]
    })
}

fn gate(target: &str) -> String {
    format!("diff {target} --base HEAD --fail-on widened")
}

fn check_trees(project: &Project, [old, new, later]: &[Tree; 3]) -> TestCaseResult {
    old.write(project);
    project.commit();
    new.write(project);
    let mut gained = gains(old, new, &old.fixture);
    if new.fixture_name.is_some() {
        gained.extend(gains(old, new, &new.fixture));
    }
    if let (Some(name), false) = (new.fixture_name, gained.is_empty()) {
        let review = project.json(&gate(name));
        prop_assert!(review["isSuccess"] == false, "{gained:?} passes for {name}: {review}");
    }
    let review = project.json(&gate("."));
    prop_assert!(gained.is_empty() || review["isSuccess"] == false, "{gained:?} passes: {review}");
    if review["isSuccess"] == true || new.fixture_name.is_none() {
        return Ok(());
    }

    // Whatever fails can be accepted.
    let failing = items(&review["causes"]).iter().filter(|cause| cause["fails"] == true);
    let ids: Vec<&str> = failing.map(|cause| cause["id"].as_str().unwrap()).collect();
    project.write(".git/accepted", ids.join("\n"));
    let accepting = format!("{} --accept .git/accepted", gate("."));
    let review = project.json(&accepting);
    prop_assert!(review["isSuccess"] == true, "accepting {ids:?} does not pass: {review}");

    // The approval does not cover a gain that the reviewer was not shown.
    later.write(project);
    let unseen = &gains(old, later, &later.fixture) - &gains(old, new, &new.fixture);
    let same_data =
        later.entities[later.fixture.entities].json() == new.entities[new.fixture.entities].json();
    if !unseen.is_empty() && (same_data || !old.fixture.entities_are_samples) {
        let review = project.json(&accepting);
        prop_assert!(review["isSuccess"] == false, "{unseen:?} passes with {ids:?}: {review}");
    }
    Ok(())
}

#[test]
fn no_gain_passes_without_the_solver() {
    check(60, Project::new, trees(), check_trees);
}

#[test]
#[ignore = "needs cvc5"]
fn no_gain_passes() {
    check(40, Project::with_solver, trees(), check_trees);
}

/// A gate that always failed would pass the tests above.
#[test]
fn known_harmless_edits_pass() {
    let harmless: [&[Edit]; 4] = [
        &[Edit::RenameFixture],
        &[Edit::Name("policies")],
        &[Edit::PointAtCopy(FILES[0]), Edit::Delete(FILES[0])],
        &[Edit::Write(FILES[3], POLICIES[5]), Edit::Name("copy")],
    ];
    for edits in harmless {
        check_known(&format!("{edits:?}"), &Project::new(), |project| {
            let old = Tree::new(&FILES[..3]);
            old.write(project);
            project.commit();
            old.edited(edits).write(project);
            let review = project.json(&gate("."));
            prop_assert!(review["isSuccess"] == true, "{review}");
            Ok(())
        });
    }
}
