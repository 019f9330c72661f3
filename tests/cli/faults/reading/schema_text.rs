//! Faults in the parser of schema text.

use super::catalogue::ReadingFault;
use super::tokens::{Comments, Tokens, is_word};

const KEYWORDS: [&str; 8] =
    ["namespace", "entity", "action", "type", "tags", "enum", "appliesTo", "attributes"];

/// The text from which the official parser reads what the faulty one reads from `text`.
pub fn rewrite(faults: &[ReadingFault], text: &str) -> Result<String, String> {
    if faults.is_empty() {
        return Ok(text.to_owned());
    }
    let mut tokens = Tokens::new(text, Comments::OFFICIAL);
    // Backwards, so that an edit moves no token that is still to be seen.
    for index in (0..tokens.0.len()).rev() {
        let (token, next) = (tokens.at(index), tokens.at(index + 1));
        if faults.contains(&ReadingFault::SchemaKeywordRefusedAsAttribute)
            && KEYWORDS.contains(&token)
            && matches!(next, ":" | "?")
        {
            return Err(format!("expected an attribute name, found keyword `{token}`"));
        }
        if faults.contains(&ReadingFault::SchemaListTrailingCommaRefused)
            && (is_word(token) || token.starts_with('"'))
            && (next, tokens.at(index + 2)) == (",", "]")
        {
            return Err("expected a name after `,`, found `]`".to_owned());
        }
        if faults.contains(&ReadingFault::SharedDeclarationAppliesToFirstName)
            && token == "entity"
            && is_word(next)
        {
            declare_later_names_bare(&mut tokens, index + 2);
        }
    }
    Ok(tokens.join())
}

/// Moves each `, Name` from `start` on to a declaration of its own.
fn declare_later_names_bare(tokens: &mut Tokens, start: usize) {
    while tokens.at(start) == "," && is_word(tokens.at(start + 1)) {
        let declaration = format!("; entity {}", tokens.at(start + 1));
        let Some(end) = tokens.0[start..].iter_mut().find(|token| token.text == ";") else {
            return;
        };
        end.space.push_str(&declaration);
        tokens.0.drain(start..start + 2);
    }
}
