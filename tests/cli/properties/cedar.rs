//! Random Cedar policies and requests over one small schema, and the official answers.

use std::collections::BTreeMap;

use cedar_policy::{
    Authorizer, Context, Decision, Entities, Entity, EntityUid, PolicySet, Request, Response,
    Schema,
};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::one_of;
use crate::project::Project;

const SCHEMA: &str = "entity Team; entity User in [Team] { level: Long, boss?: User }; entity Doc { owner: User, labels: Set<String> };
action write; action view appliesTo { principal: User, resource: Doc, context: { mfa: Bool, hour: Long } };
action edit in [write] appliesTo { principal: User, resource: Doc, context: { mfa: Bool, hour: Long } };";

const CONDITIONS: &[&str] = &[
    "context.mfa",
    "context.hour < 2",
    "principal.level >= context.hour",
    "principal.level + 1 == 2",
    "resource.owner == principal",
    "principal in Team::\"a\"",
    "resource.owner in [Team::\"a\", Team::\"b\"]",
    "(principal has boss && principal.boss.level > 1)",
    "resource.labels.contains(\"x\")",
    "resource.labels.containsAny([\"x\", \"y\"])",
    "principal.level * 4611686018427387904 > 0",
];

pub fn policy() -> impl Strategy<Value = String> {
    let condition = one_of(CONDITIONS).prop_recursive(2, 4, 2, |inner| {
        prop_oneof![
            (inner.clone(), one_of(&["&&", "||"]), inner.clone())
                .prop_map(|(a, by, b)| format!("({a} {by} {b})")),
            inner.clone().prop_map(|inner| format!("!({inner})")),
            [inner.clone(), inner.clone(), inner]
                .prop_map(|[a, b, c]| format!("(if {a} then {b} else {c})")),
        ]
    });
    let scope = (
        one_of(&["", "", " in Team::\"a\"", " == User::\"0\"", " is User in Team::\"b\""]),
        one_of(&[
            "",
            " == Action::\"view\"",
            " in Action::\"write\"",
            " in [Action::\"view\", Action::\"edit\"]",
        ]),
    );
    let clauses = vec((one_of(&["when", "when", "unless"]), condition), 0..3);
    (one_of(&["permit", "permit", "forbid"]), scope, clauses).prop_map(
        |(effect, (who, what), clauses)| {
            let clauses: String =
                clauses.iter().map(|(word, body)| format!("\n{word} {{ {body} }}")).collect();
            format!("{effect} (principal{who}, action{what}, resource){clauses};\n")
        },
    )
}

/// Two users and a document, and a request on them. Values are Cedar text.
#[derive(Clone, Debug)]
pub struct Situation {
    pub scope: [String; 3],
    /// By names such as `context.mfa`, `User::"0".level` and `parents of User::"0"`.
    pub facts: BTreeMap<String, String>,
}

pub fn situation() -> impl Strategy<Value = Situation> {
    let (number, user) = (one_of(&["0", "1", "2", "3"]), one_of(&["User::\"0\"", "User::\"1\""]));
    let teams = one_of(&["[]", "[Team::\"a\"]", "[Team::\"b\"]", "[Team::\"a\", Team::\"b\"]"]);
    let facts = [
        ("context.mfa", one_of(&["true", "false"]).boxed()),
        ("context.hour", number.clone().boxed()),
        ("User::\"0\".level", number.clone().boxed()),
        ("User::\"1\".level", number.boxed()),
        ("User::\"0\".boss", one_of(&["absent", "User::\"1\""]).boxed()),
        ("parents of User::\"0\"", teams.clone().boxed()),
        ("parents of User::\"1\"", teams.boxed()),
        ("Doc::\"d\".owner", user.clone().boxed()),
        ("Doc::\"d\".labels", one_of(&["[]", "[\"x\"]", "[\"y\"]"]).boxed()),
    ];
    let facts = facts.map(|(name, values)| values.prop_map(move |value| (name.to_owned(), value)));
    (user, one_of(&["Action::\"view\"", "Action::\"edit\""]), facts).prop_map(
        |(principal, action, facts)| Situation {
            scope: [principal, action, "Doc::\"d\"".into()],
            facts: facts.into(),
        },
    )
}

