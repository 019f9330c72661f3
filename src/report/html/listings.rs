//! PolicyOutline source with each condition marked by its coverage, and surviving mutants in place.

use foldhash::HashMap;

use super::text;
use crate::analysis::coverage::{Coverage, PolicyCoverage, Seen};
use crate::analysis::mutation::{Mutation, Status};
use crate::input::{Position, Span, paths};
use crate::model::Mutant;
use crate::report::words::counted;
use crate::report::{coverage, mutation};

/// Policies that start out open.
const MOST_OPEN: usize = 60;

pub(super) struct File {
    pub(super) path: String,
    pub(super) policies: Vec<Listing>,
}

pub(super) struct Listing {
    pub(super) id: String,
    pub(super) remarks: String,
    pub(super) has_gaps: bool,
    pub(super) is_open: bool,
    pub(super) lines: Vec<Line>,
}

pub(super) struct Line {
    pub(super) number: usize,
    pub(super) pieces: Vec<Piece>,
    pub(super) survivors: Vec<Survivor>,
}

#[derive(Default)]
pub(super) struct Piece {
    pub(super) text: String,
    /// For part of a condition: its counts.
    pub(super) counts: Option<String>,
    pub(super) has_gap: bool,
    /// For the last part of a condition: what is missing.
    pub(super) label: Option<&'static str>,
}

pub(super) struct Survivor {
    pub(super) title: String,
    pub(super) before: String,
    pub(super) after: String,
}

pub(super) fn files(coverage: &Coverage, mutation: Option<&Mutation>) -> Vec<File> {
    let mut survivors: HashMap<&Position, Vec<&Mutant>> = HashMap::default();
    for trial in
        mutation.iter().flat_map(|it| &it.trials).filter(|trial| trial.status == Status::Survived)
    {
        survivors.entry(&trial.policy).or_default().push(&trial.mutant);
    }
    let mut open = 0;
    let mut listing = |covered: &&PolicyCoverage| {
        let own = survivors.get(&covered.policy.position());
        let mut listing = listing(covered, own.map_or(&[], Vec::as_slice));
        open += usize::from(listing.has_gaps);
        listing.is_open = listing.has_gaps && open <= MOST_OPEN;
        listing
    };
    let all: Vec<&PolicyCoverage> = coverage.policies().collect();
    let by_file = all.chunk_by(|a, b| a.policy.source.path == b.policy.source.path);
    by_file
        .map(|it| File {
            path: text(&paths::short(&it[0].policy.source.path)),
            policies: it.iter().map(&mut listing).collect(),
        })
        .collect()
}

fn listing(covered: &PolicyCoverage, survivors: &[&Mutant]) -> Listing {
    let (policy, source) = (&covered.policy, &covered.policy.source);
    let (met, all) = covered.counts.goals();
    let determined = match covered.counts.determined {
        0 => coverage::NEVER_DETERMINED.to_owned(),
        count => format!("determined {}", counted(count, "decision")),
    };
    let remarks = [format!("{met} of {all} goals"), determined].into_iter();
    let remarks = remarks
        .chain((!survivors.is_empty()).then(|| counted(survivors.len(), "surviving mutant")));
    let first = policy.place();
    let mut lines = vec![Line { number: first.line, pieces: Vec::new(), survivors: Vec::new() }];
    add(&mut lines, &" ".repeat((first.column - 1).min(16)), None);
    let mut done = policy.span.start;
    for (span, seen) in policy.conditions.iter().zip(&covered.counts.conditions) {
        add(&mut lines, source.slice(Span::new(done, span.start)), None);
        add(&mut lines, source.slice(*span), Some(*seen));
        done = span.end;
    }
    add(&mut lines, source.slice(Span::new(done, policy.span.end)), None);
    for mutant in survivors {
        let is_here = mutant.source.path == source.path
            && policy.span.contains(mutant.span)
            && mutant.span != policy.span;
        let index = if is_here { mutant.place().line - first.line } else { 0 }.min(lines.len() - 1);
        let [before, after] = mutation::diff(mutant)
            .map(|lines| lines.iter().map(|line| text(line)).collect::<Vec<_>>().join("\n"));
        let link = if mutant.policy_id == policy.id {
            String::new()
        } else {
            format!(" {}", text(&mutant.policy_id))
        };
        lines[index].survivors.push(Survivor {
            title: format!(
                "{}{link}, {}",
                mutant.operator.name(),
                mutation::effect_on_access(mutant)
            ),
            before,
            after,
        });
    }
    let has_gaps = met < all || !survivors.is_empty();
    Listing {
        id: text(&policy.id),
        remarks: remarks.collect::<Vec<_>>().join(" · "),
        has_gaps,
        is_open: false,
        lines,
    }
}

/// Appends source text, which is a condition if it comes with counts.
fn add(lines: &mut Vec<Line>, source: &str, seen: Option<Seen>) {
    let counts = seen.map(|it| {
        format!("true {}, false {}, error {}", it.when_true, it.when_false, it.when_error)
    });
    let gap = seen.and_then(Seen::gap);
    let mut parts = source.split('\n').map(|part| part.trim_end_matches('\r')).peekable();
    while let (Some(part), Some(line)) = (parts.next(), lines.last_mut()) {
        let content = if seen.is_some() { part.trim_start() } else { "" };
        line.pieces
            .push(Piece { text: text(&part[..part.len() - content.len()]), ..Piece::default() });
        let is_last = parts.peek().is_none();
        if !content.is_empty() {
            line.pieces.push(Piece {
                text: text(content),
                counts: counts.clone(),
                has_gap: gap.is_some(),
                label: gap.filter(|_| is_last),
            });
        }
        let number = line.number + 1;
        lines.extend((!is_last).then(|| Line {
            number,
            pieces: Vec::new(),
            survivors: Vec::new(),
        }));
    }
}
