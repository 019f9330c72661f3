//! Loads the project that a question is about, and the JSON that a flag gives.

use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, Document, ErrorList, Files, Source};
use precedent_base::model::Purpose;
use precedent_cedar::engine::Project;

use crate::workspace::load::{AnySuite, Loaded};
use crate::workspace::project::ProjectSource;

/// The policies and entities. Tests are not read, since they need not fit what `--entities` names.
pub(super) fn load(source: &ProjectSource) -> Loaded {
    let mut loaded = source.load(&Files::disk(), Purpose::Policies);
    if let Ok(AnySuite::Cedar(suite)) = &loaded.suite
        && let Some(error) = &suite.policies.unread_entities
    {
        loaded.suite = Err(error.clone().into());
    }
    loaded
}

pub(super) fn cedar_project(suite: AnySuite, command: &str) -> Result<Arc<Project>, ErrorList> {
    match suite {
        AnySuite::Cedar(suite) => Ok(suite.policies),
        AnySuite::RuleGate(_) => Err(cedar_only(command).into()),
    }
}

pub(super) fn cedar_only(command: &str) -> Diagnostic {
    let message = format!("`{command}` is for Cedar, and this is a RuleGate project");
    Diagnostic::new(Category::Fixture, Code::CedarOnly, message)
        .help("`explain --request FILE` and `diff` take RuleGate projects")
}

pub(super) fn context_flag(text: &str) -> Result<Document, Diagnostic> {
    let source = Arc::new(Source::new("", text.to_owned()));
    Document::json(&source, Category::Selection).map_err(|error| {
        let message = format!("`--context` is {}", error.message.replace("the file", "it"));
        Diagnostic::new(Category::Selection, Code::JsonInvalid, message)
            .help("write an object in single quotes, as in `--context '{\"mfa\": true}'`")
    })
}

/// Removes the position, since one inside a flag's text would look like one in a file.
pub(super) fn without_place(mut error: Diagnostic) -> Diagnostic {
    (error.file, error.place, error.end) = (None, None, None);
    error
}
