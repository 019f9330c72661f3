//! Rewrites a project so that it stands for every deployment of its host's files.
//!
//! Each value that was filled in becomes an unknown string or number, and each condition on a
//! policy becomes a test of an unknown string. A proof about the result holds whatever they are.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use precedent_base::input::{Part, Source, Span};
use precedent_base::model::{Cause, Name};

use super::{dogwood, policy_text};
use crate::engine::host::deployment::{Deployment, Hole, Varying};
use crate::engine::{GatewayMode, Host, Policy, PolicySet, Project, Statement};
use crate::official::{Eid, EntityUID, PolicyID, SlotId, Template};
use crate::syntax::notation::Notation;
use crate::syntax::tokens::tokens;

/// The id of the permit that stands for the policies that were not read.
const OTHER_POLICIES: &str = "(policies of other deployments)";

/// Which deployments are meant. Two versions that are compared must use the same.
#[derive(Clone, Debug, Default)]
pub struct Deployments {
    /// The holes that keep the value which each version gives them.
    pub kept: BTreeSet<Name>,
    pub have_other_policies: bool,
    pub may_enforce: bool,
}

/// `None` if a policy has no such form.
pub fn project(project: &Project, deployments: &Deployments) -> Option<Project> {
    let listed = &*project.policies;
    let mut builder = Builder { deployments: deployments.clone(), ..Builder::default() };
    let varying: HashMap<*const Source, &Varying> =
        listed.deployment.statements.iter().map(|(source, it)| (Arc::as_ptr(source), it)).collect();
    let links: HashMap<(&Name, SlotId), &Varying> =
        listed.deployment.links.iter().map(|(id, slot, it)| ((id, *slot), it)).collect();
    let mut unknown_permits = Vec::new();
    for statement in &listed.statements {
        let mut template = Arc::clone(&statement.template);
        let (mut source, mut span) = (Arc::clone(&statement.source), statement.span);
        if let Some(varying) = varying.get(&Arc::as_ptr(&statement.source)) {
            let general = builder.statement(varying);
            if general.may_have_other_effect {
                unknown_permits
                    .push((format!("{} as a permit", statement.id), builder.name(varying)));
            }
            (template, source, span) = parse(&general.text, &statement.id, statement)?;
        }
        builder.add(&statement.id, statement.goes_by_position, Arc::clone(&template), source, span);
        for policy in listed.of(statement) {
            let mut values = policy.policy.env().clone();
            for (slot, uid) in &mut values {
                if let Some(varying) = links.get(&(&policy.id, *slot)) {
                    let id = Eid::new(builder.entity_id(varying));
                    *uid = EntityUID::from_components(uid.entity_type().clone(), id, None);
                }
            }
            let linked = if policy.policy.is_static() {
                Template::try_as_policy(Arc::clone(&template))
            } else {
                Template::link(Arc::clone(&template), policy.policy.id().clone(), values)
            };
            let mut linked = Policy::new(policy.statement, linked.ok()?);
            linked.link.clone_from(&policy.link);
            builder.policies.push(linked);
        }
    }
    if deployments.have_other_policies {
        unknown_permits.push((OTHER_POLICIES.to_owned(), "others".to_owned()));
    }
    for (id, name) in unknown_permits {
        let text = format!("permit (principal, action, resource) {};", when_unknown(&name));
        let source = Arc::new(Source::new(listed.files.first().cloned().unwrap_or_default(), text));
        let parsed = policy_text::parse(&source, Notation::Cedar).ok()?.pop()?;
        let template = Arc::new(parsed.template.new_id(PolicyID::from_string(&id)));
        let policy = Template::try_as_policy(Arc::clone(&template)).ok()?;
        builder.policies.push(Policy::new(builder.statements.len(), policy));
        builder.add(&id, false, template, source, parsed.span);
    }
    Some(Project { policies: Arc::new(builder.finish(listed)), ..project.clone() })
}

