//! The file that `--accept` names, and the ids that it has to hold.

use std::collections::BTreeSet;

use precedent_base::model::Cause;

/// The ids that a change approves.
#[derive(Debug, Default)]
pub(crate) struct Approvals {
    /// Those that the change adds to the file.
    added: BTreeSet<String>,
    /// Those that the old version's file already held. They approve nothing a second time.
    spent: BTreeSet<String>,
}

impl Approvals {
    /// Takes the file's text in the new version and in the old one.
    pub(crate) fn new(new: &str, old: &str) -> Self {
        let spent = ids(old);
        Self { added: &ids(new) - &spent, spent }
    }

    /// The id that approves an edit to one project, and whether an earlier id for it is spent.
    /// Going on to a new id lets the same access be approved a second time.
    pub(crate) fn id_for(&self, project: &str, edit: &str) -> (String, bool) {
        let (mut id, mut is_renewed) = (Cause::digest(&[project, edit]), false);
        while self.spent.contains(&id) {
            (id, is_renewed) = (Cause::digest(&[id]), true);
        }
        (id, is_renewed)
    }

    pub(crate) fn added(&self) -> &BTreeSet<String> {
        &self.added
    }
}

/// The ids that start a line. In a pull request's description, one may be an item of a list, or code.
fn ids(text: &str) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    for line in text.split(['\n', '\r']).map(str::trim_start) {
        let after_number = line.trim_start_matches(|it: char| it.is_ascii_digit());
        let item = after_number.strip_prefix(['.', ')']).filter(|_| !starts_with_id(line));
        let item = item.unwrap_or(line).trim_start_matches([' ', '\t', '-', '*', '+', '`']);
        if starts_with_id(item) {
            ids.insert(item[..Cause::ID_DIGITS].to_owned());
        }
    }
    ids
}

fn starts_with_id(text: &str) -> bool {
    let word = text.split(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default();
    word.len() == Cause::ID_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_counts_only_at_the_start_of_a_line() {
        let counts = |line: &str, id: &str| ids(&line.replace("ID", id)).contains(id);
        for id in ["0123456789abcdef", "0123456789012345"] {
            for line in ["ID", "ID. why\r\n", "- `ID`: why", "  12. ID ok", "3) ID", "+ ID"] {
                assert!(counts(line, id), "{line}");
            }
            for line in ["# ID", "not ID", "> ID", "- [ ] ID", "IDa", "1ID"] {
                assert!(!counts(line, id), "{line}");
            }
        }
    }
}
