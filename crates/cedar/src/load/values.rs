//! Reads Cedar values from YAML, guided by the schema's types. On JSON that Cedar's own reader has
//! refused, it finds the line and the cause without quoting the value.

use std::sync::LazyLock;

use precedent_base::input::{Category, Code, Kind, Node, Problems, yaml_text};

use super::names::{Names, split_uid};
use crate::engine::types::entity_type;
use crate::engine::{Record, Schema, extension};
use crate::official::{Attributes, EntityType, EntityUID, Type, Value, ValueKind};
use crate::syntax::hints;

/// The keys and values of a mapping.
pub type Pairs<'d> = [(Node<'d>, Node<'d>)];

/// Reads values, and collects what is wrong with them and which entities they name.
#[derive(Debug)]
pub struct Reader<'a, 'd> {
    pub names: &'a Names,
    /// The schema, if data must fit it.
    pub schema: Option<&'a Schema>,
    pub problems: Problems,
    /// Every entity that was referred to, and where.
    pub mentions: Vec<(Node<'d>, EntityUID)>,
}

impl<'a, 'd> Reader<'a, 'd> {
    pub fn new(names: &'a Names, schema: Option<&'a Schema>, category: Category) -> Self {
        Self { names, schema, problems: Problems::new(category), mentions: Vec::new() }
    }

    /// A reader that takes types and actions as they are written, with no short forms.
    pub fn without_names(schema: Option<&'a Schema>, category: Category) -> Self {
        static NO_NAMES: LazyLock<Names> = LazyLock::new(Names::default);
        Self::new(&NO_NAMES, schema, category)
    }

    /// Reports that the schema rejects something. `path` names the part.
    pub fn mismatch(&mut self, at: Node<'_>, path: &str, message: String) {
        self.problems.error(at, Code::SchemaMismatch, message);
        if let Some(error) = self.problems.errors.last_mut() {
            error.path = Some(path.to_owned());
        }
    }

    /// Adds to the last error the schema's type of this name, if that is in another namespace.
    pub(crate) fn suggest_namespace(&mut self, written: &EntityType) {
        let Some(schema) = self.schema.filter(|it| it.entity_type(written).is_none()) else {
            return;
        };
        let name = written.name().basename_as_ref();
        let alike =
            schema.declared().entity_type_names().filter(|it| it.name().basename_as_ref() == name);
        if let Some(meant) = alike.min() {
            self.problems
                .help(format!("the namespace is part of the type; did you mean `{meant}`?"));
        }
    }

    /// If the last error is a badly written date-time offset, adds how to write one.
    fn suggest_offset(&mut self, value: Node<'_>) {
        let call = value.get("__extn").unwrap_or(value);
        if hints::has_offset_colon(call.get("arg").unwrap_or(value).raw_text()) {
            self.problems.help(hints::OFFSET_HAS_NO_COLON);
        }
    }

    /// A value that does not fit its type is reported, and still returned for engines to reject.
    pub fn value(&mut self, node: Node<'d>, declared: Option<&Type>, path: &str) -> Option<Value> {
        if node.kind() == Kind::Null {
            let message = format!("`{path}` has no value, and Cedar has no null");
            let help = "leave it out, or put quotes around a string";
            return self.problems.fail_with_help(node, Code::ValueInvalid, message, help);
        }
        let Some(declared) = declared else { return self.untyped(node, path) };
        let errors_before = self.problems.errors.len();
        let value = self.typed(node, declared, path);
        if value.is_some() || self.problems.errors.len() > errors_before {
            return value;
        }
        self.mismatch(node, path, format!("`{path}` must be {}", describe(declared)));
        self.suggest_offset(node);
        Some(if node.kind() == Kind::List {
            Value::empty_set(None)
        } else {
            node.raw_text().into()
        })
    }

