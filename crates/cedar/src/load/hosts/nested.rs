//! Finds and parses the templates of a template's nested stacks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use precedent_base::input::{Category, Document, Files, Node, Span, limits};

use super::documents;
use super::functions::{Call, merged};
use crate::load::inputs::Input;

pub(super) const STACK_TYPES: [&str; 2] =
    ["AWS::CloudFormation::Stack", "AWS::Serverless::Application"];

/// The templates that a template deploys, at any depth, as far as they can be read.
#[derive(Debug, Default)]
pub struct NestedTemplates {
    documents: Vec<Document>,
    /// For the file and the span of each resource that deploys one, its index.
    by_resource: HashMap<(Arc<Path>, Span), usize>,
}

impl NestedTemplates {
    /// `listed` is all that the project names under `policies`.
    pub(super) fn load(root: Node<'_>, files: &Files, listed: &[Input]) -> Self {
        let mut nested = Self::default();
        let mut pending = deployed_files(root, files, listed);
        while let Some((resource, path)) = pending.pop() {
            let mut index = nested.documents.iter().position(|it| *it.source.path == path);
            if index.is_none()
                && nested.documents.len() <= limits::NESTED_STACKS
                && let Some(document) = read(files, &path)
            {
                pending.extend(deployed_files(document.root(), files, listed));
                index = Some(nested.documents.len());
                nested.documents.push(document);
            }
            nested.by_resource.extend(index.map(|index| (resource, index)));
        }
        nested
    }

    pub(super) fn deployed_by(&self, resource: Node<'_>) -> Option<Node<'_>> {
        Some(self.documents[*self.by_resource.get(&key(resource))?].root())
    }
}

fn key(resource: Node<'_>) -> (Arc<Path>, Span) {
    (Arc::clone(&resource.document.source.path), resource.span())
}

fn read(files: &Files, path: &Path) -> Option<Document> {
    let documents = documents::parse(&files.read(path).ok()?, Category::Policies).ok()?;
    documents.into_iter().find(|document| document.root().get("Resources").is_some())
}

fn deployed_files(
    template: Node<'_>,
    files: &Files,
    listed: &[Input],
) -> Vec<((Arc<Path>, Span), PathBuf)> {
    let resources = template.get("Resources").map(merged).unwrap_or_default();
    let found = |(_, resource)| Some((key(resource), file_of(resource, files, listed)?));
    resources.into_iter().filter_map(found).collect()
}

/// The local file, or else a listed one that has the name of a remote one.
fn file_of(resource: Node<'_>, files: &Files, listed: &[Input]) -> Option<PathBuf> {
    if !STACK_TYPES.contains(&resource.get_merged("Type")?.raw_text()) {
        return None;
    }
    let properties = resource.get_merged("Properties")?;
    // Without its parameters, the template would be read with the wrong values.
    if properties.get_merged("Parameters").and_then(Call::of).is_some() {
        return None;
    }
    let by_cdk = resource.get("Metadata").and_then(|it| it.get("aws:asset:path"));
    let node = by_cdk.or(properties.get_merged("TemplateURL")).or(properties.get("Location"))?;
    let written = node.get("Fn::Sub").unwrap_or(node).text()?;
    let parent = &resource.document.source.path;
    let path = files.beside(parent, written);
    if files.is_file(&path) {
        return Some(path);
    }
    let has_its_name = |input: &&Input| {
        *input.path != **parent && input.path.file_name() == Path::new(written).file_name()
    };
    listed.iter().find(has_its_name).map(|input| input.path.clone())
}
