//! Reads a schema in either notation, from one file or several.

mod json_errors;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{
    Category, Code, Diagnostic, Document, Files, Part, Problems, ReadError, Source, limits, paths,
};
use serde_json::json;

use super::file_kind::looks_like_json_schema;
use super::hosts::{Contents, HostFile, Wanted, terraform};
use super::inputs::Input;
use super::schema_limits;
use super::variables::Variables;
use crate::engine::Schema;
use crate::official::{Extensions, Fragment, RawName, ValidatorSchema};
use crate::syntax::errors::{byte_order_mark, diagnostic, unclosed_quote};
use crate::syntax::limits::{check_schema, past_limit};
use crate::syntax::notation::Notation;
use crate::syntax::tokens::tokens;

/// The text of one fragment of a schema.
#[derive(Debug)]
struct SchemaText {
    source: Arc<Source>,
    notation: Notation,
}

impl Schema {
    /// Loads one whole file, with no variables.
    pub fn load(files: &Files, path: &Path, notation: Notation) -> Result<Self, Diagnostic> {
        let mut problems = Problems::new(Category::Schema);
        let input = Input { notation, ..Input::of(path) };
        Self::load_inputs(files, &[input], &Variables::default(), &mut problems)
            .ok_or_else(|| problems.into_errors().first().clone())
    }

    /// Merges the files as fragments.
    pub fn load_inputs(
        files: &Files,
        inputs: &[Input],
        variables: &Variables,
        problems: &mut Problems,
    ) -> Option<Self> {
        let mut own = Problems::new(Category::Schema);
        let mut parts = Vec::new();
        for input in inputs {
            parts.extend(read(files, input, variables, &mut own).unwrap_or_default());
        }
        let mut whole = Fragment(BTreeMap::new());
        for part in &parts {
            if let Some(fragment) = own.keep(part.parse()) {
                own.keep(merge(&mut whole, fragment, part));
            }
        }
        let is_sound = own.errors.is_empty() && !parts.is_empty();
        problems.absorb(own);
        if !is_sound {
            return None;
        }
        let mut schema = problems.keep(Self::from_parts(whole, &parts))?;
        schema.files = inputs.iter().map(|input| input.path.clone()).collect();
        Some(schema)
    }

    /// From text that we made.
    pub(super) fn generated(source: Arc<Source>, notation: Notation) -> Result<Self, Diagnostic> {
        let part = SchemaText { source, notation };
        Self::from_parts(part.parse()?, &[part])
    }

    /// This schema with optional attributes in every action's context.
    pub(super) fn with_context_attributes(&self, names: &[String]) -> Result<Self, Diagnostic> {
        let part = SchemaText { source: Arc::clone(&self.source), notation: self.notation };
        let mut whole = serde_json::to_value(part.parse()?).unwrap_or_default();
        let written = whole.clone();
        for (own, namespace) in whole.as_object_mut().into_iter().flatten() {
            let actions =
                namespace["actions"].as_object_mut().into_iter().flat_map(|it| it.values_mut());
            for applies_to in
                actions.filter_map(|it| it.get_mut("appliesTo")).filter(|it| it.is_object())
            {
                let context = &mut applies_to["context"];
                let named =
                    context["name"].as_str().or(context["type"].as_str()).unwrap_or_default();
                let (prefix, name) = named.rsplit_once("::").unwrap_or((own, named));
                // The names in such a type would mean other types once it is copied here.
                if prefix != own {
                    let message = format!(
                        "a context of the type `{named}` cannot be used with `when guardrails` or `when temporal`"
                    );
                    let error = Diagnostic::new(Category::Schema, Code::SchemaInvalid, message);
                    return Err(error
                        .help("declare it in the action's namespace")
                        .in_file(&self.source.path));
                }
                if let Some(record) =
                    [prefix, ""].iter().find_map(|it| written[it]["commonTypes"].get(name))
                {
                    *context = record.clone();
                } else if context.is_null() {
                    *context = json!({ "type": "Record", "attributes": {} });
                }
                for name in names {
                    context["attributes"][name] = json!({ "type": "Boolean", "required": false });
                }
            }
        }
        let text = Part::generated(&whole.to_string(), 0);
        let mut schema = Self::generated(text.into_source(&self.source, 0), Notation::Json)?;
        schema.files.clone_from(&self.files);
        Ok(schema)
    }

