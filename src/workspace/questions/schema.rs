//! `schema`: the schema that a project declares, or else the one that is inferred for it.

use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Files, paths};
use precedent_base::model::{FileInfo, Language, Purpose, Suite};
use precedent_cedar::engine::{Project, Schema};
use precedent_cedar::infer::Inferred;
use precedent_cedar::official::{Fragment, RawName};
use precedent_cedar::syntax::notation::Notation;

use super::project::cedar_only;
use crate::workspace::discover::{Discovered, Discovery, discover};
use crate::workspace::load::{AnySuite, Loaded};
use crate::workspace::project::ProjectSource;

/// The result of `schema`.
#[derive(Debug)]
pub(crate) struct SchemaInUse {
    pub(crate) info: FileInfo,
    /// Where the schema comes from, and its Cedar text.
    pub(crate) result: Result<(SchemaSource, String), ErrorList>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum SchemaSource {
    Declared,
    Tools,
    Inferred,
}

pub(crate) fn schema(source: &ProjectSource) -> SchemaInUse {
    let (files, path) = (Files::disk(), source.path());
    let Loaded { mut info, suite } = if source.lacks_default_fixture() {
        discovered(&files, paths::folder_of(&path), &path)
    } else {
        source.load(&files, Purpose::Samples)
    };
    let result = suite.and_then(|suite| match suite {
        AnySuite::RuleGate(_) => Err(cedar_only("schema").into()),
        AnySuite::Cedar(suite) => match &suite.policies.schema {
            Some(it) if it.tools.is_empty() => Ok((SchemaSource::Declared, as_cedar(it)?)),
            Some(it) => Ok((SchemaSource::Tools, as_cedar(it)?)),
            None => Ok((SchemaSource::Inferred, draft(&suite, &mut info.warnings))),
        },
    });
    SchemaInUse { info, result }
}

/// The one project in a folder that has no fixture.
fn discovered(files: &Files, folder: &Path, fixture: &Path) -> Loaded {
    let fail = |errors| Loaded { info: FileInfo::new(folder, Language::Cedar), suite: Err(errors) };
    let Discovery { mut projects, left_out } = match discover(files, folder, fixture) {
        Ok(discovery) => discovery,
        Err(errors) => return fail(errors),
    };
    if let Some(error) = left_out.iter().find_map(|file| file.errors.first()) {
        return fail(error.clone().into());
    }
    if projects.len() != 1 {
        let names: Vec<&str> = projects.iter().map(|it| it.description.as_str()).collect();
        let mut message = format!("`{}` holds no Cedar policies", paths::short(folder));
        if !names.is_empty() {
            message = format!("this folder holds several projects: {}", names.join("; "));
        }
        let error = Diagnostic::new(Category::Load, Code::FixtureNeeded, message);
        return fail(error.help("name a fixture, or policies with `-p`").into());
    }
    let Discovered { info, mut suite, schema, .. } = projects.remove(0);
    if let (Ok(suite), Some(schema)) = (&mut suite, schema) {
        suite.policies = Arc::new(suite.policies.with_unused_schema(schema));
    }
    Loaded { info, suite: suite.map(AnySuite::Cedar) }
}

fn draft(suite: &Suite<Project>, warnings: &mut Vec<Diagnostic>) -> String {
    let tests: Vec<_> = suite.samples().iter().map(|test| test.request).collect();
    let inferred = Inferred::new(&suite.policies, &tests);
    let warning = |message| Diagnostic::warning(Category::Schema, Code::SchemaInvalid, message);
    if !inferred.type_errors().is_empty() {
        let message = "the policies have type errors, so they will not validate against this draft";
        warnings.push(warning(message.to_owned()).help("`precedent lint` lists them"));
    }
    match inferred.schema() {
        Ok(schema) => schema.source.text.clone(),
        Err(cause) => {
            warnings.push(warning(format!("Cedar does not accept this draft as it is: {cause}")));
            inferred.draft()
        }
    }
}

fn as_cedar(schema: &Schema) -> Result<String, Diagnostic> {
    let source = &schema.source;
    if schema.notation == Notation::Cedar {
        return Ok(source.text.clone());
    }
    let fragment = serde_json::from_str::<Fragment<RawName>>(&source.text);
    let text = fragment.map_err(|error| error.to_string());
    text.and_then(|it| it.to_cedarschema().map_err(|error| error.to_string())).map_err(|cause| {
        let message = format!("this schema cannot be written as Cedar text: {cause}");
        Diagnostic::new(Category::Schema, Code::SchemaInvalid, message).in_file(&source.path)
    })
}
