//! Turns an OpenAPI operation into the tool that a gateway makes of it.

use precedent_base::input::limits;
use serde_json::{Map, Value as Json, json};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

/// An operation with an `operationId`.
#[derive(Debug)]
pub struct Operation<'j> {
    pub id: &'j str,
    pub path: &'j str,
    pub method: &'static str,
    item: &'j Json,
}

pub fn operations(document: &Json) -> Result<Vec<Operation<'_>>, String> {
    let mut operations = Vec::new();
    for (path, item) in document["paths"].as_object().into_iter().flatten() {
        let item = follow(item, document)?;
        for method in METHODS {
            if let Some(id) = item[method]["operationId"].as_str() {
                operations.push(Operation { id, path, method, item });
            }
        }
    }
    Ok(operations)
}

impl<'j> Operation<'j> {
    /// The JSON Schema of its arguments: the parameters, and over them the body's properties.
    pub fn input(&self, document: &'j Json) -> Result<Json, String> {
        let operation = &self.item[self.method];
        let (mut properties, mut required) = (Map::new(), Vec::<Json>::new());
        let lists = [&self.item["parameters"], &operation["parameters"]];
        for parameter in lists.into_iter().filter_map(Json::as_array).flatten() {
            let parameter = follow(parameter, document)?;
            let (Some(name), Some(place @ ("path" | "query" | "header"))) =
                (parameter["name"].as_str(), parameter["in"].as_str())
            else {
                continue;
            };
            let schema = parameter.get("schema").or_else(|| content_schema(parameter));
            properties
                .insert(name.to_owned(), schema.cloned().unwrap_or(json!({ "type": "string" })));
            required.retain(|other| other != name);
            if place == "path" || parameter["required"] == true {
                required.push(name.into());
            }
        }
        let body = follow(&operation["requestBody"], document)?;
        if let Some(written) = content_schema(body) {
            let schema = follow(written, document)?;
            if let Some(key) =
                ["oneOf", "anyOf", "allOf"].iter().find(|it| schema.get(it).is_some())
            {
                return Err(format!(
                    "its body starts with `{key}`, which a gateway does not support"
                ));
            }
            if schema["type"] == "object" || schema.get("properties").is_some() {
                properties.extend(schema["properties"].as_object().cloned().unwrap_or_default());
                required.extend(schema["required"].as_array().cloned().unwrap_or_default());
            } else {
                properties.insert("body".to_owned(), written.clone());
                required.extend((body["required"] == true).then(|| "body".into()));
            }
        }
        Ok(json!({ "properties": properties, "required": required }))
    }

    /// The schema of its lowest 2xx response.
    pub fn output(&self, document: &'j Json) -> Option<&'j Json> {
        let responses = self.item[self.method]["responses"].as_object()?.iter();
        let (_, response) =
            responses.filter(|(code, _)| code.starts_with('2')).min_by_key(|it| it.0)?;
        content_schema(follow(response, document).ok()?)
    }
}

fn content_schema(owner: &Json) -> Option<&Json> {
    let content = owner["content"].as_object()?;
    content.get("application/json").or_else(|| content.values().next())?.get("schema")
}

fn follow<'j>(mut value: &'j Json, document: &'j Json) -> Result<&'j Json, String> {
    for _ in 0..limits::TOOL_DEPTH {
        let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
        let target = reference.strip_prefix('#').and_then(|pointer| document.pointer(pointer));
        value = target.ok_or_else(|| format!("`{reference}` refers to nothing in this file"))?;
    }
    Err("its `$ref`s lead in a circle".to_owned())
}
