//! Each policy's text with its conditions marked by coverage, and the list of gaps.

use foldhash::HashMap;
use precedent_base::input::Span;
use precedent_base::model::PolicyOutline;

use super::code::{Code, Line};
use super::failures::Failures;
use super::mutants;
use super::page::{Group, Page};
use super::policies::{self, PolicyIndex};
use super::table::Table;
use super::text::{Text, Tone};
use crate::analysis::coverage::{PolicyCoverage, Seen};
use crate::analysis::mutation::{Mutation, Trial};
use crate::report::coverage::NEVER_DETERMINED;
use crate::report::edits;
use crate::report::words::{counted, one_line};

/// The deepest indentation that is kept before a policy's first line.
const MOST_INDENT: usize = 16;

pub(super) fn add_gaps(page: &mut Page, index: &PolicyIndex<'_>) {
    if !index.is_measured {
        return;
    }
    let mut table = Table::new(["Policy", "In the tests", "Condition", "Where"]);
    let mut count = 0;
    for (number, covered) in index.all.iter().enumerate() {
        let policy = &covered.policy;
        for (span, gap) in gaps(covered) {
            let place = policy.source.place(span.start);
            table.row([
                Text::from(&policy.id),
                Text::toned(Tone::Caution, gap),
                one_line(policy.source.slice(span)).into(),
                policies::place_link(number, &place),
            ]);
            page.step(policies::line_anchor(number, place.line));
            count += 1;
        }
    }
    if count > 0 {
        let group = Group::new(Tone::Caution, counted(count, "gap"))
            .remark("Each policy should decide some test, and each condition should be true in one test and false in another.");
        page.section("Coverage gaps", [group.table(table)]);
    }
}

/// What is missing, and at which condition. The policy's own gap has an empty span.
fn gaps(covered: &PolicyCoverage) -> Vec<(Span, &'static str)> {
    let policy = &covered.policy;
    let mut gaps = Vec::new();
    if covered.counts.determined == 0 {
        gaps.push((Span::new(policy.span.start, policy.span.start), NEVER_DETERMINED));
    }
    for (span, seen) in policy.conditions.iter().zip(&covered.counts.conditions) {
        gaps.extend(seen.gap().map(|gap| (*span, gap)));
    }
    gaps
}

pub(super) fn add(
    page: &mut Page,
    index: &PolicyIndex<'_>,
    failures: &Failures<'_>,
    mutation: Option<&Mutation>,
) {
    let mut survivors: HashMap<usize, Vec<&Trial>> = HashMap::default();
    for trial in mutation.into_iter().flat_map(edits::survivors) {
        if let Some(number) = index.at(&trial.policy) {
            survivors.entry(number).or_default().push(trial);
        }
    }
    let mut failures = failures.links();
    let mut groups = Vec::new();
    for (number, covered) in index.all.iter().enumerate() {
        let survivors = survivors.remove(&number).unwrap_or_default();
        let mut group = heading(covered, index, failures.remove(&number), survivors.len());
        let seen = if index.is_measured { &covered.counts.conditions[..] } else { &[] };
        group.code(listing(&covered.policy, seen, &survivors));
        groups.push(group.anchor(policies::anchor(number)));
    }
    page.section("Policies", groups);
}

fn heading(
    covered: &PolicyCoverage,
    index: &PolicyIndex<'_>,
    failures: Option<Text>,
    survivors: usize,
) -> Group {
    let policy = &covered.policy;
    let (met, all) = covered.counts.goals();
    let tone = match failures {
        Some(_) => Tone::Bad,
        None if survivors > 0 => Tone::Caution,
        None if !index.is_measured => Tone::Plain,
        None if met < all => Tone::Caution,
        None => Tone::Good,
    };
    let mut remarks: Vec<Text> = failures.into_iter().collect();
    if survivors > 0 {
        remarks.push(counted(survivors, "surviving mutant").into());
    }
    if index.is_measured {
        remarks.push(format!("{met} of {all} goals").into());
        remarks.push(match covered.counts.determined {
            0 => NEVER_DETERMINED.into(),
            count => format!("determined {}", counted(count, "decision")).into(),
        });
    }
    if !policy.links.is_empty() {
        remarks.push(format!("a template with {}", counted(policy.links.len(), "link")).into());
    }
    remarks.push(policy.place().to_string().into());
    let remark = Text::joined(remarks, " · ").above(policies::description(policy));
    let group = Group::new(tone, &policy.id).remark(remark);
    if tone == Tone::Bad { group } else { group.closed() }
}

fn listing(policy: &PolicyOutline, seen: &[Seen], survivors: &[&Trial]) -> Code {
    let mut listing = Listing { policy, lines: Vec::new(), starts: Vec::new() };
    listing.start_line(policy.span.start);
    listing.push(" ".repeat((policy.place().column - 1).min(MOST_INDENT)));
    let mut done = policy.span.start;
    for (span, seen) in policy.conditions.iter().zip(seen) {
        listing.write(Span::new(done, span.start), Tone::Plain);
        listing.write(*span, if seen.gap().is_some() { Tone::Gap } else { Tone::Covered });
        listing.push(counts(*seen));
        done = span.end;
    }
    listing.write(Span::new(done, policy.span.end), Tone::Plain);
    for trial in survivors {
        let offset = mutants::offset_in(policy, &trial.mutant);
        let line = listing.starts.partition_point(|start| *start <= offset) - 1;
        listing.lines[line].remarks.push(mutants::remark(policy, &trial.mutant));
    }
    Code(listing.lines)
}

/// What stands after a condition.
fn counts(seen: Seen) -> Text {
    let mut words: Vec<String> = seen.gap().into_iter().map(str::to_owned).collect();
    for (count, name) in
        [(seen.when_true, "true"), (seen.when_false, "false"), (seen.when_error, "error")]
    {
        if count > 0 {
            words.push(format!("{count}× {name}"));
        }
    }
    Text::toned(if seen.gap().is_some() { Tone::Caution } else { Tone::Aside }, words.join(", "))
}

/// The lines of a policy so far, and the offset at which each starts.
#[derive(Debug)]
struct Listing<'p> {
    policy: &'p PolicyOutline,
    lines: Vec<Line>,
    starts: Vec<usize>,
}

impl Listing<'_> {
    fn start_line(&mut self, offset: usize) {
        let gutter = self.policy.source.place(offset).line.to_string();
        self.lines.push(Line { gutter, ..Line::default() });
        self.starts.push(offset);
    }

    fn push(&mut self, text: impl Into<Text>) {
        if let Some(line) = self.lines.last_mut() {
            line.text.push(text);
        }
    }

    fn write(&mut self, span: Span, tone: Tone) {
        let mut offset = span.start;
        for part in self.policy.source.slice(span).split_inclusive('\n') {
            let text = part.trim_end_matches(['\r', '\n']);
            let (indent, content) = text.split_at(text.len() - text.trim_start().len());
            self.push(indent);
            self.push(Text::toned(tone, content));
            offset += part.len();
            if part.ends_with('\n') {
                self.start_line(offset);
            }
        }
    }
}
