//! Faults in the lexer and parser of policy text.

use super::catalogue::ReadingFault;
use super::tokens::{Comments, Tokens, is_word};

/// The text from which the official parser reads what the faulty one reads from `text`.
pub fn rewrite(faults: &[ReadingFault], text: &str) -> Result<String, String> {
    if faults.is_empty() {
        return Ok(text.to_owned());
    }
    let mut comments = Comments::OFFICIAL;
    comments.blocks = faults.contains(&ReadingFault::BlockCommentsAccepted);
    if faults.contains(&ReadingFault::CommentRunsPastCarriageReturn) {
        comments.line_ends = &['\n'];
    }
    let mut tokens = Tokens::new(text, comments);
    for token in &mut tokens.0 {
        if token.text.starts_with('"') {
            token.text = string(faults, &token.text);
        } else if token.text.starts_with(|c: char| c.is_ascii_digit()) {
            token.text = integer(faults, &token.text)?;
        }
    }
    if faults.contains(&ReadingFault::AnnotationNeedsValue) {
        refuse_bare_annotations(&tokens)?;
    }
    if faults.contains(&ReadingFault::RepeatedAnnotationAccepted) {
        drop_repeated_annotations(&mut tokens);
    }
    if faults.contains(&ReadingFault::SlotAfterIsRefused) {
        refuse_slots_after_is(&tokens)?;
    }
    Ok(tokens.join())
}

fn integer(faults: &[ReadingFault], digits: &str) -> Result<String, String> {
    if faults.contains(&ReadingFault::LeadingZeroIsOctal) && digits.starts_with('0') {
        return match u64::from_str_radix(digits, 8) {
            Ok(value) => Ok(value.to_string()),
            Err(_) => Err(format!("invalid integer literal `{digits}`")),
        };
    }
    if faults.contains(&ReadingFault::LeastIntegerRefused)
        && digits.parse() == Ok(i64::MIN.unsigned_abs())
    {
        return Err(format!("integer literal `{digits}` is too large"));
    }
    Ok(digits.to_owned())
}

fn string(faults: &[ReadingFault], mut rest: &str) -> String {
    let mut text = String::new();
    while let Some((before, escape)) = rest.split_once('\\') {
        text.push_str(before);
        if let Some((character, after)) = misread_escape(faults, escape) {
            text.extend(character.escape_unicode());
            rest = after;
        } else {
            let mut characters = escape.chars();
            text.push('\\');
            text.extend(characters.next());
            rest = characters.as_str();
        }
    }
    text + rest
}

/// Takes what follows a backslash, and gives the wrong character and the text after it.
fn misread_escape<'a>(faults: &[ReadingFault], escape: &'a str) -> Option<(char, &'a str)> {
    if faults.contains(&ReadingFault::HighHexEscapeAccepted)
        && let Some(rest) = escape.strip_prefix('x')
    {
        let (digits, after) = rest.split_at_checked(2)?;
        let character = hexadecimal(digits)?;
        if !character.is_ascii() {
            return Some((character, after));
        }
    }
    if faults.contains(&ReadingFault::UnicodeEscapeCutTo16Bits) {
        let (digits, after) = escape.strip_prefix("u{")?.split_once('}')?;
        let code = u32::from(hexadecimal(digits)?);
        if code > 0xFFFF {
            let cut = char::from_u32(code & 0xFFFF).unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((cut, after));
        }
    }
    None
}

fn hexadecimal(digits: &str) -> Option<char> {
    if digits.starts_with(['+', '_']) {
        return None;
    }
    let digits = digits.replace('_', "");
    if digits.len() > 6 {
        return None;
    }
    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
}

/// The index after the annotation that starts at `start`, if a well-formed one does.
fn annotation_end(tokens: &Tokens, start: usize) -> Option<usize> {
    if tokens.at(start) != "@" || !is_word(tokens.at(start + 1)) {
        return None;
    }
    if tokens.at(start + 2) != "(" {
        return Some(start + 2);
    }
    if tokens.at(start + 3).starts_with('"') && tokens.at(start + 4) == ")" {
        return Some(start + 5);
    }
    None
}

fn refuse_bare_annotations(tokens: &Tokens) -> Result<(), String> {
    for index in 0..tokens.0.len() {
        if annotation_end(tokens, index) == Some(index + 2) {
            return Err(format!("expected `(` after annotation `{}`", tokens.at(index + 1)));
        }
    }
    Ok(())
}

fn drop_repeated_annotations(tokens: &mut Tokens) {
    for start in (0..tokens.0.len()).rev() {
        let Some(end) = annotation_end(tokens, start) else { continue };
        let mut later = end;
        while let Some(next) = annotation_end(tokens, later) {
            if tokens.at(later + 1) == tokens.at(start + 1) {
                tokens.0.drain(start..end);
                break;
            }
            later = next;
        }
    }
}

fn refuse_slots_after_is(tokens: &Tokens) -> Result<(), String> {
    for index in 0..tokens.0.len() {
        if tokens.at(index) != "is" {
            continue;
        }
        let mut after = index + 2;
        while tokens.at(after) == "::" {
            after += 2;
        }
        if tokens.at(after) == "in" && tokens.at(after + 1) == "?" {
            return Err(format!("expected an entity, found slot `?{}`", tokens.at(after + 2)));
        }
    }
    Ok(())
}
