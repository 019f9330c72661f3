//! The tool schemas of Lambda targets, which keep only a few of JSON Schema's keywords.

use serde_json::{Map, Value as Json, json};

use crate::load::json;

/// A tool in MCP's form, from the way that AWS's API, CloudFormation or Terraform spells it.
pub fn tool(definition: &Json) -> Json {
    let mut tool = json!({ "name": json::at(definition, &["name"]) });
    for key in ["inputSchema", "outputSchema"] {
        if let Some(schema) = json::at(definition, &[key]) {
            tool[key] = standard(schema);
        }
    }
    tool
}

/// `enum` and `format` are lost, as they are in a deployment.
fn standard(schema: &Json) -> Json {
    let schema = json::block(schema);
    if let Some(text) = schema.as_str() {
        return serde_json::from_str(text).map_or_else(|_| schema.clone(), |it| standard(&it));
    }
    let embedded = json::at(schema, &["propertiesJson"]).map(standard).unwrap_or_default();
    let mut properties: Map<String, Json> =
        embedded["properties"].as_object().cloned().unwrap_or_default();
    let mut required =
        [json::items_at(schema, &["required"]), json::items_at(&embedded, &["required"])].concat();
    match json::at(schema, &["properties"]).or(json::at(schema, &["property"])) {
        Some(Json::Object(declared)) => {
            properties
                .extend(declared.iter().map(|(name, property)| (name.clone(), standard(property))));
        }
        // Terraform has a block for each property.
        Some(Json::Array(blocks)) => {
            for block in blocks {
                let name = json::text_at(block, &["name"]).unwrap_or_default();
                properties.insert(name.to_owned(), standard(block));
                if json::at(block, &["required"]).is_some_and(|it| it == true || it == "true") {
                    required.push(name.into());
                }
            }
        }
        Some(other) => return json!({ "type": "object", "properties": other }),
        None => {}
    }
    let items = json::at(schema, &["items"]).or(json::at(schema, &["itemsJson"])).map(standard);
    let kind = json::at(schema, &["type"]);
    json!({ "type": kind, "properties": properties, "required": required, "items": items })
}
