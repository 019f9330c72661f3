//! Converts a tool's JSON arguments to the Cedar values of a gateway's schema.

use precedent_base::input::{Category, Code, Kind, Node, Problems};
use serde_json::Value as Json;

use crate::engine::{EntityData, Record, extension};
use crate::load::json;
use crate::load::values::Reader;
use crate::official::{Attributes, Eid, EntityKind, EntityType, EntityUID, Type, Value};

/// Converts the arguments of one call. No message quotes a value.
pub struct Arguments<'r, 'a, 'd> {
    pub reader: &'r mut Reader<'a, 'd>,
    /// The objects that have become entities.
    pub entities: Vec<(EntityUID, EntityData)>,
}

impl<'d> Arguments<'_, '_, 'd> {
    /// `at` stands for the arguments that are missing.
    pub fn record(
        &mut self,
        at: Node<'d>,
        pairs: &[(Node<'d>, Node<'d>)],
        declared: &Attributes,
        path: &str,
    ) -> Option<Record> {
        let mut record = Record::new();
        for &(key, node) in pairs {
            let (name, path) = (key.raw_text(), format!("{path}.{}", key.raw_text()));
            match declared.get_attr(name) {
                Some(attribute) => {
                    let value = self.value(node, &attribute.attr_type, &path)?;
                    record.insert(name.into(), value);
                }
                None => {
                    self.reader.mismatch(key, &path, format!("the tool does not declare `{path}`"));
                    self.reader.problems.suggest(name, declared.keys());
                }
            }
        }
        for (name, attribute) in declared.iter() {
            if attribute.is_required && !record.contains_key(name) {
                let path = format!("{path}.{name}");
                self.reader.mismatch(
                    at,
                    &path,
                    format!("`{path}` is missing, and the tool requires it"),
                );
                self.reader
                    .problems
                    .help("the gateway denies such a call, whatever the policies say");
            }
        }
        Some(record)
    }

    fn value(&mut self, node: Node<'d>, declared: &Type, path: &str) -> Option<Value> {
        match (declared, node.kind()) {
            (Type::Record { attrs, .. }, _) if attrs.get_attr("typeChoice0").is_some() => {
                self.choice(node, attrs, path)
            }
            (Type::Entity(EntityKind::Entity(types)), _) => {
                self.entity(node, types.get_single_entity()?, path)
            }
            (_, Kind::Null) => {
                let message =
                    format!("`{path}` is null, and it is not known what the gateway makes of that");
                let help = "leave it out";
                self.reader.problems.fail_with_help(node, Code::ValueInvalid, message, help)
            }
            (Type::Record { attrs, .. }, Kind::List) if attrs.get_attr("proj0").is_some() => {
                self.tuple(node, attrs, path)
            }
            // An object that declares no properties may have any, and policies see none of them.
            (Type::Record { attrs, .. }, Kind::Map) if attrs.keys().next().is_none() => {
                Some(Value::record(Record::new(), None))
            }
            (Type::Record { attrs, .. }, Kind::Map) => {
                let pairs = self.reader.problems.pairs(node, "an object")?;
                Some(Value::record(self.record(node, &pairs, attrs, path)?, None))
            }
            (Type::Set { element_type: Some(element) }, Kind::List) => {
                let members = node.items().map(|item| self.value(item, element, path));
                Some(Value::set(members.collect::<Option<Vec<_>>>()?, None))
            }
            (Type::ExtensionType { name }, Kind::Scalar) => match &*name.to_string() {
                "decimal" if json::scalar(node).is_number() => {
                    decimal(node, path, &mut self.reader.problems)
                }
                name => iso_8601(name, node.raw_text())
                    .or_else(|| self.reader.value(node, Some(declared), path)),
            },
            _ => self.reader.value(node, Some(declared), path),
        }
    }

