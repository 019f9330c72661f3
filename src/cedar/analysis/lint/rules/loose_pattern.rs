//! Patterns that admit more than they seem to. Cedar's `*` matches any characters, `/` and `.` too.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};
use precedent_cedar::engine::Policy;
use precedent_cedar::official::{Expr, ExprKind, PatternElem, Var};
use rayon::prelude::*;

use crate::cedar::analysis::condition::{Check, has_word, read_name, root, text};
use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::{Linter, requirements};

pub(super) const RULE: Rule = Rule {
    code: Code::CedarLoosePattern,
    level: Level::Advice,
    summary: "A `like` admits more than it seems to: another host, `..` in a path, a second command or a longer group name",
    fix: "End the pattern with a delimiter, or rule out the characters that the finding shows",
};

const TOP_LEVEL_DOMAINS: [&str; 16] = [
    "ai", "app", "cloud", "co", "com", "de", "dev", "edu", "example", "gov", "internal", "io",
    "local", "net", "org", "uk",
];

/// A string that a pattern admits, and that its author would not.
#[derive(Debug, PartialEq)]
struct Bypass {
    looseness: Looseness,
    value: String,
}

#[derive(Debug, PartialEq)]
enum Looseness {
    /// With the pattern that was meant, if `like` can express it.
    Host(Option<String>),
    Path,
    Command,
    /// With the name that was meant.
    Name(String),
}

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    linter.subjects.par_iter().flat_map_iter(|policy| loose_patterns(linter, policy)).collect()
}

fn loose_patterns(linter: &Linter<'_>, policy: &Policy) -> Vec<Finding> {
    let (mut findings, mut reported) = (Vec::new(), Vec::new());
    for requirement in requirements(policy, |check| check.holds) {
        let ExprKind::Like { expr: subject, pattern } = requirement.check.expr.expr_kind() else {
            continue;
        };
        // An escaped star is rare, and would be taken for a wildcard below.
        if pattern.iter().any(|it| *it == PatternElem::Char('*')) {
            continue;
        }
        let letter =
            |it: &PatternElem| if let PatternElem::Char(letter) = it { *letter } else { '*' };
        let pattern: String = pattern.iter().map(letter).collect();
        let name = read_name(subject).unwrap_or_default();
        let Some(Bypass { looseness, value }) = bypass(&pattern, name, root(subject)) else {
            continue;
        };
        // One edit mends all patterns for a path or a command.
        let mistake = match looseness {
            Looseness::Path | Looseness::Command => text(subject),
            Looseness::Host(_) | Looseness::Name(_) => requirement.check.text(),
        };
        if reported.contains(&mistake) {
            continue;
        }
        let is_bypass = Check::of(&Expr::is_eq(Expr::clone(subject), Expr::val(value.as_str())));
        let checks = || requirement.beside.iter().chain([&requirement.check]);
        let hole = linter.narrowed(policy, checks().chain([&is_bypass]));
        let Some(example) = linter.allowed_example(&hole, subject) else { continue };
        let message =
            format!("`{}` in `{}` also admits {value:?}", requirement.check.text(), policy.id);
        let mut finding = linter.finding(policy, message).help(looseness.fix(&text(subject)));
        if let Some(unmeant) = looseness.unmeant(&text(subject)) {
            finding = finding
                .wrong_where(linter.narrowed(policy, checks().chain([&Check::of(&unmeant)])));
        }
        findings.push(finding.example(example).mistake(&mistake));
        reported.push(mistake);
    }
    findings
}

impl Looseness {
    fn fix(&self, subject: &str) -> String {
        match self {
            Self::Host(Some(pattern)) => format!("write the pattern as {pattern:?}"),
            Self::Host(None) => {
                "list the hosts, or have the application pass the host by itself".into()
            }
            Self::Path => format!("also require `!({subject} like \"*..*\")`"),
            Self::Command => format!(
                "forbid `{subject}` when it has `;`, `&`, `|`, `$(`, a backtick or a line break, or \
                 have the application pass the program by itself"
            ),
            Self::Name(name) => format!(
                "pass the names as a set and use `contains({name:?})`, or match the delimiters too"
            ),
        }
    }

    /// Holds for the strings that the pattern should not admit, as far as that is known.
    fn unmeant(&self, subject: &str) -> Option<Expr> {
        let text = match self {
            Self::Host(Some(pattern)) => format!("!({subject} like {pattern:?})"),
            Self::Name(name) => format!("{subject} != {name:?}"),
            Self::Host(None) | Self::Path | Self::Command => return None,
        };
        text.parse().ok()
    }
}

