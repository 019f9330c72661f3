//! Collects tools from lists of them and from OpenAPI documents.

use std::collections::BTreeMap;
use std::sync::Arc;

use precedent_base::input::{
    Category, Code, Diagnostic, Document, Excerpt, Kind, Node, Problems, Source, Span, limits,
    paths,
};
use serde_json::Value as Json;

use super::shape::{ShapeReader, Unmappable};
use super::{lambda, openapi};
use crate::engine::{TARGET_SEPARATOR, Tool};
use crate::load::file_kind::tool_list;
use crate::load::json;
use crate::syntax::limits::past_limit;

/// The target that some tools belong to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Target {
    pub name: Option<String>,
    /// A Lambda target drops `enum` and `format`.
    pub is_lambda: bool,
}

/// The tools that have been read so far.
#[derive(Debug, Default)]
pub struct Definitions {
    pub tools: BTreeMap<String, Tool>,
    shapes: ShapeReader,
}

impl Definitions {
    pub(crate) fn add_file(
        &mut self,
        source: &Arc<Source>,
        target: &Target,
        problems: &mut Problems,
    ) {
        let document = if paths::is_json(&source.path) {
            Document::json(source, Category::Schema)
        } else {
            Document::yaml(source).map_err(|it| it.about(Category::Schema, Code::YamlInvalid))
        };
        let Some(document) = problems.keep(document) else { return };
        let root = document.root();
        if root.get("openapi").is_some() {
            let whole = json::of(root, problems);
            let written = |path: &str, method: &str| {
                root.get("paths")?.get(path)?.get(method).map(Node::excerpt)
            };
            return self.add_openapi(&whole, target, (&root.excerpt(), written), problems);
        }
        let Some(list) = tool_list(root) else {
            let message = "this file is neither a list of tools nor an OpenAPI 3 document";
            problems.error(root, Code::ToolInvalid, message);
            return problems.help("save the answer of MCP's `tools/list`");
        };
        let answer = root.get("result").unwrap_or(root);
        if let Some(cursor) = answer.get("nextCursor").filter(|it| !it.raw_text().is_empty()) {
            problems.error(cursor, Code::ToolInvalid, "this is one page of a longer list of tools");
            problems.help("put the tools of all pages in one list, without `nextCursor`");
        }
        for item in list.items() {
            if item.kind() == Kind::Map {
                let definition = json::of(item, problems);
                self.add_tool(&definition, target, item.excerpt(), problems);
            } else {
                problems.wrong_type::<()>(item, "a tool", "an object");
            }
        }
    }

    /// `written` finds an operation in the file, by its path and method.
    pub(crate) fn add_openapi(
        &mut self,
        document: &Json,
        target: &Target,
        (whole, written): (&Excerpt, impl Fn(&str, &str) -> Option<Excerpt>),
        problems: &mut Problems,
    ) {
        let operations = match openapi::operations(document) {
            Ok(operations) if !operations.is_empty() => operations,
            other => {
                let reason = other.err().unwrap_or("no operation has an `operationId`".to_owned());
                return problems
                    .errors
                    .push(invalid(format!("this API gives no tools: {reason}"), whole));
            }
        };
        for operation in operations {
            let at = written(operation.path, operation.method).unwrap_or_else(|| whole.clone());
            let name = qualified(operation.id, target);
            match operation.input(document) {
                Ok(input) => {
                    let output = operation.output(document).map(|schema| (schema, document));
                    self.insert(name, (&input, document), output, (BTreeMap::new(), at), problems);
                }
                Err(reason) => {
                    problems
                        .errors
                        .push(invalid(format!("`{name}` cannot be a tool: {reason}"), &at));
                }
            }
        }
    }

    pub(crate) fn add_tool(
        &mut self,
        definition: &Json,
        target: &Target,
        at: Excerpt,
        problems: &mut Problems,
    ) {
        let converted = target.is_lambda.then(|| lambda::tool(definition));
        let definition = converted.as_ref().unwrap_or(definition);
        let Some(name) = definition["name"].as_str().filter(|name| !name.is_empty()) else {
            return problems.errors.push(invalid("this tool has no `name`".to_owned(), &at));
        };
        let name = qualified(name, target);
        let schema = |key| json::at(definition, &[key]).map(|it| it.get("json").unwrap_or(it));
        let Some(input) = schema("inputSchema").or_else(|| schema("parameters")) else {
            return problems.errors.push(invalid(format!("`{name}` has no `inputSchema`"), &at));
        };
        let annotations = definition["annotations"].as_object().into_iter().flatten();
        let hints = annotations.filter_map(|(key, value)| Some((key.clone(), value.as_bool()?)));
        let output = schema("outputSchema").map(|output| (output, output));
        self.insert(name, (input, input), output, (hints.collect(), at), problems);
    }

    /// Each schema comes with the document that its `$ref`s start from.
    fn insert(
        &mut self,
        name: String,
        input: (&Json, &Json),
        output: Option<(&Json, &Json)>,
        (hints, definition): (BTreeMap<String, bool>, Excerpt),
        problems: &mut Problems,
    ) {
        if problems.errors.last().is_some_and(|error| error.code == Code::LimitExceeded) {
            return;
        }
        if self.tools.len() == limits::TOOLS {
            let error = past_limit(Category::Schema, "there are more tools", limits::TOOLS);
            return problems.errors.push(error.at(definition.place()));
        }
        let input = match self.shapes.top_level(input.0, input.1) {
            Ok(input) => input,
            Err(fault) => return problems.errors.push(unmappable(&name, &fault, &definition)),
        };
        // No decision reads a tool's output, so a fault in it costs only its type.
        let output = output.and_then(|(schema, root)| self.shapes.top_level(schema, root).ok());
        match self.tools.get(&name) {
            Some(earlier) if earlier.input != input => {
                let message = format!(
                    "`{name}` is already defined at {}, with other arguments",
                    earlier.definition.place()
                );
                problems.errors.push(invalid(message, &definition));
            }
            Some(_) => {}
            None => _ = self.tools.insert(name, Tool { input, output, hints, definition }),
        }
    }
}

/// A gateway's own `tools/list` already has the target in each name.
fn qualified(name: &str, target: &Target) -> String {
    let prefix = target.name.as_ref().map(|target| format!("{target}{TARGET_SEPARATOR}"));
    match prefix {
        Some(prefix) if !name.starts_with(&prefix) => prefix + name,
        _ => name.to_owned(),
    }
}

pub fn invalid(message: String, at: &Excerpt) -> Diagnostic {
    Diagnostic::new(Category::Schema, Code::ToolInvalid, message).at(at.place())
}

fn unmappable(tool: &str, fault: &Unmappable, definition: &Excerpt) -> Diagnostic {
    let what = match &fault.path[..] {
        [] => format!("the input of `{tool}`"),
        path => format!("the argument `{}` of `{tool}`", path.join(".")),
    };
    let mut at = definition.clone();
    for name in &fault.path {
        let text = at.source.slice(at.span);
        if let Some(offset) =
            text.find(&format!("\"{name}\"")).or_else(|| text.find(&format!("{name}:")))
        {
            at.span = Span::new(at.span.start + offset, at.span.end);
        }
    }
    let mut error = invalid(format!("{what} has no Cedar type: {}", fault.reason), &at);
    if fault.is_past_limit {
        error.code = Code::LimitExceeded;
    }
    error
}
