//! `precedent explain`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ArgGroup;

use super::arguments::{Common, named_paths, not_blank};
use super::output::Output;
use super::project::Sources;
use super::status::{Status, Usage};
use crate::workspace::explain::explain_test;
use crate::workspace::find::Tests;
use crate::workspace::questions::request::{Asked, explain_request, request_as_test};

#[derive(clap::Args)]
#[command(group(ArgGroup::new("subject").required(true).args(["test", "request", "principal"])))]
pub(super) struct Arguments {
    /// A file of tests, a folder or an archive; for a request, a fixture [default: authorization.tests.yaml]
    path: Option<OsString>,
    /// The test's whole id
    #[arg(long, value_name = "ID", value_parser = not_blank, allow_hyphen_values = true)]
    test: Option<String>,
    #[command(flatten)]
    asked: RequestFlags,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    pub(super) common: Common,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A request that is no test")]
#[group(conflicts_with_all = ["test", "root", "tests", "policy_format", "schema_format"])]
struct RequestFlags {
    /// A request of the Cedar CLI, Verified Permissions or RuleGate. `-` is stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["action", "resource", "context"])]
    request: Option<PathBuf>,
    /// The principal, in place of a file
    #[arg(long, value_name = "ENTITY", requires_all = ["action", "resource"])]
    principal: Option<String>,
    /// Its action
    #[arg(long, value_name = "NAME")]
    action: Option<String>,
    /// Its resource
    #[arg(long, value_name = "ENTITY")]
    resource: Option<String>,
    /// Its context [default: {}]
    #[arg(long, value_name = "JSON")]
    context: Option<String>,
    /// The entities. With a fixture, they replace its own
    #[arg(long, value_name = "FILE")]
    entities: Option<PathBuf>,
    /// Print the request as a test to paste, values included
    #[arg(long)]
    as_test: bool,
}

pub(super) fn run(arguments: &Arguments, output: &Output<'_>) -> Result<Status, Usage> {
    if let Some(id) = &arguments.test {
        let (paths, settings) = arguments.sources.resolve(arguments.path.as_slice())?;
        return Ok(output.show(&explain_test(&Tests::find(&paths, &settings), id)));
    }
    let flags = &arguments.asked;
    let fixture = named_paths(arguments.path.as_slice()).pop();
    let source =
        arguments.sources.project(flags.entities.clone()).resolve_one(fixture.as_deref())?;
    let asked = match &flags.request {
        Some(path) => Asked::File(path.clone()),
        None => Asked::Flags {
            principal: flags.principal.clone().unwrap_or_default(),
            action: flags.action.clone().unwrap_or_default(),
            resource: flags.resource.clone().unwrap_or_default(),
            context: flags.context.clone(),
        },
    };
    if flags.as_test {
        return Ok(output.show(&request_as_test(&source, &asked)));
    }
    Ok(output.show(&explain_request(&source, &asked)))
}
