//! What ToolHive's configuration holds beside its policies.

use precedent_base::input::{Category, Code, Document, Kind, Node, Part};
use serde_json::{Value as Json, json};

use super::contents::Reading;
use super::functions::{merged, opaque};
use crate::engine::DeclaredKind;
use crate::load::json;

pub(super) fn read_settings(root: Node<'_>, reading: &mut Reading<'_>) {
    let Some(settings) = root.get("cedar") else { return };
    let declared = json::declared(DeclaredKind::ToolHive, settings);
    reading.contents.hosted.deployment.declared.push(declared);
    for (key, value) in merged(settings) {
        match key {
            "policies" => {}
            "entities_json" if value.kind() == Kind::Null || value.text() == Some("") => {}
            "entities_json" => {
                read_entities(value, reading);
            }
            // The others say how a token's claims become attributes and groups.
            _ => {
                let input = opaque(format!("ToolHive's setting {key}"), &[(key, value)]);
                reading.contents.hosted.inputs.extend(input);
            }
        }
    }
}

/// ToolHive uses cedar-go, which lets an entity leave out `attrs` and `parents`.
fn read_entities(node: Node<'_>, reading: &mut Reading<'_>) -> Option<()> {
    reading.problems.text(node, "`entities_json`")?;
    let (file, at) = (&node.document.source, node.span().start);
    let written =
        reading.variables.fill(&Part::of(node).into_source(file, at), reading.problems)?;
    let document = reading.problems.keep(Document::json(&written, Category::Entities))?;
    let mut text = Part::generated("[", 0);
    for (index, item) in
        reading.problems.list(document.root(), "`entities_json`")?.iter().enumerate()
    {
        if let Some(uid) = item.get("uid").filter(|uid| uid.text().is_some()) {
            let message = "ToolHive cannot read a `uid` that is a string, and would not start";
            let help = r#"write it as `{"type": "Tool", "id": "weather"}`"#;
            return reading.problems.fail_with_help(uid, Code::HostInvalid, message, help);
        }
        let mut entity: Json = serde_json::from_str(item.source_text()).ok()?;
        if entity.is_object() {
            for (key, empty) in [("attrs", json!({})), ("parents", json!([]))] {
                if entity[key].is_null() {
                    entity[key] = empty;
                }
            }
        }
        let comma = if index > 0 { "," } else { "" };
        text.push_text(&format!("{comma}{entity}"), item.span().start);
    }
    text.push_text("]", document.root().span().end);
    reading.contents.hosted.deployment.entities.push(text.into_source(&written, 0));
    Some(())
}
