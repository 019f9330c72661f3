//! Terraform's functions on numbers and collections.

use std::sync::Arc;

use precedent_base::input::{Document, Source, limits};
use serde_json::Value as Json;

use super::text_functions;
use super::value::{Cause, Entries, Outcome, Value, invalid, unsupported};
use crate::load::json;

/// The most that Terraform's `range` gives.
const LONGEST_RANGE: usize = 1024;

pub fn call(name: &str, arguments: &[Value]) -> Outcome {
    let numbers = || arguments.iter().map(Value::to_number).collect::<Outcome<Vec<f64>>>();
    Ok(match (name, arguments) {
        ("sensitive" | "nonsensitive", [value])
        | (
            "tostring" | "tonumber" | "tobool" | "tolist" | "toset" | "tomap",
            [value @ Value::Null],
        ) => value.clone(),
        ("tostring", [value]) => Value::Text(value.to_text()?),
        ("tonumber", [value]) => Value::Number(value.to_number()?),
        ("tobool", [value]) => Value::Bool(value.to_bool()?),
        ("tolist", [list]) => Value::list(list.items()?.to_vec()),
        ("toset", [list]) => Value::set(list.items()?.to_vec())?,
        ("tomap", [map]) => Value::map(map.entries()?.clone()),

        ("abs", [number]) => Value::Number(number.to_number()?.abs()),
        ("floor", [number]) => Value::Number(number.to_number()?.floor()),
        ("ceil", [number]) => Value::Number(number.to_number()?.ceil()),
        ("min", [_, ..]) => Value::Number(numbers()?.into_iter().fold(f64::MAX, f64::min)),
        ("max", [_, ..]) => Value::Number(numbers()?.into_iter().fold(f64::MIN, f64::max)),
        ("range", [_, ..]) => range(&numbers()?)?,

        ("length", [text @ Value::Text(_)]) => count(text.known_text()?.chars().count()),
        ("length", [Value::Map(entries)]) => count(entries.len()),
        ("length", [list]) => count(list.items()?.len()),
        ("alltrue", [list]) => Value::Bool(!truths(list)?.contains(&false)),
        ("anytrue", [list]) => Value::Bool(truths(list)?.contains(&true)),
        ("contains", [list, value]) => Value::Bool(position(list.items()?, value)?.is_some()),
        ("index", [list, value]) => match position(list.items()?, value)? {
            Some(index) => count(index),
            None => return invalid("the list does not hold this value"),
        },
        ("element", [list, index]) => match list.items()? {
            [] => return invalid("`element` needs a list that is not empty"),
            items => items[index.to_index()? % items.len()].clone(),
        },
        ("one", [list]) => match list.items()? {
            [] => Value::Null,
            [only] => only.clone(),
            _ => return invalid("`one` needs a list of at most one item"),
        },
        ("slice", [list, start, end]) => {
            match list.items()?.get(start.to_index()?..end.to_index()?) {
                Some(items) => Value::list(items.to_vec()),
                None => return invalid("`slice` reaches outside the list"),
            }
        }
        ("concat", _) => Value::list(concat(arguments)?),
        ("flatten", [list]) => Value::list(flatten(list.items()?)?),
        ("reverse", [list]) => Value::list(list.items()?.iter().rev().cloned()),
        ("compact", [list]) => Value::list(without_blanks(list.items()?, usize::MAX)?),
        ("coalesce", _) => match without_blanks(arguments, 1)?.pop() {
            Some(first) => first,
            None => return invalid("every argument of `coalesce` is null or empty"),
        },
        ("coalescelist", [first, rest @ ..]) if first.items()?.is_empty() => call(name, rest)?,
        ("coalescelist", [first, ..]) => first.clone(),
        ("distinct", [list]) => {
            list.require_known()?;
            let mut seen = foldhash::HashSet::default();
            Value::list(list.items()?.iter().filter(|it| seen.insert(it.describe())).cloned())
        }
        ("sort", [list]) => {
            let mut texts =
                list.items()?.iter().map(Value::known_text).collect::<Outcome<Vec<_>>>()?;
            texts.sort();
            Value::list(texts.into_iter().map(Value::text))
        }
        ("setunion", _) => Value::set(concat(arguments)?)?,
        ("setsubtract" | "setintersection", [first, second]) => {
            second.require_known()?;
            let other: foldhash::HashSet<String> =
                second.items()?.iter().map(Value::describe).collect();
            let is_kept =
                |it: &&Value| other.contains(&it.describe()) == (name == "setintersection");
            first.require_known()?;
            Value::set(first.items()?.iter().filter(is_kept).cloned())?
        }
        ("setproduct", _) => product(arguments)?,

        ("keys", [map]) => Value::list(map.entries()?.keys().map(|key| Value::text(&**key))),
        ("values", [map]) => Value::list(map.entries()?.values().cloned()),
        ("lookup", [map, key, default @ ..]) => {
            match map.entries()?.get(&*key.known_text()?).or(default.first()) {
                Some(value) => value.clone(),
                None => return invalid("the map does not have this key"),
            }
        }
        ("merge", _) => {
            let mut merged = Entries::new();
            for map in arguments.iter().filter(|it| !matches!(it, Value::Null)) {
                merged.extend(map.entries()?.clone());
            }
            Value::map(merged)
        }
        ("zipmap", [keys, values]) => {
            let pairs = keys.items()?.iter().zip(values.items()?);
            let pairs =
                pairs.map(|(key, value)| Ok((key.known_text()?.to_string(), value.clone())));
            Value::map(pairs.collect::<Outcome<Vec<_>>>()?)
        }

        ("jsonencode", [value]) => {
            let text = value.to_json()?.to_string();
            Value::text(
                text.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
            )
        }
        ("jsondecode" | "yamldecode", [text]) => decode(name, text)?,
        _ => return text_functions::call(name, arguments),
    })
}

