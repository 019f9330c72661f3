//! What a rule reports, and how repeats of one mistake become one finding.

use std::fmt::Display;

use foldhash::HashMap;
use precedent_base::input::{Category, Code, Diagnostic, Place, Severity};
use precedent_base::model::{Level, Name, Rule};
use precedent_cedar::engine::Policy;

/// Names in one list. The rest are counted.
const MOST_NAMED: usize = 8;

/// One place where a rule is broken. Its code and severity are the rule's.
#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub(super) place: Place,
    pub(super) policy: Option<Name>,
    /// What it is about, as the list of a mistake's repeats names it.
    subject: String,
    message: String,
    help: Option<String>,
    example: Option<String>,
    /// Equal for the findings of a rule that repeat one mistake.
    mistake: Option<String>,
    /// Policies that apply to the requests which are decided wrongly. `init` writes no test of those.
    pub(super) wrong: Vec<Policy>,
    is_proved: bool,
}

impl Finding {
    pub(super) fn on_policy(id: &Name, place: Place, message: String) -> Self {
        Self { policy: Some(id.clone()), ..Self::new(format!("`{id}` ({place})"), place, message) }
    }

    pub(super) fn new(subject: String, place: Place, message: String) -> Self {
        Self {
            place,
            policy: None,
            subject,
            message,
            help: None,
            example: None,
            mistake: None,
            wrong: Vec::new(),
            is_proved: true,
        }
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(super) fn example(self, example: impl Into<Option<String>>) -> Self {
        Self { example: example.into(), ..self }
    }

    pub(super) fn mistake(self, mistake: impl Into<String>) -> Self {
        Self { mistake: Some(mistake.into()), ..self }
    }

    pub(super) fn wrong_where(mut self, wrong: Policy) -> Self {
        self.wrong.push(wrong);
        self
    }

    /// Turns it into a suspicion, with the reason why there is no proof if that is known.
    pub(super) fn unproved(self, why: Option<&str>) -> Self {
        let cause = why.map(|why| format!(": {why}")).unwrap_or_default();
        let message = format!("it seems that {}, but that is not proved{cause}", self.message);
        Self { message, is_proved: false, ..self }
    }

    pub(super) fn diagnostic(&self, rule: &Rule) -> Diagnostic {
        let code = if self.is_proved { rule.code.clone() } else { Code::CedarNotProved };
        let mut diagnostic = Diagnostic::warning(Category::Policies, code, &self.message);
        if self.is_proved && rule.level == Level::Error {
            diagnostic.severity = Severity::Error;
        }
        diagnostic.path = Some(self.place.to_string());
        diagnostic.policy.clone_from(&self.policy);
        diagnostic.help.clone_from(&self.help);
        diagnostic.example.clone_from(&self.example);
        diagnostic.at(self.place.clone())
    }
}

/// Keeps the first report of each mistake, and names the others in it. Waivers must be applied
/// first, so that a waiver of one repeat hides no other.
pub(super) fn merge_repeats(
    diagnostics: Vec<Diagnostic>,
    behind: &HashMap<Diagnostic, Finding>,
) -> Vec<Diagnostic> {
    let mut merged: Vec<(Diagnostic, Vec<&str>)> = Vec::new();
    let mut firsts: HashMap<(Code, &str), usize> = HashMap::default();
    for diagnostic in diagnostics {
        let Some(Finding { mistake: Some(mistake), subject, .. }) = behind.get(&diagnostic) else {
            merged.push((diagnostic, Vec::new()));
            continue;
        };
        let index = *firsts.entry((diagnostic.code.clone(), mistake)).or_insert(merged.len());
        if index == merged.len() {
            merged.push((diagnostic, Vec::new()));
        }
        if !merged[index].1.contains(&subject.as_str()) {
            merged[index].1.push(subject);
        }
    }
    let name_repeats = |(mut diagnostic, subjects): (Diagnostic, Vec<&str>)| {
        if subjects.len() > 1 {
            diagnostic.message += &format!(". The same goes for {}", abridged(&subjects[1..]));
        }
        diagnostic
    };
    merged.into_iter().map(name_repeats).collect()
}

/// As in "`a`, `b` and `c`".
pub(crate) fn listed(names: impl IntoIterator<Item = impl Display>) -> String {
    abridged(names.into_iter().map(|name| format!("`{name}`")))
}

/// As in "a, b and c", with a count in place of the end of a long list.
pub(super) fn abridged(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|it| it.to_string()).collect();
    if items.len() > MOST_NAMED + 1 {
        let others = items.split_off(MOST_NAMED).len();
        items.push(format!("{others} more"));
    }
    joined(items, "and")
}

/// As in "a, b or c".
pub(crate) fn joined(mut items: Vec<String>, conjunction: &str) -> String {
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} {conjunction} {last}", items.join(", ")) }
}