    fn from_parts(whole: Fragment<RawName>, parts: &[SchemaText]) -> Result<Self, Diagnostic> {
        let first = &parts[0];
        let path = &first.source.path;
        schema_limits::check(&whole).map_err(|error| error.in_file(path))?;
        let (source, notation) = match parts {
            [only] => (Arc::clone(&only.source), only.notation),
            _ => {
                let text = Part::generated(&serde_json::to_string(&whole).unwrap_or_default(), 0);
                (text.into_source(&first.source, 0), Notation::Json)
            }
        };
        let declared = ValidatorSchema::try_from(whole).map_err(|it| invalid(&it, parts))?;
        declared.check_complete().map_err(|it| invalid(&it, parts))?;
        let request_envs = declared
            .action_ids()
            .map(|it| it.principals().count().saturating_mul(it.resources().count()));
        if request_envs.fold(0, usize::saturating_add) > limits::REQUEST_TYPES {
            let what =
                "the schema has more combinations of principal type, action and resource type";
            return Err(past_limit(Category::Schema, what, limits::REQUEST_TYPES).in_file(path));
        }
        Ok(Self::new(source, notation, declared))
    }
}

/// The file itself, or the schemas below a folder that are not hidden.
pub fn expand(files: &Files, path: &Path, problems: &mut Problems) -> Vec<PathBuf> {
    if !files.is_folder(path) {
        return vec![path.to_owned()];
    }
    let Some(mut found) = problems.keep(files.below(path, |name| !name.starts_with('.'))) else {
        return Vec::new();
    };
    let may_be_schema = |file: &Path| paths::ends_with(file, &[".cedarschema", ".json"]);
    problems.errors.extend(files.gaps_below(path, may_be_schema));
    let may_declare_types = |file: &Path| match files.read(file) {
        Ok(source) | Err(ReadError::Encoding(_, source)) => looks_like_json_schema(&source.text),
        // Keep an unreadable file so that loading reports it. Otherwise a proof would miss its
        // actions.
        Err(ReadError::NotFound | ReadError::Unreadable(_)) => true,
        Err(ReadError::TooLarge) => false,
    };
    found.retain(|file| {
        !paths::is_hidden(file)
            && (paths::ends_with(file, &[".cedarschema", ".cedarschema.json"])
                || paths::is_json(file) && may_declare_types(file))
    });
    if found.is_empty() {
        let message = format!("the folder `{}` holds no schema", paths::short(path));
        let error = Diagnostic::new(Category::Schema, Code::FileNotFound, message);
        let help = "only the `*.cedarschema` files and JSON schemas of a folder are read";
        problems.errors.push(error.help(help).in_file(path));
    }
    found
}

fn read(
    files: &Files,
    input: &Input,
    variables: &Variables,
    problems: &mut Problems,
) -> Option<Vec<SchemaText>> {
    let (path, select) = (&input.path, input.select.as_deref());
    if files.is_folder(path) {
        return terraform::read(files, (path, select), Wanted::Schema, variables, problems)
            .map(parts);
    }
    let source = problems.keep(files.load(path, Category::Schema))?;
    let Some(host) = problems.keep(HostFile::open(&source, select, Category::Schema))? else {
        problems.warnings.extend(byte_order_mark(Category::Schema, &source));
        let source = variables.fill(&source, problems)?;
        return Some(vec![SchemaText { source, notation: input.notation }]);
    };
    Some(parts(host.read(Wanted::Schema, select, variables, problems)))
}

fn parts(contents: Contents) -> Vec<SchemaText> {
    let mut parts = Vec::new();
    for text in contents.texts {
        let is_json = text.source.text.trim_start().starts_with('{');
        let notation = if is_json { Notation::Json } else { Notation::Cedar };
        parts.push(SchemaText { source: text.source, notation });
    }
    parts
}