    /// Nothing, and no error, if the node is not of the type.
    fn typed(&mut self, node: Node<'d>, declared: &Type, path: &str) -> Option<Value> {
        // JSON's quotes make a string. In YAML the declared type decides.
        let word = if node.document.is_json && !node.is_plain() { None } else { node.text() };
        let string = node.string();
        match (declared, node.kind()) {
            (Type::Bool(_), _) => word?.parse::<bool>().ok().map(Value::from),
            (Type::Long, _) => word?.parse::<i64>().ok().map(Value::from),
            (Type::String, _) => string.map(Value::from),
            (Type::Entity(kind), _) => {
                let uid = self.uid_if_any(node)?;
                let fits = entity_type(kind).is_none_or(|wanted| wanted == uid.entity_type());
                if !fits {
                    self.mismatch(node, path, format!("`{path}` must be {}", describe(declared)));
                    self.suggest_namespace(uid.entity_type());
                } else if self.fits_enum(node, &uid, path) {
                    self.mentions.push((node, uid.clone()));
                }
                Some(uid.into())
            }
            (Type::ExtensionType { name }, Kind::Map) => {
                let value = self.call(node.get("__extn").unwrap_or(node))?;
                let ValueKind::ExtensionValue(made) = &value.value else { return None };
                if made.typename() == *name { Some(value) } else { None }
            }
            (Type::ExtensionType { name }, _) => {
                extension::construct(extension::constructor_of(&name.to_string()), string?)
            }
            (Type::Set { element_type }, Kind::List) => {
                self.set(node, element_type.as_deref(), path)
            }
            (Type::Record { attrs, .. }, Kind::Map) => {
                let pairs = self.problems.pairs(node, "a record")?;
                self.record(node, &pairs, Some(attrs), path)
                    .map(|fields| Value::record(fields, None))
            }
            _ => None,
        }
    }

    fn untyped(&mut self, node: Node<'d>, path: &str) -> Option<Value> {
        let is_only_key = |key| node.written(key).is_some() && node.pairs().count() == 1;
        match node.kind() {
            Kind::List => self.set(node, None, path),
            Kind::Map if is_only_key("__entity") => {
                self.uid(node, &format!("`{path}`")).map(Value::from)
            }
            Kind::Map if is_only_key("__extn") => {
                let value = node.get("__extn").and_then(|call| self.call(call));
                if value.is_none() {
                    let message =
                        format!("`{path}` does not name an extension function with a valid `arg`");
                    self.problems.error(node, Code::ValueInvalid, message);
                    self.suggest_offset(node);
                }
                value
            }
            Kind::Map => {
                let pairs = self.problems.pairs(node, "a record")?;
                let type_name = node.get("type").map_or("", Node::raw_text);
                if pairs.len() == 2 && node.get("id").is_some() && self.names.has_type(type_name) {
                    let message = format!(
                        "without a schema `{path}` is a record; if an entity is meant, write it as \
                         `Type::\"id\"` or under `__entity`"
                    );
                    self.problems.warn(node, Code::ValueAmbiguous, message);
                }
                self.record(node, &pairs, None, path).map(|fields| Value::record(fields, None))
            }
            _ if node.is_plain() => self.plain_scalar(node, path),
            _ => Some(node.raw_text().into()),
        }
    }

    /// An unquoted scalar with no declared type.
    fn plain_scalar(&mut self, node: Node<'d>, path: &str) -> Option<Value> {
        let text = node.raw_text();
        if let Ok(truth) = text.parse::<bool>() {
            return Some(truth.into());
        }
        if let Ok(number) = text.parse::<i64>()
            && number.to_string() == text
        {
            return Some(number.into());
        }
        if text.contains("::\"") {
            return self.uid(node, &format!("`{path}`")).map(Value::from);
        }
        if node.document.is_json {
            return self.problems.fail(
                node,
                Code::ValueInvalid,
                format!("`{path}` is not a whole number of at most 64 bits"),
            );
        }
        if yaml_text::is_keyword(text) || looks_like_a_number(text) {
            let message = format!(
                "`{path}` is not `true`, `false` or a plain 64-bit integer, yet YAML does not \
                 read it as a string"
            );
            let help = "put quotes around it if it is a string, or have a schema check the data \
                        and declare its type";
            return self.problems.fail_with_help(node, Code::ValueAmbiguous, message, help);
        }
        Some(text.into())
    }

    fn set(&mut self, node: Node<'d>, member: Option<&Type>, path: &str) -> Option<Value> {
        let members: Vec<_> = node.items().map(|item| self.value(item, member, path)).collect();
        Some(Value::set(members.into_iter().collect::<Option<Vec<_>>>()?, None))
    }

