//! Prints a command's result, and writes its reports.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use anstream::AutoStream;
use precedent_base::input::{Category, Code, Diagnostic, Files, paths};
use precedent_base::system::write;
use serde::de::IgnoredAny;

use super::arguments::{Common, Format, Offered, ReportKind, name};
use super::status::{Status, Usage, complain};
use crate::report::{self, JsonOutput, Lines, Privacy, Report, Screen, Verbosity, visible};

/// Where a command's result goes, and in which formats.
#[derive(Debug)]
pub(super) struct Output<'a> {
    common: &'a Common,
}

impl<'a> Output<'a> {
    /// Fails if the user asks for an output that the command does not offer.
    pub(super) fn new(common: &'a Common, offered: Offered) -> Result<Self, Usage> {
        if !offered.has_format(common.format) {
            return Err(Usage(format!("this command has no `--format {}`", name(&common.format))));
        }
        for (index, (kind, path)) in common.report.iter().enumerate() {
            if !offered.reports().any(|it| it == *kind) {
                return Err(Usage(format!("this command has no `--report {}`", name(kind))));
            }
            refuse_clash(&common.report[..index], path)?;
        }
        Ok(Self { common })
    }

    /// Fails if a report would go to, or into, a path that the command itself writes.
    pub(super) fn refuse_as_report(&self, path: &Path) -> Result<(), Usage> {
        refuse_clash(&self.common.report, path)
    }

    /// Fails if a report would replace an input, which may itself be an earlier report.
    pub(super) fn refuse_replacing(&self, input: &Path) -> Result<(), Usage> {
        let is_input = |path: &Path| path.is_file() && paths::real(path) == paths::real(input);
        if self.common.report.iter().any(|(_, path)| is_input(path)) {
            let name = input.to_string_lossy();
            return Err(Usage(format!("the report would replace the input `{}`", visible(&name))));
        }
        Ok(())
    }

    /// A line on stderr, unless the output is JSON.
    pub(super) fn say(&self, text: &str) {
        let mut screen = self.screen();
        screen.err.line(text);
        if self.common.format != Format::Json {
            self.print_stderr(&screen);
        }
    }

    /// Prints the first part of a text result while the command is still working.
    pub(super) fn show_early(&self, write: impl FnOnce(&mut Screen)) {
        if self.common.format == Format::Text {
            let mut screen = self.screen();
            write(&mut screen);
            // Printing the rest will meet the same failure, and report it.
            let _ = print(io::stdout(), self.styled(&screen.out, io::stdout()).as_bytes());
        }
    }

    pub(super) fn show(&self, result: &dyn Report) -> Status {
        let (unwritten, privacy) = (self.write_reports(result), self.privacy());
        let mut screen = self.screen();
        if self.common.format != Format::Json {
            result.text(&mut screen);
            unwritten.text(&mut screen);
            self.print_stderr(&screen);
        }
        let text = |text: String| print(io::stdout(), text.as_bytes());
        let printed = match self.common.format {
            Format::Text => text(self.styled(&screen.out, io::stdout())),
            Format::Json => unless_closed(result.json(JsonOutput::new(
                &mut io::stdout().lock(),
                &unwritten,
                privacy,
            ))),
            Format::Github => text(report::annotated(result, &screen)),
            Format::Markdown => text(result.markdown(privacy).unwrap_or_default()),
            Format::Sarif => text(result.sarif().unwrap_or_default()),
            Format::Csv => text(result.csv(privacy).unwrap_or_default()),
        };
        if let Err(error) = &printed {
            complain(&format!("cannot print the result: {error}"));
        }
        if printed.is_ok() && result.is_success() && unwritten.is_empty() {
            Status::Success
        } else {
            Status::Failure
        }
    }

    fn screen(&self) -> Screen {
        let verbosity = match (self.common.quiet, self.common.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        };
        Screen { out: Lines::new(self.privacy()), err: Lines::new(self.privacy()), verbosity }
    }

    pub(super) fn privacy(&self) -> Privacy {
        if self.common.show_values { Privacy::ShowValues } else { Privacy::Redact }
    }

