//! The options that several commands share, and RuleGate's ways of writing them.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, Command, ValueEnum};
use precedent_base::input::paths;
use precedent_cedar::engine::Host;
use precedent_cedar::formats::run_tests::Flags;
use precedent_cedar::syntax::notation::Notation;

use super::status::Usage;
use crate::workspace::find::Settings;
use crate::workspace::project::ProjectSource;

/// Whether `JSON` may stand for `json`.
const IGNORES_CASE: bool = false;

// The options of every command. A doc comment would become the commands' help.
#[derive(Args, Debug)]
#[command(next_help_heading = "Output")]
pub(super) struct Common {
    /// What to print
    #[arg(short, long, value_enum, default_value = "text")]
    pub(super) format: Format,
    /// Also write a report
    #[arg(long, value_name = "KIND=FILE", value_parser = report)]
    pub(super) report: Vec<(ReportKind, PathBuf)>,
    /// Show attribute, tag and context values, which are otherwise kept out of all output
    #[arg(long)]
    pub(super) show_values: bool,
    /// Print only failures and the summary
    #[arg(short, long, conflicts_with = "verbose")]
    pub(super) quiet: bool,
    /// Print every test, mutant and change
    #[arg(short, long)]
    pub(super) verbose: bool,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub(super) color: clap::ColorChoice,
    /// Threads to use [default: one for each core, up to 12]
    #[arg(short, long, value_name = "N")]
    pub(super) jobs: Option<NonZeroUsize>,
}

/// What goes to stdout.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Github,
    Markdown,
    Csv,
    Sarif,
}

/// What goes to a file.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum ReportKind {
    Json,
    Junit,
    Lcov,
    Html,
    Sarif,
}

/// The formats and reports that a command has besides text and JSON.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offered {
    formats: &'static [Format],
    reports: &'static [ReportKind],
}

impl Offered {
    /// `command` is its last word, such as `stats` for `corpus stats`.
    pub(super) fn by(command: &str) -> Self {
        use Format::{Csv, Github, Markdown};
        use ReportKind::{Html, Junit, Lcov};
        match command {
            "test" => Self { formats: &[Github], reports: &[Junit, Lcov, Html] },
            "mutate" => Self { formats: &[Github], reports: &[Html] },
            "diff" => Self { formats: &[Github, Markdown], reports: &[Html] },
            "lint" => Self { formats: &[Github, Format::Sarif], reports: &[ReportKind::Sarif] },
            "validate" => Self { formats: &[Github], reports: &[] },
            "access" => Self { formats: &[Csv, Markdown], reports: &[Html] },
            "replay" => Self { formats: &[Csv, Markdown], reports: &[Html] },
            "stats" => Self { formats: &[Markdown], reports: &[] },
            _ => Self { formats: &[], reports: &[] },
        }
    }

    pub(super) fn has_format(self, format: Format) -> bool {
        matches!(format, Format::Text | Format::Json) || self.formats.contains(&format)
    }

    pub(super) fn reports(self) -> impl Iterator<Item = ReportKind> {
        [ReportKind::Json].into_iter().chain(self.reports.iter().copied())
    }
}

/// Limits each command's help and completions to the formats and reports that it offers.
pub(super) fn with_offered_outputs(command: Command) -> Command {
    let offered = Offered::by(command.get_name());
    let narrow = |option: Arg| match option.get_long() {
        Some("format") => {
            let values = Format::value_variants().iter().filter_map(|format| {
                Some(format.to_possible_value()?.hide(!offered.has_format(*format)))
            });
            let parser = PossibleValuesParser::new(values);
            option.value_parser(parser.try_map(|name| Format::from_str(&name, IGNORES_CASE)))
        }
        Some("report") => {
            let kinds: Vec<String> = offered.reports().map(|kind| name(&kind)).collect();
            option.help(format!("Also write a report. Repeatable [kinds: {}]", kinds.join(", ")))
        }
        _ => option,
    };
    command.mut_args(narrow).mut_subcommands(with_offered_outputs)
}

/// A value as it is typed.
pub(super) fn name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map_or(String::new(), |it| it.get_name().to_owned())
}

fn report(text: &str) -> Result<(ReportKind, PathBuf), &'static str> {
    if let Some((kind, file)) = text.split_once('=')
        && let Ok(kind) = ReportKind::from_str(kind, IGNORES_CASE)
        && !file.is_empty()
    {
        return Ok((kind, file.into()));
    }
    Err("expected json, junit, lcov, html or sarif, then `=` and a file")
}