    /// `{ fn, arg }` or `{ fn, args }`.
    fn call(&mut self, node: Node<'d>) -> Option<Value> {
        if node.pairs().count() != 2 {
            return None;
        }
        let arguments: Vec<Node<'d>> = node
            .get("arg")
            .into_iter()
            .chain(node.get("args").into_iter().flat_map(Node::items))
            .collect();
        let argument =
            |it: Node<'d>| it.text().map(Value::from).or_else(|| self.call(it.get("__extn")?));
        let arguments: Vec<Value> = arguments.into_iter().map(argument).collect::<Option<_>>()?;
        extension::call(node.get("fn")?.text()?, &arguments)
    }

    /// Reads the attributes of a record, an entity or a context. Missing ones are reported at `at`.
    pub fn record(
        &mut self,
        at: Node<'_>,
        pairs: &Pairs<'d>,
        declared: Option<&Attributes>,
        path: &str,
    ) -> Option<Record> {
        let fields: Vec<_> = pairs
            .iter()
            .map(|(key, value)| {
                Some((key.raw_text().into(), self.field(*key, *value, declared, path)?))
            })
            .collect();
        self.require(at, declared, path, |name| {
            pairs.iter().any(|(key, _)| key.raw_text() == name)
        });
        fields.into_iter().collect()
    }

    pub fn field(
        &mut self,
        key: Node<'d>,
        value: Node<'d>,
        declared: Option<&Attributes>,
        path: &str,
    ) -> Option<Value> {
        let name = key.raw_text();
        let path = format!("{path}.{name}");
        let Some(attributes) = declared else { return self.value(value, None, &path) };
        let Some(attribute) = attributes.get_attr(name) else {
            self.undeclared_attribute(key, attributes, &path);
            return Some(value.raw_text().into());
        };
        self.value(value, Some(&*attribute.attr_type), &path)
    }

    pub(super) fn undeclared_attribute(
        &mut self,
        key: Node<'_>,
        declared: &Attributes,
        path: &str,
    ) {
        self.mismatch(key, path, format!("the schema does not declare `{path}`"));
        self.problems.suggest(key.raw_text(), declared.keys());
    }

    /// Whether an entity of this type can exist. Actions are validated later, once their ancestors
    /// are known.
    pub(super) fn fits_entity_types(
        &mut self,
        node: Node<'_>,
        uid: &EntityUID,
        path: &str,
    ) -> bool {
        let Some(schema) = self.schema else { return true };
        if uid.is_action() || schema.entity_type(uid.entity_type()).is_some() {
            return true;
        }
        let name = uid.entity_type().to_string();
        self.mismatch(node, path, format!("the schema does not declare the entity type `{name}`"));
        self.problems
            .suggest(&name, schema.declared().entity_type_names().map(ToString::to_string));
        self.suggest_namespace(uid.entity_type());
        false
    }

    pub(super) fn check_parent(&mut self, node: Node<'_>, child: &EntityUID, parent: &EntityUID) {
        let is_allowed = match self.schema {
            _ if child.is_action() => parent.is_action(),
            Some(schema) => schema.may_be_in(child.entity_type(), parent.entity_type()),
            None => true,
        };
        if !is_allowed {
            let message =
                format!("`{child}` cannot have a parent of type `{}`", parent.entity_type());
            self.mismatch(node, "parents", message);
            self.suggest_namespace(parent.entity_type());
        }
        self.fits_enum(node, parent, "parents");
    }

    /// Reports each required attribute for which `has` is false.
    pub fn require(
        &mut self,
        at: Node<'_>,
        declared: Option<&Attributes>,
        path: &str,
        has: impl Fn(&str) -> bool,
    ) {
        let Some(declared) = declared else { return };
        for (name, attribute) in declared.iter() {
            if attribute.is_required && !has(name) {
                let path = format!("{path}.{name}");
                self.mismatch(
                    at,
                    &path,
                    format!("`{path}` is missing, and the schema requires it"),
                );
            }
        }
    }

    /// A reference to an entity, which the fixture must know.
    pub fn uid(&mut self, node: Node<'d>, what: &str) -> Option<EntityUID> {
        let uid = self.new_uid(node, what)?;
        self.mentions.push((node, uid.clone()));
        Some(uid)
    }

