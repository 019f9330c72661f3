//! Parses the policies of one text, in either notation.

use std::collections::HashMap as StdMap;
use std::sync::Arc;

use foldhash::HashMap;
use precedent_base::input::{Category, Code, Diagnostic, Document, ErrorList, Part, Source, Span};
use precedent_base::model::Name;
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::dogwood;
use crate::official::{
    CedarPolicySet, EntityUID, Expr, ExprKind, ParseErrors, PolicyID, SlotId, Template, ast, est,
    parser, text_to_cst,
};
use crate::syntax::errors::{diagnostic, json_error, unclosed_quote};
use crate::syntax::limits::check_policies;
use crate::syntax::notation::Notation;
use crate::syntax::outline;

/// Policies are parsed in chunks: Cedar hashes the whole text for each finding, but each parse also
/// has a fixed cost.
const POLICIES_AT_ONCE: usize = 64;

/// One policy or template of a file.
#[derive(Debug)]
pub struct Parsed {
    /// The key in a JSON set.
    pub(super) key: Option<Name>,
    /// What a host calls it.
    pub(super) host_names: Vec<Name>,
    pub(super) source: Arc<Source>,
    pub(super) span: Span,
    pub(super) origin: usize,
    pub template: Template,
    /// Whether the Cedar text is equivalent to the template. JSON can express things that text
    /// cannot.
    pub(super) round_trips: bool,
    pub(super) position: usize,
    /// The links that a JSON set holds for this template.
    pub(super) links: Vec<(PolicyID, StdMap<SlotId, EntityUID>)>,
}

pub fn parse(source: &Arc<Source>, notation: Notation) -> Result<Vec<Parsed>, ErrorList> {
    if notation == Notation::Json {
        return Ok(parse_json(source)?);
    }
    check_policies(source)?;
    let source = &dogwood::lowered(source)?;
    let spans = outline::policy_spans(&source.text);
    let mut starts: Vec<usize> =
        spans.iter().step_by(POLICIES_AT_ONCE).skip(1).map(|span| span.start).collect();
    starts.insert(0, 0);
    let ends: Vec<usize> = starts[1..].iter().copied().chain([source.text.len()]).collect();
    let pieces = starts.into_par_iter().zip(ends).enumerate();
    let parsed = pieces.flat_map_iter(|(index, (start, end))| {
        parse_chunk(source, Span::new(start, end), index * POLICIES_AT_ONCE)
    });
    let (mut policies, mut errors) = (Vec::new(), Vec::new());
    for result in parsed.collect::<Vec<_>>() {
        match result {
            Ok(policy) => policies.push(policy),
            Err(more) => errors.extend(more),
        }
    }
    if !errors.is_empty()
        && let Some(cause) = unclosed_quote(Category::Policies, Code::PolicySyntax, source)
    {
        return Err(cause.into());
    }
    ErrorList::check(errors)?;
    Ok(policies)
}

/// `first` is the position in the file of the chunk's first policy.
fn parse_chunk(
    source: &Arc<Source>,
    chunk: Span,
    first: usize,
) -> Vec<Result<Parsed, Vec<Diagnostic>>> {
    let origin = chunk.start;
    let describe = |errors: ParseErrors| -> Vec<Diagnostic> {
        errors.iter().map(|error| syntax_error(error, source, origin, Some(origin))).collect()
    };
    let tree = match text_to_cst::parse_policies(source.slice(chunk)) {
        Ok(tree) => tree,
        Err(errors) => return vec![Err(describe(errors))],
    };
    let nodes = tree.as_inner().map_or(&[][..], |policies| &policies.0);
    let parsed = nodes.iter().zip(first..).map(|(node, position)| {
        let template = node
            .to_template(PolicyID::from_string(format!("policy{position}")))
            .map_err(describe)?;
        let span =
            node.loc().map_or(chunk, |loc| Span::new(origin + loc.start(), origin + loc.end()));
        Ok(Parsed {
            key: None,
            host_names: Vec::new(),
            round_trips: true,
            source: Arc::clone(source),
            span,
            origin,
            template,
            position,
            links: Vec::new(),
        })
    });
    parsed.collect()
}

fn syntax_error(
    error: &dyn miette::Diagnostic,
    source: &Arc<Source>,
    origin: usize,
    fallback: Option<usize>,
) -> Diagnostic {
    diagnostic(Category::Policies, Code::PolicySyntax, error, source, origin, fallback)
}

