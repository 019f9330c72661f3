//! A rough split of Cedar text into tokens, which is much quicker than parsing it.

use precedent_base::input::Span;

/// The tokens from an offset on, without white space and comments.
pub fn tokens(text: &str, from: usize) -> impl Iterator<Item = (Span, &str)> {
    let bytes = text.as_bytes();
    let run = move |start: usize, within: fn(&u8) -> bool| {
        start + bytes[start..].iter().take_while(|it| within(it)).count()
    };
    let mut at = from;
    std::iter::from_fn(move || {
        loop {
            let start = at;
            let first = text.get(start..)?.chars().next()?;
            at = match &bytes[start..] {
                [b'/', b'/', ..] => run(start, |byte| !matches!(byte, b'\n' | b'\r')),
                [b'"', ..] => {
                    let mut end = start + 1;
                    while bytes.get(end).is_some_and(|byte| *byte != b'"') {
                        end += if bytes[end] == b'\\' { 2 } else { 1 };
                    }
                    text.len().min(end + 1)
                }
                [b'|', b'|', ..]
                | [b'&', b'&', ..]
                | [b':', b':', ..]
                | [b'=' | b'!' | b'<' | b'>', b'=', ..] => start + 2,
                _ => run(start, |byte| byte.is_ascii_alphanumeric() || *byte == b'_')
                    .max(start + first.len_utf8()),
            };
            if !first.is_whitespace() && !text[start..].starts_with("//") {
                return Some((Span::new(start, at), &text[start..at]));
            }
        }
    })
}
