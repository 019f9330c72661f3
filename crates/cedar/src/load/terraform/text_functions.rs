//! Terraform's functions on strings.

use precedent_base::input::limits;
use regex::{Captures, Regex};

use super::value::{
    Cause, Outcome, Text, Value, derived_name, invalid, marked, pieces, starts_policy, unsupported,
};

/// `replace` assumes that no unknown value contains a search text of at least this length.
const SHORTEST_PLACEHOLDER: usize = 4;

pub fn call(name: &str, arguments: &[Value]) -> Outcome {
    match (name, arguments) {
        ("join", [separator, lists @ ..]) => return join(separator, lists),
        ("format", [pattern, values @ ..]) => return format(pattern, values),
        ("formatlist", [pattern, values @ ..]) => return format_list(pattern, values),
        ("replace", [text, search, replacement]) => return replace(text, search, replacement),
        // No value that a deployment makes starts or ends with white space.
        ("trimspace" | "chomp", [text]) => {
            let text = text.to_text()?;
            let rest = if name == "chomp" {
                text.text.trim_end_matches(['\r', '\n'])
            } else {
                text.text.trim()
            };
            return Ok(text.changed(rest));
        }
        _ => {}
    }
    let known = |index: usize| match arguments.get(index) {
        Some(argument) => argument.known_text(),
        None => invalid(format!("`{name}` needs more arguments")),
    };
    let changed = |text: &str| Ok(arguments[0].to_text()?.changed(text));
    match name {
        "lower" => changed(&known(0)?.to_lowercase()),
        "upper" => changed(&known(0)?.to_uppercase()),
        "title" => changed(&title(&known(0)?)),
        "trim" => {
            let (text, letters) = (known(0)?, known(1)?);
            changed(text.trim_matches(|letter| letters.contains(letter)))
        }
        "trimprefix" => changed(known(0)?.strip_prefix(&*known(1)?).unwrap_or(&known(0)?)),
        "trimsuffix" => changed(known(0)?.strip_suffix(&*known(1)?).unwrap_or(&known(0)?)),
        "basename" => changed(known(0)?.trim_end_matches('/').rsplit('/').next().unwrap_or(".")),
        "dirname" => changed(known(0)?.rsplit_once('/').map_or(".", |(folder, _)| folder)),
        "startswith" => Ok(Value::Bool(known(0)?.starts_with(&*known(1)?))),
        "endswith" => Ok(Value::Bool(known(0)?.ends_with(&*known(1)?))),
        "strcontains" => Ok(Value::Bool(known(0)?.contains(&*known(1)?))),
        "substr" if arguments.len() == 3 => {
            let letters: Vec<char> = known(0)?.chars().collect();
            let (offset, length) = (arguments[1].to_number()?, arguments[2].to_number()?);
            let start = if offset < 0.0 { letters.len() as f64 + offset } else { offset };
            let length = if length < 0.0 { usize::MAX } else { length as usize };
            changed(&letters.iter().skip(start as usize).take(length).collect::<String>())
        }
        "indent" if arguments.len() == 2 => {
            let (width, text) = (arguments[0].to_index()?, arguments[1].to_text()?);
            require_room(width.saturating_mul(text.text.lines().count() + 1))?;
            Ok(text.changed(text.text.replace('\n', &format!("\n{}", " ".repeat(width)))))
        }
        "split" if arguments.len() == 2 => {
            let (separator, whole, text) = (known(0)?, known(1)?, arguments[1].to_text()?);
            let parts =
                whole.split(&*separator).filter(|it| !separator.is_empty() || !it.is_empty());
            Ok(Value::list(parts.map(|part| text.changed(part))))
        }
        "regex" | "regexall" if arguments.len() == 2 => {
            let (pattern, whole, text) = (regex(&known(0)?)?, known(1)?, arguments[1].to_text()?);
            let mut found = pattern.captures_iter(&whole).map(|it| captured(&pattern, &it, &text));
            if name == "regexall" {
                return Ok(Value::list(found));
            }
            found.next().map_or_else(|| invalid("the pattern does not match"), Ok)
        }
        _ => unsupported(format!(
            "the function `{name}` is not supported, or not with these arguments"
        )),
    }
}

fn require_room(bytes: usize) -> Outcome<()> {
    if bytes <= limits::BUILT_TEXT_BYTES {
        return Ok(());
    }
    let limit = limits::BUILT_TEXT_BYTES >> 20;
    Err(Cause::PastLimit(format!("this makes more text than the limit of {limit} MiB")).into())
}

