//! Coverage as text, JSON, annotations and LCOV.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value as Json, json};

use super::annotation::Annotation;
use super::json;
use super::screen::{BAD, CAUTION, GOOD, Lines, STRONG, Screen, Verbosity, visible};
use super::words::one_line;
use crate::analysis::coverage::{Coverage, PolicyCoverage, Seen};
use crate::input::Place;

pub(super) const NEVER_DETERMINED: &str = "never determined a decision";

/// Each condition's place, text and counts.
fn conditions(covered: &PolicyCoverage) -> impl Iterator<Item = (Place, &str, Seen)> {
    let source = &covered.policy.source;
    covered
        .policy
        .conditions
        .iter()
        .zip(&covered.counts.conditions)
        .map(|(span, seen)| (source.place(span.start), source.slice(*span), *seen))
}

pub(super) fn gaps(screen: &mut Screen, coverage: &Coverage) {
    for covered in coverage.policies().filter(|_| screen.verbosity > Verbosity::Quiet) {
        let (met, all) = covered.counts.goals();
        if met == all {
            continue;
        }
        screen.out.gap();
        let verdict = if covered.counts.determined == 0 {
            format!(" {NEVER_DETERMINED}")
        } else {
            String::new()
        };
        screen.out.styled(
            STRONG,
            &covered.policy.id,
            format!(" ({}){verdict}", covered.policy.place()),
        );
        for (place, text, gap) in
            conditions(covered).filter_map(|(place, text, seen)| Some((place, text, seen.gap()?)))
        {
            screen.out.styled(
                CAUTION,
                format!("  {gap:<13}"),
                format!(" line {}: {}", place.line, one_line(text)),
            );
        }
    }
}

pub(super) fn shortfall(coverage: &Coverage) -> Option<String> {
    let minimum = coverage.minimum.filter(|_| !coverage.meets_minimum())?;
    Some(format!("coverage of {} is below the minimum of {}%", coverage.percent(), minimum.0))
}

pub(super) fn summary(lines: &mut Lines, coverage: &Coverage) {
    let (met, all) = coverage.goals();
    let style = if coverage.meets_minimum() { GOOD } else { BAD };
    lines.styled(style, "Coverage:", format!(" {} ({met} of {all} goals).", coverage.percent()));
    shortfall(coverage)
        .into_iter()
        .for_each(|message| lines.styled(BAD, "FAIL", format!(" {message}")));
}

pub(super) fn json(coverage: &Coverage) -> Json {
    let policy = |covered: &PolicyCoverage| {
        let condition = |(place, text, seen): (Place, &str, Seen)| {
            json!({
                "line": place.line,
                "column": place.column,
                "text": text,
                "true": seen.when_true,
                "false": seen.when_false,
                "error": seen.when_error,
            })
        };
        let place = covered.policy.place();
        json!({
            "id": covered.policy.id,
            "file": json::path(&place.file),
            "line": place.line,
            "determined": covered.counts.determined,
            "conditions": conditions(covered).map(condition).collect::<Json>(),
        })
    };
    let (met, all) = coverage.goals();
    let policies: Json = coverage.policies().map(policy).collect();
    json!({
        "percent": coverage.percent().0,
        "minimum": coverage.minimum.map(|it| it.0),
        "goalsMet": met,
        "goals": all,
        "policies": policies,
    })
}

pub(super) fn annotations(coverage: &Coverage) -> Vec<Annotation> {
    let mut all: Vec<_> = shortfall(coverage)
        .into_iter()
        .map(|message| Annotation::new("error", None, "Coverage", message))
        .collect();
    for covered in coverage.policies() {
        let mut note = |place: &Place, message| {
            all.push(Annotation::new("notice", Some(place), "Coverage", message))
        };
        if covered.counts.determined == 0 {
            note(&covered.policy.place(), format!("`{}` {NEVER_DETERMINED}", covered.policy.id));
        }
        conditions(covered).for_each(|(place, text, seen)| {
            seen.gap()
                .into_iter()
                .for_each(|gap| note(&place, format!("{gap}: {}", one_line(text))))
        });
    }
    all
}

/// A policy is a function, and a condition is a line with two branches.
pub(super) fn lcov(coverage: &Coverage) -> String {
    let all: Vec<&PolicyCoverage> = coverage.policies().collect();
    let mut text = String::new();
    for policies in all.chunk_by(|a, b| a.policy.source.path == b.policy.source.path) {
        let mut lines: BTreeMap<usize, usize> = BTreeMap::new();
        let mut branches = Vec::new();
        let _ = writeln!(
            text,
            "TN:\nSF:{}",
            visible(&policies[0].policy.source.path.to_string_lossy())
        );
        for covered in policies {
            let (line, name, count) = (
                covered.policy.place().line,
                visible(&covered.policy.id).replace(',', ";"),
                covered.counts.determined,
            );
            let _ = writeln!(text, "FN:{line},{name}\nFNDA:{count},{name}");
            lines.insert(line, count);
            for (place, _, seen) in conditions(covered) {
                let evaluated = seen.when_true + seen.when_false + seen.when_error;
                lines
                    .entry(place.line)
                    .and_modify(|count| *count = evaluated.max(*count))
                    .or_insert(evaluated);
                branches.extend(
                    [seen.when_true, seen.when_false]
                        .map(|taken| (place.line, (evaluated > 0).then_some(taken))),
                );
            }
        }
        let _ = writeln!(
            text,
            "FNF:{}\nFNH:{}",
            policies.len(),
            policies.iter().filter(|it| it.counts.determined > 0).count()
        );
        for (index, (line, taken)) in branches.iter().enumerate() {
            let _ = writeln!(
                text,
                "BRDA:{line},{},{},{}",
                index / 2,
                index % 2,
                taken.map_or("-".into(), |it| it.to_string())
            );
        }
        let _ = writeln!(
            text,
            "BRF:{}\nBRH:{}",
            branches.len(),
            branches.iter().filter(|(_, taken)| *taken > Some(0)).count()
        );
        text.extend(lines.iter().map(|(line, count)| format!("DA:{line},{count}\n")));
        let _ = writeln!(
            text,
            "LF:{}\nLH:{}\nend_of_record",
            lines.len(),
            lines.values().filter(|count| **count > 0).count()
        );
    }
    text
}
