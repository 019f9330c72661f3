//! The open schema, in which the kernel writes the requests of a project that has no schema.
//!
//! It has one entity type, `E`, for all entities and records. An attribute of the project has a
//! flag and a value in it for each type that it may have.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use precedent_base::input::Source as SourceText;
use smol_str::{SmolStr, format_smolstr};

use super::attribute_types::ValueType;
use super::classes::Key;
use super::kind::{Kind, signature};
use crate::engine::schema::known_name;
use crate::engine::{RequestEnv, Schema};
use crate::official::{EntityType, EntityUID, Expr, Extensions, ValidatorSchema, Var};
use crate::syntax::notation::Notation;

/// What some conditions name. The open schema knows each thing by its position here, so no name
/// of the user's reaches it.
#[derive(Debug, Default)]
pub struct Encoding {
    pub fields: Vec<(Key, ValueType)>,
    pub entities: Vec<EntityUID>,
    /// The types after `is`. An entity's `type` is the position of its own, or any other text.
    pub tested_types: Vec<EntityType>,
    /// The records that are written out. Each is a variable in the context.
    pub records: Vec<Expr>,
    /// The constructors, such as `ip`, that are called on a string from the data.
    pub parsers: Vec<String>,
    /// The fields that are read on the values from each source.
    pub reads: BTreeMap<Source, BTreeSet<Key>>,
    pub compared: BTreeSet<Source>,
}

/// Where a value was read. It only decides which attributes a witness shows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Var(Var),
    Field(Key),
    Other,
}

impl Encoding {
    /// The open schema, and its one request environment.
    pub fn schema(&self) -> Result<(Schema, RequestEnv), String> {
        let type_name =
            |kind| if matches!(kind, Kind::Entity | Kind::Record) { "E" } else { kind.name() };
        let mut attributes = vec![r#""type": String"#.to_owned()];
        for (field, (_, ValueType { kinds, members })) in self.fields.iter().enumerate() {
            for &kind in kinds {
                attributes.push(format!("{}: Bool", Self::flag(field, kind)));
                if kind == Kind::Set {
                    let part =
                        |&it: &Kind| format!("{}: Set<{}>", Self::part(field, it), type_name(it));
                    attributes.extend(members.iter().map(part));
                } else {
                    attributes.push(format!("{}: {}", Self::value(field, kind), type_name(kind)));
                }
            }
        }
        let mut variables = vec![r#""action": E, "context": E"#.to_owned()];
        variables
            .extend((0..self.records.len()).map(|index| format!("{}: E", Self::record(index))));
        for function in &self.parsers {
            variables.push(format!("{function}: E"));
            attributes
                .extend(signature(function).map(|(_, it)| format!("{function}: {}", it.name())));
        }
        let has_tags =
            !self.parsers.is_empty() || self.fields.iter().any(|(key, _)| *key == Key::Tag);
        let text = format!(
            "entity E in [E] {{ {} }} {};\n\
             action ask appliesTo {{ principal: E, resource: E, context: {{ {} }} }};",
            attributes.join(", "),
            if has_tags { "tags E" } else { "" },
            variables.join(", ")
        );
        let (declared, _) =
            ValidatorSchema::from_cedarschema_str(&text, Extensions::all_available())
                .map_err(|error| error.to_string())?;
        let source = Arc::new(SourceText::new(Path::new("(open schema)"), text));
        let (action, name) = (known_name(r#"Action::"ask""#), known_name::<EntityType>("E"));
        let env = RequestEnv { action, principal: name.clone(), resource: name };
        Ok((Schema::new(source, Notation::Cedar, declared), env))
    }

    /// What the entity at this position of `entities` becomes.
    pub fn uid(index: usize) -> EntityUID {
        known_name(&format!("E::\"#{index}\""))
    }

    /// The entity that [`Self::uid`] stands for.
    pub fn decoded(&self, uid: &EntityUID) -> Option<&EntityUID> {
        let index: usize = AsRef::<str>::as_ref(uid.eid()).strip_prefix('#')?.parse().ok()?;
        self.entities.get(index)
    }

    pub fn flag(field: usize, kind: Kind) -> SmolStr {
        format_smolstr!("has{field}{}", kind.name())
    }

    pub fn value(field: usize, kind: Kind) -> SmolStr {
        format_smolstr!("value{field}{}", kind.name())
    }

    /// The attribute that holds a set's members of one type.
    pub fn part(field: usize, member: Kind) -> SmolStr {
        format_smolstr!("set{field}{}", member.name())
    }

    pub fn record(index: usize) -> SmolStr {
        format_smolstr!("record{index}")
    }
}
