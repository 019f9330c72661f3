//! The page that every command fills in: a verdict, figures, notes, and sections of groups.
//!
//! The sections travel as JSON, which `templates/report.js` draws as text and makes searchable.

use askama::Template;
use foldhash::HashSet;
use precedent_base::input::Diagnostic;
use serde::Serialize;

use super::code::Code;
use super::table::Table;
use super::text::{Text, Tone};
use crate::report::words::counted;
use crate::report::{diagnostics, json};
use crate::workspace::provenance::Provenance;

const SCRIPT: &str = concat!(
    include_str!("../../../templates/search.js"),
    include_str!("../../../templates/draw.js"),
    include_str!("../../../templates/report.js"),
);

/// Groups of each section that are named where scripts cannot run.
const MOST_WITHOUT_SCRIPT: usize = 200;

/// One self-contained HTML file.
#[derive(Debug, Default, Template, Serialize)]
#[serde(rename_all = "camelCase")]
#[template(path = "report.html")]
pub(crate) struct Page {
    command: &'static str,
    tone: Tone,
    verdict: Text,
    #[serde(skip)]
    figures: Vec<Figure>,
    #[serde(skip)]
    notes: Vec<(Tone, Text)>,
    sections: Vec<Section>,
    steps: Vec<String>,
    /// What the page leaves out, which is said beside the result of every search.
    search_caveat: Option<Text>,
    /// The project and revision that it describes.
    #[serde(skip)]
    subject: Option<Text>,
    #[serde(skip)]
    stepped: HashSet<String>,
}

/// A number under the verdict.
#[derive(Debug)]
struct Figure {
    name: &'static str,
    value: Text,
    detail: Text,
}

/// Groups under a heading.
#[derive(Debug, Serialize)]
struct Section {
    title: Text,
    groups: Vec<Group>,
}

/// A card that opens and closes. A search shows the groups and rows that hold every word of it.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Group {
    tone: Tone,
    title: Text,
    remark: Text,
    anchor: Option<String>,
    is_open: bool,
    blocks: Vec<Block>,
}

/// One part of a group.
#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum Block {
    Paragraph(Text),
    Code(Code),
    Table(Table),
}

impl Page {
    pub(crate) fn new(command: &'static str, tone: Tone, verdict: impl Into<Text>) -> Self {
        Self { command, tone, verdict: verdict.into(), ..Self::default() }
    }

    pub(crate) fn figure(&mut self, name: &'static str, value: impl ToString, detail: &str) {
        self.figures.push(Figure { name, value: value.to_string().into(), detail: detail.into() });
    }

    /// A sentence under the verdict, such as what it rests on or leaves out.
    pub(crate) fn note(&mut self, tone: Tone, sentence: impl Into<Text>) {
        self.notes.push((tone, sentence.into().with_code()));
    }

    /// Says under the verdict, and in the title, which project and revision the page describes.
    pub(crate) fn subject(&mut self, provenance: &Provenance) {
        let mut subject = Text::from("Project ").and(Text::code(&provenance.project));
        match &provenance.commit {
            None => subject.push(", which is at no git commit"),
            Some(commit) => {
                subject = subject.and(" at commit ").and(Text::code(commit));
                if provenance.has_uncommitted_changes {
                    subject.push(", with uncommitted changes");
                }
            }
        }
        self.subject = Some(subject);
    }

    /// Says what a search cannot find, because the page does not list it.
    pub(crate) fn search_caveat(&mut self, sentence: impl Into<Text>) {
        self.search_caveat = Some(sentence.into().with_code());
    }

    /// A section with no group is left out.
    pub(crate) fn section(&mut self, title: &str, groups: impl IntoIterator<Item = Group>) {
        let groups: Vec<Group> = groups.into_iter().collect();
        if !groups.is_empty() {
            self.sections.push(Section { title: title.into(), groups });
        }
    }

    /// A section for errors and warnings, if there are any.
    pub(crate) fn diagnostics<'d>(
        &mut self,
        errors: impl IntoIterator<Item = &'d Diagnostic>,
        warnings: impl IntoIterator<Item = &'d Diagnostic>,
    ) {
        let errors = diagnostic_group(Tone::Bad, "error", errors.into_iter().collect());
        let warnings = diagnostic_group(Tone::Caution, "warning", warnings.into_iter().collect());
        let title = if errors.is_some() { "Errors" } else { "Warnings" };
        self.section(title, errors.into_iter().chain(warnings));
    }

    /// Adds an anchor to those that "Next" and "Previous" go through, unless it is among them.
    pub(crate) fn step(&mut self, anchor: impl Into<String>) {
        let anchor = anchor.into();
        if self.stepped.insert(anchor.clone()) {
            self.steps.push(anchor);
        }
    }

    pub(crate) fn finish(&self) -> Option<String> {
        self.render().ok()
    }

    fn data(&self) -> askama::Result<String> {
        json::embedded(self).map_err(askama::Error::custom)
    }
}

impl Group {
    /// It starts open if it is among the first of its section.
    pub(crate) fn new(tone: Tone, title: impl Into<Text>) -> Self {
        Self { tone, title: title.into(), is_open: true, ..Self::default() }
    }

    /// Words after the title, such as a count and a place.
    pub(crate) fn remark(self, remark: impl Into<Text>) -> Self {
        Self { remark: remark.into().with_code(), ..self }
    }

    /// The name by which links and steps lead here: letters, digits and dashes.
    pub(crate) fn anchor(self, anchor: impl Into<String>) -> Self {
        Self { anchor: Some(anchor.into()), ..self }
    }

    pub(crate) fn closed(self) -> Self {
        Self { is_open: false, ..self }
    }

    pub(crate) fn paragraph(&mut self, text: impl Into<Text>) {
        self.blocks.push(Block::Paragraph(text.into().with_code()));
    }

    pub(crate) fn code(&mut self, code: Code) {
        self.blocks.push(Block::Code(code));
    }

    #[must_use]
    pub(crate) fn table(mut self, table: Table) -> Self {
        self.blocks.push(Block::Table(table));
        self
    }
}

fn diagnostic_group(tone: Tone, noun: &str, all: Vec<&Diagnostic>) -> Option<Group> {
    if all.is_empty() {
        return None;
    }
    let group = Group::new(tone, counted(all.len(), noun));
    let mut table = Table::new(["Problem", "Where"]);
    for diagnostic in all {
        let place = diagnostics::location(diagnostic).unwrap_or_default();
        table.row([Text::lines(diagnostic.summary().lines()).with_code(), place.into()]);
    }
    Some(group.table(table))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_becomes_markup() {
        const MARKUP: &str = "</script></noscript><!--<img src=x>";
        let mut page = Page::new("test", Tone::Bad, MARKUP);
        page.figure("Figure", MARKUP, MARKUP);
        page.note(Tone::Plain, format!("{MARKUP} `{MARKUP}`"));
        page.subject(&Provenance {
            project: MARKUP.into(),
            commit: None,
            has_uncommitted_changes: false,
        });
        page.search_caveat(MARKUP);
        let mut group = Group::new(Tone::Plain, MARKUP).remark(MARKUP).anchor(MARKUP);
        group.code(Code::diff(MARKUP, ""));
        page.section(MARKUP, [group]);
        let html = page.finish().unwrap();
        assert!(html.contains("img src=x") && !html.contains("<img") && !html.contains("<!--"));
    }
}
