//! Files of other tools that hold Cedar policies or a schema. `docs/hosts.md` describes them.

mod api;
mod cloudformation;
mod comparison;
mod contents;
mod documents;
mod functions;
mod hosted;
mod nested;
mod picked;
mod select;
pub mod terraform;
mod toolhive;

use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{
    Category, Code, Diagnostic, Document, Files, Kind, Node, Problems, Source, paths,
};
use precedent_base::model::OpaqueInput;

use self::contents::{Reading, no_schema};
use self::nested::NestedTemplates;
use super::file_kind::{
    contains_any, is_json_around_text, looks_like_json_schema, looks_like_policy,
};
use super::inputs::Input;
use super::variables::Variables;
use crate::engine::{Declared, DeclaredKind};

pub use comparison::compared_inputs;
pub use contents::PolicyGroup;
pub(super) use contents::{Contents, Link, Role, Text, Wanted};
pub(super) use hosted::Hosted;
pub use hosted::name_host;
pub use select::check as check_select;

/// A file that has none of these words is no host's.
const MARKERS: [&str; 11] = [
    "AWS::",
    "\"policyId\"",
    "\"policyTemplateId\"",
    "\"policyStoreId\"",
    "\"schema\"",
    "\"cedarJson\"",
    "\"policyEngines\"",
    "cedar.k8s.aws/",
    "cedarv1",
    "\"content\"",
    "\"statement\"",
];

/// The tool that a file is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostFormat {
    /// Also SAM, and what `cdk synth` writes.
    CloudFormation,
    Terraform,
    /// What its API and CLI answer.
    VerifiedPermissions,
    Kubernetes,
    ToolHive,
    CedarAgent,
    AgentCore,
}

/// What a host's file holds.
#[derive(Clone, Debug)]
pub struct Survey {
    pub host: HostFormat,
    /// One for each policy store. They must never be merged.
    pub groups: Vec<PolicyGroup>,
}

/// A YAML or JSON file that is not in one of Cedar's own formats.
#[derive(Debug)]
pub(super) struct HostFile {
    source: Arc<Source>,
    documents: Vec<Document>,
    host: Option<HostFormat>,
    nested: NestedTemplates,
}

/// `None` for a file that is no host's, or that holds neither policies nor a schema.
pub fn survey(source: &Arc<Source>) -> Option<Survey> {
    let file = HostFile::open(source, None, Category::Policies).ok()??;
    let host = file.host?;
    let groups = file.groups(host, &Variables::default());
    if groups.is_empty() { None } else { Some(Survey { host, groups }) }
}

/// The gateway targets that a host's file declares, with what they depend on. `None` for any other file.
pub(super) fn gateway_targets(
    files: &Files,
    path: &Path,
    variables: &Variables,
    problems: &mut Problems,
) -> Option<(Vec<Declared>, Vec<OpaqueInput>)> {
    // What is wrong with the file's policies is no concern here.
    let ignored = &mut Problems::new(Category::Policies);
    let mut hosted = Hosted::default();
    if let Some(folder) = terraform::module_at(files, path, terraform::Sought::Targets) {
        hosted = problems.keep(terraform::targets(files, folder, variables))?;
    } else {
        let source = files.read(path).ok()?;
        let documents = documents::parse(&source, Category::Schema).ok()?;
        let root = documents.first()?.root();
        if cloudformation::is_template(root) {
            let mut reading = Reading::new(Wanted::Policies, variables, ignored);
            let nested = NestedTemplates::load(root, files, &[]);
            cloudformation::read(root, &nested, None, &mut reading);
            hosted = reading.contents.hosted;
        }
        hosted.deployment.declared.extend(picked::targets(root));
    }
    let mut targets = hosted.deployment.declared;
    targets.retain(|it| it.kind == DeclaredKind::Target);
    (!targets.is_empty()).then_some((targets, hosted.inputs))
}

impl HostFile {
    /// Nothing for a file in one of Cedar's own formats.
    pub(super) fn open(
        source: &Arc<Source>,
        select: Option<&str>,
        category: Category,
    ) -> Result<Option<Self>, Diagnostic> {
        let must_be_host = select.is_some()
            || paths::is_yaml(&source.path)
            || category == Category::Policies && is_json_around_text(source);
        if !must_be_host
            && (paths::ends_with(&source.path, &[".cedar", ".cedarschema"])
                || !contains_any(&source.text, &MARKERS))
        {
            return Ok(None);
        }
        let documents = match documents::parse(source, category) {
            Ok(documents) => documents,
            Err(error) if must_be_host || source.text.contains("AWS::VerifiedPermissions::") => {
                return Err(error);
            }
            Err(_) => return Ok(None),
        };
        let host = documents.iter().find_map(|document| HostFormat::of(document.root()));
        let is_text = documents.iter().all(|document| document.root().kind() == Kind::Scalar);
        if host.is_none() && select.is_none() && (is_text || !must_be_host) {
            return Ok(None);
        }
        Ok(Some(Self {
            source: Arc::clone(source),
            documents,
            host,
            nested: NestedTemplates::default(),
        }))
    }

    /// Lets the policies of nested stacks be read too. `listed` is all that is under `policies`.
    pub(super) fn load_nested(&mut self, files: &Files, listed: &[Input]) {
        let mut roots = self.documents.iter().map(Document::root);
        if let Some(root) = roots.find(|root| cloudformation::is_template(*root)) {
            self.nested = NestedTemplates::load(root, files, listed);
        }
    }

