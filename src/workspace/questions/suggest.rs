//! `replay --suggest`: writes a fixture with one test for each group of changed records.

use std::path::Path;

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, ErrorList};
use precedent_base::model::NewTest;
use precedent_cedar::engine::Project;
use precedent_cedar::formats::write::unused_id;

use super::tallying::Totals;
use crate::analysis::replay::{Change, Group};
use crate::cedar::analysis::questions::examples::{completed, test_id};
use crate::cedar::analysis::questions::question::Question;
use crate::language::Mutate;
use crate::workspace::save::save_fixture;

const HEADER: &str = "\
# Written by `precedent replay --suggest`, with values from the log. Each test expects what the new
# policies decide, which may not be what they should decide: review every one before you keep it.
";

/// Returns the number of tests. With none, no file is written.
pub(super) fn suggest(
    path: &Path,
    totals: &Totals,
    project: &Project,
    warnings: &mut Vec<Diagnostic>,
) -> Result<usize, ErrorList> {
    let mut sampled = Vec::new();
    for group in &totals.tally.groups {
        if let Some((_, question)) = totals.samples.get(&group.key) {
            sampled.push((description(group, question), completed(question, project)));
        }
    }
    if let missing @ 1.. = totals.tally.groups.len() - sampled.len() {
        let message = format!("{missing} group(s) get no test, since a report holds no request");
        let warning = Diagnostic::warning(Category::Output, Code::SuggestionsPartial, message);
        warnings.push(warning.help("give `--suggest` to the run that reads the log itself"));
    }
    if sampled.is_empty() {
        return Ok(0);
    }
    let (mut tests, mut ids) = (Vec::new(), HashSet::default());
    for (description, request) in &sampled {
        let id = unused_id(&test_id(request), |id| ids.contains(id));
        ids.insert(id.clone());
        tests.push(NewTest { id, description: description.clone(), request });
    }
    project.can_suggest()?;
    save_fixture(path, &format!("{HEADER}{}", project.fixture_for(path, &tests)))?;
    Ok(tests.len())
}

fn description(group: &Group, question: &Question) -> String {
    let change = match group.key.change {
        Change::Gained => "gain access",
        Change::Lost => "lose access",
        Change::MaybeGained => "may gain access",
        Change::MaybeLost => "may lose access",
        Change::Unknown => "may change either way",
    };
    let mut text = format!("Stands for {} logged request(s) that {change}", group.count);
    if !group.key.policies.is_empty() {
        text += &format!(" through {}", group.key.policies.join(", "));
    }
    if !question.has_whole_context() {
        text += ". The log has no context, so this one is made up";
    }
    text + "."
}
