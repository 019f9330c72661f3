//! Parses a host's file, which may be JSON or a stream of YAML documents.

use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, Document, Kind, Part, Source, paths};

/// The answer of `aws cloudformation get-template` gives the template that it holds.
pub(super) fn parse(source: &Arc<Source>, category: Category) -> Result<Vec<Document>, Diagnostic> {
    let documents = if paths::is_json(&source.path) {
        vec![Document::json(source, category)?]
    } else {
        json_or_yaml(source, category)?
    };
    let Some(body) = documents.first().and_then(|it| it.root().get("TemplateBody")) else {
        return Ok(documents);
    };
    let mut text = Part::default();
    match body.kind() {
        Kind::Scalar => text = Part::of(body),
        Kind::Map if body.document.is_json => text.push_slice(&Part::whole(source), body.span()),
        _ => return Ok(documents),
    }
    json_or_yaml(&text.into_source(source, body.span().start), category)
}

fn json_or_yaml(source: &Arc<Source>, category: Category) -> Result<Vec<Document>, Diagnostic> {
    if source.text.trim_start().starts_with(['{', '['])
        && let Ok(document) = Document::json(source, category)
    {
        return Ok(vec![document]);
    }
    Document::yaml_stream(source).map_err(|error| error.about(category, Code::YamlInvalid))
}
