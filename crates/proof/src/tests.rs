//! Puts the small projects of `tests/cases.txt` to the kernel alone, with no search before it.
//!
//! A case starts with `=== NAME => OPEN`, where OPEN lists what must not be proved: `gain`, `loss`,
//! or `broken` for a claim. Everything else must be proved. A line that starts with `- ` or `+ ` is
//! in the old or the new version only. `20x LINE` repeats a line, with a count in place of `{n}`.
//! `<<"a{n}">>` is 25 such members of a long list.
//!
//! | A line | Is |
//! |---|---|
//! | `entity …`, `action …` | A declaration, in place of the one of that name in `SCHEMA` |
//! | `no schema` | As it says |
//! | `permit …`, `forbid …`, `@id(…) …` | A policy. The scope may be left out |
//! | `data UID PARENT…; ATTRS; TAGS` | An entity. Uids have no quotes, and tags may be left out |
//! | `link TEMPLATE PRINCIPAL` | A link |
//! | `claim OUTCOME SELECTION` | A `forAll` |
//! | `accept N` | Takes the edit with this index as already made |
//! | `unread entities` | Says that the old version's entities could not be read |
//! | Anything else | A line of the fixture |

use std::collections::BTreeMap;
use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, Document, ErrorList, Files};
use precedent_base::model::{Check, Direction, FileInfo, Language, Purpose, Suite};
use precedent_cedar::engine::{Claim, Links, Project, Replacement};
use precedent_cedar::formats::fixture::{self, Options};
use rayon::prelude::*;

use crate::claim::Obligation;
use crate::compare::{Comparison, Edit, Edits, Merged};
use crate::equivalence::Equivalence;
use crate::{Prover, Solver};

const SCHEMA: [&str; 6] = [
    "entity Team in [Team] { open: Bool };",
    "entity User in [Team] { level: Long, nick?: String } tags String;",
    "entity Doc { owner: User, team: Team, teams: Set<Team> };",
    "action read;",
    "action view in read appliesTo { principal: User, resource: Doc, context: { n: Long, d: duration } };",
    "action edit appliesTo { principal: User, resource: Doc, context: { n: Long, d: duration } };",
];

#[test]
#[ignore = "needs cvc5"]
fn each_case_is_proved_or_left_open_as_it_says() {
    let solver = Arc::default();
    let text = std::fs::read_to_string("src/tests/cases.txt").unwrap();
    let cases: Vec<&str> = text.split("\n=== ").skip(1).collect();
    assert!(cases.len() > 100);
    let wrong = cases.par_iter().find_map_any(|case| {
        let (head, body) = case.split_once('\n').unwrap();
        let (name, expected) = head.split_once(" =>").unwrap();
        let open = match (load(body, "- "), load(body, "+ ")) {
            (Ok(old), Ok(new)) => left_open(body, &old, &new, &solver),
            (Err(errors), _) | (_, Err(errors)) => errors.iter().map(|it| it.summary()).collect(),
        };
        (open != expected.trim()).then(|| format!("{name}: expected `{expected}`, got `{open}`"))
    });
    assert_eq!(wrong, None);
}

fn left_open(
    body: &str,
    old: &Suite<Project>,
    new: &Suite<Project>,
    solver: &Arc<Solver>,
) -> String {
    let prover = Prover::new(&old.policies, None, solver, [].into());
    if let [Check::Claim(Claim::ForAll(claim))] = &old.checks[..] {
        let obligation = Obligation::new(&old.policies, claim, None);
        let holds = prover.answer(&obligation.question(&prover)).is_impossible();
        return if holds { "" } else { "broken" }.into();
    }
    let mut before = Project::clone(&old.policies);
    if body.contains("unread entities") {
        before.unread_entities =
            Some(Diagnostic::new(Category::Entities, Code::SchemaMismatch, ""));
    }
    let edits = Edits::new(&before, &new.policies, |_, _| vec![(0, 0)]);
    let is_accepted = |cause| body.contains(&format!("accept {cause}\n"));
    let tested = new.samples().iter().map(|it| it.request.request_env()).collect();
    let merged = Merged::new(&edits, (0..edits.causes.len()).map(is_accepted).collect(), tested);
    let results = Comparison::new(&merged, solver).check(&|_| false);
    let mut open = Vec::new();
    for (direction, word) in [(Direction::Gain, "gain"), (Direction::Loss, "loss")] {
        if results[&direction].is_err() {
            open.push(word);
        }
    }
    if old.source.text == new.source.text
        && let Some(replacement) = replacement(&edits)
    {
        let has_templates = before.policies.statements.iter().any(|it| !it.template.is_static());
        let links = if has_templates { before.assume.links } else { Links::Listed };
        let equivalence = Equivalence::new(edits.old, &replacement, links);
        let question = equivalence.question(&prover, &Direction::BOTH);
        if prover.answer(&question).is_impossible() != open.is_empty() {
            open.push("(and another result as a mutant)");
        }
    }
    open.join(" ")
}

