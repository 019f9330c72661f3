//! Writes the text of one project's fixture.

use std::path::{Path, PathBuf};

use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Files};
use precedent_cedar::engine::{ACTION, Project, Schema};
use precedent_cedar::formats::write::{Writer, expectation, test_list};

use super::assemble::{Assembled, assemble};
use super::carry;
use super::cover::{self, MOST_POLICIES, MOST_STUDIED, Test};
use super::header::{Entry, Header};
use super::ids::Ids;
use super::notes::Notes;
use super::plan::Plan;
use crate::cedar::analysis::lint;
use crate::cedar::analysis::proposals::{Proposal, Proposals, propose};

/// A fixture that is not yet saved.
#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) text: String,
    /// What was found and guessed, for the user to check.
    pub(crate) notes: Vec<String>,
    /// What is wrong with the policies.
    pub(crate) findings: Vec<Diagnostic>,
}

pub(crate) fn draft(files: &Files, plan: &Plan, target: &Path) -> Result<Draft, ErrorList> {
    let assembled = assemble(files, plan, target)?;
    let findings = [assembled.invalid.clone(), assembled.warnings(files)].concat();
    let suite = assembled.suite(target);
    let wrong = lint::wrongly_decided(&suite);
    let Assembled { header, project, requests, unused, violation, .. } = assembled;
    let mut notes = Notes::default();
    note_header(&header, violation.as_deref(), &mut notes);
    for (path, why) in &unused {
        notes.add(format!("entities not used: {} ({why})", header.name(path)));
    }

    let writer =
        Writer::new(&project.policies, project.schema.as_deref(), project.checks, &project.store);
    let mut ids = Ids::default();
    let carried = carry::convert(requests, &project, &writer, &mut ids, &mut notes);
    let schema = plan.schema.as_ref().map(|file| &*file.schema).or(project.schema.as_deref());
    let mut added = cover::cover(&project, schema, &carried.clean, &wrong, &mut ids);
    if added.is_empty() && carried.clean.is_empty() {
        // Lint may object to every request, but a fixture needs at least one test.
        added = cover::cover(&project, schema, &[], &[], &mut ids);
        added.truncate(1);
    }
    let mut entries = carried.entries;
    for test in &added {
        let expect = expectation(&test.decision);
        entries.push(writer.test(&test.id, test.description.as_deref(), &test.request, &expect));
    }
    if entries.iter().all(|entry| entry.starts_with('#')) {
        let message = "no request was found on which the policies can be evaluated";
        let error = Diagnostic::new(Category::Policies, Code::NoTests, message);
        return Err(ErrorList::new(error.in_file(plan.main_file()), findings));
    }
    if !added.is_empty() {
        notes.add(format!("tests: {} made up, with today's decisions", added.len()));
    }
    if !wrong.is_empty() {
        notes.add("no test was made up for the requests that `precedent lint` finds fault with");
    }
    let tests: Vec<&Test> = carried.clean.iter().chain(&added).collect();
    note_gaps(&project, schema, &tests, &mut notes);

    // Claims are optional: without a solver `propose` fails, and the fixture has only the tests.
    let has_few_policies = project.policy_count() <= MOST_STUDIED;
    if project.schema.is_some()
        && has_few_policies
        && let Ok(Proposals { mut claims, .. }) = propose(&suite, &wrong)
        && !claims.is_empty()
    {
        notes.add(format!(
            "claims: {} proved for all requests; running them needs the solver",
            claims.len()
        ));
        for claim in &mut claims {
            claim.id = ids.unique(&claim.id);
        }
        entries.splice(0..0, claims.iter().map(Proposal::test));
    }

    let text = format!("{}\n{}", header.text(), test_list(entries.into_iter()));
    Ok(Draft { text, notes: notes.0, findings })
}

fn note_header(header: &Header, violation: Option<&str>, notes: &mut Notes) {
    let names = |all: &[PathBuf]| all.iter().map(|path| header.name(path)).collect::<Vec<_>>();
    let entries = |all: &[Entry]| {
        let mut names: Vec<String> = all.iter().map(|it| header.name(&it.path)).collect();
        names.dedup();
        names
    };
    notes.list("policies", &entries(&header.policies));
    notes.list("excluded", &names(&header.exclude));
    let values: Vec<String> =
        header.variables.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    notes.list("variables, guessed so that the files can be read", &values);
    notes.list("schema", &entries(&header.schema));
    notes
        .list("schema, as a comment until the policies validate", &entries(&header.failing_schema));
    notes.list("tools", &Vec::from_iter(header.tools.iter().map(|(path, _)| header.name(path))));
    if header.host.is_some_and(|host| host.name() == "agentcore")
        && header.tools.is_empty()
        && header.schema.is_empty()
    {
        notes.add("no file defines all the tools; save the gateway's answer to `tools/list`, and name it under `tools`");
    }
    if let Some(why) = violation {
        notes.add(format!(
            "schemaChecks: policies, because the data does not fit the schema ({why})"
        ));
    }
    notes.list("links", &names(header.links.as_slice()));
    notes.list("entities", &names(&header.entities));
    if !header.actions.is_empty() {
        notes.add("the schema's action groups are copied under `entities`");
    }
}

/// Names what the tests do not reach.
fn note_gaps(project: &Project, schema: Option<&Schema>, tests: &[&Test], notes: &mut Notes) {
    let deciding: foldhash::HashSet<_> = tests.iter().flat_map(|it| &it.decision.reasons).collect();
    let (mut idle, mut unlinked) = (Vec::new(), Vec::new());
    for statement in &project.policies.statements {
        let policies = project.policies.of(statement);
        if policies.is_empty() {
            unlinked.push(statement.id.to_string());
        } else if !policies.iter().any(|policy| deciding.contains(&policy.id)) {
            idle.push(statement.id.to_string());
        }
    }
    notes.list("no request was found that these policies decide", &idle);
    notes.list("templates with no link, and so no test", &unlinked);
    let mut actions = cover::actions(project, schema);
    for test in tests {
        actions.remove(&*test.request.scope[ACTION]);
    }
    notes
        .list("actions with no test", &actions.iter().map(ToString::to_string).collect::<Vec<_>>());
    if project.policies.statements.len() > MOST_STUDIED {
        notes.add(format!(
            "at most {MOST_POLICIES} policies get a test, and the first {MOST_STUDIED} a near \
             miss; `precedent mutate --suggest` adds more"
        ));
    }
}
