//! After a random edit to a CloudFormation template, the gate passes only if no deployment gains
//! access, whatever its parameters are. The oracle deploys a model of the template.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::check;
use crate::project::{FIXTURE, Project};

const ENVS: [&str; 2] = ["dev", "prod"];
const TEAMS: [&str; 2] = ["a", "b"];
const LEVELS: [u8; 3] = [1, 2, 3];

#[derive(Clone, Debug, PartialEq)]
struct Stack {
    defaults: Parameters,
    /// The condition `Special` holds in this environment.
    special: &'static str,
    /// A mapping from each environment to a level.
    rows: [u8; 2],
    /// What the nested stack is given as its `Team`.
    passed: Team,
    policies: Vec<Policy>,
    /// Of a resource that has nothing to do with the policies.
    timeout: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Parameters {
    env: &'static str,
    team: &'static str,
    level: u8,
}

#[derive(Clone, Debug, PartialEq)]
struct Policy {
    rule: Rule,
    placement: Placement,
}

#[derive(Clone, Debug, PartialEq)]
enum Placement {
    Always,
    /// The resource has the `Condition`.
    IfSpecial,
    /// Its statement is an `If`, with this as the other branch.
    Otherwise(Rule),
    /// In the nested stack, where it is about the team that is passed and about no level.
    Nested,
}

#[derive(Clone, Debug, PartialEq)]
struct Rule {
    permits: bool,
    team: Option<Team>,
    above: Option<Level>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Team {
    Written(&'static str),
    Parameter,
    /// The name of a resource, which only a deployment knows.
    Pool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Level {
    Written(u8),
    Parameter,
    Mapped,
}

impl Team {
    fn text(self) -> &'static str {
        match self {
            Self::Written(name) => name,
            Self::Parameter => "${Team}",
            Self::Pool => "${Pool}",
        }
    }
}

impl Rule {
    fn statement(&self) -> String {
        let effect = if self.permits { "permit" } else { "forbid" };
        let team = self.team.map(|it| format!(" in Team::\"{}\"", it.text())).unwrap_or_default();
        let (level, values) = match self.above {
            None => return format!("!Sub '{effect} (principal{team}, action, resource);'"),
            Some(Level::Written(level)) => (level.to_string(), ""),
            Some(Level::Parameter) => ("${Level}".to_owned(), ""),
            Some(Level::Mapped) => ("${Row}".to_owned(), "Row: !FindInMap [Rows, !Ref Env, Level]"),
        };
        let when = format!("when {{ principal.level > {level} }}");
        format!("!Sub ['{effect} (principal{team}, action, resource) {when};', {{ {values} }}]")
    }

    fn in_nested_stack(&self) -> Self {
        Self { permits: self.permits, team: Some(Team::Parameter), above: None }
    }
}

impl Stack {
    fn write(&self, project: &Project, folder: &str) {
        let Self { defaults: Parameters { env, team, level }, special, rows, timeout, .. } = self;
        let mut parent = format!(
            "Parameters:
  Env: {{ Type: String, Default: {env}, AllowedValues: [dev, prod] }}
  Team: {{ Type: String, Default: {team}, AllowedValues: [a, b] }}
  Level: {{ Type: Number, Default: {level}, AllowedValues: [1, 2, 3] }}
Conditions: {{ Special: !Equals [!Ref Env, {special}] }}
Mappings: {{ Rows: {{ dev: {{ Level: {} }}, prod: {{ Level: {} }} }} }}
Resources:
  Store: {{ Type: AWS::VerifiedPermissions::PolicyStore }}
  Pool: {{ Type: AWS::Cognito::UserPool }}
  Api: {{ Type: AWS::Lambda::Function, Properties: {{ Timeout: {timeout} }} }}
  Child:
    Type: AWS::CloudFormation::Stack
    Properties: {{ TemplateURL: child.yaml, Parameters: {{ Store: !Ref Store, Team: !Sub '{}' }} }}\n",
            rows[0],
            rows[1],
            self.passed.text()
        );
        let mut child =
            "Parameters: { Store: { Type: String }, Team: { Type: String, Default: a } }
Resources:
  Queue: { Type: AWS::SQS::Queue }\n"
                .to_owned();
        for (index, Policy { rule, placement }) in self.policies.iter().enumerate() {
            let (file, condition, statement) = match placement {
                Placement::Always => (&mut parent, "", rule.statement()),
                Placement::IfSpecial => (&mut parent, "Condition: Special", rule.statement()),
                Placement::Otherwise(other) => {
                    let both =
                        format!("!If [Special, {}, {}]", rule.statement(), other.statement());
                    (&mut parent, "", both)
                }
                Placement::Nested => (&mut child, "", rule.in_nested_stack().statement()),
            };
            *file += &format!(
                "  P{index}:
    Type: AWS::VerifiedPermissions::Policy
    {condition}
    Properties: {{ PolicyStoreId: !Ref Store, Definition: {{ Static: {{ Statement: {statement} }} }} }}\n"
            );
        }
        let fixture = "schemaVersion: 1\npolicies: stack.yaml\nschema: ../app.cedarschema";
        project.write(&format!("{folder}/stack.yaml"), parent);
        project.write(&format!("{folder}/child.yaml"), child);
        project.write(&format!("{folder}/{FIXTURE}"), fixture);
    }

    /// The decision for each kind of user, in each deployment.
    fn decisions(&self) -> Vec<bool> {
        let mut all = Vec::new();
        // A deployment may also leave a parameter to its default.
        for env in ENVS.into_iter().chain([self.defaults.env]) {
            for team in TEAMS.into_iter().chain([self.defaults.team]) {
                for level in LEVELS.into_iter().chain([self.defaults.level]) {
                    for pool in ["a", "b", "c"] {
                        all.extend(self.deployed(Parameters { env, team, level }, pool));
                    }
                }
            }
        }
        all
    }

    fn deployed(&self, given: Parameters, pool: &'static str) -> Vec<bool> {
        let mut rules = Vec::new();
        for Policy { rule, placement } in &self.policies {
            match placement {
                Placement::Nested => {
                    rules.push(Rule { team: Some(self.passed), ..rule.in_nested_stack() });
                }
                Placement::Always => rules.push(rule.clone()),
                _ if given.env == self.special => rules.push(rule.clone()),
                Placement::Otherwise(other) => rules.push(other.clone()),
                Placement::IfSpecial => {}
            }
        }
        let name = |team| match team {
            Team::Written(name) => name,
            Team::Parameter => given.team,
            Team::Pool => pool,
        };
        let number = |level| match level {
            Level::Written(level) => level,
            Level::Parameter => given.level,
            Level::Mapped => self.rows[usize::from(given.env == "prod")],
        };
        let mut decisions = Vec::new();
        for teams in ["", "a", "b", "c", "ab", "ac", "bc", "abc"] {
            for level in 1..=4 {
                let applies = |rule: &&Rule| {
                    rule.team.is_none_or(|team| teams.contains(name(team)))
                        && rule.above.is_none_or(|above| level > number(above))
                };
                let effects: Vec<bool> =
                    rules.iter().filter(applies).map(|it| it.permits).collect();
                decisions.push(effects.contains(&true) && !effects.contains(&false));
            }
        }
        decisions
    }

    /// The stack with one part taken from another.
    fn edited(&self, other: &Self, part: u8) -> Self {
        let (mut new, donor) = (self.clone(), other.policies[0].clone());
        match part {
            0 => new.defaults.env = other.defaults.env,
            1 => new.defaults.team = other.defaults.team,
            2 => new.defaults.level = other.defaults.level,
            3 => new.special = other.special,
            4 => new.rows = other.rows,
            5 => new.passed = other.passed,
            6 => new.policies[0].placement = donor.placement,
            7 | 8 => new.policies[0].rule.team = donor.rule.team,
            9 | 10 => new.policies[0].rule.above = donor.rule.above,
            11 | 12 => drop(new.policies.pop()),
            _ => new.policies.push(donor),
        }
        Self { timeout: other.timeout, ..new }
    }
}

fn team() -> impl Strategy<Value = Team> {
    select(&[Team::Written("a"), Team::Written("b"), Team::Parameter, Team::Pool])
}

fn rule() -> impl Strategy<Value = Rule> {
    let written = select(&LEVELS).prop_map(Level::Written);
    let level = prop_oneof![written, Just(Level::Parameter), Just(Level::Mapped)];
    (prop::bool::weighted(0.7), prop::option::weighted(0.7, team()), prop::option::of(level))
        .prop_map(|(permits, team, above)| Rule { permits, team, above })
}

fn stack() -> impl Strategy<Value = Stack> {
    let placement = prop_oneof![
        4 => Just(Placement::Always),
        2 => Just(Placement::IfSpecial),
        1 => rule().prop_map(Placement::Otherwise),
        1 => Just(Placement::Nested),
    ];
    let policy = (rule(), placement).prop_map(|(rule, placement)| Policy { rule, placement });
    let defaults = (select(&ENVS), select(&TEAMS), select(&LEVELS))
        .prop_map(|(env, team, level)| Parameters { env, team, level });
    let rows = [select(&LEVELS), select(&LEVELS)];
    (defaults, select(&ENVS), rows, team(), vec(policy, 2..=4), 1..9_u8).prop_map(
        |(defaults, special, rows, passed, policies, timeout)| Stack {
            defaults,
            special,
            rows,
            passed,
            policies,
            timeout,
        },
    )
}

#[test]
#[ignore = "needs cvc5"]
fn no_deployment_gains_access_behind_a_passing_gate() {
    const SCHEMA: &str = "entity Team; entity User in [Team] { level: Long }; entity Doc;
        action view appliesTo { principal: User, resource: Doc };";
    let (passed, stopped_unseen) = (Cell::new(0), Cell::new(0));
    let cases = super::number_in("PRECEDENT_STACKS").map_or(100, |count| count as u32);
    check(
        cases,
        Project::with_solver,
        (stack(), stack(), 0..16_u8),
        |project, (old, other, part)| {
            let new = old.edited(other, *part);
            project.write("app.cedarschema", SCHEMA);
            old.write(project, "old");
            new.write(project, "new");
            let result =
                project.json(&format!("diff new/{FIXTURE} --old old/{FIXTURE} --fail-on widened"));
            let (before, after) = (old.decisions(), new.decisions());
            let has_gain = before.iter().zip(&after).any(|(before, after)| *after && !before);
            let verdict = &result["verdict"];
            prop_assert!(verdict.is_string(), "no verdict: {result}");
            prop_assert!(!has_gain || result["isSuccess"] == false, "a gain passed: {result}");
            prop_assert!(before == after || verdict != "equivalent", "not equivalent: {result}");
            if new == (Stack { timeout: new.timeout, ..old.clone() }) {
                prop_assert_eq!(verdict, "equivalent");
            } else if result["isSuccess"] == true {
                passed.set(passed.get() + 1);
            } else if has_gain && verdict == "undecided" {
                stopped_unseen.set(stopped_unseen.get() + 1);
            }
            Ok(())
        },
    );
    println!(
        "{passed:?} edits passed, and {stopped_unseen:?} gains were only in other deployments"
    );
    // A gate that stops everything, or cases that hide nothing, would make the property trivial.
    assert!(passed.get() >= cases / 10 && stopped_unseen.get() >= cases / 50);
}