impl Situation {
    /// The attributes of an entity, or of `context`.
    fn record(&self, owner: &str) -> impl Iterator<Item = (&str, &str)> {
        let prefix = format!("{owner}.");
        let own = self
            .facts
            .iter()
            .filter_map(move |(name, value)| Some((name.strip_prefix(&prefix)?, value.as_str())));
        own.filter(|(_, value)| *value != "absent")
    }

    fn parents(&self, uid: &str) -> &str {
        self.facts.get(&format!("parents of {uid}")).map_or("[]", String::as_str)
    }

    pub fn decide(&self, policies: &str) -> Response {
        let uid = |text: &str| text.parse::<EntityUid>().unwrap();
        let record =
            |owner| self.record(owner).map(|(key, value)| (key.to_owned(), value.parse().unwrap()));
        let mut owners: Vec<&str> = self
            .facts
            .keys()
            .filter_map(|name| Some(name.rsplit_once('.')?.0))
            .filter(|it| *it != "context")
            .collect();
        owners.dedup();
        let entities = owners.into_iter().map(|owner| {
            let parents =
                self.parents(owner).trim_matches(['[', ']']).split_terminator(", ").map(uid);
            Entity::new(uid(owner), record(owner).collect(), parents.collect()).unwrap()
        });
        let schema: Schema = SCHEMA.parse().unwrap();
        let [principal, action, resource] = self.scope.each_ref().map(|it| uid(it));
        let request = Request::new(
            principal,
            action,
            resource,
            Context::from_pairs(record("context")).unwrap(),
            Some(&schema),
        )
        .unwrap();
        let policies: PolicySet = policies.parse().unwrap();
        Authorizer::new().is_authorized(
            &request,
            &policies,
            &Entities::from_entities(entities, Some(&schema)).unwrap(),
        )
    }

    pub fn outcome(&self, policies: &str) -> &'static str {
        if self.decide(policies).decision() == Decision::Allow { "allow" } else { "deny" }
    }

    /// In a patch, what is absent has to be taken out.
    fn yaml(&self, owner: &str) -> String {
        let fields: Vec<_> =
            self.record(owner).map(|(key, value)| format!("{key}: {value}")).collect();
        let removed = (owner == "User::\"0\"" && self.record(owner).all(|(key, _)| key != "boss"))
            .then_some("boss: null, ");
        format!("{{ {}{} }}", removed.unwrap_or_default(), fields.join(", "))
    }

    fn entities(&self) -> String {
        let entity = |uid| {
            format!("{{ uid: {uid}, parents: {}, attrs: {} }}", self.parents(uid), self.yaml(uid))
        };
        format!("[{}]", ["User::\"0\"", "User::\"1\"", "Doc::\"d\""].map(entity).join(", "))
    }
}

/// Writes `NAME.cedar` and `NAME.yaml`, whose tests expect the official answers and are named by
/// position. The first situation is the shared store.
pub fn write(project: &Project, name: &str, policies: &str, situations: &[Situation]) {
    let mut fixture = format!(
        "schemaVersion: 1\npolicies: {name}.cedar\nschema: s.cedarschema\nabsent: [Team::\"a\", Team::\"b\"]\n"
    );
    fixture +=
        &format!("entities: {}\ntests:\n", situations[0].entities().replace("boss: null, ", ""));
    for (id, situation) in situations.iter().enumerate() {
        let (response, [principal, action, resource]) =
            (situation.decide(policies), &situation.scope);
        let errors = response.diagnostics().errors().map(
            |cedar_policy::AuthorizationError::PolicyEvaluationError(it)| {
                it.policy_id().to_string()
            },
        );
        let mut expect =
            json!({ "outcome": situation.outcome(policies), "errors": errors.collect::<Json>() });
        if id % 2 == 0 {
            expect["reasons"] = response.diagnostics().reason().map(ToString::to_string).collect();
        }
        let request = format!(
            "{{ principal: {principal}, action: {action}, resource: {resource}, context: {} }}",
            situation.yaml("context")
        );
        fixture += &format!(
            "- {{ id: '{id}', patch: {}, request: {request}, expect: {expect} }}\n",
            situation.entities()
        );
    }
    project
        .write("s.cedarschema", SCHEMA)
        .write(&format!("{name}.cedar"), policies)
        .write(&format!("{name}.yaml"), fixture);
}
