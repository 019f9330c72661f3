//! Arguments to calls, and results to an exit status.

mod access;
mod arguments;
mod check;
mod claims;
mod corpus;
mod diff;
mod engine;
mod explain;
mod init;
mod mutate;
mod output;
mod project;
mod replay;
mod schema;
mod status;
mod test;
mod watch;

use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use precedent_base::system::{interrupt, progress, threads};

use self::arguments::Offered;
use self::output::Output;
use self::status::{Status, Usage, complain};

/// Test Cedar and RuleGate authorization policies, with no application running
#[derive(Parser)]
#[command(name = "precedent", version, after_help = EXIT_STATUSES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUSES: &str = "Exit status: 0 success; 1 bad input, a failed test, a finding or a \
                             missed threshold; 2 bad arguments; 3 internal error; 130 cancelled.";

#[derive(Subcommand)]
enum Command {
    /// Check that the policies decide as the tests expect
    Test(test::Arguments),
    /// Show why a test's request, or any other, is decided as it is
    Explain(explain::Arguments),
    /// List who may do what, through which policy, and on which condition
    Access(access::Arguments),
    /// Decide the requests of a log again, and count those that a change decides differently
    Replay(replay::Arguments),
    /// Check a RuleGate manifest, or a Cedar fixture and all that it names, without deciding anything
    Validate(check::Arguments),
    /// Find mistakes in the policies, with no set-up
    Lint(check::LintArguments),
    /// Print the schema in use, or the one that is inferred for Cedar policies without one
    Schema(schema::Arguments),
    /// Propose guarantees that the policies keep today, and prove them
    Claims(claims::Arguments),
    /// Make small mistakes in the policies, and list those that no test notices
    Mutate(mutate::Arguments),
    /// Show who gains and who loses access by a change to the policies
    Diff(diff::Arguments),
    /// Write a first fixture for the project in a folder
    Init(init::Arguments),
    /// Generate and measure tests for Cedar implementations
    #[command(subcommand)]
    Corpus(corpus::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub(crate) fn main(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    // A panic's message may quote the user's data, so only its place is shown.
    panic::set_hook(Box::new(|info| {
        let place = info.location().map_or(String::new(), |it| {
            format!(
                " at {}:{}",
                it.file().rsplit(['/', '\\']).next().unwrap_or_default(),
                it.line()
            )
        });
        complain(&format!("internal error{place}; please report it"));
    }));
    let status = match parse(arguments) {
        Ok((command, offered)) => panic::catch_unwind(AssertUnwindSafe(|| start(command, offered)))
            .unwrap_or(Status::InternalError),
        Err(error) => {
            // A closed pipe changes nothing about the arguments.
            let _ = error.print();
            if error.use_stderr() { Status::BadArguments } else { Status::Success }
        }
    };
    ExitCode::from(match status {
        Status::Success => 0,
        Status::Failure => 1,
        Status::BadArguments => 2,
        Status::InternalError => 3,
        Status::Cancelled => interrupt::EXIT_STATUS,
    })
}

fn parse(arguments: impl Iterator<Item = OsString>) -> Result<(Command, Offered), clap::Error> {
    let matches = command_line().try_get_matches_from(arguments::normalise(arguments))?;
    let (mut name, mut innermost) = ("", &matches);
    while let Some(subcommand) = innermost.subcommand() {
        (name, innermost) = subcommand;
    }
    Ok((Cli::from_arg_matches(&matches)?.command, Offered::by(name)))
}

fn command_line() -> clap::Command {
    arguments::with_offered_outputs(Cli::command())
}

fn start(command: Command, offered: Offered) -> Status {
    let common = match &command {
        Command::Test(arguments) => &arguments.common,
        Command::Explain(arguments) => &arguments.common,
        Command::Access(arguments) => &arguments.common,
        Command::Replay(arguments) => &arguments.common,
        Command::Validate(arguments) => &arguments.common,
        Command::Lint(arguments) => &arguments.check.common,
        Command::Schema(arguments) => &arguments.common,
        Command::Claims(arguments) => &arguments.common,
        Command::Mutate(arguments) => &arguments.common,
        Command::Diff(arguments) => &arguments.common,
        Command::Init(arguments) => &arguments.common,
        Command::Corpus(command) => command.common(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut command_line(), "precedent", &mut script);
            return output::print(std::io::stdout(), &script)
                .map_or(Status::Failure, |()| Status::Success);
        }
    };
    if !common.quiet {
        progress::show();
    }
    let ready = interrupt::install()
        .map_err(|it| it.to_string())
        .and_then(|()| threads::pool(common.jobs).map_err(|it| it.to_string()));
    let run = || dispatch(&command, &Output::new(common, offered)?);
    match ready.map(|pool| pool.install(run)) {
        Ok(Ok(status)) => status,
        Ok(Err(Usage(message))) => {
            complain(&format!("{message}\n\nFor more information, try '--help'."));
            Status::BadArguments
        }
        Err(cause) => {
            complain(&format!("cannot start: {cause}; try a smaller `--jobs`"));
            Status::InternalError
        }
    }
}

fn dispatch(command: &Command, output: &Output<'_>) -> Result<Status, Usage> {
    match command {
        Command::Test(arguments) => test::run(arguments, output),
        Command::Explain(arguments) => explain::run(arguments, output),
        Command::Access(arguments) => access::run(arguments, output),
        Command::Replay(arguments) => replay::run(arguments, output),
        Command::Validate(arguments) => check::validate(arguments, output),
        Command::Lint(arguments) => check::lint(arguments, output),
        Command::Schema(arguments) => schema::run(arguments, output),
        Command::Claims(arguments) => claims::run(arguments, output),
        Command::Mutate(arguments) => mutate::run(arguments, output),
        Command::Diff(arguments) => diff::run(arguments, output),
        Command::Init(arguments) => init::run(arguments, output),
        Command::Corpus(command) => corpus::run(command, output),
        Command::Completions { .. } => Ok(Status::Success),
    }
}
