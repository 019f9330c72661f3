//! Reads policy files and template links, and gives each policy its id.

mod linker;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use linker::{Id, Linker};
use precedent_base::input::{Category, Code, Diagnostic, Document, Files, Problems, paths};
use precedent_base::model::Name;
use rayon::prelude::*;

use super::hosts::{Contents, HostFile, Hosted, Link, Role, Text, Wanted, terraform};
use super::inputs::Input;
use super::policy_text::{self, Parsed, annotated_id};
use super::variables::Variables;
use crate::engine::{Host, PolicySet};
use crate::official::PolicyID;
use crate::syntax::errors::byte_order_mark;
use crate::syntax::notation::Notation;

/// How policies in Cedar text get their ids. With several files, positions name the file, as a
/// path from the given folder.
#[derive(Clone, Copy, Debug)]
pub enum Naming<'a> {
    /// `@id` is ignored.
    Position,
    /// As the Cedar CLI does: by `@id`, which must not repeat.
    Cli(&'a Path),
    /// By `@id`, or by position where that repeats.
    Fixture(&'a Path),
}

/// What one input holds.
#[derive(Debug, Default)]
struct Found {
    policies: Vec<Parsed>,
    links: Vec<Link>,
    hosted: Hosted,
}

/// Loads whole files, with no variables.
pub fn load(
    files: &Files,
    listed: &[(PathBuf, Notation)],
    links: Option<&Path>,
    naming: Naming<'_>,
    problems: &mut Problems,
) -> Option<PolicySet> {
    let input =
        |(path, notation): &(PathBuf, Notation)| Input { notation: *notation, ..Input::of(path) };
    let inputs: Vec<Input> = listed.iter().map(input).collect();
    load_inputs(files, &inputs, links, &Variables::default(), None, naming, problems)
}

/// `host` is the one that the user named.
pub fn load_inputs(
    files: &Files,
    inputs: &[Input],
    links: Option<&Path>,
    variables: &Variables,
    host: Option<Host>,
    naming: Naming<'_>,
    problems: &mut Problems,
) -> Option<PolicySet> {
    let errors_before = problems.errors.len();
    let read_one = |input| {
        let mut problems = Problems::new(Category::Policies);
        let found = read(files, input, inputs, variables, &mut problems);
        (found.unwrap_or_default(), problems)
    };
    let mut all = Found::default();
    let each: Vec<(Found, Problems)> = inputs.par_iter().map(read_one).collect();
    let nested: HashSet<PathBuf> =
        each.iter().flat_map(|(found, _)| found.hosted.nested_files.clone()).collect();
    for (input, (found, own_problems)) in inputs.iter().zip(each) {
        // A nested stack is deployed with its parent's values, and not by itself.
        if input.select.is_none() && nested.contains(&input.path) {
            continue;
        }
        all.hosted.absorb(found.hosted, &input.path, problems);
        all.policies.extend(found.policies);
        all.links.extend(found.links);
        problems.absorb(own_problems);
    }
    if problems.errors.len() > errors_before {
        return None;
    }
    let mut seen = HashSet::default();
    let distinct: Vec<PathBuf> =
        inputs.iter().filter(|it| seen.insert(&it.path)).map(|it| it.path.clone()).collect();
    all.number();
    let ids = ids(&all.policies, distinct.len(), naming, problems);
    let mut linker = Linker::default();
    for (policy, id) in all.policies.into_iter().zip(ids) {
        linker.add(policy, id, problems);
    }
    if let Naming::Fixture(_) = naming {
        linker.learn_file_names();
    }
    for link in all.links {
        linker.add_link(link, problems);
    }
    if let Some(path) = links {
        read_links(files, path, variables, &mut linker, problems)?;
    }
    let mut policies = PolicySet::new(linker.statements, linker.policies);
    policies.files = distinct;
    policies.links_file = links.map(Path::to_owned);
    all.hosted.apply(host, &mut policies, problems);
    if problems.errors.len() == errors_before { Some(policies) } else { None }
}

fn read(
    files: &Files,
    input: &Input,
    all_inputs: &[Input],
    variables: &Variables,
    problems: &mut Problems,
) -> Option<Found> {
    let select = input.select.as_deref();
    if files.is_folder(&input.path) {
        let contents =
            terraform::read(files, (&input.path, select), Wanted::Policies, variables, problems)?;
        return Some(parse_texts(contents, problems));
    }
    let source = problems.keep(files.load(&input.path, Category::Policies))?;
    let Some(mut host) = problems.keep(HostFile::open(&source, select, Category::Policies))? else {
        let filled = variables.fill(&source, problems)?;
        let policies = problems.keep(policy_text::parse(&filled, input.notation))?;
        problems.warnings.extend(byte_order_mark(Category::Policies, &source));
        return Some(Found { policies, ..Found::default() });
    };
    host.load_nested(files, all_inputs);
    Some(parse_texts(host.read(Wanted::Policies, select, variables, problems), problems))
}

fn parse_texts(contents: Contents, problems: &mut Problems) -> Found {
    let parsed: Vec<_> = contents
        .texts
        .par_iter()
        .map(|it| policy_text::parse(&it.source, Notation::Cedar))
        .collect();
    let mut found = Found { policies: Vec::new(), links: contents.links, hosted: contents.hosted };
    for (text, policies) in contents.texts.into_iter().zip(parsed) {
        let Some(mut policies) = problems.keep(policies) else { continue };
        problems.errors.extend(host_refusal(&text, &policies));
        if text.role == Role::Any && policies.is_empty() {
            let warning = Diagnostic::warning(
                Category::Policies,
                Code::NoPolicies,
                "this text holds no policy",
            );
            problems.warnings.push(warning.at(text.source.place(0)));
        }
        // Parsing may rewrite the text, and a statement is known by the source that it ends up with.
        if let Some(parsed) = policies.first().filter(|it| !Arc::ptr_eq(&it.source, &text.source)) {
            let varying = found.hosted.deployment.statements.iter_mut();
            for (source, _) in varying.filter(|(source, _)| Arc::ptr_eq(source, &text.source)) {
                *source = Arc::clone(&parsed.source);
            }
        }
        if let [only] = &mut policies[..] {
            only.host_names = text.names;
        }
        found.policies.extend(policies);
    }
    found
}

/// Why the host would refuse a text, although it is Cedar.
fn host_refusal(text: &Text, policies: &[Parsed]) -> Option<Diagnostic> {
    let (message, offset) = match (text.role, policies) {
        (Role::Any, _) => return None,
        (_, []) => ("a statement must be one policy, and this holds none", 0),
        (Role::FirstPolicy, [_, second, ..]) => {
            let message =
                "ToolHive enforces only the first policy of a string, and ignores this one";
            (message, second.span.start)
        }
        (_, [_, second, ..]) => {
            ("a statement must be one policy, and here a second one starts", second.span.start)
        }
        (Role::StaticPolicy, [only]) if !only.template.is_static() => {
            ("a static policy cannot have a slot; declare it as a template", only.span.start)
        }
        (Role::Template, [only]) if only.template.is_static() => {
            ("a template needs a slot, `?principal` or `?resource`", only.span.start)
        }
        (_, [_]) => return None,
    };
    let error = Diagnostic::new(Category::Policies, Code::HostInvalid, message);
    Some(error.quoting(&text.source, offset))
}

fn read_links(
    files: &Files,
    path: &Path,
    variables: &Variables,
    linker: &mut Linker,
    problems: &mut Problems,
) -> Option<()> {
    let source = problems.keep(files.load(path, Category::Policies))?;
    problems.warnings.extend(byte_order_mark(Category::Policies, &source));
    // The Cedar CLI takes an empty file for no links.
    if source.text.is_empty() {
        let message = "the file of links is empty, so no template is linked";
        let warning = Diagnostic::warning(Category::Policies, Code::NoLinks, message);
        problems.warnings.push(warning.in_file(path));
        return Some(());
    }
    let source = variables.fill(&source, problems)?;
    let document = problems.keep(Document::json(&source, Category::Policies))?;
    linker.read_links(document.root(), problems);
    Some(())
}

impl Found {
    /// Numbers policies by their position in the whole file. One that two `select`s pick is counted
    /// once.
    fn number(&mut self) {
        let mut seen = HashSet::default();
        self.policies
            .retain(|it| !it.source.is_part() || seen.insert(it.source.position(it.span.start)));
        let mut seen = HashSet::default();
        self.links.retain(|it| seen.insert((it.id.clone(), it.excerpt.place())));
        let mut counts: HashMap<Arc<Path>, usize> = HashMap::default();
        for policy in self.policies.iter_mut().filter(|it| it.source.is_part() && it.key.is_none())
        {
            let count = counts.entry(Arc::clone(&policy.source.path)).or_default();
            policy.position = *count;
            policy.template =
                policy.template.new_id(PolicyID::from_string(format!("policy{count}")));
            *count += 1;
        }
    }
}

fn ids(
    parsed: &[Parsed],
    file_count: usize,
    naming: Naming<'_>,
    problems: &mut Problems,
) -> Vec<Id> {
    let given = |policy: &Parsed| match naming {
        Naming::Position => None,
        Naming::Cli(_) | Naming::Fixture(_) => {
            annotated_id(&policy.template).or_else(|| policy.host_names.first().cloned())
        }
    };
    let by_position = |policy: &Parsed| match naming {
        Naming::Cli(folder) | Naming::Fixture(folder) if file_count > 1 => {
            format!("{}#{}", paths::relative(&policy.source.path, folder), policy.position).into()
        }
        _ => policy.template.id().clone().into_smolstr(),
    };
    let mut uses: HashMap<Name, usize> = HashMap::default();
    for id in parsed.iter().filter(|policy| policy.key.is_none()).filter_map(given) {
        *uses.entry(id).or_default() += 1;
    }
    let mut ids = Vec::new();
    for policy in parsed {
        ids.push(match (&policy.key, given(policy)) {
            (Some(key), _) => Id::Given(key.clone()),
            (None, Some(id)) if uses[&id] > 1 && matches!(naming, Naming::Fixture(_)) => {
                let instead = by_position(policy);
                problems.warnings.push(shared_id(policy, &id, &instead));
                Id::ByPosition(instead)
            }
            (None, Some(id)) => Id::Given(id),
            (None, None) => Id::ByPosition(by_position(policy)),
        });
    }
    ids
}

fn shared_id(policy: &Parsed, id: &str, instead: &str) -> Diagnostic {
    let shared = match annotated_id(&policy.template) {
        Some(_) => format!("`@id(\"{id}\")`"),
        None => format!("the name `{id}`"),
    };
    let message = format!("several policies have {shared}, so this one is called `{instead}`");
    let warning = Diagnostic::warning(Category::Policies, Code::SharedPolicyId, message);
    warning.at(policy.source.place(policy.span.start))
}
