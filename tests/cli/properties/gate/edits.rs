//! Random changes to all that is deployed: schemas, templates, links, entities and policies.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::super::cedar::generate::{self, FACTS, TEMPLATE};
use super::super::cedar::{Groups, Link, Links, PIECES, Situation, Version};
use super::super::one_of;

/// The versions to which an edit is made.
#[derive(Clone, Copy, Debug)]
pub enum Side {
    Old,
    New,
    Both,
}

#[derive(Clone, Debug)]
pub enum Edit {
    /// The other version gets the opposite.
    AddPiece(&'static str),
    /// Adds or replaces the policy or template of this id.
    SetPolicy(String, String),
    /// Gives the policy or template of this id, if there is one, another `when`.
    Restrict(&'static str, String),
    /// Adds or replaces the link of this id.
    SetLink(&'static str, Link),
    /// A fact about an entity, such as `Team::"a".open = false`.
    SetFact(&'static str),
    RemoveEntity(&'static str),
    AssumeFact(&'static str),
    AssumeFixed(&'static str),
    AssumeLinks(Links),
}

pub type Edits = Vec<(Side, Edit)>;

/// Each edit of an entity, with a condition that notices it.
const ENTITY_EDITS: [(Edit, &str); 5] = [
    (Edit::SetFact(r#"parents of Team::"a" = []"#), r#"principal in Team::"b""#),
    (Edit::SetFact(r#"parents of Team::"c" = [Team::"a"]"#), r#"principal in Team::"a""#),
    (Edit::SetFact(r#"Team::"a".open = false"#), r#"Team::"a".open"#),
    (Edit::SetFact(r#"User::"1".level = 1"#), "principal.level > 1"),
    (Edit::RemoveEntity(r#"Team::"c""#), r#"principal in Team::"b""#),
];

/// The old version and the new one.
pub fn apply(base: &Version, edits: &[(Side, Edit)]) -> (Version, Version) {
    let (mut old, mut new) = (base.clone(), base.clone());
    for (side, edit) in edits {
        match side {
            Side::Old => edit.apply(&mut old, &mut new),
            Side::New => edit.apply(&mut new, &mut old),
            Side::Both => {
                edit.apply(&mut old, &mut base.clone());
                edit.apply(&mut new, &mut base.clone());
            }
        }
    }
    // A parent that a schema does not allow is gone from the file, and that too is an edit.
    for version in [&mut old, &mut new] {
        let entities = version.entities.iter();
        version.entities =
            entities.map(|(uid, it)| (uid.clone(), version.visible_entity(uid, it))).collect();
    }
    (old, new)
}

impl Edit {
    fn apply(&self, version: &mut Version, other: &mut Version) {
        match self {
            Self::AddPiece(name) => {
                // A schema that does not check the data says nothing about what a request holds.
                if version.groups == Groups::InSchema || name.contains("in Action") {
                    version.pieces.insert((*name).into());
                    other.pieces.remove(*name);
                }
            }
            Self::SetPolicy(id, text) => _ = version.policies.insert(id.clone(), text.clone()),
            Self::Restrict(id, condition) => {
                if let Some(text) = version.policies.get_mut(*id) {
                    *text = text.replace(';', &format!("\nwhen {{ {condition} }};"));
                }
            }
            Self::SetLink(id, link) => _ = version.links.insert((*id).into(), link.clone()),
            Self::SetFact(fact) => {
                let mut store = version.with_store(&Situation::default());
                store.lay_over(fact);
                store.entities.retain(|uid, _| version.entities.contains_key(uid));
                version.entities = store.entities;
            }
            Self::RemoveEntity(uid) => _ = version.entities.remove(*uid),
            Self::AssumeFact(fact) => _ = version.assume.facts.insert((*fact).into()),
            Self::AssumeFixed(name) => _ = version.assume.fixed.insert((*name).into()),
            Self::AssumeLinks(links) => version.assume.links = Some(*links),
        }
    }
}

pub fn when(id: &str, effect: &str, condition: &str) -> Edit {
    let text = format!("{effect} (principal, action, resource) when {{ {condition} }};");
    Edit::SetPolicy(id.into(), text)
}

fn one_side() -> impl Strategy<Value = Side> {
    select(&[Side::New, Side::Old][..])
}

fn mostly_both() -> impl Strategy<Value = Side> {
    select(&[Side::Both, Side::Both, Side::Both, Side::New, Side::Old][..])
}

/// A policy for both versions that reads what an edit changes, or most edits would not matter.
fn reader(condition: &'static str) -> impl Strategy<Value = Edits> {
    let shapes = one_of(&["IT", "!(IT)", "IT && context.mfa"]);
    let reader = (generate::effect(), shapes).prop_map(move |(effect, shape)| {
        let id: String = condition.chars().filter(char::is_ascii_alphabetic).collect();
        (Side::Both, when(&id, &effect, &shape.replace("IT", condition)))
    });
    option::weighted(0.85, reader).prop_map(Vec::from_iter)
}

fn with_reader(edit: Edit, condition: &'static str) -> impl Strategy<Value = Edits> {
    (one_side(), reader(condition))
        .prop_map(move |(side, reader)| [reader, vec![(side, edit.clone())]].concat())
}

fn schema_edit() -> impl Strategy<Value = Edits> {
    select(&PIECES[..]).prop_flat_map(|(name, read)| with_reader(Edit::AddPiece(name), read))
}

fn entity_edit() -> impl Strategy<Value = Edits> {
    let edits = select(ENTITY_EDITS.to_vec()).prop_flat_map(|(edit, read)| with_reader(edit, read));
    (edits, mostly_both(), select(&["Team", "Team", r#"Team::"a""#][..]))
        .prop_map(|(edits, side, fixed)| [edits, vec![(side, Edit::AssumeFixed(fixed))]].concat())
}

fn template_edit() -> impl Strategy<Value = Edits> {
    let set = || generate::template().prop_map(|text| Edit::SetPolicy(TEMPLATE.into(), text));
    let edit = prop_oneof![
        set(),
        generate::condition().prop_map(|condition| Edit::Restrict(TEMPLATE, condition)),
        generate::link().prop_map(|link| Edit::SetLink("l0", link)),
    ];
    let links = option::of((mostly_both(), select(&[Links::Listed, Links::Any][..])));
    let edited = (set(), one_side(), edit, links).prop_map(|(template, side, edit, links)| {
        let mut edits = vec![(Side::Both, template), (side, edit)];
        edits.extend(links.map(|(side, links)| (side, Edit::AssumeLinks(links))));
        edits
    });
    prop_oneof![3 => edited, 1 => (one_side(), set()).prop_map(|edit| vec![edit])]
}

fn policy_edit() -> impl Strategy<Value = Edits> {
    let edit = prop_oneof![
        generate::condition().prop_map(|condition| Edit::Restrict("p0", condition)),
        (one_of(&["p0", "extra"]), generate::policy())
            .prop_map(|(id, text)| Edit::SetPolicy(id, text)),
    ];
    (one_side(), edit).prop_map(|edit| vec![edit])
}

/// A new permit for just the requests that a fact rules out.
fn back_door() -> impl Strategy<Value = Edits> {
    let sides = select(&[Side::New, Side::Both, Side::Old][..]);
    (select(FACTS), sides).prop_map(|(fact, side)| {
        let permit = when("door", "permit", &format!("!({fact})"));
        vec![(side, Edit::AssumeFact(fact)), (Side::New, permit)]
    })
}

pub fn edits() -> impl Strategy<Value = Edits> {
    let edit = prop_oneof![
        2 => policy_edit(),
        5 => schema_edit(),
        3 => template_edit(),
        3 => entity_edit(),
        1 => back_door(),
    ];
    vec(edit, 1..4).prop_map(|edits| edits.concat())
}
