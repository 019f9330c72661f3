//! What `access` lists, and what it does not, holds in every context.

use std::collections::{BTreeMap, BTreeSet};

use cedar_policy::{Context, Entities, EntityUid, PrincipalQueryRequest, Schema};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::subsequence;
use serde_json::Value as Json;

use crate::project::{Project, items};
use crate::properties::cedar::{
    self, DOCUMENT, EDIT, EXPORT, Groups, Oracle, Situation, VIEW, Version, generate, record_json,
};
use crate::properties::check;

const KEYS: [&str; 4] = ["mfa", "hour", "ip", "now"];
const USERS: [&str; 2] = [r#"User::"0""#, r#"User::"1""#];

/// A version whose users and document are random too.
fn version(groups: impl Strategy<Value = Groups>) -> impl Strategy<Value = Version> {
    (generate::version(groups), generate::test()).prop_map(|(version, test)| Version {
        entities: version.with_store(&test).entities,
        ..version
    })
}

/// The certainty of each listed pair of principal and action. There is one document.
fn access(project: &Project, context: &Json) -> BTreeMap<(String, String), String> {
    let asked = format!("access a.yaml --principal User --resource Doc --context '{context}'");
    let access = project.json(&asked);
    assert_eq!(access["isSuccess"], true, "{access}");
    let mut listed = BTreeMap::new();
    for grant in items(&access["grants"]) {
        let text = |key: &str| grant[key].as_str().unwrap().to_owned();
        assert_eq!(
            text("certainty") == "always",
            items(&grant["conditions"]).is_empty(),
            "{grant}"
        );
        listed.insert((text("principal"), text("action")), text("certainty"));
    }
    listed
}

#[test]
fn what_is_not_listed_is_denied_and_an_always_is_allowed() {
    let contexts = vec(generate::test().prop_map(|test| test.context), 12);
    let cases = (version(generate::groups()), contexts, subsequence(&KEYS[..], 0..3));
    check(40, Project::new, cases, |project, (version, contexts, told)| {
        cedar::write(project, "a", version, &[generate::plain_test()]);
        let mut given = contexts[0].clone();
        given.retain(|key, _| told.contains(&key.as_str()));
        let (listed, oracle) = (access(project, &record_json(&given)), Oracle::new(version));
        for context in contexts {
            let mut situation = version.with_store(&generate::plain_test());
            situation.context = context.clone();
            situation.context.extend(given.clone());
            for (user, action) in
                USERS.iter().flat_map(|user| [VIEW, EDIT, EXPORT].map(|it| (user, it)))
            {
                let (principal, action) = ((*user).to_owned(), action.to_owned());
                let situation = Situation { principal, action, ..situation.clone() };
                let key = (situation.principal.clone(), situation.action.clone());
                let expected = match listed.get(&key).map(String::as_str) {
                    None => "deny",
                    Some("always") => "allow",
                    Some(_) => continue,
                };
                prop_assert_eq!(oracle.outcome(&situation), expected, "{:?}", situation);
            }
        }
        Ok(())
    });
}

#[test]
fn with_the_whole_context_it_agrees_with_query_principal() {
    let cases = (version(Just(Groups::InSchema)), generate::test());
    check(40, Project::new, cases, |project, (version, test)| {
        cedar::write(project, "a", version, &[generate::plain_test()]);
        let context = record_json(&version.visible_context(VIEW, &test.context));
        let listed = access(project, &context);
        prop_assert!(listed.values().all(|certainty| certainty == "always"), "{listed:?}");

        let schema: Schema = version.schema().parse().unwrap();
        let entities = Entities::from_json_str(&project.read("a.entities.json"), Some(&schema));
        let (entities, policies) = (entities.unwrap(), Oracle::new(version).policies);
        let mut allowed = BTreeSet::new();
        for action in [VIEW, EDIT] {
            let uid: EntityUid = action.parse().unwrap();
            let context = Context::from_json_value(context.clone(), Some((&schema, &uid))).unwrap();
            let (user, document) = ("User".parse().unwrap(), DOCUMENT.parse().unwrap());
            let query = PrincipalQueryRequest::new(user, uid, document, context, &schema).unwrap();
            for principal in policies.query_principal(&query, &entities, &schema).unwrap() {
                allowed.insert((principal.to_string(), action.to_owned()));
            }
        }
        prop_assert_eq!(listed.into_keys().collect::<BTreeSet<_>>(), allowed);
        Ok(())
    });
}
