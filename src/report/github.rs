//! Workflow commands, which GitHub Actions shows on the lines of a pull request.

use std::path::{Path, PathBuf};

use super::Screen;
use super::annotation::Annotation;
use super::formats::Report;
use super::screen::visible;
use crate::input::{Diagnostic, paths};

pub(super) fn diagnostics<'d>(
    errors: impl IntoIterator<Item = &'d Diagnostic>,
    warnings: impl IntoIterator<Item = &'d Diagnostic>,
) -> impl Iterator<Item = Annotation> {
    let all = errors
        .into_iter()
        .map(|it| ("error", it))
        .chain(warnings.into_iter().map(|it| ("warning", it)));
    all.map(|(level, it)| Annotation {
        file: it.file.clone(),
        ..Annotation::new(level, it.place.as_ref(), it.code.as_str(), it.summary())
    })
}

/// The annotations, then the usual text for the log.
pub(crate) fn annotated(report: &dyn Report, screen: &Screen) -> String {
    // GitHub wants paths from the repository's top, wherever the step runs.
    let top = std::env::var_os("GITHUB_WORKSPACE").map(PathBuf::from);
    let file = |file: &Path| {
        top.as_ref()
            .filter(|top| file.starts_with(top))
            .map_or_else(|| paths::short(file), |top| paths::relative(file, top))
    };
    let mut text = String::new();
    for annotation in report.annotations() {
        let properties = [
            ("file", annotation.file.as_deref().map(file)),
            ("line", annotation.line.map(|it| it.to_string())),
            ("title", Some(annotation.title)),
        ];
        let property = |(key, value): (&str, Option<String>)| {
            Some(format!("{key}={}", escape(&value?).replace(':', "%3A").replace(',', "%2C")))
        };
        let properties: Vec<String> = properties.into_iter().filter_map(property).collect();
        text += &format!(
            "::{} {}::{}\n",
            annotation.level,
            properties.join(","),
            escape(annotation.message.trim_end())
        );
    }
    text + &without_commands(&screen.out.plain())
}

/// The runner would obey users' text that looks like a command, on stdout and on stderr.
pub(crate) fn without_commands(text: &str) -> String {
    let harmless = |line: &str| {
        let guard = if line.trim_start().starts_with("::") { "|" } else { "" };
        format!("{guard}{}\n", line.replace("##[", "## ["))
    };
    text.lines().map(harmless).collect()
}

fn escape(text: &str) -> String {
    text.split('\n').map(|line| visible(line).replace('%', "%25")).collect::<Vec<_>>().join("%0A")
}
