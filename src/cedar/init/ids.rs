//! Ids for tests, which say what each is about.

use foldhash::HashSet;
use precedent_cedar::engine::Statement;
use precedent_cedar::formats::write::unused_id;

use super::nearness::stem;

const LONGEST_PART: usize = 40;
const LONGEST_PURPOSE: usize = 160;

/// The ids that a fixture has used.
#[derive(Debug, Default)]
pub(super) struct Ids(HashSet<String>);

impl Ids {
    pub(super) fn is_taken(&self, id: &str) -> bool {
        self.0.contains(id)
    }

    /// The id, with a number if it is taken.
    pub(super) fn unique(&mut self, wanted: &str) -> String {
        let id = unused_id(wanted, |id| self.is_taken(id));
        self.0.insert(id.clone());
        id
    }
}

/// A short name for the policy with this id, which comes from this statement.
pub(super) fn label(statement: &Statement, id: &str) -> String {
    match id.rsplit_once('#') {
        Some((_, "0")) if statement.goes_by_position => slug(&stem(&statement.source.path)),
        Some((_, position)) if statement.goes_by_position => {
            format!("{}-{}", slug(&stem(&statement.source.path)), slug(position))
        }
        _ => slug(id),
    }
}

/// What a policy's author says it is for: its description, or the comment just above it.
pub(super) fn purpose(statement: &Statement) -> Option<String> {
    let mut annotations = statement.template.annotations();
    let described = annotations.find(|(key, _)| {
        let key = key.to_string().to_lowercase();
        key.ends_with("description") || ["doc", "reason"].contains(&&*key)
    });
    let text = match described {
        Some((_, annotation)) => annotation.val.to_string(),
        None => comment_above(&statement.source.text[..statement.span.start]),
    };
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let sentence = text.split_inclusive(". ").next()?.trim();
    let is_prose = sentence.len() <= LONGEST_PURPOSE && sentence.contains(' ');
    if is_prose && !sentence.starts_with("precedent:") { Some(sentence.to_owned()) } else { None }
}

fn comment_above(before: &str) -> String {
    let lines = before.trim_end_matches([' ', '\t']).lines().rev().map(str::trim);
    let comments = lines.map_while(|line| line.strip_prefix("//"));
    let mut words: Vec<&str> = comments.filter(|it| it.contains(char::is_alphabetic)).collect();
    words.reverse();
    words.join(" ").trim_start_matches('/').to_owned()
}

/// Text as words joined by hyphens, cut short after a whole word.
pub(super) fn slug(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let mut slug = String::new();
    for word in words.filter(|word| !word.is_empty()) {
        if slug.is_empty() {
            slug += &word[..word.floor_char_boundary(LONGEST_PART)];
        } else if slug.len() + word.len() < LONGEST_PART {
            slug = format!("{slug}-{word}");
        } else {
            break;
        }
    }
    if slug.is_empty() { "unnamed".to_owned() } else { slug }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_makes_a_slug() {
        assert_eq!(slug("GET /users/{id}"), "GET-users-id");
        assert_eq!(slug("*"), "unnamed");
        assert_eq!(slug(&"é".repeat(30)), "é".repeat(20));
    }

    #[test]
    fn a_numbered_id_does_not_repeat_a_given_one() {
        let mut ids = Ids::default();
        assert_eq!(["a-2", "a", "a"].map(|id| ids.unique(id)), ["a-2", "a", "a-3"]);
    }
}
