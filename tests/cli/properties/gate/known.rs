//! One change of each kind, with its verdict worked out by hand.

use super::super::cedar::generate::{self, TEMPLATE};
use super::super::cedar::{Groups, Links, Version};
use super::edits::Edit::{AddPiece, AssumeFact, AssumeFixed, AssumeLinks, SetFact, SetLink};
use super::edits::Side::{Both, New, Old};
use super::edits::{self, Edit, Side, when};

#[derive(Debug)]
pub struct Known {
    pub name: &'static str,
    pub verdict: &'static str,
    pub old: Version,
    pub new: Version,
}

fn known(name: &'static str, verdict: &'static str, edits: &[(Side, Edit)]) -> Known {
    let policy = "permit (principal, action, resource) when { context.hour == 0 };";
    let (old, new) = edits::apply(&generate::plain_version(&[policy]), edits);
    Known { name, verdict, old, new }
}

fn permit(condition: &str) -> (Side, Edit) {
    (Both, when("reader", "permit", condition))
}

fn template(side: Side, effect: &str, action: &str) -> (Side, Edit) {
    let text = format!("{effect} (principal in ?principal, {action}, resource == ?resource);");
    (side, Edit::SetPolicy(TEMPLATE.into(), text))
}

pub fn changes() -> Vec<Known> {
    [schemas(), templates(), assumptions()].into_iter().flatten().collect()
}

fn schemas() -> Vec<Known> {
    let add = |name| (New, AddPiece(name));
    let remove = |name| (Old, AddPiece(name));
    let regroup =
        [permit(r#"action in Action::"read""#), add(r#"Action::"edit" in Action::"read""#)];
    let mut in_entities = known("a group in the entities", "widened", &regroup);
    in_entities.old.groups = Groups::InEntities;
    in_entities.new.groups = Groups::InEntities;
    vec![
        known("an unread attribute", "equivalent", &[add("User.grade")]),
        known("a new attribute", "widened", &[permit("principal has vip"), add("User.vip")]),
        known(
            "a removed attribute",
            "widened",
            &[(Both, when("reader", "forbid", "principal has grade")), remove("User.grade")],
        ),
        known(
            "a removed context key",
            "narrowed",
            &[permit("context has n"), remove(r#"Action::"view".context.n"#)],
        ),
        known("new tags", "widened", &[permit(r#"principal.hasTag("k")"#), add("User tags")]),
        known(
            "a removed parent type",
            "widened",
            &[permit(r#"!(principal in Team::"a")"#), remove("User in Team")],
        ),
        known("a new action", "widened", &[add(r#"Action::"export""#)]),
        known("a removed action", "narrowed", &[remove(r#"Action::"export""#)]),
        known("a group in the schema", "widened", &regroup),
        in_entities,
    ]
}

fn templates() -> Vec<Known> {
    let widen =
        [template(Old, "permit", r#"action == Action::"view""#), template(New, "permit", "action")];
    let listed = |side| [(side, AssumeLinks(Links::Listed))];
    let link = SetLink("l0", generate::link_to(r#"Team::"a""#.into()));
    vec![
        known("a wider template", "widened", &widen),
        known("only listed links", "equivalent", &[&widen[..], &listed(Both)].concat()),
        known("only listed links from now on", "widened", &[&widen[..], &listed(New)].concat()),
        known("a removed forbid template", "widened", &[template(Old, "forbid", "action")]),
        known("a new link", "widened", &[template(Both, "permit", "action"), (New, link)]),
    ]
}

fn assumptions() -> Vec<Known> {
    let nest = |side| {
        let nested = SetFact(r#"parents of Team::"c" = [Team::"a"]"#);
        [permit(r#"principal in Team::"a""#), (New, nested), (side, AssumeFixed("Team"))]
    };
    let door = |side| {
        [(New, when("door", "permit", "context.hour == 3")), (side, AssumeFact("context.hour < 2"))]
    };
    vec![
        known("a fixed team is nested", "widened", &nest(Both)),
        known("a team is nested and fixed at once", "widened", &nest(New)),
        known("a team is nested and no longer fixed", "widened", &nest(Old)),
        known("a fact rules out the gain", "equivalent", &door(Both)),
        known("a fact comes with the gain", "widened", &door(New)),
    ]
}