/// A statement as a reviewer should see it, with the name of each value that was filled in.
pub fn with_names(policies: &PolicySet, id: &str) -> String {
    let Some(statement) = policies.statements.iter().find(|it| it.id == id) else {
        return String::new();
    };
    let mut all = policies.deployment.statements.iter();
    let Some((_, varying)) = all.find(|(source, _)| Arc::ptr_eq(source, &statement.source)) else {
        return statement.source.slice(statement.span).to_owned();
    };
    let holes: Vec<&Hole> = varying.holes.iter().collect();
    let text = replaced(varying, &holes, varying.text.len(), |hole| format!("${{{}}}", hole.name));
    let remark = if varying.condition.is_some() { "// Only under a condition.\n" } else { "" };
    format!("{remark}{}", text.trim())
}

/// The text has the place of the statement that it stands for.
fn parse(text: &str, id: &Name, of: &Statement) -> Option<(Arc<Template>, Arc<Source>, Span)> {
    let source = Part::generated(text, of.span.start).into_source(&of.source, 0);
    let [parsed] = &policy_text::parse(&source, Notation::Cedar).ok()?[..] else { return None };
    let template = parsed.template.new_id(PolicyID::from_smolstr(id.clone()));
    // The schema declares only the guardrails of the listed policies.
    let listed = dogwood::clauses(&of.template.condition());
    if dogwood::clauses(&template.condition()).iter().any(|it| !listed.contains(it)) {
        return None;
    }
    Some((Arc::new(template), Arc::clone(&parsed.source), parsed.span))
}

/// The new policies, while they are gathered.
#[derive(Default)]
struct Builder {
    deployments: Deployments,
    statements: Vec<Statement>,
    policies: Vec<Policy>,
    unknown_numbers: BTreeSet<i64>,
    /// Whether a namespace or an action keeps its value, which then is an assumption.
    keeps_settings: bool,
}

/// A statement for any deployment.
struct General {
    text: String,
    may_have_other_effect: bool,
}

/// What a hole is to Cedar's grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Use {
    InString,
    Number,
    /// A namespace or an action, which the schema has to declare.
    Declared,
    Other,
}

impl Builder {
    fn add(
        &mut self,
        id: &str,
        goes_by_position: bool,
        template: Arc<Template>,
        source: Arc<Source>,
        span: Span,
    ) {
        self.statements.push(Statement {
            id: id.into(),
            goes_by_position,
            source,
            span,
            origin: 0,
            notation: Notation::Cedar,
            template,
            policies: 0..0,
            outline: OnceLock::from(None),
        });
    }

    fn finish(self, listed: &PolicySet) -> PolicySet {
        let mut policies = PolicySet::new(self.statements, self.policies);
        policies.host = listed.host;
        policies.deployment = Deployment {
            assumptions: listed.deployment.assumptions.clone(),
            unknown_numbers: self.unknown_numbers,
            ..Deployment::default()
        };
        if self.keeps_settings {
            policies.deployment.settings.clone_from(&listed.deployment.settings);
        }
        if self.deployments.may_enforce && listed.host == Host::AgentCore(GatewayMode::LogOnly) {
            policies.host = Host::AgentCore(GatewayMode::Enforce);
            policies.deployment.assumptions.retain(|clause| !clause.ends_with("`LOG_ONLY`"));
        }
        policies
    }

