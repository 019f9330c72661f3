//! Small handwritten tests with holes, each of which is filled in every way.
//!
//! In the files under `samples`, `list NAME` is followed by an indented item a line, and
//! `words NAME` by items between spaces. `test TITLE` is followed by indented `key: value` lines,
//! in which `${NAME}` stands for each item of a list. A deeper line continues the one above.
//!
//! - `${NAME2}` ranges over the same list by itself, and `${NAME:1}` is what follows the first ` => `.
//! - `${each}` ranges over the test's own lines that start with `- `.
//! - `<U+000A>` is that character, and `<NONE>` is nothing.
//! - `pack: N` joins the policies of N tests, `near: PART` adds each near miss of that part, and
//!   `probe: yes` replaces all but the schema by what shows how it was read.
//!
//! They hold no expectations. The official crates say what is refused.

use foldhash::HashMap;
use precedent_cedar::formats::written::{Request, Test, Text};
use serde_json::json;

use super::{near_misses, probe};
use crate::file::File;

const SOURCES: [&str; 6] = [
    include_str!("samples/policies.txt"),
    include_str!("samples/json_policies.txt"),
    include_str!("samples/schemas.txt"),
    include_str!("samples/json_schemas.txt"),
    include_str!("samples/data.txt"),
    include_str!("samples/validation.txt"),
];

type Lists = HashMap<&'static str, Vec<String>>;

/// A test that has no answers yet.
#[derive(Debug)]
pub(super) struct Sample {
    test: Test,
    is_probed: bool,
}

impl Sample {
    pub(super) fn test(&self) -> Test {
        let probed = if self.is_probed { probe::probe(&self.test) } else { None };
        probed.unwrap_or_else(|| self.test.clone())
    }
}

pub(super) fn all() -> Vec<Sample> {
    let (mut lists, mut samples) = (Lists::default(), Vec::new());
    for (head, lines) in SOURCES.into_iter().flat_map(blocks) {
        match head.split_once(' ') {
            Some(("list", name)) => drop(lists.insert(name, lines)),
            Some(("words", name)) => {
                let words = lines.iter().flat_map(|line| line.split(' '));
                lists.insert(name, words.map(str::to_owned).collect());
            }
            Some(("test", title)) => {
                let (own, fields): (Vec<_>, Vec<_>) =
                    lines.into_iter().partition(|line| line.starts_with("- "));
                lists.insert("each", own.iter().map(|line| line[2..].to_owned()).collect());
                samples.extend(of_block(title, &fields.join("\n"), &lists));
            }
            _ => {}
        }
    }
    samples
}

/// Each line at the margin, with the indented lines below it.
fn blocks(source: &str) -> Vec<(&str, Vec<String>)> {
    let mut blocks: Vec<(&str, Vec<String>)> = Vec::new();
    for line in source.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match (line.strip_prefix("  "), blocks.last_mut()) {
            (Some(line), Some((_, lines))) => match (line.starts_with(' '), lines.last_mut()) {
                (true, Some(last)) => *last += &format!(" {}", line.trim_start()),
                _ => lines.push(line.to_owned()),
            },
            _ => blocks.push((line, Vec::new())),
        }
    }
    blocks
}

fn of_block(title: &str, fields: &str, lists: &Lists) -> Vec<Sample> {
    let value_of = |key: &str| fields.lines().find_map(|line| line.strip_prefix(key));
    let mut filled = Vec::new();
    fill(fields.to_owned(), lists, &mut filled);
    let mut tests: Vec<Test> = filled.iter().map(|fields| test(title, fields)).collect();
    if let Some(size) = value_of("pack: ").and_then(|size| size.parse().ok()) {
        tests = tests.chunks(size).map(packed).collect();
    }
    let near = match value_of("near: ") {
        Some("policies") => Some(File::Policies),
        Some("schema") => Some(File::Schema),
        Some("entities") => Some(File::Entities),
        Some("context") => Some(File::Context),
        _ => None,
    };
    if let Some(file) = near {
        let misses: Vec<Test> =
            tests.iter().flat_map(|test| near_misses::all(test, file)).collect();
        tests.extend(misses);
    }
    let is_probed = value_of("probe: ").is_some();
    tests.into_iter().map(|test| Sample { test, is_probed }).collect()
}

fn fill(text: String, lists: &Lists, filled: &mut Vec<String>) {
    let hole = text.split_once("${").and_then(|(_, rest)| rest.split([':', '}']).next());
    let Some(hole) = hole else { return filled.push(text) };
    let list = lists.get(hole.trim_end_matches(|it: char| it.is_ascii_digit()));
    debug_assert!(list.is_some_and(|list| !list.is_empty()), "there is no list `{hole}`");
    for item in list.into_iter().flatten() {
        let mut text = text.clone();
        for (index, field) in item.split(" => ").enumerate() {
            let name = if index == 0 { hole.to_owned() } else { format!("{hole}:{index}") };
            text = text.replace(&format!("${{{name}}}"), field);
        }
        fill(text, lists, filled);
    }
}

fn test(title: &str, fields: &str) -> Test {
    let mut test = Test { about: Some(title.to_owned()), ..Test::plain() };
    let mut request = Request {
        principal: json!({ "type": "User", "id": "alice" }),
        action: json!({ "type": "Action", "id": "view" }),
        resource: json!({ "type": "Doc", "id": "plan" }),
        context: "{}".to_owned(),
        ..Request::default()
    };
    for (key, value) in fields.lines().filter_map(|line| line.split_once(": ")) {
        let value = with_characters(value);
        let json = || serde_json::from_str(&value).unwrap_or(json!({}));
        match key {
            "policies" => test.policies = Text::cedar(value),
            "when" => {
                let policy = format!("permit (principal, action, resource) when {{ {value} }};\n");
                test.policies = Text::cedar(policy);
            }
            "json policies" => test.policies = Text::json(value),
            "links" => test.links = serde_json::from_value(json()).unwrap_or_default(),
            "schema" => test.schema = Some(Text::cedar(value)),
            "json schema" => test.schema = Some(Text::json(value)),
            "entities" => test.entities = value.into(),
            "principal" => request.principal = json(),
            "action" => request.action = json(),
            "resource" => request.resource = json(),
            "context" => request.context = value,
            "validate" => request.validate_request = Some(value == "true"),
            _ => debug_assert!(["pack", "near", "probe"].contains(&key), "no key is `{key}`"),
        }
    }
    test.requests.push(request);
    test
}

fn with_characters(text: &str) -> String {
    let text = text.replace("<NONE>", "");
    let mut pieces = text.split("<U+");
    let mut whole = pieces.next().unwrap_or_default().to_owned();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_once('>')) {
        whole.extend(u32::from_str_radix(digits, 16).ok().and_then(char::from_u32));
        whole += rest;
    }
    whole
}

fn packed(tests: &[Test]) -> Test {
    let policies = tests.iter().map(|test| format!("{}\n", test.policies.text.trim_end()));
    Test { policies: Text::cedar(policies.collect::<String>()), ..tests[0].clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_as_many_samples_as_the_docs_say() {
        assert!((4_000..5_000).contains(&all().len()), "{}", all().len());
    }

    #[test]
    fn a_hole_is_filled_alike_wherever_it_stands() {
        let lists = Lists::from_iter([("a", vec!["x => 1".to_owned(), "y => 2".to_owned()])]);
        let mut filled = Vec::new();
        fill("${a}${a:1}${a2}".to_owned(), &lists, &mut filled);
        assert_eq!(filled, ["x1x", "x1y", "y2x", "y2y"]);
    }
}
