//! `precedent init`.

use std::path::PathBuf;

use precedent_base::input::paths;

use super::arguments::{Common, absolute_paths};
use super::output::Output;
use super::status::{Status, Usage};
use crate::cedar::init::Given;
use crate::workspace::init::init;

const GUESSES: &str = "In place of its guesses";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The folder whose projects get a fixture
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// A file or folder of Cedar policies, which then make up one project. Repeatable
    #[arg(short, long, value_name = "PATH", help_heading = GUESSES)]
    policies: Vec<PathBuf>,
    /// The schema. Repeatable
    #[arg(short, long, value_name = "PATH", help_heading = GUESSES)]
    schema: Vec<PathBuf>,
    /// The template links
    #[arg(short = 'k', long, value_name = "FILE", help_heading = GUESSES)]
    template_linked: Option<PathBuf>,
    /// The entities
    #[arg(long, value_name = "FILE", help_heading = GUESSES)]
    entities: Option<PathBuf>,
    /// Files or folders to pass over, from DIR. Repeatable
    #[arg(long, value_name = "GLOB", help_heading = GUESSES)]
    exclude: Vec<String>,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn run(arguments: &Arguments, output: &Output<'_>) -> Result<Status, Usage> {
    let given = Given {
        policies: absolute_paths(&arguments.policies),
        schema: absolute_paths(&arguments.schema),
        links: arguments.template_linked.as_deref().map(paths::absolute),
        entities: arguments.entities.as_deref().map(paths::absolute),
    };
    Ok(output.show(&init(&paths::absolute(&arguments.dir), given, &arguments.exclude)))
}