    fn open_holes<'v>(&self, varying: &'v Varying) -> Vec<&'v Hole> {
        varying.holes.iter().filter(|hole| !self.deployments.kept.contains(&hole.name)).collect()
    }

    /// A name for the whole text, which is the same if its holes and its condition are.
    fn name(&self, varying: &Varying) -> String {
        let text = replaced(varying, &self.open_holes(varying), varying.text.len(), unknown_hole);
        Cause::digest(&[&*text, varying.condition.as_deref().unwrap_or_default()])
    }

    /// A conditional link is treated as a link to an unknown entity.
    fn entity_id(&self, varying: &Varying) -> String {
        match varying.condition {
            Some(_) => unknown(&self.name(varying)),
            None => replaced(varying, &self.open_holes(varying), varying.text.len(), unknown_hole),
        }
    }

    fn statement(&mut self, varying: &Varying) -> General {
        let words: Vec<(Span, &str)> = tokens(&varying.text, 0).collect();
        let holes = self.open_holes(varying);
        let use_of = |hole: &Hole| use_of(hole.span, varying.value(hole), &words);
        let is_effect =
            |pair: &[(Span, &str)]| matches!(pair, [(_, "permit" | "forbid"), (_, "(")]);
        let effect = words.windows(2).position(is_effect).unwrap_or(0);
        let offset_after = |index: usize| words.get(index).map_or(0, |(span, _)| span.end);
        let scope_end = words[effect..].iter().find(|(_, word)| *word == ")");
        let scope_end = scope_end.map_or(0, |(span, _)| span.end);
        let first_other = holes.iter().find(|hole| use_of(hole) == Use::Other);
        // A `Use::Other` hole could hold any Cedar, so its clauses become one unknown condition.
        let (end, condition) = match first_other.map(|hole| hole.span.start) {
            None => (words.last().map_or(0, |(span, _)| span.start), varying.condition.clone()),
            Some(start) if start >= scope_end => (scope_end, Some(self.name(varying).into())),
            Some(start) => {
                let name = words.get(effect).map_or("permit", |(_, word)| word);
                let may_have_other_effect = start < offset_after(effect);
                let name = if may_have_other_effect { "forbid" } else { name };
                let condition = when_unknown(&self.name(varying));
                let text = format!("{name} (principal, action, resource) {condition};");
                return General { text, may_have_other_effect };
            }
        };
        let text = replaced(varying, &holes, end, |hole| match use_of(hole) {
            Use::InString => unknown_hole(hole),
            Use::Number => {
                let number = unknown_number(&hole.name);
                self.unknown_numbers.insert(number);
                number.to_string()
            }
            Use::Declared | Use::Other => {
                self.keeps_settings = true;
                varying.value(hole).to_owned()
            }
        });
        let condition = condition.map(|name| when_unknown(&name)).unwrap_or_default();
        General { text: format!("{text}\n{condition};"), may_have_other_effect: false }
    }
}

fn use_of(hole: Span, value: &str, words: &[(Span, &str)]) -> Use {
    let at = words.partition_point(|(span, _)| span.end <= hole.start);
    let word = |index: Option<usize>| index.and_then(|it| words.get(it)).map_or("", |it| it.1);
    let before = [word(at.checked_sub(2)), word(at.checked_sub(1))];
    let Some(&(span, own)) = words.get(at) else { return Use::Other };
    if own.starts_with('"') && span.start < hole.start && hole.end < span.end {
        return match before {
            ["Action", "::"] => Use::Declared,
            // These take only a string that is written out.
            ["ip" | "decimal" | "datetime" | "duration", "("] => Use::Other,
            _ => Use::InString,
        };
    }
    if span == hole && value.parse::<i64>().is_ok() {
        return Use::Number;
    }
    let is_name = value.chars().all(|it| it.is_ascii_alphanumeric() || "_:".contains(it));
    let after = words.partition_point(|(span, _)| span.start < hole.end);
    let is_namespace = is_name && !value.is_empty() && word(Some(after)) == "::";
    if is_namespace { Use::Declared } else { Use::Other }
}

/// The text up to `end`, with something else in each of these holes.
fn replaced(
    varying: &Varying,
    holes: &[&Hole],
    end: usize,
    mut filling: impl FnMut(&Hole) -> String,
) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for hole in holes.iter().take_while(|hole| hole.span.end <= end) {
        text += &varying.text[done..hole.span.start];
        text += &filling(hole);
        done = hole.span.end;
    }
    text + &varying.text[done..end]
}

/// The `~` keeps it apart from text that only looks like a placeholder.
fn unknown(name: &str) -> String {
    format!("${{~{name}}}")
}

fn unknown_hole(hole: &Hole) -> String {
    unknown(&hole.name)
}

fn when_unknown(name: &str) -> String {
    format!("when {{ \"{}\" == \"deployed\" }}", unknown(name))
}

/// A number that no policy is likely to hold.
fn unknown_number(name: &str) -> i64 {
    let digits = Cause::digest(&[name]);
    i64::from_str_radix(&digits[..15], 16).unwrap_or_default()
}
