//! Splits policy or schema text, valid or not, so that it can be edited and joined again.

/// What a lexer takes for a comment.
#[derive(Clone, Copy, Debug)]
pub struct Comments {
    pub line_ends: &'static [char],
    pub blocks: bool,
}

impl Comments {
    pub const OFFICIAL: Self = Self { line_ends: &['\n', '\r'], blocks: false };

    /// The length of the comment with which `text` starts.
    fn length(self, text: &str) -> Option<usize> {
        if text.starts_with("//") {
            return Some(text.find(self.line_ends).unwrap_or(text.len()));
        }
        if self.blocks {
            return Some(text.strip_prefix("/*")?.find("*/")? + "/**/".len());
        }
        None
    }
}

#[derive(Debug)]
pub struct Token {
    /// The white space before the token, with a blank for each comment.
    pub space: String,
    pub text: String,
}

#[derive(Debug)]
pub struct Tokens(pub Vec<Token>);

impl Tokens {
    pub fn new(mut rest: &str, comments: Comments) -> Self {
        let mut tokens = Vec::new();
        let mut space = String::new();
        while let Some(first) = rest.chars().next() {
            if let Some(length) = comments.length(rest) {
                space.push(' ');
                rest = &rest[length..];
            } else if first.is_whitespace() {
                space.push(first);
                rest = &rest[first.len_utf8()..];
            } else {
                let (text, after) = rest.split_at(token_length(first, rest));
                tokens.push(Token { space: std::mem::take(&mut space), text: text.to_owned() });
                rest = after;
            }
        }
        Self(tokens)
    }

    /// The text of a token, which is empty past the end.
    pub fn at(&self, index: usize) -> &str {
        self.0.get(index).map_or("", |token| &token.text)
    }

    pub fn join(&self) -> String {
        self.0.iter().flat_map(|token| [token.space.as_str(), token.text.as_str()]).collect()
    }
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

fn token_length(first: char, text: &str) -> usize {
    let end = if first == '"' {
        string_end(text)
    } else if first.is_ascii_digit() {
        text.find(|c: char| !c.is_ascii_digit())
    } else if is_word(text) {
        text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
    } else if text.starts_with("::") {
        Some(2)
    } else {
        Some(first.len_utf8())
    };
    end.unwrap_or(text.len())
}

fn string_end(text: &str) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    while let Some((index, character)) = characters.next() {
        if character == '"' {
            return Some(index + 1);
        }
        if character == '\\' {
            characters.next();
        }
    }
    None
}
