//! Reads policy files and template links, and gives each policy its id.

mod linker;

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use rayon::prelude::*;

use super::policy_text::{self, Parsed, annotated_id};
use crate::cedar::engine::policies::PolicySet;
use crate::cedar::syntax::errors::byte_order_mark;
use crate::cedar::syntax::notation::Notation;
use crate::input::{Category, Code, Diagnostic, Document, ErrorList, Files, Problems, paths};
use crate::model::Name;
use linker::Linker;

/// How policies in Cedar text get their ids. With several files, positions name the file, as a
/// path from the given folder.
#[derive(Clone, Copy)]
pub(crate) enum Naming<'a> {
    /// `@id` is ignored.
    Position,
    /// As the Cedar CLI does: by `@id`, which must not repeat.
    Cli(&'a Path),
    /// By `@id`, or by position where that repeats.
    Fixture(&'a Path),
}

pub(crate) fn load(
    files: &Files,
    listed: &[(PathBuf, Notation)],
    links: Option<&Path>,
    naming: Naming<'_>,
    problems: &mut Problems,
) -> Option<PolicySet> {
    let errors_before = problems.errors.len();
    let read = |(path, notation): &(PathBuf, Notation)| -> Result<_, ErrorList> {
        let source = files.read(path).map_err(|error| error.about(Category::Policies, path))?;
        Ok((policy_text::parse(&source, *notation)?, byte_order_mark(Category::Policies, &source)))
    };
    let mut parsed = Vec::new();
    for file in listed.par_iter().map(read).collect::<Vec<_>>() {
        if let Some((policies, warning)) = problems.keep(file) {
            parsed.extend(policies);
            problems.warnings.extend(warning);
        }
    }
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
        problems.warnings.extend(byte_order_mark(Category::Policies, &source));
        // The Cedar CLI takes an empty file for no links.
        if source.text.is_empty() {
            let warning = Diagnostic::new(
                Category::Policies,
                Code::NoLinks,
                "the file of links is empty, so no template is linked",
            );
            problems.warnings.push(warning.in_file(path));
        } else {
            let document = problems.keep(Document::json(&source, Category::Policies))?;
            linker.read_links(document.root(), problems);
        }
    }
    let mut policies = PolicySet::new(linker.written, linker.instances);
    policies.files = listed.iter().map(|(path, _)| path.clone()).collect();
    policies.links_file = links.map(Path::to_owned);
    (problems.errors.len() == errors_before).then_some(policies)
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
                let warning = Diagnostic::new(Category::Policies, Code::SharedPolicyId, message);
                problems.warnings.push(warning.at(policy.source.place(policy.span.start)));
                (by_position(), true)
            }
            (_, Some(id)) => (id, false),
            (_, None) => (by_position(), true),
        }
    };
    parsed.iter().map(id).collect()
}
