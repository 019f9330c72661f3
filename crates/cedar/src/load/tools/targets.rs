//! The tools of the gateway targets that a host's file declares.

use std::sync::Arc;

use precedent_base::input::{Category, Document, Excerpt, Files, Problems, Source, Span};
use serde_json::Value as Json;

use super::definitions::{Definitions, Target};
use crate::load::json;

/// Whether a file says which tools a target has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tools {
    Listed,
    /// Only the server, a bucket or a deployment knows.
    Unlisted,
}

impl Definitions {
    /// `properties` are those of CloudFormation's or Terraform's resource, or a target of `agentcore.json`.
    pub(crate) fn add_target(
        &mut self,
        name: &str,
        (properties, at): (&Json, &Excerpt),
        files: &Files,
        problems: &mut Problems,
    ) -> Tools {
        let is_lambda =
            json::text_at(properties, &["targetType"]).is_none_or(|it| it.starts_with("lambda"));
        let target = |is_lambda| Target { name: Some(name.to_owned()), is_lambda };
        let mcp =
            |path: &[&str]| json::at(json::at(properties, &["targetConfiguration", "mcp"])?, path);
        let inline = mcp(&["lambda", "toolSchema", "inlinePayload"])
            .or(json::at(properties, &["toolDefinitions"]));
        let file = json::text_at(properties, &["lambdaFunctionArn", "toolSchemaFile"])
            .or(json::text_at(properties, &["schemaSource", "inline", "path"]));
        let api = mcp(&["openApiSchema", "inlinePayload"])
            .and_then(|payload| payload.as_str().or(json::text_at(payload, &["payload"])));
        if name.contains("${") || json::text_at(properties, &["targetType"]) == Some("smithyModel")
        {
            return Tools::Unlisted;
        }
        if let Some(Json::Array(tools)) = inline {
            if tools.iter().any(has_unknown_part) {
                return Tools::Unlisted;
            }
            for tool in tools {
                let written = mention(at, json::text_at(tool, &["name"]).unwrap_or_default());
                self.add_tool(tool, &target(is_lambda), written, problems);
            }
        } else if let Some(document) = api.and_then(parse) {
            self.add_openapi(&document, &target(false), (at, |_: &str, _: &str| None), problems);
        } else if let Some(written) = file {
            // The CLI starts paths at the project, whose `agentcore` folder holds this file.
            let [above, beside] =
                [&format!("../{written}"), written].map(|it| files.beside(&at.source.path, it));
            let path = if files.is_file(&above) { above } else { beside };
            let Ok(source) = files.read(&path) else { return Tools::Unlisted };
            self.add_file(&source, &target(is_lambda), problems);
        } else {
            return Tools::Unlisted;
        }
        Tools::Listed
    }
}

/// Whether a name that only a deployment knows stands anywhere but in a description.
fn has_unknown_part(definition: &Json) -> bool {
    match definition {
        Json::String(text) => text.contains("${"),
        Json::Array(items) => items.iter().any(has_unknown_part),
        Json::Object(entries) => entries.iter().any(|(key, value)| {
            !(key.eq_ignore_ascii_case("description") && value.is_string())
                && has_unknown_part(value)
        }),
        _ => false,
    }
}

fn parse(payload: &str) -> Option<Json> {
    let source = Arc::new(Source::new("", payload.to_owned()));
    let document =
        Document::json(&source, Category::Schema).ok().or_else(|| Document::yaml(&source).ok())?;
    json::of_valid(document.root()).filter(Json::is_object)
}

/// Where a name first stands as a word of its own in a declaration, or else the declaration.
fn mention(declaration: &Excerpt, name: &str) -> Excerpt {
    let text = declaration.source.slice(declaration.span);
    let is_in_word = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
    let is_word = |at: &usize| {
        !text[..*at].ends_with(is_in_word) && !text[at + name.len()..].starts_with(is_in_word)
    };
    let offset = text.match_indices(name).map(|(at, _)| at).find(is_word).unwrap_or(0);
    let span = Span::new(declaration.span.start + offset, declaration.span.end);
    Excerpt { span, ..declaration.clone() }
}