/// Where tests are read from.
#[derive(Args)]
#[command(next_help_heading = "Cedar's own test formats")]
pub(super) struct Sources {
    /// The folder from which the paths in integration tests start
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The policy file or folder for a `cedar run-tests` file
    #[arg(short, long, value_name = "PATH")]
    policies: Option<PathBuf>,
    /// Its schema
    #[arg(short, long, value_name = "FILE", requires = "policies")]
    schema: Option<PathBuf>,
    /// Its template links
    #[arg(short = 'k', long, value_name = "FILE", requires = "policies")]
    template_linked: Option<PathBuf>,
    /// What enforces the policies, unless their file says
    #[arg(long, value_name = "HOST", requires = "policies", value_parser = host_parser())]
    host: Option<Host>,
    /// [default: json for *.json, else cedar]
    #[arg(long, value_name = "FORMAT", requires = "policies")]
    policy_format: Option<Syntax>,
    /// [default: json for *.json, else cedar]
    #[arg(long, value_name = "FORMAT", requires = "schema")]
    schema_format: Option<Syntax>,
    /// The same as PATH, as the Cedar CLI spells it
    #[arg(long, value_name = "FILE", requires = "policies")]
    tests: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Syntax {
    Cedar,
    Json,
}

impl Sources {
    /// The project that `-p`, `-s` and `-k` name, for a command that reads no tests.
    pub(super) fn project(&self, fixture: Option<&Path>) -> Result<ProjectSource, Usage> {
        if fixture.is_some() && self.policies.is_some() {
            return Err(Usage("give a fixture or `--policies`, not both".into()));
        }
        Ok(ProjectSource {
            fixture: fixture.map(paths::absolute),
            policies: absolute_paths(self.policies.as_slice()),
            schema: absolute_paths(self.schema.as_slice()),
            links: self.template_linked.as_deref().map(paths::absolute),
            host: self.host,
            ..ProjectSource::default()
        })
    }

    pub(super) fn resolve(&self, given: &[OsString]) -> Result<(Vec<PathBuf>, Settings), Usage> {
        let given: Vec<PathBuf> =
            named_paths(given).into_iter().chain(self.tests.clone()).collect();
        let may_be_list =
            |path: &PathBuf| !path.is_dir() && !paths::is_yaml(path) && !paths::is_archive(path);
        if self.policies.is_some() && !given.iter().any(may_be_list) {
            return Err(Usage(
                "`--policies` is for a `cedar run-tests` file, and none is named; other tests \
                 name their own policies"
                    .into(),
            ));
        }
        let notation = |syntax| match syntax {
            Syntax::Cedar => Notation::Cedar,
            Syntax::Json => Notation::Json,
        };
        let run_tests = self.policies.as_deref().map(|policies| Flags {
            policies: paths::absolute(policies),
            policy_notation: self.policy_format.map(notation),
            schema: self.schema.as_deref().map(paths::absolute),
            schema_notation: self.schema_format.map(notation),
            links: self.template_linked.as_deref().map(paths::absolute),
            host: self.host,
        });
        Ok((given, Settings { root: self.root.clone(), run_tests, ..Settings::default() }))
    }
}

pub(super) fn host_parser() -> impl TypedValueParser<Value = Host> {
    let names = PossibleValuesParser::new(Host::NAMED.map(Host::name));
    names.map(|name| Host::from_name(&name).unwrap_or_default())
}

pub(super) fn absolute_paths(given: &[PathBuf]) -> Vec<PathBuf> {
    given.iter().map(|path| paths::absolute(path)).collect()
}

/// As in RuleGate, a blank path stands for the default.
pub(super) fn named_paths(given: &[OsString]) -> Vec<PathBuf> {
    given
        .iter()
        .filter(|path| !path.to_string_lossy().trim().is_empty())
        .map(PathBuf::from)
        .collect()
}

pub(super) fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is blank") } else { Ok(text.to_owned()) }
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    const A_YEAR: f64 = 3.2e7;
    let number = text.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds < A_YEAR);
    number.map(Duration::from_secs_f64).ok_or("expected a number of seconds above 0")
}

/// Rewrites the spellings that RuleGate takes and clap does not.
pub(super) fn normalise(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    const WITH_VALUE: [&str; 4] = ["--format", "-f", "--filter", "--test"];
    let mut arguments: Vec<OsString> = arguments.collect();
    if arguments.len() < 2 {
        return ["precedent", "--help"].map(OsString::from).into();
    }
    let mut is_value = false;
    for argument in arguments.iter_mut().skip(1) {
        if is_value {
            is_value = false;
            continue;
        }
        let Some(text) = argument.to_str() else { continue };
        is_value = WITH_VALUE.contains(&text);
        *argument = match text.split_once(':') {
            _ if text == "--" => break,
            _ if ["-?", "/h", "/?"].contains(&text) => "--help".into(),
            Some((option, value)) if WITH_VALUE.contains(&option) => {
                format!("{option}={value}").into()
            }
            _ => continue,
        };
    }
    arguments
}