fn title(text: &str) -> String {
    let (mut result, mut starts_word) = (String::new(), true);
    for letter in text.chars() {
        if starts_word {
            result.extend(letter.to_uppercase())
        } else {
            result.push(letter)
        }
        starts_word = !letter.is_alphanumeric() && letter != '_';
    }
    result
}

/// A string with the origin of its first part that holds a policy.
fn assembled(text: String, parts: &[Text]) -> Value {
    match parts.iter().find(|part| starts_policy(&part.text)) {
        Some(part) => part.changed(text),
        None => Value::text(text),
    }
}

fn join(separator: &Value, lists: &[Value]) -> Outcome {
    let (separator, mut parts) = (separator.to_text()?.text, Vec::new());
    for list in lists {
        for item in list.items()? {
            parts.push(item.to_text()?);
        }
    }
    require_room(separator.len().saturating_mul(parts.len()))?;
    let texts: Vec<&str> = parts.iter().map(|part| &*part.text).collect();
    Ok(assembled(texts.join(&separator), &parts))
}

fn format(pattern: &Value, values: &[Value]) -> Outcome {
    let (whole, mut parts) = (pattern.known_text()?, vec![pattern.to_text()?]);
    let (mut letters, mut values, mut text) = (whole.chars(), values.iter(), String::new());
    while let Some(letter) = letters.next() {
        if letter != '%' {
            text.push(letter);
            continue;
        }
        let verb = letters.next();
        if verb == Some('%') {
            text.push('%');
            continue;
        }
        let Some(value) = values.next() else { return invalid("`format` needs more arguments") };
        let part = value.to_text()?;
        match verb {
            Some('s' | 'v' | 'd' | 't') => text += &part.text,
            Some('q') => text += &serde_json::Value::from(&*part.text).to_string(),
            _ => return unsupported("only `%s`, `%v`, `%d`, `%t` and `%q` are known to `format`"),
        }
        parts.push(part);
    }
    Ok(assembled(text, &parts))
}

fn format_list(pattern: &Value, values: &[Value]) -> Outcome {
    let mut length = 1;
    for value in values {
        if let Value::List(_) | Value::Set(_) | Value::Unknown(_) = value {
            length = value.items()?.len();
        }
    }
    let repeated = values.iter().filter(|it| it.items().is_err()).chain([pattern]).map(Value::size);
    require_room(repeated.sum::<usize>().saturating_mul(length))?;
    let mut texts = Vec::new();
    for index in 0..length {
        let row = values.iter().map(|value| match value.items() {
            Ok(items) if items.len() == length => Ok(items[index].clone()),
            Ok(_) => invalid("the lists of `formatlist` differ in length"),
            Err(_) => Ok(value.clone()),
        });
        texts.push(format(pattern, &row.collect::<Outcome<Vec<_>>>()?)?);
    }
    Ok(Value::list(texts))
}

fn replace(subject: &Value, search: &Value, replacement: &Value) -> Outcome {
    let (text, search, new) =
        (subject.to_text()?, search.known_text()?, replacement.to_text()?.text);
    if let Some(pattern) = search.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        let (pattern, whole) = (regex(pattern)?, subject.known_text()?);
        let copied = new.matches('$').count().saturating_mul(whole.len());
        require_room(
            pattern.find_iter(&whole).count().saturating_mul(new.len()).saturating_add(copied),
        )?;
        return Ok(text.changed(pattern.replace_all(&whole, &*new)));
    }
    require_room(text.text.matches(&*search).count().saturating_mul(new.len()))?;
    let mut result = String::new();
    for (index, piece) in pieces(&text.text).enumerate() {
        if index % 2 == 0 {
            result += &piece.replace(&*search, &new);
        } else if search.len() >= SHORTEST_PLACEHOLDER {
            result += &marked(piece);
        } else {
            result += &marked(&derived_name(piece, &format!("replace {search:?} {new:?}")));
        }
    }
    Ok(text.changed(result))
}

fn regex(pattern: &str) -> Outcome<Regex> {
    Regex::new(pattern).or_else(|_| unsupported("this regular expression cannot be read"))
}

/// The whole match, or a list of its groups, or a map of them if they have names.
fn captured(pattern: &Regex, captures: &Captures<'_>, subject: &Text) -> Value {
    let value = |group: Option<regex::Match<'_>>| {
        group.map_or(Value::Null, |it| subject.changed(it.as_str()))
    };
    let names: Vec<&str> = pattern.capture_names().flatten().collect();
    if !names.is_empty() {
        return Value::map(
            names.into_iter().map(|name| (name.to_owned(), value(captures.name(name)))),
        );
    }
    if captures.len() == 1 {
        value(captures.get(0))
    } else {
        Value::list(captures.iter().skip(1).map(value))
    }
}
