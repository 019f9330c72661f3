//! Reads a document's structure, and collects all that is wrong with it instead of stopping.

use foldhash::HashSet;

use super::diagnostic::ErrorList;
use super::{Category, Code, Diagnostic, Kind, Node, nearest};

/// Looking for the nearest name is slow, and nobody reads further than this.
pub const MOST_SUGGESTIONS: usize = 100;
const MOST_REPORTED: usize = 1_000;

/// The errors and warnings found so far in one kind of input.
#[derive(Clone, Debug)]
pub struct Problems {
    category: Category,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

/// The entries of a mapping with a fixed set of keys.
#[derive(Debug)]
pub struct Fields<'d> {
    pub node: Node<'d>,
    pub pairs: Vec<(Node<'d>, Node<'d>)>,
    /// The known keys that were suggested for a typo, so that they are not also reported as
    /// missing.
    misspelt: Vec<&'static str>,
}

impl Problems {
    pub fn new(category: Category) -> Self {
        Self { category, errors: Vec::new(), warnings: Vec::new() }
    }

    pub fn error(&mut self, at: Node<'_>, code: Code, message: impl Into<String>) {
        self.errors.push(
            Diagnostic::new(self.category, code, message).over(&at.document.source, at.span()),
        );
    }

    /// Reports an error, for use as the failed result of a reader.
    pub fn fail<T>(&mut self, at: Node<'_>, code: Code, message: impl Into<String>) -> Option<T> {
        self.error(at, code, message);
        None
    }

    pub fn fail_with_help<T>(
        &mut self,
        at: Node<'_>,
        code: Code,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Option<T> {
        self.error(at, code, message);
        self.help(help);
        None
    }

    pub fn warn(&mut self, at: Node<'_>, code: Code, message: impl Into<String>) {
        self.warnings.push(
            Diagnostic::warning(self.category, code, message).over(&at.document.source, at.span()),
        );
    }

    /// Adds advice to the last error.
    pub fn help(&mut self, help: impl Into<String>) {
        if let Some(last) = self.errors.last_mut() {
            last.help = Some(help.into());
        }
    }

    /// Adds the nearest candidate, if one is near, to the last error.
    pub fn suggest<T: AsRef<str>>(
        &mut self,
        written: &str,
        candidates: impl IntoIterator<Item = T>,
    ) {
        if self.errors.len() <= MOST_SUGGESTIONS
            && let Some(last) = self.errors.last_mut()
        {
            last.suggest(written, candidates);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.errors.extend(other.errors);
        self.warnings.extend(other.warnings);
    }

    /// Keeps the errors of a failed step.
    pub fn keep<T>(&mut self, result: Result<T, impl Into<ErrorList>>) -> Option<T> {
        result.map_err(|errors| self.errors.extend(errors.into())).ok()
    }

    /// Like `keep`, for a step whose error is only a message.
    pub fn keep_at<T>(&mut self, at: Node<'_>, code: Code, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.error(at, code, message)).ok()
    }

    /// The value, if nothing was wrong. Errors come in the order of the files, each once.
    pub fn finish<T>(mut self, value: Option<T>) -> Result<T, ErrorList> {
        let mut seen = HashSet::default();
        self.errors.retain(|error| seen.insert(error.clone()));
        self.errors.sort_by(|a, b| (&a.file, &a.place).cmp(&(&b.file, &b.place)));
        if let more @ 1.. = self.errors.len().saturating_sub(MOST_REPORTED) {
            self.errors.truncate(MOST_REPORTED);
            self.errors.push(Diagnostic::new(
                self.category,
                Code::MoreErrors,
                format!("… and {more} more errors"),
            ));
        }
        ErrorList::check(self.errors)?;
        Ok(value.ok_or_else(|| unexplained(self.category))?)
    }

    /// The errors in the order in which they were found, for a step that is known to have failed.
    pub fn into_errors(self) -> ErrorList {
        ErrorList::check(self.errors).err().unwrap_or_else(|| unexplained(self.category).into())
    }

    /// `what` starts the message, as in "the file has more entities".
    pub fn past_limit<T>(&mut self, at: Node<'_>, what: &str, limit: usize) -> Option<T> {
        self.fail(at, Code::LimitExceeded, format!("{what} than the limit of {limit}"))
    }

    pub fn wrong_type<T>(&mut self, node: Node<'_>, what: &str, wanted: &str) -> Option<T> {
        self.fail(
            node,
            Code::WrongType,
            format!("{what} must be {wanted}, but is {}", node.describe()),
        )
    }

    pub fn text<'d>(&mut self, node: Node<'d>, what: &str) -> Option<&'d str> {
        node.string().or_else(|| self.wrong_type(node, what, "a string"))
    }

    pub fn boolean(&mut self, node: Node<'_>, what: &str) -> Option<bool> {
        match node.raw_text().parse() {
            Ok(value) if node.is_plain() => Some(value),
            _ => self.wrong_type(node, what, "`true` or `false`"),
        }
    }

    /// The value that goes with whichever of two words the node is.
    pub fn either<T>(&mut self, node: Node<'_>, what: &str, choices: [(&str, T); 2]) -> Option<T> {
        let [first, second] = [choices[0].0, choices[1].0];
        let Some((_, value)) = choices.into_iter().find(|(word, _)| *word == node.raw_text())
        else {
            let message = format!("{what} must be `{first}` or `{second}`");
            return self.fail(node, Code::ValueInvalid, message);
        };
        Some(value)
    }

