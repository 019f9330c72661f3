//! A review, as a comment on a pull request.

use precedent_base::input::Diagnostic;
use precedent_base::model::{Change, Direction};

use super::excerpt;
use super::review::{self, Edit, Effect, ProjectReview, Review};
use crate::report::markdown::{block, code, sentence};
use crate::report::privacy::Privacy;
use crate::report::screen::visible;
use crate::report::words::counted;
use crate::workspace::diff::Diff;

/// GitHub allows 65,536 characters in a comment. This leaves room for the lines to accept.
const LONGEST_BODY: usize = 50_000;
/// Edits of a project that are shown unfolded.
const MOST_UNFOLDED: usize = 3;
const MOST_EXAMPLES: usize = 3;
/// Items of any other list.
const MOST_ITEMS: usize = 10;

/// Paragraphs that are added for as long as they fit.
#[derive(Debug, Default)]
struct Comment {
    text: String,
    is_full: bool,
}

pub(super) fn comment(diff: &Diff, privacy: Privacy) -> String {
    let mut comment = Comment::default();
    let Some(verdict) = diff.verdict() else {
        comment.add("## Access could not be compared");
        comment.add_list("- ", diff.all_errors().into_iter().map(problem));
        return comment.text;
    };
    let review = Review::new(diff, privacy);
    comment.add(&format!("## Access: {}", review::heading(diff, verdict)));
    let gate = match review::gate_reason(diff) {
        Some(reason) if diff.is_success() => format!(" The check passes: {reason}."),
        Some(reason) => format!(" **The check fails: {reason}.**"),
        None => String::new(),
    };
    comment.add(&format!("{}{gate}", review::conclusion(diff, verdict)));
    comment.add_list("> **Warning:** ", diff.all_warnings().into_iter().map(problem));
    for project in &review.projects {
        comment.add_project(project);
    }
    if let Some(note) = review.untouched_note() {
        comment.add(&note);
    }
    let mut text = comment.text;
    if comment.is_full {
        text += "\nThe rest does not fit in a comment. `--report html` has all of it.\n";
    }
    text + &accept_request(&review)
}

fn problem(diagnostic: &Diagnostic) -> String {
    let message = sentence(&diagnostic.summary());
    match &diagnostic.place {
        Some(place) => format!("{}: {message}", code(&place.to_string())),
        None => message,
    }
}

/// Asks the reviewer to accept the edits that fail the run, and lists their ids.
fn accept_request(review: &Review<'_>) -> String {
    const LONGEST_BLOCK: usize = 12_000;
    let all = review.lines_to_accept();
    let question = match all.len() {
        0 => return String::new(),
        1 => "is this intended? If so, add this line",
        _ => "is each of these intended? If so, add its line",
    };
    let (mut lines, mut length) = (Vec::new(), 0);
    for line in &all {
        // Backticks in a line lengthen both fences of the block.
        length += visible(line).len() + 2 * line.matches('`').count() + 1;
        if length > LONGEST_BLOCK {
            break;
        }
        lines.push(line.clone());
    }
    if all.len() > lines.len() {
        lines.push(format!("… and {} more, which `--format text` lists", all.len() - lines.len()));
    }
    format!(
        "\n**To decide:** {question} to the file that `--accept` names.\n\n{}",
        block("text", &lines)
    )
}

impl Comment {
    fn add(&mut self, paragraph: &str) {
        self.is_full |= self.text.len() + paragraph.len() > LONGEST_BODY;
        if self.is_full {
            return;
        }
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text += paragraph.trim_end();
        self.text.push('\n');
    }

    fn add_list(&mut self, start: &str, items: impl ExactSizeIterator<Item = String>) {
        let count = items.len();
        for item in items.take(MOST_ITEMS) {
            self.add(&format!("{start}{item}"));
        }
        if count > MOST_ITEMS {
            self.add(&format!("{start}… and {} more", count - MOST_ITEMS));
        }
    }

