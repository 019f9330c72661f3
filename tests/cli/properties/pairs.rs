//! On random pairs of Cedar versions, `diff` makes no false proof, each change that it lists is
//! real, and its verdict does not depend on what entities are called.
//!
//! `PRECEDENT_PAIRS=5000 cargo test no_proof_is_false -- --include-ignored --nocapture` tries more
//! pairs, one for each seed from `PRECEDENT_SEED` on, and prints a count of the verdicts.

mod kernel;
mod shortcuts;

use std::cell::Cell;
use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::TestCaseError;
use serde_json::Value as Json;

use super::cedar::{
    self, Comparison, Groups, REQUIRED_NICK, STRING_BADGE, Situation, Version, generate, symcc,
};
use super::gate::edits::{self, Edit, Edits, Side, when};
use super::{check, check_known, check_seed, number_in, one_of, seed};
use crate::project::{Project, files_below};

const DIFF: &str = "diff new.yaml --old old.yaml --show-values --fail-on widened";
const DEFAULT_PAIRS: u64 = 40;

#[derive(Clone, Debug)]
struct Pair {
    old: Version,
    new: Version,
    tests: Vec<Situation>,
}

/// What brute force tries, with a schema and without one.
struct Situations {
    valid: Vec<Situation>,
    any: Vec<Situation>,
}

impl Situations {
    fn new(seed: u64) -> Self {
        let valid = generate::many_situations(seed);
        Self { any: [valid.clone(), generate::unchecked_situations(seed)].concat(), valid }
    }
}

/// An edit that keeps the meaning of the policies, or nearly does, so that it calls for a proof.
#[derive(Clone, Debug)]
enum Refactoring {
    NegateTwice,
    /// Makes `p0` two policies, for when this holds and when it does not. It may also fail.
    Split(String),
    /// Turns the clauses of `p0` around, which changes which of them can fail first.
    ReverseClauses,
}

impl Refactoring {
    fn apply(&self, version: &mut Version) {
        let first = version.policies["p0"].trim_end_matches(';').to_owned();
        match self {
            Self::NegateTwice => {
                for text in version.policies.values_mut() {
                    *text = text.replace("{ ", "{ !!(").replace(" }", ") }");
                }
            }
            Self::Split(condition) => {
                for (id, clause) in [("p0", "when"), ("rest", "unless")] {
                    version
                        .policies
                        .insert(id.into(), format!("{first}\n{clause} {{ {condition} }};"));
                }
            }
            Self::ReverseClauses => {
                let mut lines: Vec<&str> = first.lines().collect();
                lines[1..].reverse();
                version.policies.insert("p0".into(), lines.join("\n") + ";");
            }
        }
    }
}

fn refactoring() -> impl Strategy<Value = Refactoring> {
    prop_oneof![
        1 => Just(Refactoring::NegateTwice),
        2 => generate::condition().prop_map(Refactoring::Split),
        1 => Just(Refactoring::ReverseClauses),
    ]
}

/// Changes an attribute's type, or makes it required, in one version. Each version may get a policy
/// that reads the attribute as that version declares it.
fn redeclaration() -> impl Strategy<Value = Edits> {
    let same_badge = "resource has owner && principal.badge == resource.owner.badge";
    let (has_nick, lacks_nick) =
        ("principal has nick && principal.nick == \"x\"", "!(principal has nick)");
    let readers = select(vec![
        (STRING_BADGE, "true", "true"),
        (STRING_BADGE, same_badge, same_badge),
        (STRING_BADGE, "principal.badge == \"1\"", "principal.badge == 1"),
        (STRING_BADGE, "principal.badge == \"1\"", "principal.badge >= 1"),
        (STRING_BADGE, "false", "principal.badge == 1"),
        (REQUIRED_NICK, "principal.nick == \"x\"", has_nick),
        (
            REQUIRED_NICK,
            "principal.nick != \"x\"",
            "!(principal has nick && principal.nick == \"x\")",
        ),
        (REQUIRED_NICK, has_nick, has_nick),
        (REQUIRED_NICK, lacks_nick, lacks_nick),
    ]);
    let sides = select(&[(Side::New, Side::Old), (Side::Old, Side::New)][..]);
    (readers, sides, generate::effect()).prop_map(|(readers, (with, without), effect)| {
        let reader =
            |condition| when("reader", &effect, &format!("principal is User && {condition}"));
        vec![
            (with, Edit::AddPiece(readers.0)),
            (with, reader(readers.1)),
            (without, reader(readers.2)),
        ]
    })
}