    /// Stripping colour first lets a stream be written at once, not piece by piece.
    fn styled(&self, lines: &Lines, stream: impl anstream::stream::RawStream) -> String {
        let choice = match self.common.color {
            clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
            clap::ColorChoice::Always => anstream::ColorChoice::Always,
            clap::ColorChoice::Never => anstream::ColorChoice::Never,
        };
        if AutoStream::new(stream, choice).current_choice() == anstream::ColorChoice::Never {
            lines.plain()
        } else {
            lines.coloured().to_owned()
        }
    }

    fn print_stderr(&self, screen: &Screen) {
        let mut complaints = self.styled(&screen.err, io::stderr());
        if !complaints.is_empty() && !screen.out.coloured().is_empty() {
            complaints.push('\n');
        }
        if self.common.format == Format::Github {
            complaints = report::without_commands(&complaints);
        }
        let _ = print(io::stderr(), complaints.as_bytes());
    }

    /// Returns an error for each report that was not written.
    fn write_reports(&self, result: &dyn Report) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for (kind, path) in &self.common.report {
            if path.is_file() && !may_replace(path, *kind) {
                let message = format!(
                    "the report would replace `{}`, which is no {} report",
                    paths::short(path),
                    name(kind)
                );
                let error = Diagnostic::new(Category::Output, Code::OutputClash, message);
                let help = "give the report another name, or delete that file";
                errors.push(error.help(help).in_file(path));
            } else if let Err(error) =
                render(result, *kind, self.privacy()).and_then(|bytes| write::replace(path, &bytes))
            {
                errors.push(Diagnostic::write_failed(path, &error));
            }
        }
        errors
    }

    pub(super) fn wants(&self, kind: ReportKind) -> bool {
        self.common.report.iter().any(|(wanted, _)| *wanted == kind)
    }
}

/// Whether a file is empty, or is an earlier report of this kind.
fn may_replace(path: &Path, kind: ReportKind) -> bool {
    let Ok(start) = Files::disk().start(path) else { return false };
    let start = start.trim_start();
    match kind {
        _ if path.metadata().is_ok_and(|it| it.len() == 0) => true,
        ReportKind::Json => has_keys(path, &["isValid", "errors"]),
        ReportKind::Sarif => has_keys(path, &["version", "runs"]),
        ReportKind::Junit => start.starts_with('<') && start.contains("<testsuite"),
        ReportKind::Lcov => start.starts_with("TN:") || start.starts_with("SF:"),
        ReportKind::Html => start.starts_with("<!doctype") && start.contains("<title>precedent "),
    }
}

/// Whether a file is one JSON object that has all these keys.
fn has_keys(path: &Path, keys: &[&str]) -> bool {
    let Ok(file) = File::open(path) else { return false };
    let object = serde_json::from_reader::<_, BTreeMap<String, IgnoredAny>>(BufReader::new(file));
    object.is_ok_and(|object| keys.iter().all(|key| object.contains_key(*key)))
}

/// A reader that has gone away, such as `head`, is no error, and leaves the exit status as it is.
pub(super) fn print(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    unless_closed(stream.write_all(bytes).and_then(|()| stream.flush()))
}

fn unless_closed(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

fn render(result: &dyn Report, kind: ReportKind, privacy: Privacy) -> io::Result<Vec<u8>> {
    let text = match kind {
        ReportKind::Json => {
            let mut bytes = Vec::new();
            result.json(JsonOutput::new(&mut bytes, &[], privacy))?;
            return Ok(bytes);
        }
        ReportKind::Junit => result.junit(privacy),
        ReportKind::Sarif => result.sarif(),
        ReportKind::Lcov => result.lcov(),
        ReportKind::Html => result.html(privacy),
    };
    Ok(text.ok_or(io::Error::other("the run did not get far enough for this report"))?.into())
}

fn refuse_clash(reports: &[(ReportKind, PathBuf)], path: &Path) -> Result<(), Usage> {
    // Writing twice to a device or a pipe loses nothing.
    let is_device = path.exists() && !path.is_file() && !path.is_dir();
    if !is_device
        && reports.iter().any(|(_, report)| paths::real(report).starts_with(paths::real(path)))
    {
        return Err(Usage(format!(
            "two outputs would be written to `{}`",
            visible(&path.to_string_lossy())
        )));
    }
    Ok(())
}
