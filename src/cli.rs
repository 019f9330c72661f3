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

use self::arguments::{Common, Offered};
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
            let file = it.file().rsplit(['/', '\\']).next().unwrap_or_default();
            format!(" at {file}:{}", it.line())
        });
        complain(&format!("internal error{place}; please report it"));
    }));
    let status = match parse(arguments) {
        Ok((command, offered)) => panic::catch_unwind(AssertUnwindSafe(|| run(&command, offered)))
            .unwrap_or(Status::InternalError),
        Err(error) => {
            // A closed pipe changes nothing about the arguments.
            let _ = error.print();
            if error.use_stderr() { Status::BadArguments } else { Status::Success }
        }
    };
    ExitCode::from(status as u8)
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

fn run(command: &Command, offered: Offered) -> Status {
    match command {
        Command::Test(it) => start(test::run, it, &it.common, offered),
        Command::Explain(it) => start(explain::run, it, &it.common, offered),
        Command::Access(it) => start(access::run, it, &it.common, offered),
        Command::Replay(it) => start(replay::run, it, &it.common, offered),
        Command::Validate(it) => start(check::validate, it, &it.common, offered),
        Command::Lint(it) => start(check::lint, it, &it.check.common, offered),
        Command::Schema(it) => start(schema::run, it, &it.common, offered),
        Command::Claims(it) => start(claims::run, it, &it.common, offered),
        Command::Mutate(it) => start(mutate::run, it, &it.common, offered),
        Command::Diff(it) => start(diff::run, it, &it.common, offered),
        Command::Init(it) => start(init::run, it, &it.common, offered),
        Command::Corpus(it) => start(corpus::run, it, it.common(), offered),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut command_line(), "precedent", &mut script);
            output::print(std::io::stdout(), &script).map_or(Status::Failure, |()| Status::Success)
        }
    }
}

/// Sets up progress, Ctrl-C and the threads, and runs a command on those.
fn start<A: Sync>(
    command: fn(&A, &Output<'_>) -> Result<Status, Usage>,
    arguments: &A,
    common: &Common,
    offered: Offered,
) -> Status {
    if !common.quiet {
        progress::show();
    }
    let ready = interrupt::install()
        .map_err(|it| it.to_string())
        .and_then(|()| threads::pool(common.jobs).map_err(|it| it.to_string()));
    let run = || command(arguments, &Output::new(common, offered)?);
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
