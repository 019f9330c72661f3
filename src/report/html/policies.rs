//! Numbers the policies of a run, so that anything that names one can link to its text.

use foldhash::HashMap;
use precedent_base::input::{Place, Position};
use precedent_base::model::{Decision, Language, Name, Outcome, PolicyOutline};

use super::text::Text;
use crate::analysis::coverage::PolicyCoverage;
use crate::analysis::run::{Run, SuiteRun};

/// The policies on a page, in the order in which it lists them.
#[derive(Debug)]
pub(super) struct PolicyIndex<'r> {
    pub(super) all: Vec<&'r PolicyCoverage>,
    /// Whether any test decides one request. Claims add nothing to coverage.
    pub(super) is_measured: bool,
    by_position: HashMap<Position, usize>,
}

/// The policies and links of one file of tests. Another project may use the same ids.
#[derive(Debug)]
pub(super) struct SuitePolicies<'r>(HashMap<&'r str, usize>);

impl<'r> PolicyIndex<'r> {
    pub(super) fn new(run: &'r Run) -> Self {
        let all: Vec<&PolicyCoverage> = run.coverage.iter().flat_map(|it| it.policies()).collect();
        let by_position = all.iter().map(|it| it.policy.position()).zip(0..).collect();
        let is_measured = !all.is_empty()
            && run.results().any(|(suite, result)| {
                suite.cases[result.case].request.is_some()
                    && result.answer.as_ref().is_ok_and(|it| it.outcome != Outcome::Invalid)
            });
        Self { all, is_measured, by_position }
    }

    pub(super) fn at(&self, position: &Position) -> Option<usize> {
        self.by_position.get(position).copied()
    }

    pub(super) fn of(&self, suite: &SuiteRun) -> SuitePolicies<'r> {
        let mut numbers = HashMap::default();
        for number in suite.policies.iter().filter_map(|position| self.at(position)) {
            let policy = &self.all[number].policy;
            numbers.insert(policy.id.as_str(), number);
            numbers.extend(policy.links.iter().map(|link| (link.as_str(), number)));
        }
        SuitePolicies(numbers)
    }
}

impl SuitePolicies<'_> {
    pub(super) fn number(&self, id: &str) -> Option<usize> {
        self.0.get(id).copied()
    }

    /// The id, as a link if the policy is on the page.
    pub(super) fn link(&self, id: &str) -> Text {
        Text::link(id, self.number(id).map(anchor))
    }
}

pub(super) fn anchor(number: usize) -> String {
    format!("policy-{number}")
}

pub(super) fn line_anchor(number: usize, line: usize) -> String {
    format!("policy-{number}:{line}")
}

pub(super) fn place_link(number: usize, place: &Place) -> Text {
    Text::link(place.to_string(), Some(line_anchor(number, place.line)))
}

/// The ids of the policies that made a decision. RuleGate's reasons are failure codes.
pub(super) fn deciding<'d>(suite: &SuiteRun, decision: &'d Decision) -> &'d [Name] {
    match suite.info.language {
        Language::Cedar => &decision.reasons,
        Language::RuleGate => decision.policy.as_slice(),
    }
}

/// The comments above a policy, as prose.
pub(super) fn description(policy: &PolicyOutline) -> String {
    let above = policy.comments.iter().filter(|comment| comment.offset < policy.span.start);
    let lines = above.map(|comment| comment.text.trim_start_matches(['/', '#', ' ']));
    lines.filter(|line| !line.starts_with("precedent:")).collect::<Vec<_>>().join(" ")
}