    /// The first of the alternatives that the value fits.
    fn choice(&mut self, node: Node<'d>, alternatives: &Attributes, path: &str) -> Option<Value> {
        let names = (0..).map(|index| format!("typeChoice{index}"));
        for (name, alternative) in
            names.map_while(|name| Some((name.clone(), alternatives.get_attr(&name)?)))
        {
            // YAML's `5` would pass for a string, and a later alternative may take numbers.
            if *alternative.attr_type == Type::String && !json::scalar(node).is_string() {
                continue;
            }
            let earlier =
                std::mem::replace(&mut self.reader.problems, Problems::new(Category::Fixture));
            let value = self.value(node, &alternative.attr_type, path);
            let own = std::mem::replace(&mut self.reader.problems, earlier);
            if let Some(value) = value.filter(|_| own.errors.is_empty()) {
                return Some(Value::record([(name, value)], None));
            }
        }
        self.violation(node, path, "of none of the types that the tool allows")
    }

    fn tuple(&mut self, node: Node<'d>, declared: &Attributes, path: &str) -> Option<Value> {
        if node.items().count() != declared.keys().count() {
            return self.violation(node, path, "not as long as the tool requires");
        }
        let mut record = Record::new();
        for (index, item) in node.items().enumerate() {
            let name = format!("proj{index}");
            let value = self.value(item, &declared.get_attr(&name)?.attr_type, path)?;
            record.insert(name.into(), value);
        }
        Some(Value::record(record, None))
    }

    fn entity(&mut self, node: Node<'d>, name: &EntityType, path: &str) -> Option<Value> {
        let schema = self.reader.schema?;
        let uid = |id: &str| EntityUID::from_components(name.clone(), Eid::new(id), None);
        if let Some(values) = schema.enums().get(name) {
            if node.kind() == Kind::Scalar && values.contains(&uid(node.raw_text())) {
                return Some(uid(node.raw_text()).into());
            }
            return self.violation(node, path, "not one of the values that the tool lists");
        }
        let declared = schema.entity_type(name)?;
        match (name.name().basename_as_ref().as_ref(), declared.tag_type(), node.kind()) {
            ("Null", _, Kind::Null) => Some(uid("null").into()),
            ("Unknown", _, _) => Some(uid(path).into()),
            (_, Some(others), Kind::Map) => {
                let pairs = self.reader.problems.pairs(node, "an object")?;
                let is_declared =
                    |(key, _): &(Node<'d>, Node<'d>)| declared.attr(key.raw_text()).is_some();
                let (attributes, tags): (Vec<_>, Vec<_>) = pairs.into_iter().partition(is_declared);
                let mut data = EntityData {
                    attrs: self.record(node, &attributes, declared.attributes(), path)?,
                    ..EntityData::default()
                };
                for (key, value) in tags {
                    data.tags.insert(key.raw_text().into(), self.value(value, others, path)?);
                }
                let uid = uid(&self.entities.len().to_string());
                self.entities.push((uid.clone(), data));
                Some(uid.into())
            }
            _ => self.violation(node, path, "not of the type that the tool declares"),
        }
    }

    /// Reports the value, and returns a placeholder so that a test can expect the refusal.
    fn violation(&mut self, node: Node<'_>, path: &str, what: &str) -> Option<Value> {
        self.reader.mismatch(node, path, format!("`{path}` is {what}"));
        Some("".into())
    }
}

/// A JSON number. Hosts differ in how they round one, so that is left to the user.
pub fn decimal(node: Node<'_>, path: &str, problems: &mut Problems) -> Option<Value> {
    let text = node.raw_text();
    let plain = match json::scalar(node) {
        Json::Number(number) if text.contains(['e', 'E']) => number.as_f64()?.to_string(),
        _ => text.to_owned(),
    };
    let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
    let exact = format!("{whole}.{:0<1}", fraction.trim_end_matches('0'));
    extension::construct("decimal", &exact).or_else(|| {
        let message = format!(
            "`{path}` is not exactly a Cedar decimal, and it is not known how the host rounds it"
        );
        let help = "give at most four digits after the point, and at most 14 before it";
        problems.fail_with_help(node, Code::ValueInvalid, message, help)
    })
}

/// JSON Schema's formats for times differ from Cedar's.
pub(crate) fn iso_8601(type_name: &str, text: &str) -> Option<Value> {
    let own = match type_name {
        "datetime" => {
            extension::datetime_text(text.parse::<jiff::Timestamp>().ok()?.as_millisecond())?
        }
        "duration" if text.starts_with('P') => extension::duration_text(
            text.parse::<jiff::SignedDuration>().ok()?.as_millis().try_into().ok()?,
        ),
        _ => return None,
    };
    extension::construct(type_name, &own)
}
