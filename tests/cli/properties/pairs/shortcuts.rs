//! The kernel's rules that only save time give the answers that there would be without them.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::model::{Effect, Search};
use precedent_cedar::engine::project::Project as Loaded;
use precedent_cedar::engine::{PatchedStore, Policy, Request, RequestEnv};
use precedent_cedar::official::Value;
use precedent_proof::{Prover, Query};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;

use super::super::check;
use super::kernel::load_fixture;
use crate::project::Project;

const TYPES: [&str; 4] = ["A", "B", "C", "D"];
const ATTRIBUTES: [&str; 5] =
    ["", "x: Long", "x?: Long", "x: Long, y: A", "x?: Long, r: { z?: Long }"];

/// Each type-checks whichever of `ATTRIBUTES` a type or a context has.
const TESTS: [&str; 12] = [
    "principal has x",
    "context has x",
    "resource has r.z",
    "(resource has x && resource.x > 1)",
    "(context has x && resource has x && context.x < resource.x)",
    "(resource has y && resource.y == principal)",
    "principal == resource",
    "principal in A::\"a\"",
    "resource is B",
    "action == Action::\"second\"",
    "action in Action::\"group\"",
    "[Action::\"first\"].contains(action)",
];

fn load(project: &Project, name: &str, schema: &str) -> Arc<Loaded> {
    project.write(&format!("{name}.cedarschema"), schema);
    project.write("p.cedar", "forbid (principal, action, resource);");
    let fixture = format!("schemaVersion: 1\npolicies: p.cedar\nschema: {name}.cedarschema\n");
    project.write(&format!("{name}.yaml"), fixture);
    load_fixture(project, name)
}

fn policies(conditions: &[String]) -> Vec<Policy> {
    conditions.iter().map(|it| Policy::invented(Effect::Permit, it.parse().unwrap())).collect()
}

fn condition(test: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let literal =
        (any::<bool>(), test).prop_map(|(holds, it)| if holds { it } else { format!("!({it})") });
    vec(literal, 1..3).prop_map(|all| all.join(" && "))
}

#[test]
#[ignore = "needs cvc5"]
fn an_environment_has_the_answer_that_it_would_have_alone() {
    let conditions = vec(condition(select(&TESTS[..]).prop_map(String::from)), 2..4);
    let cases = (vec(select(&ATTRIBUTES[..]), 6), conditions);
    check(20, Project::new, cases, |project, (attributes, conditions)| {
        let mut declared = String::from("action group;\n");
        for (name, own) in TYPES.iter().zip(attributes) {
            let parents = if *name < "C" { "in [A]" } else { "" };
            declared += &format!("entity {name} {parents} {{ {own} }};\n");
        }
        // With `only`, the schema has no other request environment.
        let schema = |only: Option<&RequestEnv>| {
            let mut text = declared.clone();
            for (action, context) in [("first", attributes[4]), ("second in group", attributes[5])]
            {
                let types = match only {
                    None => "principal: [A, C], resource: [A, B, D]".to_owned(),
                    Some(env) if action.starts_with(&*env.action.eid().escaped()) => {
                        format!("principal: {}, resource: {}", env.principal, env.resource)
                    }
                    Some(_) => {
                        text += &format!("action {action};\n");
                        continue;
                    }
                };
                text += &format!(
                    "action {action} appliesTo {{ {types}, context: {{ {context} }} }};\n"
                );
            }
            text
        };
        let (policies, solver) = (policies(conditions), Arc::default());
        let query = Query::of(&policies[0]).without(&policies[1..]);
        let whole = load(project, "whole", &schema(None));
        let prover = Prover::new(&whole, None, &solver, BTreeSet::new());
        for env in prover.envs() {
            let alone = load(project, "alone", &schema(Some(env)));
            let expected = Prover::new(&alone, None, &solver, BTreeSet::new()).solve(&query, env);
            prop_assert!(!matches!(expected, Search::Unknown(_)), "{env}: {expected:?}");
            prop_assert_eq!(
                prover.solve(&query, env).is_impossible(),
                expected.is_impossible(),
                "{}",
                env
            );
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs cvc5"]
fn long_lists_and_initial_constraints_prove_only_what_brute_force_does() {
    // Two runs of numbers with a few more, so that lists are often equal, nested or disjoint.
    let list = (select(&[0, 30][..]), btree_set(select(&[0, 30, 60][..]), 0..2))
        .prop_map(|(start, more)| format!("{:?}", Vec::from_iter((start..start + 21).chain(more))));
    let forms = select(
        &["LIST.contains(context.n)", "context.s.containsAny(LIST)", "LIST.containsAny(context.s)"]
            [..],
    );
    let test = (forms, list).prop_map(|(form, list)| form.replace("LIST", &list));
    let cases = (vec(condition(test), 3..6), 0..4usize);
    check(25, Project::new, cases, |project, (conditions, initial)| {
        let schema = "entity A; action a appliesTo { principal: A, resource: A, context: { n: Long, s: Set<Long> } };";
        let (loaded, policies) = (load(project, "lists", schema), policies(conditions));
        let query = Query::any_of(policies[..2].iter().collect()).without(&policies[2..]);
        let query = Query { initial: *initial, ..query };
        // One number of each kind that the lists can tell apart.
        let numbers: [i64; 6] = [0, 1, 30, 31, 60, 61];
        let meets = |(n, subset): (i64, u32)| {
            let members = numbers.iter().zip(0..).filter(|(_, bit)| subset >> bit & 1 == 1);
            let set = Value::set(members.map(|(it, _)| Value::from(*it)), None);
            query.holds(&Request {
                scope: ["A::\"p\"", "Action::\"a\"", "A::\"r\""]
                    .map(|it| Arc::new(it.parse().unwrap())),
                context: Arc::new([("n".into(), n.into()), ("s".into(), set)].into()),
                store: PatchedStore::new(&loaded.store),
            })
        };
        let exists = numbers.iter().flat_map(|n| (0..64).map(|subset| (*n, subset))).any(meets);
        let prover = Prover::new(&loaded, None, &Arc::default(), BTreeSet::new());
        let answer = prover.answer(&prover.question([query.clone()]));
        prop_assert_eq!(
            (answer.is_found(), answer.is_impossible()),
            (exists, !exists),
            "{:?}",
            answer
        );
        Ok(())
    });
}
