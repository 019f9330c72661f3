//! Writes a test's policies, knowing its schema and able to evaluate on its requests.

use super::dice::Dice;
use super::world::{ACTION_GROUPS, GROUP, Type, World};
use crate::cedar::formats::reference::{Parsed, Scene};
use crate::cedar::formats::written::{Test, Text};
use crate::cedar::official::Value;

/// The state of writing one test's policies.
pub(super) struct Author<'a, 'b> {
    pub(super) dice: Dice<'b>,
    pub(super) world: &'a World,
    scene: &'a Scene,
    /// The request whose values the policy in hand is written around.
    request: usize,
    /// The variables that have one type within the policy's scope.
    pub(super) variables: Vec<(String, Type)>,
    /// The `has` tests that the condition in hand needs in order to validate.
    pub(super) guards: Vec<String>,
    /// How many more mistakes to make that the validator objects to.
    slips: usize,
    /// Whether most conditions are to fail. Once a test is ill-typed, more errors cost nothing.
    pub(super) is_reckless: bool,
    /// Whether the policy in hand depends on the request.
    pub(super) reads_request: bool,
}

pub(super) fn write_test(mut dice: Dice<'_>) -> Option<(Test, Parsed)> {
    let world = World::new(&mut dice)?;
    let mut test = world.test(&mut dice);
    let scene = Scene::new(&test).ok()?;
    let mut author = Author::new(dice, &world, &scene);
    let count =
        if author.is_reckless { 20 } else { author.dice.pick(&[2, 3, 3, 4, 4, 5, 5, 6, 7, 12]) };
    let forbids = author.dice.pick(&[0, 10, 25, 40]);
    test.policies =
        Text::cedar((0..count).map(|_| author.policy(forbids)).collect::<Vec<_>>().join("\n"));
    let parsed = scene.with_policies_of(&test).ok()?;
    Some((test, parsed))
}

impl<'a, 'b> Author<'a, 'b> {
    pub(super) fn new(mut dice: Dice<'b>, world: &'a World, scene: &'a Scene) -> Self {
        // Mostly one, since a second would hide the first from a check of validity.
        let slips = if dice.chance(7) { dice.pick(&[1, 1, 1, 3]) } else { 0 };
        let is_reckless = dice.chance(4);
        let slips = if is_reckless { usize::MAX } else { slips };
        Self {
            is_reckless,
            dice,
            world,
            scene,
            request: 0,
            variables: Vec::new(),
            guards: Vec::new(),
            slips,
            reads_request: false,
        }
    }

    /// Whether to make a mistake here.
    pub(super) fn slip(&mut self, percent: usize) -> bool {
        let slips = self.slips > 0 && self.dice.chance(percent);
        self.slips -= usize::from(slips);
        slips
    }

    pub(super) fn value_of(&self, expression: &str) -> Option<Value> {
        self.scene.value(expression, self.request)
    }

    /// `forbids` is the chance of a forbid.
    fn policy(&mut self, forbids: usize) -> String {
        self.request = self.dice.below(self.scene.requests.len());
        self.variables = vec![("context".into(), Type::Record(self.world.context.clone()))];
        self.reads_request = false;
        let effect = if self.dice.chance(forbids) { "forbid" } else { "permit" };
        let [mut principal, resource] =
            [("principal", &self.world.principals), ("resource", &self.world.resources)]
                .map(|(variable, kinds)| self.entity_scope(variable, kinds));
        let action = self.action_scope();
        let clauses: String = (0..self.dice.pick(&[0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3]))
            .map(|_| self.clause())
            .collect();
        let is_open =
            [&principal, &action, &resource].iter().all(|constraint| constraint.is_empty());
        if is_open && !self.reads_request && self.dice.chance(98) {
            principal = format!(" is {}", self.world.kinds[self.world.principals[0]].name);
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
        // A clause that holds lets the next one, and the policy's effect, show.
        let holds = self.value_of(&condition) != Some(false.into());
        format!(
            "\n{} {{ {condition} }}",
            if holds == self.dice.chance(75) { "when" } else { "unless" }
        )
    }

    fn entity_scope(&mut self, variable: &str, kinds: &[usize]) -> String {
        let own = self.value_of(variable);
        let is_own = |kind: &&usize| {
            self.world.kinds[**kind].uids.iter().any(|uid| own == Some(uid.clone().into()))
        };
        let kind = *kinds.iter().find(is_own).unwrap_or(&kinds[0]);
        let (name, [own, group]) = (
            &self.world.kinds[kind].name,
            [kind, GROUP].map(|kind| self.constant(&Type::Entity(kind))),
        );
        let can_be_member = kind == GROUP || self.world.kinds[kind].parents.contains(&GROUP);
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

    /// But for a slip, some request can meet it.
    fn action_scope(&mut self) -> String {
        let actions = &self.world.actions;
        let own = self.dice.between(ACTION_GROUPS, actions.len() - 1);
        let lineage = std::iter::successors(Some(own), |action| actions[*action].1);
        let around = actions[self.dice.any(lineage).unwrap_or(own)].0.to_string();
        match self.dice.below(10) {
            _ if self.slip(10) => {
                format!(" in {}", if self.dice.chance(50) { self.action() } else { "[]".into() })
            }
            0 => format!(" == {}", actions[own].0),
            1 | 2 => format!(" in {around}"),
            3 => {
                let others: Vec<String> = (0..self.dice.below(3)).map(|_| self.action()).collect();
                format!(
                    " in [{}]",
                    self.dice.shuffled(others.into_iter().chain([around])).join(", ")
                )
            }
            _ => String::new(),
        }
    }

    pub(super) fn action(&mut self) -> String {
        let action = &self.dice.pick_from(&self.world.actions).0;
        if self.slip(15) {
            format!("{}::\"undeclared\"", action.entity_type())
        } else {
            action.to_string()
        }
    }

    pub(super) fn type_name(&mut self) -> String {
        let kind = self.dice.any(&self.world.kinds).filter(|_| !self.slip(25));
        kind.map_or("Elsewhere::User".into(), |kind| kind.name.to_string())
    }
}
