//! The ways to make a test smaller, the most promising first. Most of them break it.

use std::collections::BTreeSet;

use cedar_policy::PolicySet;
use precedent_base::input::Span;
use precedent_cedar::engine::render;
use precedent_cedar::formats::reference::{self, Verdict};
use precedent_cedar::formats::written::{Format, Request, Test, Text};
use precedent_cedar::syntax::notation::Notation;
use precedent_cedar::syntax::outline::{self, Form, Outline, Syntax};
use serde_json::json;

use super::pieces::{Pieces, Replacement};
use crate::file::{File, replaced};

/// Single tokens are tried only in a text that has come down to this size.
const SHORT: usize = 400;

/// One change to a test.
#[derive(Debug)]
pub(super) enum Cut {
    /// JSON policies become Cedar text, which more cuts work on.
    Translate,
    Replace(File, Replacement),
    /// Replaces an expression by its value.
    Evaluate {
        span: Span,
        is_constant: bool,
    },
    /// Takes an attribute out of the schema, the entities and the context at once.
    Attribute(String),
    Link(usize),
    /// The request gets a plain principal, action or resource.
    Uid(usize),
    Schema,
}

pub(super) fn of(test: &Test) -> Vec<Cut> {
    let within = |file: File, pieces: Vec<Replacement>| {
        pieces.into_iter().map(move |it| Cut::Replace(file, it))
    };
    let mut cuts: Vec<Cut> = (0..test.links.len()).map(Cut::Link).collect();
    if test.format == Format::Reading && test.schema.is_some() {
        cuts.push(Cut::Schema);
    }
    let policies = Pieces::new(&test.policies.text);
    let entities = Pieces::new(&test.entities);
    let schema = Pieces::new(test.schema_text());
    let context = Pieces::new(test.requests.first().map_or("", |request| &request.context));
    cuts.extend(within(File::Policies, policies.items()));
    // Every later attempt is quicker without them.
    cuts.extend(within(File::Entities, entities.items()).take(2));
    match test.policies.notation {
        Notation::Json => {
            cuts.push(Cut::Translate);
            cuts.extend(within(File::Policies, policies.inner_objects()));
        }
        Notation::Cedar => in_policies(&test.policies.text, &mut cuts),
    }
    cuts.extend(within(File::Entities, entities.items()));
    let names: BTreeSet<&str> = schema.keys().into_iter().collect();
    cuts.extend(names.into_iter().map(|name| Cut::Attribute(name.to_owned())));
    cuts.extend(within(File::Schema, schema.items()));
    cuts.extend(within(File::Context, context.items()));
    for (file, pieces) in [(File::Policies, &policies), (File::Schema, &schema)] {
        cuts.extend(within(file, pieces.gaps()));
        let Some((text, Notation::Cedar)) = file.text(test) else { continue };
        let is_short = text.len() <= SHORT;
        if is_short || file == File::Schema {
            cuts.extend(within(file, pieces.runs()));
        }
        if is_short {
            cuts.extend(within(file, pieces.shared_letters()));
            cuts.extend(within(file, pieces.strings()));
        }
    }
    cuts.extend((0..3).map(Cut::Uid));
    cuts
}

fn in_policies(text: &str, cuts: &mut Vec<Cut>) {
    for span in outline::policy_spans(text) {
        let Some(outline) = outline::outline(text, span) else { continue };
        let removals = removable(text, span, &outline).into_iter().filter(|it| it.start < it.end);
        cuts.extend(removals.map(|span| Cut::Replace(File::Policies, (span, String::new()))));
        for part in outline.clauses.iter().flat_map(|clause| clause.body.all()) {
            cuts.push(Cut::Evaluate { span: part.span, is_constant: part.is_constant() });
            let simpler = simpler(part, text).into_iter();
            cuts.extend(simpler.map(|text| Cut::Replace(File::Policies, (part.span, text))));
            if matches!(part.form, Form::And | Form::Or) {
                let items = part.part_spans();
                let spans = (0..items.len()).map(|index| Span::of_item(&items, index));
                cuts.extend(spans.map(|span| Cut::Replace(File::Policies, (span, String::new()))));
            }
        }
    }
}

