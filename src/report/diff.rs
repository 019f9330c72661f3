//! The result of `diff`: the verdict, then each edit with what it opens and closes.

mod excerpt;
mod markdown;
pub(super) mod review;
mod text;
mod wire;

use std::io;

use self::review::{Edit, ProjectReview, Review};
use super::annotation::{Annotation, Level};
use super::formats::Report;
use super::github;
use super::json::JsonOutput;
use super::privacy::Privacy;
use super::screen::Screen;
use crate::workspace::diff::Diff;

impl Report for Diff {
    fn is_success(&self) -> bool {
        Self::is_success(self)
    }

    fn text(&self, screen: &mut Screen) {
        text::write(self, screen);
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let document = wire::Document::new(self, out.privacy);
        out.write(&document)
    }

    fn annotations(&self, _: Privacy) -> Vec<Annotation> {
        let mut all: Vec<Annotation> =
            github::diagnostics(self.all_errors(), self.all_warnings()).collect();
        for project in Review::new(self, Privacy::Redact).projects {
            all.extend(project.edits.iter().filter_map(|edit| annotation(edit, &project)));
            let level = if project.passes { Level::Notice } else { Level::Error };
            for why in project.not_proved {
                all.push(Annotation::new(level, None, "Not proved", why));
            }
            for note in project.notes {
                all.push(Annotation::new(Level::Warning, None, "Access", note));
            }
        }
        all
    }

    fn html(&self, privacy: Privacy) -> Option<String> {
        super::html::diff::page(self, privacy)
    }

    fn markdown(&self, privacy: Privacy) -> Option<String> {
        Some(markdown::comment(self, privacy))
    }
}

/// `None` for an edit that neither changes a decision nor fails the run.
fn annotation<'a>(edit: &Edit<'a>, project: &ProjectReview<'a>) -> Option<Annotation> {
    let (mut lines, name) = (Vec::new(), &edit.cause.name);
    let title = match edit.effects.first() {
        Some(first) => format!("{} access: {name}", first.verb()),
        None if edit.fails => {
            lines.push(project.no_effect(edit).to_owned());
            format!("Needs approval: {name}")
        }
        None => return None,
    };
    for effect in &edit.effects {
        lines.push(format!("{} {}", effect.verb(), effect.action_list(str::to_owned)));
        if let Some(change) = effect.examples.first() {
            lines.push(format!("such as {}", change.witness.request));
        }
    }
    if edit.fails {
        lines.push("If that is intended, add this line to the file that `--accept` names:".into());
        lines.push(project.line_to_accept(edit));
    }
    let level = if edit.fails { Level::Error } else { Level::Notice };
    Some(Annotation::new(level, Some(&edit.cause.place), title, lines.join("\n")))
}
