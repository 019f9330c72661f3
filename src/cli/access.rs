//! `precedent access`.

use std::path::PathBuf;

use super::arguments::{Common, ReportKind, not_blank};
use super::output::Output;
use super::project::ProjectFlags;
use super::status::{Status, Usage};
use crate::cedar::analysis::questions::access::axes::Selection;
use crate::workspace::questions::access::access;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The fixture that names the policies and entities [default: authorization.tests.yaml]
    #[arg(value_name = "FIXTURE")]
    path: Option<PathBuf>,
    /// An entity, a type, or `in GROUP` for a group's members. Repeatable [default: all]
    #[arg(long, value_name = "WHO", value_parser = not_blank)]
    principal: Vec<String>,
    /// An action, or a group of them. Repeatable [default: all]
    #[arg(long, value_name = "NAME", value_parser = not_blank)]
    action: Vec<String>,
    /// An entity, a type, or `in GROUP` for a group's members. Repeatable [default: all]
    #[arg(long, value_name = "WHAT", value_parser = not_blank)]
    resource: Vec<String>,
    /// What is known of the context. A null says that a key is absent
    #[arg(long, value_name = "JSON")]
    context: Option<String>,
    #[command(flatten)]
    project: ProjectFlags,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments, output: &Output<'_>) -> Result<Status, Usage> {
    let source = arguments.project.resolve_one(arguments.path.as_deref())?;
    let selection = Selection {
        principals: arguments.principal.clone(),
        actions: arguments.action.clone(),
        resources: arguments.resource.clone(),
    };
    let wants_provenance = output.wants(ReportKind::Html);
    Ok(output.show(&access(&source, selection, arguments.context.as_deref(), wants_provenance)))
}