fn pairs(groups: impl Strategy<Value = Groups>) -> impl Strategy<Value = Pair> {
    let policy_edit =
        (select(&[Side::Old, Side::New][..]), one_of(&["p0", "added"]), generate::policy())
            .prop_map(|(side, id, text)| vec![(side, Edit::SetPolicy(id, text))]);
    let change = prop_oneof![
        2 => (policy_edit, Just(None)),
        4 => (edits::edits(), Just(None)),
        1 => (redeclaration(), Just(None)),
        2 => (Just(Vec::new()), refactoring().prop_map(Some)),
        1 => (edits::edits(), refactoring().prop_map(Some)),
    ];
    let parts = (generate::version(groups), change, vec(generate::test(), 1..3));
    parts.prop_map(|(mut base, (edits, refactoring), mut tests)| {
        let is_redeclared = edits.iter().any(|(_, edit)| {
            matches!(edit, Edit::AddPiece(name) if [STRING_BADGE, REQUIRED_NICK].contains(name))
        });
        if is_redeclared {
            base.groups = Groups::InSchema;
        }
        let (mut old, mut new) = edits::apply(&base, &edits);
        if let Some(refactoring) = refactoring {
            refactoring.apply(&mut new);
        }
        if base.groups == Groups::NoSchema {
            old.assume.facts.clear();
            new.assume.facts.clear();
        }
        // A patch is written for one schema, and would change the entities that a version fixes.
        if old.pieces != new.pieces || old.assume != base.assume || new.assume != base.assume {
            tests = vec![generate::plain_test()];
        }
        Pair { old, new, tests }
    })
}

impl Pair {
    fn diff(&self, project: &Project) -> Json {
        cedar::write(project, "old", &self.old, &self.tests);
        cedar::write(project, "new", &self.new, &self.tests);
        project.json(DIFF)
    }

    /// Returns the document that `diff` printed.
    fn check(&self, project: &Project, situations: &Situations) -> Result<Json, TestCaseError> {
        let (diff, comparison) = (self.diff(project), Comparison::new(&self.old, &self.new));
        let rules_out_nothing = diff["proved"] == false && diff["isSuccess"] == false;
        let situations = match self.old.groups {
            _ if rules_out_nothing && diff["verdict"] != "equivalent" => &Vec::new(),
            Groups::NoSchema => &situations.any,
            _ => &situations.valid,
        };
        comparison.check(&diff, &self.tests, &comparison.brute_force(&self.tests, situations))?;
        if diff["proved"] == true && symcc::can_compare(&self.old, &self.new) {
            for (verdict, wider, narrower) in
                [("narrowed", &self.new, &self.old), ("widened", &self.old, &self.new)]
            {
                if diff["verdict"] == verdict || diff["verdict"] == "equivalent" {
                    let request = symcc::only_allowed_by(wider, narrower);
                    prop_assert!(request.is_none(), "false proof: SymCC finds {request:?}\n{diff}");
                }
            }
        }
        Ok(diff)
    }

    /// Whether only policies and links differ, under a schema that checks the data.
    fn must_be_decided(&self) -> bool {
        symcc::can_compare(&self.old, &self.new) && self.old.assume == self.new.assume
    }
}

#[test]
#[ignore = "needs cvc5"]
fn no_proof_is_false() {
    let situations = Situations::new(seed());
    let (mut counts, mut failures) = (BTreeMap::<String, usize>::new(), Vec::new());
    for seed in (seed()..).take(number_in("PRECEDENT_PAIRS").unwrap_or(DEFAULT_PAIRS) as usize) {
        let label = Cell::new(String::new());
        let property = |project: &Project, pair: &Pair| {
            let diff = pair.check(project, &situations)?;
            let verdict = diff["verdict"].as_str().unwrap();
            prop_assert!(verdict != "undecided" || !pair.must_be_decided(), "undecided: {diff}");
            let is_proved = diff["proved"] == true;
            if !is_proved {
                println!("not proved: {}", diff["notProved"]);
            }
            let proved = if is_proved { "proved" } else { "not proved" };
            label.set(format!("{:?}, {verdict}, {proved}", pair.old.groups));
            Ok(())
        };
        let label =
            match check_seed(seed, 1, Project::with_solver, pairs(generate::groups()), property) {
                Ok(()) => label.take(),
                Err(why) => {
                    println!("{why}");
                    failures.push(seed);
                    if why.contains("false proof") { "FALSE PROOF" } else { "OTHER FAILURE" }.into()
                }
            };
        println!("seed {seed}: {label}");
        *counts.entry(label).or_default() += 1;
    }
    println!("{counts:#?}");
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
}