fn count(count: usize) -> Value {
    Value::Number(count as f64)
}

fn truths(list: &Value) -> Outcome<Vec<bool>> {
    list.items()?.iter().map(Value::to_bool).collect()
}

fn position(items: &[Value], value: &Value) -> Outcome<Option<usize>> {
    for (index, item) in items.iter().enumerate() {
        if item.equals(value)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

fn concat(lists: &[Value]) -> Outcome<Vec<Value>> {
    Ok(lists.iter().map(Value::items).collect::<Outcome<Vec<_>>>()?.concat())
}

fn flatten(items: &[Value]) -> Outcome<Vec<Value>> {
    let mut flat = Vec::new();
    for item in items {
        match item {
            // An unknown value may be a list.
            Value::List(_) | Value::Set(_) | Value::Unknown(_) | Value::Failed(_) => {
                flat.extend(flatten(item.items()?)?);
            }
            _ => flat.push(item.clone()),
        }
    }
    Ok(flat)
}

/// The first few values that are neither null nor the empty string.
fn without_blanks(values: &[Value], most: usize) -> Outcome<Vec<Value>> {
    let mut kept = Vec::new();
    for value in values {
        match value {
            _ if kept.len() == most => break,
            Value::Null => {}
            Value::Text(text) if text.text.is_empty() => {}
            Value::Unknown(name) => return Err(Cause::Unknown(name.clone()).into()),
            _ => kept.push(value.checked()?),
        }
    }
    Ok(kept)
}

fn range(numbers: &[f64]) -> Outcome {
    let (start, end) =
        if let [start, end, ..] = numbers { (*start, *end) } else { (0.0, numbers[0]) };
    let step = numbers.get(2).copied().unwrap_or(if start <= end { 1.0 } else { -1.0 });
    let length = ((end - start) / step).ceil();
    if !(0.0..=LONGEST_RANGE as f64).contains(&length) {
        return invalid(format!("`range` gives at most {LONGEST_RANGE} numbers"));
    }
    Ok(Value::list((0..length as usize).map(|index| Value::Number(start + step * index as f64))))
}

fn product(lists: &[Value]) -> Outcome {
    let mut rows = vec![Vec::new()];
    for list in lists {
        let items = list.items()?;
        if rows.len().saturating_mul(items.len()).saturating_mul(lists.len()) > limits::LIST_ITEMS {
            let limit = limits::LIST_ITEMS;
            let message = format!("`setproduct` makes more items than the limit of {limit}");
            return Err(Cause::PastLimit(message).into());
        }
        let longer =
            |row: &Vec<Value>, item: &Value| [&row[..], std::slice::from_ref(item)].concat();
        rows = rows.iter().flat_map(|row| items.iter().map(|item| longer(row, item))).collect();
    }
    Ok(Value::list(rows.into_iter().map(Value::list)))
}

fn decode(name: &str, value: &Value) -> Outcome {
    let text = value.to_text()?;
    let decoded: Option<Json> = if name == "jsondecode" {
        serde_json::from_str(&text.text).ok()
    } else {
        let document = Document::yaml(&Arc::new(Source::new("", text.text.to_string())));
        document.ok().and_then(|document| json::of_valid(document.root()))
    };
    match decoded {
        Some(json) if !matches!(value, Value::Unknown(_)) => {
            Ok(Value::from_json(&json, text.origin.as_ref()))
        }
        _ => {
            value.known_text()?;
            match name {
                "jsondecode" => invalid("the text of this `jsondecode` is not JSON"),
                _ => unsupported("the text of this `yamldecode` cannot be read"),
            }
        }
    }
}