fn parse_json(source: &Arc<Source>) -> Result<Vec<Parsed>, Diagnostic> {
    let document = Document::json(source, Category::Policies)?;
    let malformed = |error| json_error(Category::Policies, Code::PolicySyntax, &error, source);
    let mut json = est::PolicySet::default();
    if document.root().written("effect").is_some() {
        let policy: est::Policy = serde_json::from_str(&source.text).map_err(malformed)?;
        let list =
            if policy.is_template() { &mut json.templates } else { &mut json.static_policies };
        // Cedar gives this id to a template too, if it stands alone.
        list.insert(PolicyID::from_string("JSON policy"), policy);
    } else {
        json = serde_json::from_str(&source.text).map_err(malformed)?;
    }
    let place = document.root().place();
    let refuse = |message: String| {
        Diagnostic::new(Category::Policies, Code::PolicySyntax, message).at(place.clone())
    };
    let invalid = |error| syntax_error(&error, source, 0, None).at(place.clone());
    let set = CedarPolicySet::try_from(json.clone()).map_err(invalid)?;
    if let Some((id, _)) = json.templates.iter().find(|(_, template)| !template.is_template()) {
        let error = refuse(format!(
            "the template `{id}` has no slot, and Cedar never evaluates a template"
        ));
        return Err(error.help("if it is meant to apply, move it to `staticPolicies`"));
    }
    if let Some(link) =
        json.template_links.iter().find(|it| !json.templates.contains_key(&it.template_id))
    {
        return Err(refuse(format!("there is no template `{}`", link.template_id)));
    }
    let mut keys = HashMap::default();
    for list in ["staticPolicies", "templates"].iter().filter_map(|key| document.root().get(key)) {
        keys.extend(list.pairs().map(|(key, _)| (key.raw_text(), key.span().start)));
    }
    let written_at =
        |id: &PolicyID| keys.get(id.as_ref()).copied().unwrap_or(document.root().span().start);
    let mut policies: Vec<_> = json.static_policies.iter().chain(&json.templates).collect();
    policies.sort_by_key(|(id, _)| written_at(id));
    let (mut text, mut pieces) = (Part::default(), Vec::new());
    for (id, policy) in policies {
        let template =
            set.get_template(id).ok_or_else(|| refuse(format!("Cedar cannot read `{id}`")))?;
        if let Some(method) = method_without_receiver(&template.condition()) {
            return Err(refuse(format!("`{id}` calls the method `{method}` on nothing")));
        }
        let printable = with_simple_has(policy);
        let start = text.text().len();
        text.push_text(&format!("{printable}\n\n"), written_at(id));
        pieces.push((id, template, printable, Span::new(start, text.text().len() - 2)));
    }
    let rendered = text.into_source(source, 0);
    check_policies(&rendered)?;
    let mut parsed = Vec::new();
    for (position, (id, template, printable, span)) in pieces.into_iter().enumerate() {
        let links = json.template_links.iter().filter(|link| link.template_id == *id);
        parsed.push(Parsed {
            key: Some(id.clone().into_smolstr()),
            host_names: Vec::new(),
            source: Arc::clone(&rendered),
            span,
            origin: 0,
            template: template.clone(),
            round_trips: reads_back(printable, rendered.slice(span)),
            position,
            links: links.map(|link| (link.new_id.clone(), link.values.clone())).collect(),
        });
    }
    Ok(parsed)
}

/// Finds a method call with no receiver, which Cedar accepts in JSON but cannot print.
fn method_without_receiver(condition: &Expr) -> Option<String> {
    condition.subexpressions().find_map(|part| match part.expr_kind() {
        ExprKind::ExtensionFunctionApp { fn_name, args } if args.is_empty() => {
            let name = fn_name.to_string();
            if ["ip", "decimal", "datetime", "duration"].contains(&&*name) {
                None
            } else {
                Some(name)
            }
        }
        _ => None,
    })
}

fn reads_back(policy: est::Policy, text: &str) -> bool {
    let from_json = policy.try_into_ast_policy_or_template(None);
    let (Ok(from_json), Ok(from_text)) = (from_json, parser::parse_policy_or_template(None, text))
    else {
        return false;
    };
    from_json.condition().to_string() == from_text.condition().to_string()
}

/// Expands each `has` path that Cedar text cannot express into one `has` per step.
fn with_simple_has(policy: &est::Policy) -> est::Policy {
    let Ok(mut json) = serde_json::to_value(policy) else { return policy.clone() };
    split_paths(&mut json["conditions"]);
    serde_json::from_value(json).unwrap_or_else(|_| policy.clone())
}

fn split_paths(json: &mut Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(split_paths),
        Json::Object(fields) => {
            for (key, value) in fields {
                match (key.as_str(), value) {
                    ("Value", _) => {}
                    ("Record", Json::Object(record)) => record.values_mut().for_each(split_paths),
                    (_, value) => split_paths(value),
                }
            }
        }
        _ => {}
    }
    let Some(path) = json["has"]["attr"].as_array() else { return };
    if path.iter().all(|step| step.as_str().is_some_and(ast::is_normalized_ident)) {
        return;
    }
    let mut owner = json["has"]["left"].clone();
    let mut tests = Vec::new();
    for step in path {
        tests.push(json!({ "has": { "left": owner, "attr": step } }));
        owner = json!({ ".": { "left": owner, "attr": step } });
    }
    if let Some(all) =
        tests.into_iter().reduce(|left, right| json!({ "&&": { "left": left, "right": right } }))
    {
        *json = all;
    }
}

pub fn annotated_id(template: &Template) -> Option<Name> {
    template
        .annotations()
        .find(|(key, _)| key.as_ref() == "id")
        .map(|(_, annotation)| annotation.val.clone())
}
