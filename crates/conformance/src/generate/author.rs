//! Writes a test's policies, knowing its schema and able to evaluate on its requests.

use precedent_cedar::formats::reference::{Parsed, Scene};
use precedent_cedar::formats::written::{Test, Text};
use precedent_cedar::official::Value;

use super::dice::Dice;
use super::schema::{ACTION_GROUPS, GROUP, Schema, Type};

/// The state of writing one test's policies.
pub(super) struct Author<'a, 'b> {
    pub(super) dice: Dice<'b>,
    pub(super) schema: &'a Schema,
    scene: &'a Scene,
    /// The request whose values the current policy is written for.
    request: usize,
    /// The variables that have one type within the policy's scope.
    pub(super) variables: Vec<(String, Type)>,
    /// The `has` guards that the current condition needs in order to validate.
    pub(super) guards: Vec<String>,
    /// How many more validation errors to introduce.
    slips_left: usize,
    /// Whether most conditions should fail. Once a test is ill-typed, more errors cost nothing.
    pub(super) is_reckless: bool,
    /// Whether the current policy depends on the request.
    pub(super) reads_request: bool,
}

pub(super) fn write_test(mut dice: Dice<'_>) -> Option<(Test, Parsed)> {
    let schema = Schema::new(&mut dice)?;
    let mut test = schema.test(&mut dice);
    let scene = Scene::new(&test).ok()?;
    let mut author = Author::new(dice, &schema, &scene);
    let count =
        if author.is_reckless { 20 } else { author.dice.pick(&[2, 3, 3, 4, 4, 5, 5, 6, 7, 12]) };
    let forbid_chance = author.dice.pick(&[0, 10, 25, 40]);
    let policies: Vec<String> = (0..count).map(|_| author.policy(forbid_chance)).collect();
    test.policies = Text::cedar(policies.join("\n"));
    let parsed = scene.with_policies_of(&test).ok()?;
    Some((test, parsed))
}

impl<'a, 'b> Author<'a, 'b> {
    pub(super) fn new(mut dice: Dice<'b>, schema: &'a Schema, scene: &'a Scene) -> Self {
        // Usually one, since a test of validity cannot tell whether an engine missed a second.
        let slips = if dice.chance(7) { dice.pick(&[1, 1, 1, 3]) } else { 0 };
        let is_reckless = dice.chance(4);
        let slips_left = if is_reckless { usize::MAX } else { slips };
        Self {
            is_reckless,
            dice,
            schema,
            scene,
            request: 0,
            variables: Vec::new(),
            guards: Vec::new(),
            slips_left,
            reads_request: false,
        }
    }

    /// Whether to make a mistake here.
    pub(super) fn slip(&mut self, percent: usize) -> bool {
        if self.slips_left == 0 || !self.dice.chance(percent) {
            return false;
        }
        self.slips_left -= 1;
        true
    }

    pub(super) fn value_of(&self, expression: &str) -> Option<Value> {
        self.scene.value(expression, self.request)
    }

    fn policy(&mut self, forbid_chance: usize) -> String {
        self.request = self.dice.below(self.scene.requests.len());
        self.variables = vec![("context".into(), Type::Record(self.schema.context.clone()))];
        self.reads_request = false;
        let effect = if self.dice.chance(forbid_chance) { "forbid" } else { "permit" };
        let schema = self.schema;
        let mut principal = self.entity_scope("principal", &schema.principals);
        let resource = self.entity_scope("resource", &schema.resources);
        let action = self.action_scope();
        let clause_count = self.dice.pick(&[0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3]);
        let clauses: String = (0..clause_count).map(|_| self.clause()).collect();
        let is_open =
            [&principal, &action, &resource].iter().all(|constraint| constraint.is_empty());
        if is_open && !self.reads_request && self.dice.chance(98) {
            principal = format!(" is {}", schema.kinds[schema.principals[0]].name);
        }
        let note = if self.dice.chance(6) {
            self.dice.pick(&["@id(\"policy0\")\n", "@reviewed\n", "// \"permit\";\n"])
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
        let should_pass = self.dice.chance(75);
        let keyword = if holds == should_pass { "when" } else { "unless" };
        format!("\n{keyword} {{ {condition} }}")
    }

    fn entity_scope(&mut self, variable: &str, kinds: &[usize]) -> String {
        let value = self.value_of(variable);
        let holds_value = |kind: &&usize| {
            self.schema.kinds[**kind].uids.iter().any(|uid| value == Some(uid.clone().into()))
        };
        let kind = *kinds.iter().find(holds_value).unwrap_or(&kinds[0]);
        let name = &self.schema.kinds[kind].name;
        let own = self.constant(&Type::Entity(kind));
        let group = self.constant(&Type::Entity(GROUP));
        let can_be_member = kind == GROUP || self.schema.kinds[kind].parents.contains(&GROUP);
        let group = if can_be_member || self.slip(30) { group } else { own.clone() };
        let (constraint, fixes_type) = match self.dice.below(16) {
            0 => (format!(" == {own}"), true),
            1 | 2 => (format!(" in {group}"), false),
            3 => (format!(" in {own}"), false),
            4 => (format!(" is {name} in {group}"), true),
            5..=7 => (format!(" is {name}"), true),
            8 if self.slip(50) => return format!(" is {}", self.type_name()),
            _ => (String::new(), false),
        };
        if fixes_type || kinds.len() == 1 || self.slip(30) {
            self.variables.push((variable.to_owned(), Type::Entity(kind)));
        }
        constraint
    }

    /// An action constraint that some request can meet, unless it has a deliberate mistake.
    fn action_scope(&mut self) -> String {
        let actions = &self.schema.actions;
        let own = self.dice.between(ACTION_GROUPS, actions.len() - 1);
        let lineage = std::iter::successors(Some(own), |action| actions[*action].group);
        let around = actions[self.dice.any(lineage).unwrap_or(own)].uid.to_string();
        match self.dice.below(10) {
            _ if self.slip(10) => {
                format!(" in {}", if self.dice.chance(50) { self.action() } else { "[]".into() })
            }
            0 => format!(" == {}", actions[own].uid),
            1 | 2 => format!(" in {around}"),
            3 => {
                let mut listed: Vec<String> =
                    (0..self.dice.below(3)).map(|_| self.action()).collect();
                listed.push(around);
                format!(" in [{}]", self.dice.shuffled(listed).join(", "))
            }
            _ => String::new(),
        }
    }

    pub(super) fn action(&mut self) -> String {
        let action = &self.dice.pick_from(&self.schema.actions).uid;
        if self.slip(15) {
            format!("{}::\"undeclared\"", action.entity_type())
        } else {
            action.to_string()
        }
    }

    pub(super) fn type_name(&mut self) -> String {
        match self.dice.any(&self.schema.kinds) {
            Some(kind) if !self.slip(25) => kind.name.to_string(),
            _ => "Elsewhere::User".into(),
        }
    }
}