    pub(crate) fn new_uid(&mut self, node: Node<'d>, what: &str) -> Option<EntityUID> {
        let errors_before = self.problems.errors.len();
        let uid = self.uid_if_any(node);
        if uid.is_none() && self.problems.errors.len() == errors_before {
            let example = if node.document.is_json {
                r#"{"type": "User", "id": "alice"}"#
            } else {
                r#"User::"alice""#
            };
            self.problems.error(
                node,
                Code::UidInvalid,
                format!("{what} must be an entity, such as `{example}`"),
            );
        }
        uid
    }

    fn uid_if_any(&mut self, node: Node<'d>) -> Option<EntityUID> {
        let is_json = node.document.is_json;
        let text = if is_json { None } else { node.text() };
        let resolved = match text {
            Some(text) if node.is_plain() && text.matches('"').count() == 1 => {
                let message = "this entity has only one `\"`; YAML splits an unquoted value at a \
                               comma, `: ` or ` #`";
                let help =
                    "put single quotes around the whole entity, as in `'User::\"Doe, Jane\"'`";
                return self.problems.fail_with_help(node, Code::UidInvalid, message, help);
            }
            Some(text) => {
                split_uid(text).map(|(entity_type, id)| self.names.uid(entity_type, &id))?
            }
            None => {
                // Cedar's JSON ignores other keys, and a fixture does not.
                let node = match node.get("__entity") {
                    Some(inner) if is_json || node.pairs().count() == 1 => inner,
                    _ => node,
                };
                if !is_json && node.pairs().count() != 2 {
                    return None;
                }
                self.names.uid(node.get("type")?.string()?, node.get("id")?.string()?)
            }
        };
        self.problems.keep_at(node, Code::UidInvalid, resolved)
    }

    /// An action, whose type may be left out.
    pub fn action(&mut self, node: Node<'d>) -> Option<EntityUID> {
        let Some(id) = node.text().filter(|text| !text.contains("::\"")) else {
            return self.uid(node, "an action");
        };
        let uid = self.problems.keep_at(node, Code::UidInvalid, self.names.uid("Action", id))?;
        self.mentions.push((node, uid.clone()));
        Some(uid)
    }

    pub(crate) fn fits_enum(&mut self, node: Node<'_>, uid: &EntityUID, path: &str) -> bool {
        let values = self.schema.and_then(|schema| schema.enums().get(uid.entity_type()));
        let Some(values) = values.filter(|values| !values.contains(uid)) else { return true };
        self.mismatch(
            node,
            path,
            format!(
                "`{path}` is not one of the values that the schema lists for `{}`",
                uid.entity_type()
            ),
        );
        self.problems.suggest(&uid.to_string(), values.iter().map(ToString::to_string));
        false
    }
}

fn describe(declared: &Type) -> String {
    match declared {
        Type::Bool(_) => "a Bool: `true` or `false`".into(),
        Type::Long => "a Long: a whole number of at most 64 bits".into(),
        Type::String => "a String".into(),
        Type::Entity(kind) => entity_type(kind)
            .map_or("an entity".into(), |name| format!("an entity of type `{name}`")),
        Type::ExtensionType { name } => {
            format!(
                "a valid `{name}`, such as `{}`",
                extension::example(extension::constructor_of(&name.to_string()))
            )
        }
        Type::Set { .. } => "a Set, written as a list".into(),
        Type::Record { .. } | Type::Never => "a record".into(),
    }
}

/// Whether some version of YAML reads this as an integer or a float.
fn looks_like_a_number(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let digits = |digits: &str, radix| {
        !digits.is_empty() && digits.chars().all(|it| it == '_' || it.is_digit(radix))
    };
    match unsigned.split_at_checked(2) {
        Some(("0x", rest)) => digits(rest, 16),
        Some(("0o" | "0b", rest)) => digits(rest, 8),
        _ => {
            let decimal = unsigned.starts_with(|it: char| it.is_ascii_digit() || it == '.')
                && unsigned.replace('_', "").parse::<f64>().is_ok();
            decimal || matches!(&*unsigned, ".inf" | ".nan")
        }
    }
}
