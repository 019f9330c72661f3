//! Writes a test's policies, knowing its schema and able to evaluate on its requests.

use precedent_cedar::formats::reference::{Parsed, Scene};
use precedent_cedar::formats::written::{Test, Text};
use precedent_cedar::official::Value;

use super::rng::Rng;
use super::schema::{ACTION_GROUPS, GROUP, Schema, Type};

/// The state of writing one test's policies.
pub(super) struct Author<'a, 'b> {
    pub(super) rng: Rng<'b>,
    pub(super) schema: &'a Schema,
    scene: &'a Scene,
    /// The request whose values the current policy is written for.
    request: usize,
    /// The variables that have one type within the policy's scope.
    pub(super) variables: Vec<(String, Type)>,
    /// The `has` guards that the current condition needs in order to validate.
    pub(super) guards: Vec<String>,
    /// How many more validation errors to introduce.
    mistakes_left: usize,
    /// Whether most conditions should fail. Once a test is ill-typed, more errors cost nothing.
    pub(super) is_error_heavy: bool,
    /// Whether the current policy depends on the request.
    pub(super) reads_request: bool,
}

pub(super) fn write_test(mut rng: Rng<'_>) -> Option<(Test, Parsed)> {
    let schema = Schema::new(&mut rng)?;
    let mut test = schema.test(&mut rng);
    let scene = Scene::new(&test).ok()?;
    let mut author = Author::new(rng, &schema, &scene);
    let count =
        if author.is_error_heavy { 20 } else { author.rng.pick(&[2, 3, 3, 4, 4, 5, 5, 6, 7, 12]) };
    let forbid_chance = author.rng.pick(&[0, 10, 25, 40]);
    let policies: Vec<String> = (0..count).map(|_| author.policy(forbid_chance)).collect();
    test.policies = Text::cedar(policies.join("\n"));
    let parsed = scene.with_policies_of(&test).ok()?;
    Some((test, parsed))
}

impl<'a, 'b> Author<'a, 'b> {
    pub(super) fn new(mut rng: Rng<'b>, schema: &'a Schema, scene: &'a Scene) -> Self {
        // Usually one, since a test of validity cannot tell whether an engine missed a second.
        let mistakes = if rng.chance(7) { rng.pick(&[1, 1, 1, 3]) } else { 0 };
        let is_error_heavy = rng.chance(4);
        let mistakes_left = if is_error_heavy { usize::MAX } else { mistakes };
        Self {
            is_error_heavy,
            rng,
            schema,
            scene,
            request: 0,
            variables: Vec::new(),
            guards: Vec::new(),
            mistakes_left,
            reads_request: false,
        }
    }

    /// Whether to make a mistake here.
    pub(super) fn make_mistake(&mut self, percent: usize) -> bool {
        if self.mistakes_left == 0 || !self.rng.chance(percent) {
            return false;
        }
        self.mistakes_left -= 1;
        true
    }

    pub(super) fn value_of(&self, expression: &str) -> Option<Value> {
        self.scene.value(expression, self.request)
    }

    fn policy(&mut self, forbid_chance: usize) -> String {
        self.request = self.rng.below(self.scene.requests.len());
        self.variables = vec![("context".into(), Type::Record(self.schema.context.clone()))];
        self.reads_request = false;
        let effect = if self.rng.chance(forbid_chance) { "forbid" } else { "permit" };
        let schema = self.schema;
        let mut principal = self.entity_scope("principal", &schema.principals);
        let resource = self.entity_scope("resource", &schema.resources);
        let action = self.action_scope();
        let clause_count = self.rng.pick(&[0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3]);
        let clauses: String = (0..clause_count).map(|_| self.clause()).collect();
        let is_open =
            [&principal, &action, &resource].iter().all(|constraint| constraint.is_empty());
        if is_open && !self.reads_request && self.rng.chance(98) {
            principal = format!(" is {}", schema.entity_types[schema.principals[0]].name);
        }
        let note = if self.rng.chance(6) {
            self.rng.pick(&["@id(\"policy0\")\n", "@reviewed\n", "// \"permit\";\n"])
        } else {
            ""
        };
        format!(
            "{note}{effect} (principal{principal}, action{action}, resource{resource}){clauses};\n"
        )
    }

    fn clause(&mut self) -> String {
        let condition = self.guarded_condition(2);
        // Most clauses should pass, or later clauses and the policy's effect would never be tested.
        let holds = self.value_of(&condition) != Some(false.into());
        let should_pass = self.rng.chance(75);
        let keyword = if holds == should_pass { "when" } else { "unless" };
        format!("\n{keyword} {{ {condition} }}")
    }

    fn entity_scope(&mut self, variable: &str, entity_types: &[usize]) -> String {
        let value = self.value_of(variable);
        let holds_value = |entity_type: &&usize| {
            let uids = &self.schema.entity_types[**entity_type].uids;
            uids.iter().any(|uid| value == Some(uid.clone().into()))
        };
        let entity_type = *entity_types.iter().find(holds_value).unwrap_or(&entity_types[0]);
        let name = &self.schema.entity_types[entity_type].name;
        let own = self.constant(&Type::Entity(entity_type));
        let group = self.constant(&Type::Entity(GROUP));
        let can_be_member =
            entity_type == GROUP || self.schema.entity_types[entity_type].parents.contains(&GROUP);
        let group = if can_be_member || self.make_mistake(30) { group } else { own.clone() };
        let (constraint, fixes_type) = match self.rng.below(16) {
            0 => (format!(" == {own}"), true),
            1 | 2 => (format!(" in {group}"), false),
            3 => (format!(" in {own}"), false),
            4 => (format!(" is {name} in {group}"), true),
            5..=7 => (format!(" is {name}"), true),
            8 if self.make_mistake(50) => return format!(" is {}", self.type_name()),
            _ => (String::new(), false),
        };
        if fixes_type || entity_types.len() == 1 || self.make_mistake(30) {
            self.variables.push((variable.to_owned(), Type::Entity(entity_type)));
        }
        constraint
    }

    /// An action constraint that some request can meet, unless it has a deliberate mistake.
    fn action_scope(&mut self) -> String {
        let actions = &self.schema.actions;
        let own = self.rng.between(ACTION_GROUPS, actions.len() - 1);
        let lineage = std::iter::successors(Some(own), |action| actions[*action].group);
        let around = actions[self.rng.any(lineage).unwrap_or(own)].uid.to_string();
        match self.rng.below(10) {
            _ if self.make_mistake(10) => {
                format!(" in {}", if self.rng.chance(50) { self.action() } else { "[]".into() })
            }
            0 => format!(" == {}", actions[own].uid),
            1 | 2 => format!(" in {around}"),
            3 => {
                let mut listed: Vec<String> =
                    (0..self.rng.below(3)).map(|_| self.action()).collect();
                listed.push(around);
                format!(" in [{}]", self.rng.shuffled(listed).join(", "))
            }
            _ => String::new(),
        }
    }

    pub(super) fn action(&mut self) -> String {
        let action = &self.rng.pick_from(&self.schema.actions).uid;
        if self.make_mistake(15) {
            format!("{}::\"undeclared\"", action.entity_type())
        } else {
            action.to_string()
        }
    }

    pub(super) fn type_name(&mut self) -> String {
        match self.rng.any(&self.schema.entity_types) {
            Some(entity_type) if !self.make_mistake(25) => entity_type.name.to_string(),
            _ => "Elsewhere::User".into(),
        }
    }
}