/// `name` is that of the attribute which the pattern is for, and `holder` has the attribute.
fn bypass(pattern: &str, name: &str, holder: Option<Var>) -> Option<Bypass> {
    let found =
        |looseness, value: String| Some(Bypass { looseness, value: value.replace('*', "") });
    let ends_with_word = |text: &str| text.ends_with(char::is_alphanumeric);
    let inner = pattern.trim_matches('*');
    if !pattern.contains('*') || inner.is_empty() {
        return None;
    }
    if has_word(name, &["command", "cmd", "commandline"]) {
        let command = pattern.strip_suffix('*')?;
        return found(Looseness::Command, format!("{command}; rm -rf ~"));
    }
    if let Some((scheme, rest)) = pattern.split_once("://") {
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (known, is_open_ended) =
            (host.trim_matches('*'), host.ends_with('*') && path.is_empty());
        return if !known.contains(char::is_alphanumeric) {
            None
        } else if host.starts_with('*') {
            found(Looseness::Host(None), format!("{scheme}://evil.test/{host}{path}"))
        } else if is_open_ended && ends_with_word(known) {
            let meant = format!("{scheme}://{known}/*");
            let other = if scheme.starts_with("http") { ".evil.test" } else { "-evil" };
            found(Looseness::Host(Some(meant)), format!("{scheme}://{known}{other}/"))
        } else if host.ends_with('*') {
            found(Looseness::Host(None), format!("{scheme}://{host}@evil.test{path}"))
        } else {
            None
        };
    }
    let is_address = has_word(
        name,
        &["host", "hostname", "domain", "email", "mail", "url", "uri", "origin", "recipient", "to"],
    );
    let is_domain =
        inner.rsplit_once('.').is_some_and(|(_, last)| TOP_LEVEL_DOMAINS.contains(&last));
    if is_domain && !inner.contains(['/', '*']) && (is_address || inner.contains('@')) {
        let delimiter =
            if has_word(name, &["email", "mail", "recipient", "to"]) { '@' } else { '.' };
        let is_url = has_word(name, &["url", "uri"]);
        let start = match pattern.starts_with('*') {
            true if inner.starts_with(char::is_alphanumeric) && !inner.contains('@') => {
                format!("*{delimiter}")
            }
            true => "*".to_owned(),
            false => String::new(),
        };
        let meant = Looseness::Host(Some(format!("{start}{inner}")).filter(|_| !is_url));
        let filler = if start.is_empty() { "" } else { "x" };
        return match (pattern.ends_with('*'), start.len()) {
            _ if is_url && !start.is_empty() => found(meant, format!("https://evil.test/{inner}")),
            (true, _) => found(meant, format!("{filler}{inner}.evil.test")),
            (false, 2) if delimiter == '@' => found(meant, format!("x@evil{inner}")),
            (false, 2) => found(meant, format!("evil{inner}")),
            _ => None,
        };
    }
    let is_path =
        has_word(name, &["path", "file", "filename", "filepath", "dir", "directory", "folder"]);
    if holder != Some(Var::Principal)
        && (is_path || pattern.starts_with(['/', '~']) || pattern.starts_with("./"))
        && let Some((folder, rest)) = pattern.split_once('*')
        && folder.contains('/')
        && folder != "/"
        && !folder.contains("..")
    {
        let slash = if folder.ends_with('/') { "" } else { "/" };
        return found(Looseness::Path, format!("{folder}{slash}../secret{rest}"));
    }
    let is_list =
        has_word(name, &["group", "role", "scope", "scp", "team", "permission", "entitlement"]);
    let is_word =
        inner.starts_with(char::is_alphanumeric) && ends_with_word(inner) && !inner.contains('*');
    if is_list && is_word && pattern.starts_with('*') && pattern.ends_with('*') {
        return found(Looseness::Name(inner.to_owned()), format!("not-{inner}"));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loose_pattern_gives_a_string_that_slips_through() {
        for (name, pattern, expected) in [
            ("url", "https://a.example.com*", Some("https://a.example.com.evil.test/")),
            ("url", "https://*.example.com/*", Some("https://evil.test/.example.com/")),
            ("url", "http://localhost:*", Some("http://localhost:@evil.test")),
            ("url", "*.example.com", Some("https://evil.test/.example.com")),
            ("host", "*example.com", Some("evilexample.com")),
            ("email", "*example.com", Some("x@evilexample.com")),
            ("email", "*@example.com*", Some("x@example.com.evil.test")),
            ("path", "/srv/*.log", Some("/srv/../secret.log")),
            ("command", "git status*", Some("git status; rm -rf ~")),
            ("cognito:groups", "*admin*", Some("not-admin")),
            ("url", "https://a.example.com/*", None),
            ("url", "https://*", None),
            ("host", "*.example.com", None),
            ("email", "*@example.com", None),
            ("path", "/*", None),
            ("path", "*.md", None),
            ("groups", "*,admin,*", None),
            ("role", "admin-*", None),
            ("title", "*draft*", None),
        ] {
            let found = bypass(pattern, name, Some(Var::Context));
            assert_eq!(found.map(|it| it.value).as_deref(), expected, "{name} like {pattern}");
        }
    }
}