#[test]
#[ignore = "slow: searches to the end without the solver"]
fn no_proof_is_false_without_the_solver() {
    let situations = Situations::new(seed());
    check(4, Project::new, pairs(generate::groups()), |project, pair| {
        pair.check(project, &situations).map(drop)
    });
}

#[test]
#[ignore = "slow: searches to the end without the solver"]
fn known_edits_without_the_solver() {
    let base = generate::plain_version(&[
        "permit (principal, action, resource) when { principal.level > 2 };",
    ]);
    let edits = [
        (when("added", "permit", "true"), "widened"),
        (when("added", "forbid", "true"), "narrowed"),
        (when("p0", "permit", "principal.level >= 3"), "undecided"),
    ];
    let situations = Situations::new(0);
    for (edit, verdict) in edits {
        let (old, new) = edits::apply(&base, &[(Side::New, edit)]);
        let pair = Pair { old, new, tests: vec![generate::plain_test()] };
        check_known(verdict, &Project::new(), |project| {
            prop_assert_eq!(&pair.check(project, &situations)?["verdict"], verdict);
            Ok(())
        });
    }
}

#[test]
#[ignore = "needs cvc5"]
fn symcc_finds_a_known_gain_and_no_loss() {
    let version = |limit| {
        generate::plain_version(&[format!(
            "permit (principal, action, resource) when {{ principal.level > {limit} }};"
        )])
    };
    assert!(symcc::only_allowed_by(&version(70), &version(71)).is_some());
    assert_eq!(symcc::only_allowed_by(&version(71), &version(70)), None);
}

/// The ids of the generated teams, users, documents, folders and bots.
const IDS: [&str; 8] = ["a", "b", "c", "0", "1", "d", "f", "g"];

/// Ids that a prover or a solver might invent, and some of the old ones in other places.
const NEW_IDS: &[&str] = &[
    "",
    "example",
    "linked",
    "other",
    "new",
    "example-1",
    "example2",
    "@0",
    "a",
    "b",
    "0",
    "view",
];

/// Replaces ids where they follow a type, in Cedar's syntax and in JSON.
fn renamed(text: &str, new_ids: &[&str]) -> String {
    let mut text = text.to_owned();
    // The marks keep a new id from being replaced again.
    for (old, new) in IDS.iter().zip(new_ids) {
        for (start, end) in
            [("::\"", "\""), ("::\\\"", "\\\""), ("\"id\":\"", "\"}"), ("\"id\": \"", "\"")]
        {
            text = text.replace(&format!("{start}{old}{end}"), &format!("{start}\0{new}{end}"));
        }
    }
    text.replace('\0', "")
}

#[test]
#[ignore = "needs cvc5"]
fn renaming_entities_changes_no_verdict() {
    let new_ids = subsequence(NEW_IDS, IDS.len()).prop_shuffle();
    let cases = (pairs(Just(Groups::InSchema)), new_ids);
    let count = number_in("PRECEDENT_PAIRS").unwrap_or(DEFAULT_PAIRS) as u32 / 4;
    check(count.max(1), Project::with_solver, cases, |project, (pair, new_ids)| {
        let diff = pair.diff(project);
        prop_assert!(diff["isValid"] == true, "{diff}");
        for (name, bytes) in files_below(&project.root) {
            let text = renamed(str::from_utf8(&bytes).unwrap(), new_ids);
            project.write(&format!("renamed/{name}"), text);
        }
        let other = project.json("diff renamed/new.yaml --old renamed/old.yaml --fail-on widened");
        for key in ["verdict", "proved", "isSuccess"] {
            prop_assert!(diff[key] == other[key], "{key} differs:\n{diff}\n{other}");
        }
        Ok(())
    });
}
