//! Workflow commands, which GitHub Actions shows on the lines of a pull request.

use std::path::{Path, PathBuf};

use precedent_base::input::{Diagnostic, paths};

use super::annotation::{Annotation, Level};
use super::formats::Report;
use super::screen::{Screen, visible};

pub(super) fn diagnostics<'d>(
    errors: impl IntoIterator<Item = &'d Diagnostic>,
    warnings: impl IntoIterator<Item = &'d Diagnostic>,
) -> impl Iterator<Item = Annotation> {
    let errors = errors.into_iter().map(|it| (Level::Error, it));
    let warnings = warnings.into_iter().map(|it| (Level::Warning, it));
    errors.chain(warnings).map(|(level, it)| Annotation {
        file: it.file.clone(),
        ..Annotation::new(level, it.place.as_ref(), it.code.as_str(), it.summary())
    })
}

/// The annotations, then the usual text for the log.
pub(crate) fn annotated(report: &dyn Report, screen: &Screen) -> String {
    let mut annotations = report.annotations(screen.out.privacy);
    // GitHub keeps ten of each level, so each report puts its worst first, and that order stays.
    annotations.sort_by_key(|it| it.level);
    let mut text = String::new();
    for annotation in annotations {
        let mut properties = Vec::new();
        if let Some(file) = &annotation.file {
            properties.push(property("file", &repository_path(file)));
        }
        if let Some(line) = annotation.line {
            properties.push(format!("line={line}"));
        }
        properties.push(property("title", &annotation.title));
        let message = escape(annotation.message.trim_end());
        text += &format!("::{} {}::{message}\n", annotation.level.name(), properties.join(","));
    }
    text + &without_commands(&screen.out.plain())
}

/// GitHub wants paths from the repository's top, wherever it is checked out and the step runs.
pub(super) fn repository_path(file: &Path) -> String {
    let workspace = std::env::var_os("GITHUB_WORKSPACE").map(PathBuf::from);
    let is_repository = |folder: &&Path| folder.join(".git").exists();
    let workspace = workspace.as_deref().filter(|workspace| file.starts_with(workspace));
    let top = match workspace {
        // A workspace that is a repository wins over its submodules.
        Some(workspace) if is_repository(&workspace) => Some(workspace),
        Some(workspace) => {
            let mut inside = file.ancestors().take_while(|folder| *folder != workspace);
            inside.find(is_repository).or(Some(workspace))
        }
        None => paths::repository_top(file),
    };
    match top {
        Some(top) => paths::relative(file, top),
        None => paths::short(file),
    }
}

fn property(key: &str, value: &str) -> String {
    format!("{key}={}", escape(value).replace(':', "%3A").replace(',', "%2C"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_a_property_or_start_a_command() {
        assert_eq!(property("title", "a,b::c\n5%"), "title=a%2Cb%3A%3Ac%0A5%25");
        assert_eq!(without_commands("  ::error::x\n##[group]"), "|  ::error::x\n## [group]\n");
    }
}
