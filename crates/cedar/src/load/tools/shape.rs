//! Reads the JSON Schema of a tool's arguments, as the official schema generator does.

use precedent_base::input::limits;
use serde_json::Value as Json;

use crate::engine::{Property, Shape};

/// Why a schema has no Cedar type.
#[derive(Debug)]
pub struct Unmappable {
    /// The properties that lead to the fault.
    pub path: Vec<String>,
    pub reason: String,
    pub(crate) is_past_limit: bool,
}

/// Reads the schemas of one file.
#[derive(Debug, Default)]
pub struct ShapeReader {
    /// The references that are being followed.
    open: Vec<String>,
    path: Vec<String>,
    depth: usize,
    count: usize,
}

impl ShapeReader {
    /// The arguments of a tool. Only `properties` and `required` count at the top.
    pub fn top_level(&mut self, schema: &Json, root: &Json) -> Result<Shape, Unmappable> {
        (self.open, self.path, self.depth) = (Vec::new(), Vec::new(), 0);
        let schema = self.resolve(schema, root)?;
        if !schema.is_object() {
            return self.fail("it must be a JSON Schema object");
        }
        Ok(Shape::Object(self.properties(schema, root)?, None))
    }

    fn fail<T>(&self, reason: impl Into<String>) -> Result<T, Unmappable> {
        Err(Unmappable { path: self.path.clone(), reason: reason.into(), is_past_limit: false })
    }

    /// Follows `$ref`s, and adds each to those that are open.
    fn resolve<'j>(
        &mut self,
        mut schema: &'j Json,
        root: &'j Json,
    ) -> Result<&'j Json, Unmappable> {
        while let Some(reference) = schema["$ref"].as_str() {
            let Some(pointer) = reference.strip_prefix('#') else {
                return self.fail(format!("`{reference}` lies in another file"));
            };
            if self.open.iter().any(|open| open == reference) {
                return self
                    .fail(format!("`{reference}` contains itself, which no Cedar type can"));
            }
            self.count_one()?;
            self.open.push(reference.to_owned());
            match root.pointer(pointer) {
                Some(target) => schema = target,
                None => return self.fail(format!("`{reference}` refers to nothing")),
            }
        }
        Ok(schema)
    }

    fn count_one(&mut self) -> Result<(), Unmappable> {
        self.count += 1;
        let reason = if self.depth.max(self.open.len()) > limits::TOOL_DEPTH {
            format!("it is nested deeper than the limit of {} levels", limits::TOOL_DEPTH)
        } else if self.count > limits::TOOL_TYPES {
            format!("the tools have more types than the limit of {}", limits::TOOL_TYPES)
        } else {
            return Ok(());
        };
        Err(Unmappable { path: self.path.clone(), reason, is_past_limit: true })
    }

    fn shape(&mut self, schema: &Json, root: &Json) -> Result<Shape, Unmappable> {
        let open_before = self.open.len();
        self.depth += 1;
        self.count_one()?;
        let schema = self.resolve(schema, root)?;
        let shape = match (&schema["type"], schema.get("anyOf").or(schema.get("oneOf"))) {
            _ if !schema.is_object() => return self.fail("it must be a JSON Schema object"),
            (Json::String(name), _) if name == "string" => string(schema),
            (Json::String(name), _) => self.named(name, schema, root)?,
            (Json::Array(names), _) => {
                let mut choices = Vec::new();
                for name in names {
                    choices.push(match name.as_str() {
                        Some(name) => self.named(name, schema, root)?,
                        None => self.shape(name, root)?,
                    });
                }
                Shape::Union(choices)
            }
            (Json::Number(_) | Json::Object(_), _) => return self.fail("`type` must be a string"),
            (_, Some(Json::Array(choices))) => Shape::Union(self.shapes(choices, root)?),
            (_, Some(_)) => return self.fail("`anyOf` and `oneOf` must be lists"),
            (_, None) => Shape::Unknown,
        };
        self.depth -= 1;
        self.open.truncate(open_before);
        Ok(shape)
    }

    fn shapes(&mut self, schemas: &[Json], root: &Json) -> Result<Vec<Shape>, Unmappable> {
        schemas.iter().map(|schema| self.shape(schema, root)).collect()
    }

    fn named(&mut self, name: &str, schema: &Json, root: &Json) -> Result<Shape, Unmappable> {
        Ok(match name {
            "boolean" => Shape::Bool,
            "integer" => Shape::Long,
            "number" | "float" => Shape::Decimal,
            "string" => Shape::String,
            "null" => Shape::Null,
            "array" => self.array(schema, root)?,
            "object" => {
                let others = match &schema["additionalProperties"] {
                    Json::Null | Json::Bool(_) => None,
                    others => Some(Box::new(self.shape(others, root)?)),
                };
                Shape::Object(self.properties(schema, root)?, others)
            }
            _ => return self.fail(format!("`{name}` is not a type of JSON Schema")),
        })
    }

    fn array(&mut self, schema: &Json, root: &Json) -> Result<Shape, Unmappable> {
        let (prefix, rest) = match &schema["items"] {
            // The older spelling of a tuple.
            Json::Array(prefix) => (Some(prefix), &schema["additionalItems"]),
            items => (schema["prefixItems"].as_array(), items),
        };
        let prefix = prefix.map(|prefix| self.shapes(prefix, root)).transpose()?;
        let element = match (prefix, rest) {
            (Some(prefix), Json::Bool(false)) => return Ok(Shape::Tuple(prefix)),
            (_, Json::Null | Json::Bool(_)) => Shape::Unknown,
            (prefix, rest) => {
                let element = self.shape(rest, root)?;
                let is_uniform = prefix.iter().flatten().all(|shape| *shape == element);
                if is_uniform { element } else { Shape::Unknown }
            }
        };
        Ok(Shape::Set(Box::new(element)))
    }

    fn properties(&mut self, schema: &Json, root: &Json) -> Result<Vec<Property>, Unmappable> {
        let required: foldhash::HashSet<&str> = match &schema["required"] {
            Json::Array(names) => names.iter().filter_map(Json::as_str).collect(),
            Json::Null | Json::Bool(_) => Default::default(),
            _ => return self.fail("`required` must be a list of names"),
        };
        let declared = match &schema["properties"] {
            Json::Object(declared) => declared,
            Json::Null => return Ok(Vec::new()),
            _ => return self.fail("`properties` must be an object"),
        };
        let mut properties = Vec::new();
        for (name, property) in declared {
            self.path.push(name.clone());
            let shape = self.shape(property, root)?;
            let open_before = self.open.len();
            let values = self.resolve(property, root)?["enum"].as_array();
            let may_be_null = values.is_some_and(|values| values.contains(&Json::Null));
            self.open.truncate(open_before);
            self.path.pop();
            let is_required = required.contains(&**name) && !may_be_null;
            properties.push(Property { name: name.clone(), shape, is_required });
        }
        properties.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(properties)
    }
}

fn string(schema: &Json) -> Shape {
    let values = schema["enum"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let mut seen = foldhash::HashSet::default();
    let values: Vec<String> =
        values.filter(|value| seen.insert(*value)).map(str::to_owned).collect();
    match schema["format"].as_str() {
        _ if !values.is_empty() => Shape::Enum(values),
        Some("date" | "date-time") => Shape::Formatted("datetime"),
        Some("duration") => Shape::Formatted("duration"),
        Some("ipv4" | "ipv6") => Shape::Formatted("ipaddr"),
        Some("decimal") => Shape::Formatted("decimal"),
        _ => Shape::String,
    }
}
