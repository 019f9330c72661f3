//! Prints a command's result, and writes its reports.

use std::io::{self, IsTerminal, Write};

use anstream::AutoStream;
use clap::ValueEnum;

use super::arguments::{Common, Format, ReportKind};
use super::{Status, Usage, complain};
use crate::input::Diagnostic;
use crate::report::{self, Report, Screen, Verbosity};
use crate::system::progress::Progress;
use crate::system::write;

pub(super) struct Output<'a> {
    common: &'a Common,
}

impl<'a> Output<'a> {
    /// Takes the formats and reports that the command offers besides text and JSON.
    pub(super) fn new(
        common: &'a Common,
        formats: &[Format],
        reports: &[ReportKind],
    ) -> Result<Self, Usage> {
        let name = |value: Option<clap::builder::PossibleValue>| {
            value.map_or(String::new(), |it| it.get_name().to_owned())
        };
        if !matches!(common.format, Format::Text | Format::Json)
            && !formats.contains(&common.format)
        {
            return Err(Usage(format!(
                "this command has no `--format {}`",
                name(common.format.to_possible_value())
            )));
        }
        match common
            .report
            .iter()
            .find(|(kind, _)| *kind != ReportKind::Json && !reports.contains(kind))
        {
            Some((kind, _)) => Err(Usage(format!(
                "this command has no `--report {}`",
                name(kind.to_possible_value())
            ))),
            None => Ok(Self { common }),
        }
    }

    pub(super) fn wants(&self, kind: ReportKind) -> bool {
        self.common.report.iter().any(|(wanted, _)| *wanted == kind)
    }

    pub(super) fn progress(&self) -> Progress {
        Progress { shown: !self.common.quiet && io::stderr().is_terminal() }
    }

    /// A line on stderr, in text mode only.
    pub(super) fn say(&self, text: &str) {
        let mut screen = Screen::default();
        screen.err.line(text);
        if self.common.format != Format::Json {
            self.print_screen(&screen, None);
        }
    }

    pub(super) fn show(&self, result: &dyn Report) -> Status {
        let unwritten = self.write_reports(result);
        let verbosity = match (self.common.quiet, self.common.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        };
        let mut screen = Screen { verbosity, ..Screen::default() };
        if self.common.format != Format::Json {
            result.text(&mut screen);
            unwritten.text(&mut screen);
        }
        let document = match self.common.format {
            Format::Text => None,
            Format::Json => {
                Some(report::json_text(&report::with_errors(result.json(), &unwritten)))
            }
            Format::Github => Some(report::annotated(result, &screen)),
            Format::Markdown => result.markdown(),
        };
        let printed = self.print_screen(&screen, document.as_deref());
        if printed && result.is_success() && unwritten.is_empty() {
            Status::Held
        } else {
            Status::NotHeld
        }
    }

    fn print_screen(&self, screen: &Screen, document: Option<&str>) -> bool {
        let choice = match self.common.color {
            clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
            clap::ColorChoice::Always => anstream::ColorChoice::Always,
            clap::ColorChoice::Never => anstream::ColorChoice::Never,
        };
        // Stripping first lets each stream be written at once, not piece by piece.
        let styled = |lines: &report::Lines, choice| {
            if choice == anstream::ColorChoice::Never {
                lines.plain()
            } else {
                lines.coloured().to_owned()
            }
        };
        let [out, err] = [
            AutoStream::new(io::stdout(), choice).current_choice(),
            AutoStream::new(io::stderr(), choice).current_choice(),
        ];
        let separator = if screen.err.coloured().is_empty() || screen.out.coloured().is_empty() {
            ""
        } else {
            "\n"
        };
        let mut complaints = styled(&screen.err, err) + separator;
        if self.common.format == Format::Github {
            complaints = report::without_commands(&complaints);
        }
        let _ = print(io::stderr(), complaints.as_bytes());
        let printed = print(
            io::stdout(),
            document.map_or_else(|| styled(&screen.out, out), str::to_owned).as_bytes(),
        );
        printed.inspect_err(|error| complain(&format!("cannot print the result: {error}"))).is_ok()
    }

    fn write_reports(&self, result: &dyn Report) -> Vec<Diagnostic> {
        let write_one = |(kind, path): &(ReportKind, std::path::PathBuf)| {
            let text = match kind {
                ReportKind::Json => Some(report::json_text(&result.json())),
                ReportKind::Junit => result.junit(),
                ReportKind::Lcov => result.lcov(),
                ReportKind::Html => result.html(),
            };
            let written =
                text.ok_or(io::Error::other("the run did not get far enough for this report"));
            written
                .and_then(|text| write::replace(path, text.as_bytes()))
                .err()
                .map(|error| Diagnostic::write_failed(path, &error))
        };
        self.common.report.iter().filter_map(write_one).collect()
    }
}

/// A reader that has gone away, such as `head`, is no error, and leaves the exit status as it is.
pub(super) fn print(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