/// A policy's annotations, clauses and scope constraints.
fn removable(text: &str, policy: Span, outline: &Outline) -> Vec<Span> {
    let mut spans = vec![Span::new(policy.start, outline.effect.start)];
    for clause in &outline.clauses {
        spans.push(Span::new(text[..clause.span.start].trim_end().len(), clause.span.end));
    }
    spans.extend(outline.scope.iter().map(|part| Span::new(part.variable.end, part.span.end)));
    spans
}

/// An expression's own operands, and the plainest constants.
fn simpler(part: &Syntax, text: &str) -> Vec<String> {
    let operands = part.parts.iter().map(|it| &text[it.span.start..it.span.end]);
    let shorter = operands
        .chain(["true", "false", "0"])
        .filter(|it| it.len() < part.span.end - part.span.start);
    shorter.map(str::to_owned).collect()
}

impl Cut {
    /// Whether the cut may lengthen the test, to make way for others.
    pub(super) fn may_grow(&self) -> bool {
        matches!(self, Self::Translate | Self::Evaluate { .. })
    }

    /// `verdict` is what Cedar makes of the original. Nothing if the cut cannot be made.
    pub(super) fn apply(&self, original: &Test, verdict: &Verdict) -> Option<Test> {
        let mut test = original.clone();
        match self {
            Self::Translate => {
                let set = PolicySet::from_json_str(&reference::policy_set(&test).text).ok()?;
                test.policies = Text::cedar(set.to_cedar()?);
            }
            Self::Replace(file, piece) => replace(&mut test, *file, piece),
            Self::Evaluate { span, is_constant } => {
                let expression = &original.policies.text[span.start..span.end];
                let value = render::cedar(&verdict.as_ref().ok()?.scene.value(expression, 0)?);
                // A longer text is worth it only if the data that it reads can then be cut.
                if *is_constant && value.len() >= expression.len() || value == expression {
                    return None;
                }
                replace(&mut test, File::Policies, &(*span, value));
            }
            Self::Attribute(name) => {
                let schema = test.schema.as_mut()?;
                schema.text = Pieces::new(&schema.text).without_key(name).into();
                test.entities = Pieces::new(&test.entities).without_key(name).into();
                for request in &mut test.requests {
                    request.context = Pieces::new(&request.context).without_key(name);
                }
            }
            Self::Link(index) => drop(test.links.remove(*index)),
            Self::Uid(position) => {
                let Request { principal, action, resource, .. } = test.requests.first_mut()?;
                let (kind, id) = [("User", "u"), ("Action", "a"), ("Doc", "d")][*position];
                *[principal, action, resource][*position] = json!({ "type": kind, "id": id });
            }
            Self::Schema => test.schema = None,
        }
        // A test cannot hold a request whose context has no text.
        if test.requests.iter().any(|it| it.context.is_empty()) { None } else { Some(test) }
    }
}

fn replace(test: &mut Test, file: File, (span, new): &Replacement) {
    let Some((text, notation)) = file.text(test) else { return };
    let edited = replaced(text, *span, new);
    if file == File::Policies && notation == Notation::Cedar && !test.links.is_empty() {
        renumber_links(test, *span);
    }
    file.set_text(test, edited);
}

/// A template's id is its position, which changes when earlier policies are cut.
fn renumber_links(test: &mut Test, cut: Span) {
    let spans = outline::policy_spans(&test.policies.text);
    test.links.retain_mut(|link| {
        let position = link.template_id.strip_prefix("policy").and_then(|it| it.parse().ok());
        let Some(position) = position.filter(|position| *position < spans.len()) else {
            return true;
        };
        let left = spans[..position].iter().filter(|span| !cut.contains(**span)).count();
        link.template_id = format!("policy{left}");
        !cut.contains(spans[position])
    });
}
