//! The options that several commands share, and RuleGate's ways of writing them.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, Command, ValueEnum};
use precedent_base::input::paths;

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
            "access" | "replay" => Self { formats: &[Csv, Markdown], reports: &[Html] },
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