/// The edit as a mutant, if it only changes or deletes one statement.
fn replacement(edits: &Edits<'_>) -> Option<Replacement> {
    let [Edit::Statement(pair)] = edits.causes[..] else { return None };
    let (pair, policies) = (&edits.statements[pair], &edits.new.policies);
    let edited = pair.new.map(|index| &policies.statements[index]);
    Some(Replacement {
        statement: pair.old?,
        removed: edits.old.policies.statements[pair.old?].policies.clone(),
        added: edited.map_or(Vec::new(), |it| policies.of(it).to_vec()),
        edited: edited.map(|it| Arc::clone(&it.template)),
    })
}

/// The version whose own lines start with `mark`.
fn load(body: &str, mark: &str) -> Result<Suite<Project>, ErrorList> {
    let key = |line: &str| line.split([' ', ';']).take(2).collect::<String>();
    let mut schema: BTreeMap<String, String> = SCHEMA.map(|it| (key(it), it.to_owned())).into();
    let mut yaml =
        String::from("schemaVersion: 1\npolicies: p.cedar\nentities: e.json\nlinks: l.json\n");
    let (mut policies, mut entities, mut links) = (String::new(), Vec::new(), Vec::new());
    for line in lines(body, mark) {
        let (word, rest) = line.split_once(' ').unwrap_or((&line, ""));
        match word {
            "entity" | "action" => drop(schema.insert(key(&line), line.clone())),
            "no" => schema.clear(),
            "accept" | "unread" => {}
            "permit" | "forbid" => policies += &policy(&line),
            _ if word.starts_with('@') => policies += &policy(&line),
            "data" => entities.push(entity(rest)),
            "link" => links.push(link(rest, links.len())),
            "claim" => {
                let (outcome, selection) = rest.split_once(' ').unwrap();
                yaml += &format!(
                    "tests: [{{ id: c, forAll: {selection}, expect: {{ outcome: {outcome} }} }}]\n"
                );
            }
            _ => yaml += &format!("{line}\n"),
        }
    }
    if !schema.is_empty() {
        yaml += "schema: s.cedarschema\n";
    }
    // A project needs a policy, and this one changes no decision.
    policies += "forbid (principal, action, resource) when { false };";
    let texts = [
        ("f.yaml", yaml),
        ("p.cedar", policies),
        ("s.cedarschema", schema.into_values().collect()),
        ("e.json", format!("[{}]", entities.join(","))),
        ("l.json", format!("[{}]", links.join(","))),
    ];
    let top = std::path::absolute("case").unwrap();
    let files =
        Files::in_memory(&top, texts.map(|(path, text)| (top.join(path), text.into())).into());
    let path = top.join("f.yaml");
    let document = Document::yaml(&files.read(&path).ok().unwrap()).unwrap();
    let mut info = FileInfo::new(&path, Language::Cedar);
    Ok(fixture::load(&files, &document, &Options::new(Purpose::Checking), &mut info)?.suite)
}

fn lines(body: &str, mark: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for line in with_lists(body).lines().map(|line| line.strip_prefix(mark).unwrap_or(line)) {
        if line.is_empty() || line.starts_with(['-', '+']) {
            continue;
        }
        match line.split_once("x ").and_then(|(count, rest)| Some((count.parse().ok()?, rest))) {
            Some((count, rest)) => {
                lines.extend((0..count).map(|n: u8| rest.replace("{n}", &n.to_string())))
            }
            None => lines.push(line.to_owned()),
        }
    }
    lines
}

fn with_lists(body: &str) -> String {
    let Some((before, rest)) = body.split_once("<<") else { return body.to_owned() };
    let (member, after) = rest.split_once(">>").unwrap();
    let members: Vec<String> = (0..25).map(|n| member.replace("{n}", &n.to_string())).collect();
    format!("{before}{}{}", members.join(", "), with_lists(after))
}

fn policy(line: &str) -> String {
    if line.ends_with(';') {
        return line.to_owned();
    }
    let scoped = line.replacen("permit", "permit (principal, action, resource)", 1);
    scoped.replacen("forbid", "forbid (principal, action, resource)", 1) + ";"
}

fn entity(text: &str) -> String {
    let parts: Vec<&str> = text.split("; ").collect();
    let uid = |text: &str| format!(r#"{{"type": "{}"}}"#, text.replace("::", r#"", "id": ""#));
    let uids: Vec<String> = parts[0].split(' ').map(uid).collect();
    let (parents, tags) = (uids[1..].join(","), parts.get(2).unwrap_or(&"{}"));
    format!(
        r#"{{"uid": {}, "parents": [{parents}], "attrs": {}, "tags": {tags}}}"#,
        uids[0], parts[1]
    )
}

fn link(text: &str, number: usize) -> String {
    let (template, principal) = text.split_once(' ').unwrap();
    let principal = principal.replace("::", r#"::\""#);
    format!(
        r#"{{"template_id": "{template}", "link_id": "l{number}", "args": {{"?principal": "{principal}\""}}}}"#
    )
}
