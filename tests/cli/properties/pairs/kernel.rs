//! The kernel by itself, with no search before it, proves nothing false. Nonsense in each of the
//! hints that it takes changes none of its proofs.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::{Document, Files};
use precedent_base::model::{Direction, FileInfo, Language, Purpose, Search};
use precedent_cedar::engine::RequestEnv;
use precedent_cedar::engine::project::Project as Loaded;
use precedent_cedar::formats::fixture::{self, Options};
use precedent_proof::compare::{self, Edits, Merged};
use precedent_proof::{Prover, Query};
use proptest::collection::vec;
use proptest::prelude::*;

use super::super::cedar::{self, Comparison, Condition, Groups, Oracle, Version, generate};
use super::super::{check, seed};
use super::{Situations, pairs};
use crate::project::Project;

fn load(project: &Project, name: &str, version: &Version) -> Arc<Loaded> {
    cedar::write(project, name, version, &[generate::plain_test()]);
    load_fixture(project, name)
}

pub(super) fn load_fixture(project: &Project, name: &str) -> Arc<Loaded> {
    let (files, path) = (Files::disk(), project.root.join(format!("{name}.yaml")));
    let document = Document::yaml(&files.read(&path).ok().unwrap()).unwrap();
    let (options, mut info) =
        (Options::new(Purpose::Samples), FileInfo::new(&path, Language::Cedar));
    fixture::load(&files, &document, &options, &mut info).unwrap().suite.policies
}

/// The directions that are ruled out, given a guess at which policies belong together, and request
/// environments that tests are said to have, and whether every subquery is said to have a witness.
fn ruled_out(
    old: &Loaded,
    new: &Loaded,
    guess: &[(usize, usize)],
    tested: BTreeSet<RequestEnv>,
    has_witness: bool,
) -> Vec<Direction> {
    let edits = Edits::new(old, new, |_, _| guess.to_vec());
    let merged = Merged::new(&edits, vec![false; edits.causes.len()], tested);
    let results = compare::Comparison::new(&merged, &Arc::default()).check(&|_| has_witness);
    results
        .into_iter()
        .filter(|(_, result)| result.is_ok())
        .map(|(direction, _)| direction)
        .collect()
}

#[test]
#[ignore = "needs cvc5"]
fn a_comparison_needs_no_heuristic_and_survives_nonsense() {
    let situations = Situations::new(seed());
    let cases = (pairs(generate::groups()), vec((0..6usize, 0..6usize), 0..8));
    check(25, Project::new, cases, |project, (pair, guess)| {
        let (old, new) = (load(project, "old", &pair.old), load(project, "new", &pair.new));
        let proved = ruled_out(&old, &new, &[], BTreeSet::new(), false);
        let has_schema = pair.old.groups != Groups::NoSchema;
        let situations = if has_schema { &situations.valid } else { &situations.any };
        let found = Comparison::new(&pair.old, &pair.new).brute_force(&[], situations);
        for (direction, change) in [(Direction::Gain, found.gain), (Direction::Loss, found.loss)] {
            prop_assert!(
                change.is_none() || !proved.contains(&direction),
                "false proof: {change:?}"
            );
        }
        let nonsense = RequestEnv {
            principal: "Doc".parse().unwrap(),
            action: r#"Action::"nonsense""#.parse().unwrap(),
            resource: "Nothing".parse().unwrap(),
        };
        for direction in ruled_out(&old, &new, guess, [nonsense].into(), guess.len() % 2 == 0) {
            prop_assert!(proved.contains(&direction), "nonsense rules out a {direction:?}");
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs cvc5"]
fn a_query_has_one_answer_whatever_constraints_come_first() {
    let situations = generate::many_situations(seed());
    let cases = (generate::condition(), vec(generate::condition(), 1..30), 0..40usize);
    check(15, Project::new, cases, |project, (wanted, unwanted, initial)| {
        // Each unwanted condition holds of few requests, so that many are needed to cover the wanted one.
        let mut conditions = vec![format!("{wanted} && context.hour >= 0 && context.hour < 2")];
        for (at, condition) in unwanted.iter().enumerate() {
            conditions.push(format!("context.hour == {} && {condition}", at % 8));
        }
        let policy = |it: &String| format!("permit (principal, action, resource) when {{ {it} }};");
        let version = generate::plain_version(&conditions.iter().map(policy).collect::<Vec<_>>());
        let loaded = load(project, "a", &version);
        let (first, others): (Vec<_>, Vec<_>) =
            loaded.policies.all.iter().partition(|it| it.id == "p0");
        let prover = Prover::new(&loaded, None, &Arc::default(), BTreeSet::new());
        let answer = |initial| {
            let query = Query { initial, ..Query::any_of(first.clone()).without(others.clone()) };
            prover.answer(&prover.question([query]))
        };
        let (plain, hinted) = (answer(0), answer(*initial));
        prop_assert!(!matches!(plain, Search::Unknown(_)), "{plain:?}");
        prop_assert_eq!(plain.is_impossible(), hinted.is_impossible());
        if plain.is_impossible() {
            let oracle = Oracle::new(&version);
            let conditions: Vec<Condition> =
                conditions.iter().map(|it| Condition::new(it)).collect();
            for situation in situations.iter().filter(|it| version.admits(it)) {
                let holds = |condition| oracle.evaluate(condition, situation) == Some(true);
                let meets = holds(&conditions[0]) && !conditions[1..].iter().any(holds);
                prop_assert!(!meets, "false proof: {situation:?}");
            }
        }
        Ok(())
    });
}
