//! The `like` operator.

use cedar_policy_core::ast::{Pattern, PatternElem};

use super::catalogue::Fault;

pub fn like(text: &str, pattern: &Pattern, fault: Option<Fault>) -> bool {
    if fault == Some(Fault::LikeNeverBacktracks) {
        return like_without_backtracking(text, pattern);
    }
    let text: Vec<char> = match fault {
        Some(Fault::LikeOnBytes) => text.bytes().map(char::from).collect(),
        _ => text.chars().collect(),
    };
    // `reached[n]` says whether the pattern so far can match the first `n` characters.
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    for element in pattern.iter() {
        let element = match (element, fault) {
            (PatternElem::Char('*'), Some(Fault::LikeEscapedStarIsWildcard)) => {
                &PatternElem::Wildcard
            }
            _ => element,
        };
        let mut next = vec![false; reached.len()];
        next[0] = reached[0] && *element == PatternElem::Wildcard;
        for (n, &found) in text.iter().enumerate() {
            next[n + 1] = match element {
                PatternElem::Wildcard => {
                    let stopped = found == '\n' && fault == Some(Fault::LikeWildcardStopsAtNewline);
                    reached[n + 1] || (next[n] && !stopped)
                }
                PatternElem::Char('.') if fault == Some(Fault::LikeDotMatchesAnything) => {
                    reached[n]
                }
                PatternElem::Char(wanted) => reached[n] && *wanted == found,
            };
        }
        reached = next;
    }
    reached[text.len()]
}

fn like_without_backtracking(text: &str, pattern: &Pattern) -> bool {
    let elements = pattern.get_elems();
    let mut rest = text;
    for (index, run) in elements.split(|element| *element == PatternElem::Wildcard).enumerate() {
        let literal: String = run
            .iter()
            .filter_map(|element| match element {
                PatternElem::Char(character) => Some(character),
                PatternElem::Wildcard => None,
            })
            .collect();
        match rest.split_once(&literal) {
            Some((skipped, after)) if index > 0 || skipped.is_empty() => rest = after,
            _ => return false,
        }
    }
    rest.is_empty() || elements.last() == Some(&PatternElem::Wildcard)
}