    pub(super) fn read(
        &self,
        wanted: Wanted,
        select: Option<&str>,
        variables: &Variables,
        problems: &mut Problems,
    ) -> Contents {
        let errors_before = problems.errors.len();
        if let (Some(host), None) = (self.host, select) {
            let mut groups = self.groups(host, variables);
            groups.retain(|group| group.holds(wanted));
            if groups.len() > 1 {
                problems.errors.push(self.several_stores(&groups, wanted));
                return Contents::default();
            }
        }
        let mut reading = Reading::new(wanted, variables, problems);
        let mut is_picked = false;
        for root in self.documents.iter().map(Document::root) {
            let picks = select.map(|path| select::picks(root, path, reading.problems));
            is_picked |= picks.as_ref().is_some_and(|picks| !picks.is_empty());
            let picks = picks.as_deref();
            match HostFormat::of(root) {
                Some(HostFormat::CloudFormation) => {
                    cloudformation::read(root, &self.nested, picks, &mut reading)
                }
                Some(HostFormat::VerifiedPermissions) => api::read(root, picks, &mut reading),
                None if self.host.is_some() && select.is_none() && wanted == Wanted::Policies => {
                    self.refuse_stray_policies(root, reading.problems);
                }
                _ => picked::read(root, picks, &mut reading),
            }
        }
        let contents = reading.contents;
        if problems.errors.len() == errors_before
            && contents.is_empty()
            && contents.hosted.gateways.is_empty()
            && contents.hosted.deployment.declared.is_empty()
        {
            self.report_nothing(wanted, select, is_picked, problems);
        }
        contents
    }

    /// For a document of no known layout, beside others that have one.
    fn refuse_stray_policies(&self, root: Node<'_>, problems: &mut Problems) {
        if let Some(path) = select::leading_to(root, looks_like_policy) {
            let message = "this document seems to hold policies, but its kind is not known";
            problems.error(root, Code::HostInvalid, message);
            let pick = self.how_to_select(Wanted::Policies, &format!("${path}"));
            problems.help(format!("correct it, or {pick}"));
        }
    }

    fn groups(&self, host: HostFormat, variables: &Variables) -> Vec<PolicyGroup> {
        let mut roots = self.documents.iter().map(Document::root);
        let Some(root) = roots.find(|root| HostFormat::of(*root) == Some(host)) else {
            return Vec::new();
        };
        let mut groups = match host {
            HostFormat::CloudFormation => cloudformation::groups(root, &self.nested, variables),
            HostFormat::VerifiedPermissions => api::groups(root),
            _ => picked::groups(root),
        };
        if let [only] = &mut groups[..] {
            only.select = None;
        }
        groups
    }

    fn several_stores(&self, groups: &[PolicyGroup], wanted: Wanted) -> Diagnostic {
        const MOST_NAMED: usize = 10;
        let names: Vec<&str> = groups.iter().take(MOST_NAMED).map(|it| &*it.name).collect();
        let message = format!(
            "the file has {} separate policy stores, and a project is only one: `{}`",
            groups.len(),
            names.join("`, `")
        );
        let select = groups[0].select.as_deref().unwrap_or_default();
        let error = Diagnostic::new(wanted.category(), Code::HostInvalid, message);
        error.in_file(&self.source.path).help(self.how_to_select(wanted, select))
    }

    fn how_to_select(&self, wanted: Wanted, select: &str) -> String {
        let file = self.source.path.file_name().unwrap_or_default().to_string_lossy();
        format!("pick with `{}: [{{ file: {file}, select: \"{select}\" }}]`", wanted.key())
    }

    fn likely_select(&self, wanted: Wanted) -> String {
        let is_text = match wanted {
            Wanted::Policies => looks_like_policy,
            Wanted::Schema => looks_like_json_schema,
        };
        let mut roots = self.documents.iter().map(Document::root);
        let found = roots.find_map(|root| select::leading_to(root, is_text));
        format!("${}", found.as_deref().unwrap_or(".path.to.the.text"))
    }

    fn report_nothing(
        &self,
        wanted: Wanted,
        select: Option<&str>,
        is_picked: bool,
        problems: &mut Problems,
    ) {
        let file = paths::short(&self.source.path);
        let error = |code, message| {
            Diagnostic::new(wanted.category(), code, message).in_file(&self.source.path)
        };
        match (select, self.host, wanted) {
            (Some(select), _, _) if !is_picked => {
                let message = format!("`{select}` picks nothing in `{file}`");
                problems.errors.push(error(Code::SelectEmpty, message));
            }
            (None, None, _) if self.documents.iter().all(|it| it.root().kind() == Kind::Null) => {
                problems.errors.push(error(Code::HostInvalid, format!("`{file}` is empty")));
            }
            (None, None, _) => {
                let message = format!("`{file}` is not in a file format that `precedent` knows");
                let help = self.how_to_select(wanted, &self.likely_select(wanted));
                problems.errors.push(error(Code::HostInvalid, message).help(help));
            }
            (_, _, Wanted::Schema) => problems.errors.push(no_schema(&self.source.path)),
            (_, _, Wanted::Policies) => {
                let message = format!("`{file}` holds no policy that decides anything");
                let warning = Diagnostic::warning(Category::Policies, Code::NoPolicies, message);
                problems.warnings.push(warning.in_file(&self.source.path));
            }
        }
    }
}

impl HostFormat {
    fn of(root: Node<'_>) -> Option<Self> {
        if cloudformation::is_template(root) {
            return Some(Self::CloudFormation);
        }
        if api::is_answer(root) {
            return Some(Self::VerifiedPermissions);
        }
        picked::Layout::of(root).map(|layout| match layout {
            picked::Layout::Kubernetes | picked::Layout::KubernetesList => Self::Kubernetes,
            picked::Layout::ToolHive => Self::ToolHive,
            picked::Layout::CedarAgent => Self::CedarAgent,
            picked::Layout::AgentCoreList | picked::Layout::AgentCoreProject => Self::AgentCore,
        })
    }
}