    fn add_project(&mut self, project: &ProjectReview<'_>) {
        if let Some((file, verdict)) = &project.heading {
            self.add(&format!("### {}: {}", code(file), verdict.name()));
        }
        self.add_list("> **Note:** ", project.notes.iter().map(|note| sentence(note)));
        self.add_list("> **Not proved:** ", project.not_proved.iter().map(|why| sentence(why)));

        // If some edits need a reviewer's attention, the others are folded away.
        let notable =
            project.edits.iter().take_while(|it| it.fails || !it.effects.is_empty()).count();
        let unfolded = if notable == 0 { project.edits.len() } else { notable };
        let (first, rest) = project.edits.split_at(unfolded.min(MOST_UNFOLDED));
        for edit in first {
            self.add(&edit_section(edit, project));
        }
        self.add_folded(rest, project);
        for (title, effects) in project.other_effects() {
            if !effects.is_empty() {
                self.add(&format!("#### {title}\n{}", effect_lists(effects)));
            }
        }
        if !project.assumptions.is_empty() {
            let mut clauses: Vec<String> =
                project.assumptions.iter().take(MOST_ITEMS).map(|it| sentence(it)).collect();
            if project.assumptions.len() > MOST_ITEMS {
                clauses.push(format!("and {} more", project.assumptions.len() - MOST_ITEMS));
            }
            self.add(&format!("<sub>What is proved assumes that {}.</sub>", clauses.join("; ")));
        }
    }

    fn add_folded(&mut self, edits: &[Edit<'_>], project: &ProjectReview<'_>) {
        if edits.is_empty() {
            return;
        }
        let opening = edits
            .iter()
            .filter(|edit| edit.effects.iter().any(|it| it.direction == Direction::Gain));
        let remark = match opening.count() {
            0 => String::new(),
            count => format!(", {count} of them opening access"),
        };
        self.add(&format!(
            "<details><summary>{}{remark}</summary>",
            counted(edits.len(), "more edit")
        ));
        if self.is_full {
            return;
        }
        for edit in edits {
            if !self.is_full {
                self.add(&edit_section(edit, project));
            }
        }
        self.text += "\n</details>\n";
    }
}

fn edit_section<'a>(edit: &Edit<'a>, project: &ProjectReview<'a>) -> String {
    let cause = edit.cause;
    let accepted = if edit.is_accepted { " (accepted)" } else { "" };
    let lines: Vec<String> =
        excerpt::lines(&cause.before, &cause.after).into_iter().map(|(_, text)| text).collect();
    let effects = if edit.effects.is_empty() {
        format!("\n{}", sentence(project.no_effect(edit)))
    } else {
        effect_lists(&edit.effects)
    };
    let (name, place) = (code(&cause.name), code(&cause.place.to_string()));
    let excerpt =
        if lines.is_empty() { String::new() } else { format!("\n{}", block("diff", &lines)) };
    format!("#### {name}: {} at {place}{accepted}\n{excerpt}{effects}", edit.summary())
}

fn effect_lists(effects: &[Effect<'_>]) -> String {
    let mut text = String::new();
    for effect in effects {
        let ending = match effect.together_with {
            Some(other) => format!(", together with {}.\n", code(other)),
            None => format!("{}. For example:\n\n", effect.through_list(code)),
        };
        text += &format!("\n**{}** {}{ending}", effect.verb(), effect.action_list(code));
        for change in effect.examples.iter().take(MOST_EXAMPLES) {
            text += &format!("- {}\n", example(change, effect));
        }
    }
    text
}

fn example(change: &Change, effect: &Effect<'_>) -> String {
    let circumstances = effect.circumstances(change, code);
    let code = |text: &str| code(&effect.short(text));
    let (witness, request) = (&change.witness, &change.witness.request);
    let (who, action, what) =
        (code(&request.principal), code(&request.action), code(&request.resource));
    let mut text = match change.direction() {
        Direction::Gain => format!("{who} may now {action} {what}"),
        Direction::Loss => format!("{who} may no longer {action} {what}"),
        Direction::Sideways => format!(
            "{who} {action} {what} goes from {} to {}",
            change.before.name(),
            change.after.name()
        ),
    };
    for circumstance in circumstances {
        text += &format!(", {circumstance}");
    }
    // A test may patch the entities, and it gives the context.
    if let Some(test) = &witness.test {
        text += &format!(", as in the test {}", code(test_name(test)));
    } else if let Some(test) = witness.relevant_context() {
        text += &format!(", in the context of the test {}", code(test_name(test)));
    }
    text
}

/// All cells of a matrix have the same patch and context, so its own id is enough.
fn test_name(id: &str) -> &str {
    let cell = id.split_once(": ").filter(|(_, request)| request.ends_with('"'));
    cell.map_or(id, |(matrix, _)| matrix)
}