    /// The items of the list under a key that may be left out.
    pub fn optional_list<'d>(&mut self, fields: &Fields<'d>, key: &str) -> Vec<Node<'d>> {
        let Some(list) = fields.get(key) else { return Vec::new() };
        self.list(list, &format!("`{key}`")).unwrap_or_default()
    }

    /// The entries of the mapping under a key that may be left out.
    pub fn optional_pairs<'d>(
        &mut self,
        fields: &Fields<'d>,
        key: &str,
    ) -> Vec<(Node<'d>, Node<'d>)> {
        let Some(mapping) = fields.get(key) else { return Vec::new() };
        self.pairs(mapping, &format!("`{key}`")).unwrap_or_default()
    }

    pub fn list<'d>(&mut self, node: Node<'d>, what: &str) -> Option<Vec<Node<'d>>> {
        if node.kind() != Kind::List {
            return self.wrong_type(node, what, "a list");
        }
        Some(node.items().collect())
    }

    /// Reads every item of a list, and fails if any fails.
    pub fn each<'d, T>(
        &mut self,
        node: Node<'d>,
        what: &str,
        mut read: impl FnMut(&mut Self, Node<'d>) -> Option<T>,
    ) -> Option<Vec<T>> {
        let items: Vec<_> =
            self.list(node, what)?.into_iter().map(|item| read(self, item)).collect();
        items.into_iter().collect()
    }

    /// A mapping's keys and values, with YAML's merge keys applied.
    pub fn pairs<'d>(&mut self, node: Node<'d>, what: &str) -> Option<Vec<(Node<'d>, Node<'d>)>> {
        if node.kind() != Kind::Map {
            return self.wrong_type(
                node,
                what,
                if node.document.is_json { "an object" } else { "a mapping" },
            );
        }
        let (mut pairs, mut merged) = (Vec::new(), Vec::new());
        let mut seen = HashSet::default();
        for (key, value) in node.pairs() {
            if matches!(key.kind(), Kind::List | Kind::Map) {
                self.wrong_type::<()>(key, "a key", "a string");
            } else if value.is_unwritten() && key.is_stray_key() {
                self.error(
                    key,
                    Code::StrayKey,
                    "this entry has no `:`; a comma may have split a value",
                );
                self.help("put quotes around a value that holds a comma");
            } else if !seen.insert(key.raw_text()) {
                self.error(
                    key,
                    Code::DuplicateKey,
                    format!("the key `{}` is given twice", key.raw_text()),
                );
            } else if key.is_plain() && key.raw_text() == "<<" {
                merged =
                    if value.kind() == Kind::List { value.items().collect() } else { vec![value] };
            } else {
                pairs.push((key, value));
            }
        }
        for base in merged {
            let inherited = self.pairs(base, "what `<<` merges").unwrap_or_default();
            pairs.extend(inherited.into_iter().filter(|(key, _)| seen.insert(key.raw_text())));
        }
        Some(pairs)
    }

    pub fn fields<'d>(
        &mut self,
        node: Node<'d>,
        what: &str,
        known: &[&'static str],
    ) -> Option<Fields<'d>> {
        self.fields_but(node, what, known, |_| false)
    }

    /// Like `fields`, but keys for which `tolerated` holds are no error.
    pub fn fields_but<'d>(
        &mut self,
        node: Node<'d>,
        what: &str,
        known: &[&'static str],
        tolerated: impl Fn(&str) -> bool,
    ) -> Option<Fields<'d>> {
        let pairs = self.pairs(node, what)?;
        let mut misspelt = Vec::new();
        for (key, _) in &pairs {
            let name = key.raw_text();
            if !known.contains(&name) && !tolerated(name) {
                self.error(*key, Code::UnknownKey, format!("unknown key `{name}` in {what}"));
                let meant = nearest(name, known.iter().copied());
                self.help(match meant {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => format!("the keys are `{}`", known.join("`, `")),
                });
                misspelt.extend(meant);
            }
        }
        Some(Fields { node, pairs, misspelt })
    }

    pub fn required<'d>(&mut self, fields: &Fields<'d>, key: &str) -> Option<Node<'d>> {
        let value = fields.get(key);
        if value.is_none() && !fields.misspelt.contains(&key) {
            self.error(fields.node, Code::MissingKey, format!("`{key}` is missing"));
        }
        value
    }

    pub fn required_text<'d>(&mut self, fields: &Fields<'d>, key: &str) -> Option<&'d str> {
        let node = self.required(fields, key)?;
        node.string().or_else(|| self.wrong_type(node, &format!("`{key}`"), "a string"))
    }
}

impl<'d> Node<'d> {
    /// A mapping's keys and values, with YAML's merge keys applied. Malformed entries are skipped.
    pub fn merged_pairs(self) -> Vec<(Self, Self)> {
        Problems::new(Category::Load).pairs(self, "").unwrap_or_default()
    }
}

impl<'d> Fields<'d> {
    /// The value under a key, even a null, so that an empty key is not mistaken for a missing one.
    pub fn get(&self, key: &str) -> Option<Node<'d>> {
        self.pair(key).map(|(_, value)| value)
    }

    pub fn pair(&self, key: &str) -> Option<(Node<'d>, Node<'d>)> {
        self.pairs.iter().copied().find(|(name, _)| name.raw_text() == key)
    }
}

fn unexplained(category: Category) -> Diagnostic {
    Diagnostic::new(category, Code::ValueInvalid, "the input cannot be read")
}
