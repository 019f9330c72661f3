//! The comments that belong to one piece of a file, such as a policy.

use super::{Source, Span};

/// A comment that has its line to itself.
#[derive(Clone, Debug)]
pub struct Comment {
    /// The comment marker, such as `#`.
    pub mark: &'static str,
    pub text: String,
    /// Where the mark is.
    pub offset: usize,
    /// The text that it is about.
    pub subject: Span,
}

/// The comment lines directly above a span, then those inside it.
pub fn around(source: &Source, span: Span, mark: &'static str) -> Vec<Comment> {
    let comment = |start: usize, line: &str| {
        let unindented = line.trim_start();
        let text = unindented.strip_prefix(mark)?.trim().to_owned();
        Some(Comment { mark, text, offset: start + line.len() - unindented.len(), subject: span })
    };
    let mut comments = Vec::new();
    // An item of a YAML list starts after its dash.
    let before = source.text[..span.start].trim_end_matches([' ', '\t', '-']);
    if before.ends_with('\n') {
        let mut start = before.len();
        for line in before.split_inclusive('\n').rev() {
            start -= line.len();
            let Some(found) = comment(start, line) else { break };
            comments.push(found);
        }
        comments.reverse();
    }
    let mut start = span.start;
    for line in source.slice(span).split_inclusive('\n') {
        comments.extend(comment(start, line));
        start += line.len();
    }
    comments
}

impl Comment {
    /// What follows `precedent: NAME`, if the comment is that directive.
    pub fn directive(&self, name: &str) -> Option<&str> {
        let rest = self.text.strip_prefix("precedent:")?.trim_start().strip_prefix(name)?;
        Some(rest.trim_start_matches([' ', ':', '-', '\t']))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blank_line_ends_the_comments_above() {
        let text = "# far\n\n# first\n  # second\n- a:\n  # inside\n  b: 1\n# after\n";
        let span = Span::new(text.find("a:").unwrap(), text.find("\n# after").unwrap());
        let found = around(&Source::new("", text.into()), span, "#");
        let texts: Vec<&str> = found.iter().map(|comment| &*comment.text).collect();
        assert_eq!(texts, ["first", "second", "inside"]);
        assert!(found.iter().all(|comment| text[comment.offset..].starts_with('#')));
    }
}
