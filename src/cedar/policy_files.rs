//! Reads policy files and template links, and gives each policy its id.

mod linker;

use std::collections::HashMap as StdMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cedar_policy_core::ast::SlotId;
use cedar_policy_core::est;
use cedar_policy_core::parser::err::ParseErrors;
use cedar_policy_core::parser::text_to_cst;
use foldhash::HashMap;
use rayon::prelude::*;

use super::official::{EntityUID, PolicyID, PolicySet, Template};
use super::policies::Policies;
use super::schema::json_error;
use super::{Notation, diagnostic, syntax, tokens};
use crate::input::{Category, Diagnostic, Document, Files, Problems, Source, Span, paths};
use crate::model::Name;
use linker::Linker;

/// Cedar hashes all the text that it was given for each finding, and each parse has a fixed cost.
const POLICIES_AT_ONCE: usize = 64;

/// How policies in Cedar text get their ids. With several files, positions name the file, as a
/// path from the given folder.
#[derive(Clone, Copy)]
pub(super) enum Naming<'a> {
    /// `@id` is ignored.
    Position,
    /// As the Cedar CLI does: by `@id`, which must not repeat.
    Cli(&'a Path),
    /// By `@id`, or by position where that repeats.
    Fixture(&'a Path),
}

/// One policy or template of a file.
pub(super) struct Parsed {
    /// The key in a JSON set.
    key: Option<Name>,
    source: Arc<Source>,
    span: Span,
    origin: usize,
    pub(super) template: Template,
    position: usize,
    /// The links that a JSON set holds for this template.
    links: Vec<(PolicyID, StdMap<SlotId, EntityUID>)>,
}

/// The policy files that a path stands for: itself, or every `*.cedar` below it.
pub(super) fn expand(files: &Files, path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !files.is_folder(path) {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = files.below(path, |_| true)?;
    // Editors leave lock files such as `.#app.cedar`, which lead nowhere.
    found.retain(|file| {
        paths::ends_with(file, &[".cedar"]) && (files.is_file(file) || !is_hidden(file))
    });
    if found.is_empty() {
        let message = format!("the folder `{}` holds no `*.cedar` file", paths::short(path));
        return Err(Diagnostic::new(Category::Policies, "NO_POLICIES", message).in_file(path));
    }
    Ok(found)
}

fn is_hidden(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'))
}

pub(super) fn load(
    files: &Files,
    listed: &[(PathBuf, Notation)],
    links: Option<&Path>,
    naming: Naming<'_>,
    problems: &mut Problems,
) -> Option<Policies> {
    let errors_before = problems.errors.len();
    let read = |(path, notation): &(PathBuf, Notation)| {
        parse(&files.read(path).map_err(|error| error.about(Category::Policies, path))?, *notation)
    };
    let parsed: Vec<_> = listed.par_iter().map(read).collect();
    let parsed: Vec<Parsed> =
        parsed.into_iter().filter_map(|file| problems.keep(file)).flatten().collect();
    if problems.errors.len() > errors_before {
        return None;
    }
    let ids = ids(&parsed, listed.len(), naming, problems);
    let mut linker = Linker::default();
    for (policy, (id, goes_by_position)) in parsed.into_iter().zip(ids) {
        linker.add(policy, id, goes_by_position, problems);
    }
    if let Some(path) = links {
        let source = problems
            .keep(files.read(path).map_err(|error| error.about(Category::Policies, path)))?;
        // The Cedar CLI takes an empty file for no links.
        if source.text.is_empty() {
            let warning = Diagnostic::new(
                Category::Policies,
                "NO_LINKS",
                "the file of links is empty, so no template is linked",
            );
            problems.warnings.push(warning.in_file(path));
        } else {
            let document = problems.keep(Document::json(&source, Category::Policies))?;
            linker.read_links(document.root(), problems);
        }
    }
    let mut policies = Policies::new(linker.written, linker.instances);
    policies.files = listed.iter().map(|(path, _)| path.clone()).collect();
    policies.links_file = links.map(Path::to_owned);
    (problems.errors.len() == errors_before).then_some(policies)
}

pub(super) fn parse(
    source: &Arc<Source>,
    notation: Notation,
) -> Result<Vec<Parsed>, Vec<Diagnostic>> {
    if notation == Notation::Json {
        return Ok(parse_json(source)?);
    }
    tokens::check_policies(source)?;
    let spans = syntax::policy_spans(&source.text);
    let mut starts: Vec<usize> =
        spans.iter().step_by(POLICIES_AT_ONCE).skip(1).map(|span| span.start).collect();
    starts.insert(0, 0);
    let ends: Vec<usize> = starts[1..].iter().copied().chain([source.text.len()]).collect();
    let pieces = starts.into_par_iter().zip(ends).enumerate();
    let parsed = pieces.flat_map_iter(|(index, (start, end))| {
        parse_piece(source, Span::new(start, end), index * POLICIES_AT_ONCE)
    });
    let (parsed, errors): (Vec<_>, Vec<_>) = parsed.partition(Result::is_ok);
    if errors.is_empty() {
        parsed.into_iter().collect()
    } else {
        Err(errors.into_iter().filter_map(Result::err).flatten().collect())
    }
}

/// `first` is the position in the file of the piece's first policy.
fn parse_piece(
    source: &Arc<Source>,
    piece: Span,
    first: usize,
) -> Vec<Result<Parsed, Vec<Diagnostic>>> {
    let origin = piece.start;
    let describe = |errors: ParseErrors| -> Vec<Diagnostic> {
        errors
            .iter()
            .map(|error| {
                diagnostic(Category::Policies, "POLICY_SYNTAX", error, source, origin, Some(origin))
            })
            .collect()
    };
    let tree = match text_to_cst::parse_policies(source.slice(piece)) {
        Ok(tree) => tree,
        Err(errors) => return vec![Err(describe(errors))],
    };
    let nodes = tree.as_inner().map_or(&[][..], |policies| &policies.0);
    let parsed = nodes.iter().zip(first..).map(|(node, position)| {
        let template = node
            .to_template(PolicyID::from_string(format!("policy{position}")))
            .map_err(describe)?;
        let span =
            node.loc().map_or(piece, |loc| Span::new(origin + loc.start(), origin + loc.end()));
        Ok(Parsed {
            key: None,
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

fn parse_json(source: &Arc<Source>) -> Result<Vec<Parsed>, Diagnostic> {
    const CODE: &str = "POLICY_SYNTAX";
    let document = Document::json(source, Category::Policies)?;
    let malformed = |error| json_error(Category::Policies, CODE, &error, source);
    let mut json = est::PolicySet::default();
    if document.root().written("effect").is_some() {
        let policy: est::Policy = serde_json::from_str(&source.text).map_err(malformed)?;
        // These are the ids that Cedar gives to a policy or template that stands alone.
        let (list, id) = if policy.is_template() {
            (&mut json.templates, "JSON template")
        } else {
            (&mut json.static_policies, "JSON policy")
        };
        list.insert(PolicyID::from_string(id), policy);
    } else {
        json = serde_json::from_str(&source.text).map_err(malformed)?;
    }
    let invalid = |error| {
        diagnostic(Category::Policies, CODE, &error, source, 0, None).at(document.root().place())
    };
    let set = PolicySet::try_from(json.clone()).map_err(invalid)?;
    let (mut text, mut pieces) = (String::new(), Vec::new());
    for (id, policy) in json.static_policies.iter().chain(&json.templates) {
        let start = text.len();
        text += &policy.to_string();
        pieces.extend(
            set.get_template(id).map(|template| (id, template, Span::new(start, text.len()))),
        );
        text += "\n\n";
    }
    let rendered = Arc::new(Source::new(&*source.path, text));
    tokens::check_policies(&rendered)?;
    let links = |id: &PolicyID| {
        json.template_links
            .iter()
            .filter(|link| link.template_id == *id)
            .map(|it| (it.new_id.clone(), it.values.clone()))
            .collect()
    };
    let parsed = pieces.into_iter().enumerate().map(|(position, (id, template, span))| Parsed {
        key: Some(id.clone().into_smolstr()),
        source: Arc::clone(&rendered),
        span,
        origin: 0,
        template: template.clone(),
        position,
        links: if template.is_static() { Vec::new() } else { links(id) },
    });
    Ok(parsed.collect())
}

pub(super) fn annotated_id(template: &Template) -> Option<Name> {
    template
        .annotations()
        .find(|(key, _)| key.as_ref() == "id")
        .map(|(_, annotation)| annotation.val.clone())
}

/// Each policy's id, and whether it comes from the policy's position.
fn ids(
    parsed: &[Parsed],
    file_count: usize,
    naming: Naming<'_>,
    problems: &mut Problems,
) -> Vec<(Name, bool)> {
    let annotated = |policy: &Parsed| {
        annotated_id(&policy.template).filter(|_| !matches!(naming, Naming::Position))
    };
    let mut uses: HashMap<Name, usize> = HashMap::default();
    parsed
        .iter()
        .filter(|it| it.key.is_none())
        .filter_map(annotated)
        .for_each(|id| *uses.entry(id).or_default() += 1);
    let id = |policy: &Parsed| {
        let by_position =
            || match naming {
                Naming::Cli(folder) | Naming::Fixture(folder) if file_count > 1 => Name::from(
                    format!("{}#{}", paths::relative(&policy.source.path, folder), policy.position),
                ),
                _ => policy.template.id().clone().into_smolstr(),
            };
        match (&policy.key, annotated(policy)) {
            (Some(key), _) => (key.clone(), false),
            (_, Some(id)) if uses[&id] > 1 && matches!(naming, Naming::Fixture(_)) => {
                let message = format!(
                    "several policies have `@id(\"{id}\")`, so this one goes by `{}`",
                    by_position()
                );
                let warning = Diagnostic::new(Category::Policies, "SHARED_POLICY_ID", message);
                problems.warnings.push(warning.at(policy.source.place(policy.span.start)));
                (by_position(), true)
            }
            (_, Some(id)) => (id, false),
            (_, None) => (by_position(), true),
        }
    };
    parsed.iter().map(id).collect()
}