impl SchemaText {
    fn parse(&self) -> Result<Fragment<RawName>, Diagnostic> {
        let source = &self.source;
        if self.notation == Notation::Json {
            let document = Document::json(source, Category::Schema)?;
            return serde_json::from_str(&source.text)
                .map_err(|error| json_errors::explain(document.root(), &error));
        }
        if source.text.trim_start().starts_with('{') {
            let message = "this schema is JSON, but it is read as Cedar's schema syntax";
            let error = Diagnostic::new(Category::Schema, Code::SchemaInvalid, message);
            return Err(error
                .help("rename the file so that it ends in `.json`")
                .at(source.place(0)));
        }
        check_schema(source)?;
        match Fragment::from_cedarschema_str(&source.text, Extensions::all_available()) {
            Ok((fragment, _warnings)) => Ok(fragment),
            Err(error) => Err(unclosed_quote(Category::Schema, Code::SchemaInvalid, source)
                .unwrap_or_else(|| {
                    diagnostic(Category::Schema, Code::SchemaInvalid, &error, source, 0, None)
                })),
        }
    }

    /// Where a name, without its namespace, is first written.
    fn mention(&self, name: &str) -> Option<usize> {
        let is_name = |token: &str| token.trim_matches('"').rsplit("::").next() == Some(name);
        tokens(&self.source.text, 0).find(|(_, token)| is_name(token)).map(|(span, _)| span.start)
    }
}

fn merge(
    whole: &mut Fragment<RawName>,
    fragment: Fragment<RawName>,
    part: &SchemaText,
) -> Result<(), Diagnostic> {
    for (name, more) in fragment.0 {
        let Some(namespace) = whole.0.get_mut(&name) else {
            whole.0.insert(name, more);
            continue;
        };
        add_all(&mut namespace.common_types, more.common_types, "type", part)?;
        add_all(&mut namespace.entity_types, more.entity_types, "entity type", part)?;
        add_all(&mut namespace.actions, more.actions, "action", part)?;
    }
    Ok(())
}

fn add_all<K: Ord + ToString, V>(
    declared: &mut BTreeMap<K, V>,
    more: BTreeMap<K, V>,
    what: &str,
    part: &SchemaText,
) -> Result<(), Diagnostic> {
    for (name, declaration) in more {
        if declared.contains_key(&name) {
            let name = name.to_string();
            let message =
                format!("another part of the schema already declares the {what} `{name}`");
            let error = Diagnostic::new(Category::Schema, Code::SchemaInvalid, message)
                .help("if the files are two forms of one schema, name only one of them");
            return Err(error.quoting(&part.source, part.mention(&name).unwrap_or(0)));
        }
        declared.insert(name, declaration);
    }
    Ok(())
}

/// An error about the merged schema, in the part that it is about.
fn invalid(error: &dyn miette::Diagnostic, parts: &[SchemaText]) -> Diagnostic {
    let at = |part: &SchemaText| {
        diagnostic(Category::Schema, Code::SchemaInvalid, error, &part.source, 0, None)
    };
    let is_quoted = |part: &&SchemaText| {
        let text = part.source.text.as_bytes();
        let quoted = error.source_code().map(|it| it.read_span(&(0, text.len()).into(), 0, 0));
        quoted.is_some_and(|quoted| quoted.is_ok_and(|it| it.data() == text))
    };
    if let Some(part) = parts.iter().rev().filter(is_quoted).max_by_key(|it| it.source.text.len()) {
        return at(part);
    }
    // Cedar's JSON errors have no position, but most end with the offending name.
    let message = error.to_string();
    let name = message.rsplit([' ', ':']).next().unwrap_or_default().trim_matches(['`', '"']);
    for part in parts {
        if let Some(offset) = part.mention(name) {
            // Its label, if it has one, counts from the start of the name.
            let mut error = at(part).quoting(&part.source, offset);
            error.end = None;
            return error;
        }
    }
    at(&parts[0])
}
