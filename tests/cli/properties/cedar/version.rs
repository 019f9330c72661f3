//! One version of a Cedar project. Each part of it has the name that `diff` gives it as a cause.

use std::collections::{BTreeMap, BTreeSet};

use super::situation::{Entity, Link, Record, Situation, type_of};
use super::{DEPLOY, EDIT, EXPORT, VIEW};

/// The elements that a schema may have or lack, each with a condition that depends on it.
pub const PIECES: [(&str, &str); 19] = [
    ("User.vip", "principal has vip"),
    ("User.grade", "(principal has grade && principal.grade > 1)"),
    ("User tags", r#"principal.hasTag("k")"#),
    ("User in Team", r#"principal in Team::"a""#),
    ("Team in Team", r#"principal in Team::"b""#),
    (r#"Action::"view".context.n"#, "(context has n && context.n > 1)"),
    (r#"Action::"edit".context.n"#, "context has n"),
    ("Ops::Bot in Team", r#"principal in Team::"a""#),
    ("Doc in Folder", r#"resource in Folder::"f""#),
    ("Folder.shared", "(resource has shared && resource.shared)"),
    ("Doc tags", r#"resource.hasTag("k")"#),
    (EU, r#"resource != Region::"us""#),
    (BOTS_EDIT, "principal is Ops::Bot"),
    (r#"Ops::Action::"deploy" in Action::"write""#, r#"action in Action::"write""#),
    (EXPORT, r#"action in Action::"read""#),
    (r#"Action::"view" in Action::"read""#, r#"action in Action::"read""#),
    (r#"Action::"edit" in Action::"read""#, r#"action in Action::"read""#),
    (r#"Action::"edit" in Action::"write""#, r#"action in Action::"write""#),
    (r#"Action::"export" in Action::"write""#, r#"action in Action::"write""#),
];

pub const EU: &str = r#"Region has "eu""#;
pub const BOTS_EDIT: &str = r#"Action::"edit" for Ops::Bot"#;

/// With this element `badge` is the same number written as a string.
pub const STRING_BADGE: &str = "User.badge is a string";
/// Without this element `nick` is optional.
pub const REQUIRED_NICK: &str = "User.nick is required";

#[derive(Clone, Debug)]
pub struct Version {
    /// The names of the schema elements that it has.
    pub pieces: BTreeSet<String>,
    /// The text of each policy and template, by its id.
    pub policies: BTreeMap<String, String>,
    pub links: BTreeMap<String, Link>,
    /// The entity file has of these only what the schema allows.
    pub entities: BTreeMap<String, Entity>,
    pub assume: Assumptions,
    pub groups: Groups,
    pub format: Format,
}

/// Where actions are put in groups. Where the entities do it, they alone have `export`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Groups {
    InSchema,
    /// The schema only checks the policies, and puts no action in a group.
    InEntities,
    /// As `InEntities`, but the schema has groups of its own, which never change.
    InBoth,
    /// In the entities, and the fixture names no schema.
    NoSchema,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Cedar,
    Json,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assumptions {
    pub fixed: BTreeSet<String>,
    pub facts: BTreeSet<String>,
    pub links: Option<Links>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Links {
    Any,
    Listed,
}

impl Assumptions {
    pub fn fixes(&self, uid: &str) -> bool {
        self.fixed.contains(uid) || self.fixed.contains(type_of(uid))
    }
}

impl Version {
    fn lacks(&self, name: &str) -> bool {
        self.groups != Groups::NoSchema
            && PIECES.iter().any(|(piece, _)| *piece == name)
            && !self.pieces.contains(name)
    }

    pub fn has_action(&self, action: &str) -> bool {
        self.groups != Groups::InSchema || !self.lacks(action)
    }

    /// Whether the request gets as far as the policies. One that the schema rejects is denied.
    pub fn admits(&self, request: &Situation) -> bool {
        let is_bot_editing = request.action == EDIT && type_of(&request.principal) == "Ops::Bot";
        let is_rejected = is_bot_editing && self.lacks(BOTS_EDIT)
            || request.resource == r#"Region::"eu""# && self.lacks(EU);
        self.has_action(&request.action) && !is_rejected
    }

    /// The actions that its schema declares.
    pub fn declared_actions(&self) -> Vec<&'static str> {
        if self.groups == Groups::InSchema && self.has_action(EXPORT) {
            vec![VIEW, EDIT, DEPLOY, EXPORT]
        } else {
            vec![VIEW, EDIT, DEPLOY]
        }
    }

    fn groups_of(&self, action: &str) -> BTreeSet<String> {
        let prefix = format!("{action} in ");
        let groups = self.pieces.iter().filter_map(|piece| piece.strip_prefix(&prefix));
        let mut groups: BTreeSet<String> = groups.map(str::to_owned).collect();
        if action == EXPORT {
            groups.insert(r#"Action::"read""#.into());
        }
        groups
    }

    /// The actions and their groups, as production has them.
    pub fn actions(&self) -> BTreeMap<String, Entity> {
        let mut actions = BTreeMap::new();
        for action in [VIEW, EDIT, DEPLOY, EXPORT, r#"Action::"read""#, r#"Action::"write""#] {
            if self.has_action(action) {
                let parents = self.groups_of(action);
                actions.insert(action.to_owned(), Entity { parents, ..Entity::default() });
            }
        }
        actions
    }

    pub fn schema(&self) -> String {
        let part = |name: &str, text: &'static str| if self.lacks(name) { "" } else { text };
        let badge = if self.pieces.contains(STRING_BADGE) { "String" } else { "Long" };
        let nick = if self.pieces.contains(REQUIRED_NICK) { "nick" } else { "nick?" };
        let mut lines = vec![
            format!("entity Team{} {{ open: Bool }};", part("Team in Team", " in [Team]")),
            format!(
                "entity User{} {{ level: Long, email: String, boss?: User, badge: {badge}, \
                 {nick}: String{}{} }}{};",
                part("User in Team", " in [Team]"),
                part("User.vip", ", vip?: Bool"),
                part("User.grade", ", grade: Long"),
                part("User tags", " tags String"),
            ),
            format!(
                "entity Folder in [Folder] {{ owner: User{} }};",
                part("Folder.shared", ", shared?: Bool")
            ),
            format!(
                "entity Doc{} {{ owner: User, editors: Set<User>, labels: Set<String>, \
                 price: decimal, tier: Tier }}{};",
                part("Doc in Folder", " in [Folder]"),
                part("Doc tags", " tags String"),
            ),
            r#"entity Tier enum ["low", "high"];"#.into(),
            format!(r#"entity Region enum ["us"{}];"#, part(EU, r#", "eu""#)),
            "action read, write;".into(),
            self.declaration(VIEW, "User, Ops::Bot", "Doc, Folder"),
            self.declaration(EDIT, &format!("User{}", part(BOTS_EDIT, ", Ops::Bot")), "Doc"),
        ];
        if self.declared_actions().contains(&EXPORT) {
            lines.push(self.declaration(EXPORT, "User", "Doc"));
        }
        lines.extend([
            "namespace Ops {".into(),
            format!("entity Bot{} {{ level: Long }};", part("Ops::Bot in Team", " in [Team]")),
            self.declaration(DEPLOY, "Bot", "Region"),
            "}\n".into(),
        ]);
        lines.join("\n")
    }

    fn declaration(&self, action: &str, principals: &str, resources: &str) -> String {
        let groups = match self.groups {
            Groups::InSchema => Vec::from_iter(self.groups_of(action)).join(", "),
            Groups::InBoth if action == VIEW => r#"Action::"read""#.into(),
            Groups::InBoth => r#"Action::"write""#.into(),
            Groups::InEntities | Groups::NoSchema => String::new(),
        };
        let groups = if groups.is_empty() { groups } else { format!(" in [{groups}]") };
        let n = if self.has_context_n(action) { ", n: Long" } else { "" };
        format!(
            "action {}{groups} appliesTo {{ principal: [{principals}], resource: [{resources}], \
             context: {{ mfa: Bool, hour: Long, ip: ipaddr, now: datetime{n} }} }};",
            action.rsplit_once("::").unwrap().1,
        )
    }

    fn has_context_n(&self, action: &str) -> bool {
        self.groups == Groups::NoSchema || self.pieces.contains(&format!("{action}.context.n"))
    }

    /// A context without what this version's schema lacks.
    pub fn visible_context(&self, action: &str, context: &Record) -> Record {
        let mut context = context.clone();
        if !self.has_context_n(action) {
            context.remove("n");
        }
        context
    }

    /// An entity without what this version's schema lacks.
    pub fn visible_entity(&self, uid: &str, entity: &Entity) -> Entity {
        let kind = type_of(uid);
        let mut entity = entity.clone();
        entity.attrs.retain(|key, _| !self.lacks(&format!("{kind}.{key}")));
        entity.parents.retain(|parent| !self.lacks(&format!("{kind} in {}", type_of(parent))));
        if self.lacks(&format!("{kind} tags")) {
            entity.tags.clear();
        }
        if let Some(badge) = entity.attrs.get_mut("badge") {
            let number: i64 = badge.trim_matches('"').parse().unwrap_or_default();
            let quote = if self.pieces.contains(STRING_BADGE) { "\"" } else { "" };
            *badge = format!("{quote}{number}{quote}");
        }
        entity
    }

    /// An entity as this version's file has it.
    pub fn listed(&self, uid: &str) -> Option<Entity> {
        Some(self.visible_entity(uid, self.entities.get(uid)?))
    }

    /// A test's situation holds only the entities that it patches. This adds the others.
    pub fn with_store(&self, test: &Situation) -> Situation {
        let mut entities = self.entities.clone();
        entities.extend(test.entities.clone());
        Situation { entities, ..test.clone() }
    }

    /// Makes the part of this name as it is in `new`. Returns whether that changed anything.
    pub fn take(&mut self, name: &str, new: &Self) -> bool {
        let is_named = |piece: &str| {
            let is_part = |word| piece.starts_with(&format!("{name} {word} "));
            piece == name || ["in", "for", "has"].into_iter().any(is_part)
        };
        let mut pieces = self.pieces.clone();
        pieces.retain(|piece| !is_named(piece));
        pieces.extend(new.pieces.iter().filter(|piece| is_named(piece)).cloned());
        let changes = [
            pieces != self.pieces,
            take_entry(&mut self.policies, name, &new.policies),
            take_entry(&mut self.links, name, &new.links),
            take_entry(&mut self.entities, name, &new.entities),
        ];
        self.pieces = pieces;
        changes.contains(&true)
    }
}

fn take_entry<T: Clone + PartialEq>(
    map: &mut BTreeMap<String, T>,
    name: &str,
    new: &BTreeMap<String, T>,
) -> bool {
    let earlier = match new.get(name) {
        Some(value) => map.insert(name.to_owned(), value.clone()),
        None => map.remove(name),
    };
    earlier.as_ref() != new.get(name)
}
