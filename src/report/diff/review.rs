//! What a reviewer is told of a change, in reading order. Each format only lays it out.

use std::collections::BTreeSet;
use std::ptr;

use foldhash::HashMap;
use precedent_base::input::paths;
use precedent_base::model::{Cause, Change, Direction, FileInfo, OpaqueEdit, ShortNames};

use crate::analysis::diff::{Comparison, FailOn, Verdict};
use crate::report::privacy::Privacy;
use crate::report::witness;
use crate::report::words::{Quote, counted, first_few};
use crate::workspace::diff::Diff;

/// Actions that are named in one list.
const MOST_ACTIONS: usize = 12;

/// The projects that a change touches.
#[derive(Debug)]
pub(in crate::report) struct Review<'a> {
    pub(in crate::report) projects: Vec<ProjectReview<'a>>,
    /// How many projects of a folder are left out because nothing in them changed.
    pub(in crate::report) untouched: usize,
}

/// One project's part of a review.
#[derive(Debug)]
pub(in crate::report) struct ProjectReview<'a> {
    /// Its file and verdict, if it is one of a folder's.
    pub(in crate::report) heading: Option<(String, Verdict)>,
    pub(in crate::report) passes: bool,
    pub(in crate::report) notes: &'a [String],
    pub(in crate::report) comparison: &'a Comparison,
    pub(in crate::report) names: &'a ShortNames,
    pub(in crate::report) not_proved: Vec<String>,
    /// Those that fail the run first, then the gains, and the accepted last.
    pub(in crate::report) edits: Vec<Edit<'a>>,
    /// Changes that were traced to no edit.
    pub(in crate::report) untraced: Vec<Effect<'a>>,
    pub(in crate::report) data: Vec<Effect<'a>>,
    pub(in crate::report) assumptions: Vec<&'a str>,
}

/// A cause, and what it does.
#[derive(Debug)]
pub(in crate::report) struct Edit<'a> {
    pub(in crate::report) cause: &'a Cause,
    /// Set if its effect is not known.
    pub(in crate::report) opaque: Option<&'a OpaqueEdit>,
    pub(in crate::report) is_accepted: bool,
    /// Whether the run fails until it is accepted.
    pub(in crate::report) fails: bool,
    pub(in crate::report) effects: Vec<Effect<'a>>,
}

/// Changes in one direction.
#[derive(Debug)]
pub(in crate::report) struct Effect<'a> {
    pub(in crate::report) direction: Direction,
    names: &'a ShortNames,
    privacy: Privacy,
    pub(in crate::report) actions: Vec<&'a str>,
    /// Ordered so that every action has one example before any action has a second.
    pub(in crate::report) examples: Vec<&'a Change>,
    /// The policies that decide the examples, other than the edited one.
    pub(in crate::report) through: Vec<&'a str>,
    /// An earlier edit that has all the examples, so that none is repeated here.
    pub(in crate::report) together_with: Option<&'a str>,
}

impl<'a> Review<'a> {
    pub(in crate::report) fn new(diff: &'a Diff, privacy: Privacy) -> Self {
        let mut review = Self { projects: Vec::new(), untouched: 0 };
        for (info, comparison) in diff.comparisons() {
            let project = ProjectReview::new(diff, info, comparison, privacy);
            if project.heading.is_some() && project.is_empty() {
                review.untouched += 1;
            } else {
                review.projects.push(project);
            }
        }
        review.projects.sort_by_key(|project| project.passes);
        review
    }

    /// For each edit that fails the run, the line that accepts it.
    pub(in crate::report) fn lines_to_accept(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for project in &self.projects {
            let failing = project.edits.iter().filter(|edit| edit.fails);
            lines.extend(failing.map(|edit| project.line_to_accept(edit)));
        }
        lines
    }

    pub(in crate::report) fn untouched_note(&self) -> Option<String> {
        if self.untouched == 0 || self.projects.is_empty() {
            return None;
        }
        Some(format!("Nothing changed in {}.", counted(self.untouched, "other project")))
    }
}

impl<'a> ProjectReview<'a> {
    fn new(diff: &Diff, info: &'a FileInfo, comparison: &'a Comparison, privacy: Privacy) -> Self {
        let (mut edits, names) = (Vec::new(), &info.short_names);
        for (index, (cause, changes)) in
            comparison.causes.iter().zip(comparison.changes_by_cause()).enumerate()
        {
            let is_accepted = comparison.accepted.contains(&index);
            let opaque = comparison.opaque.get(&index);
            let fails = comparison.failing.contains(&index);
            let mut effects = Effect::list(names, privacy, changes);
            for effect in &mut effects {
                effect.through.retain(|id| *id != cause.name);
            }
            edits.push(Edit { cause, opaque, is_accepted, fails, effects });
        }
        edits.sort_by_key(|edit| {
            let worst = edit.effects.first().map(|effect| effect.direction);
            (!edit.fails, edit.is_accepted, worst.is_none(), worst)
        });
        leave_out_repeats(&mut edits);
        let untraced = comparison.gated().changes.iter().filter(|change| change.causes.is_empty());
        let mut heading = None;
        if diff.projects.len() > 1 {
            heading = Some((paths::short(&info.path), comparison.verdict()));
        }
        Self {
            heading,
            passes: comparison.passes(diff.fail_on),
            notes: &comparison.notes,
            comparison,
            names,
            not_proved: comparison.not_proved(),
            edits,
            untraced: Effect::list(names, privacy, untraced.collect()),
            data: Effect::list(names, privacy, comparison.data_changes.iter().collect()),
            assumptions: comparison.assumptions(),
        }
    }

    fn is_empty(&self) -> bool {
        self.passes
            && self.edits.is_empty()
            && self.notes.is_empty()
            && self.not_proved.is_empty()
            && self.untraced.is_empty()
            && self.data.is_empty()
    }

    /// The effects that belong to no edit, each list with its title.
    pub(in crate::report) fn other_effects(&self) -> [(&str, &[Effect<'a>]); 2] {
        [
            ("Not traced to a single edit", &self.untraced),
            ("Through sample entities, which do not affect the verdict", &self.data),
        ]
    }

    /// It is checked in as the record of an approval, so it names the edit and its project.
    pub(in crate::report) fn line_to_accept(&self, edit: &Edit<'_>) -> String {
        let Cause { id, name, .. } = edit.cause;
        match &self.heading {
            Some((file, _)) => format!("{id} {name} in {file}"),
            None => format!("{id} {name}"),
        }
    }

    /// What can be said of an edit to which no change was traced.
    pub(in crate::report) fn no_effect(&self, edit: &Edit<'a>) -> &'a str {
        if let Some(opaque) = edit.opaque {
            return &opaque.reason;
        }
        if edit.fails && self.not_proved.is_empty() {
            return "It needs approval along with the other edits that do.";
        }
        let is_alone =
            self.edits.iter().all(|edit| edit.effects.is_empty()) && self.untraced.is_empty();
        if is_alone && self.not_proved.is_empty() {
            "No decision changes."
        } else {
            "No changed decision was traced to it."
        }
    }
}

/// Edits that only work together have the same examples.
fn leave_out_repeats(edits: &mut [Edit<'_>]) {
    let mut shown_under: HashMap<*const Change, &str> = HashMap::default();
    for edit in edits {
        for effect in &mut edit.effects {
            let earlier: Option<Vec<&str>> = effect
                .examples
                .iter()
                .map(|it| shown_under.get(&ptr::from_ref(*it)).copied())
                .collect();
            if let Some(earlier) = earlier {
                effect.together_with = earlier.first().copied();
                effect.examples.clear();
            }
            for example in &effect.examples {
                shown_under.entry(*example).or_insert(&edit.cause.name);
            }
        }
    }
}

impl Edit<'_> {
    /// What was done, as in "policy added".
    pub(in crate::report) fn summary(&self) -> String {
        if let Some(opaque) = self.opaque {
            return opaque.summary.clone();
        }
        let verb = match (self.cause.before.is_empty(), self.cause.after.is_empty()) {
            (true, _) => "added",
            (_, true) => "removed",
            _ => "changed",
        };
        format!("{} {verb}", self.cause.kind.noun())
    }
}

impl<'a> Effect<'a> {
    fn list(names: &'a ShortNames, privacy: Privacy, mut changes: Vec<&'a Change>) -> Vec<Self> {
        let action = |change: &'a Change| &*change.witness.request.action;
        changes
            .sort_by_key(|change| (change.direction(), action(change), change.witness.links.len()));
        let mut effects = Vec::new();
        for same_way in changes.chunk_by(|a, b| a.direction() == b.direction()) {
            let (mut actions, mut ranked) = (Vec::new(), Vec::new());
            for same_action in same_way.chunk_by(|a, b| action(a) == action(b)) {
                actions.push(action(same_action[0]));
                ranked.extend(same_action.iter().copied().enumerate());
            }
            ranked.sort_by_key(|(rank, _)| *rank);
            let examples = ranked.into_iter().map(|(_, change)| change).collect();
            let deciding = same_way.iter().flat_map(|change| &change.policies);
            let through: BTreeSet<&str> = deciding.map(|id| id.as_str()).collect();
            effects.push(Self {
                direction: same_way[0].direction(),
                names,
                privacy,
                actions,
                examples,
                through: through.into_iter().collect(),
                together_with: None,
            });
        }
        // A change in the kind of refusal would drown out changes of access.
        if effects.len() > 1 {
            effects.retain(|effect| effect.direction != Direction::Sideways);
        }
        effects
    }

    /// A text without the namespaces that it does not need.
    pub(in crate::report) fn short(&self, text: &str) -> String {
        self.names.shorten(text)
    }

    pub(in crate::report) fn verb(&self) -> &'static str {
        match self.direction {
            Direction::Gain => "Opens",
            Direction::Loss => "Closes",
            Direction::Sideways => "Changes how it refuses",
        }
    }

    /// The end of a sentence that names the deciding policies, or nothing.
    pub(in crate::report) fn through_list(&self, format: Quote) -> String {
        const MOST_NAMED: usize = 5;
        if self.through.is_empty() {
            return String::new();
        }
        format!(", through {}", first_few(&self.through, MOST_NAMED, format))
    }

    pub(in crate::report) fn action_list(&self, format: Quote) -> String {
        first_few(&self.actions, MOST_ACTIONS, |action| format(&self.short(action)))
    }

    /// The links and facts that one of the examples depends on.
    pub(in crate::report) fn circumstances(&self, example: &Change, format: Quote) -> Vec<String> {
        witness::circumstances(&example.witness, self.privacy, |item| format(&self.short(item)))
    }
}

/// The verdict, and a warning if edits to sample entities change decisions.
pub(in crate::report) fn heading(diff: &Diff, verdict: Verdict) -> String {
    if diff.comparisons().all(|(_, it)| it.data_changes.is_empty()) {
        return verdict.name().to_owned();
    }
    let conjunction = if verdict == Verdict::Equivalent { "but" } else { "and" };
    format!("{}, {conjunction} edits to sample entities change some decisions", verdict.name())
}

/// The verdict as a sentence.
pub(in crate::report) fn conclusion(diff: &Diff, verdict: Verdict) -> &'static str {
    let found = |direction| {
        diff.comparisons().any(|(_, it)| it.changes().iter().any(|it| it.direction() == direction))
    };
    let ruled_out = |direction| diff.comparisons().all(|(_, it)| it.rules_out(direction));
    match verdict {
        Verdict::Equivalent if diff.comparisons().all(|(_, it)| it.causes.is_empty()) => {
            "The policies are the same."
        }
        Verdict::Equivalent => "The edits change no decision.",
        Verdict::Undecided if ruled_out(Direction::Gain) => {
            "No request gains access. No loss was found, but none was ruled out."
        }
        Verdict::Undecided if ruled_out(Direction::Loss) => {
            "No request loses access. No gain was found, but none was ruled out."
        }
        Verdict::Undecided if diff.comparisons().any(|(_, it)| !it.opaque.is_empty()) => {
            "No changed decision was found, but the effect of some edits is not known."
        }
        Verdict::Undecided => "No change was found, but none was ruled out.",
        Verdict::Widened if ruled_out(Direction::Loss) => {
            "Some requests gain access, and none loses it."
        }
        Verdict::Widened => "Some requests gain access.",
        Verdict::Narrowed if ruled_out(Direction::Gain) => {
            "Some requests lose access, and none gains it."
        }
        Verdict::Narrowed => "Some requests lose access.",
        Verdict::Mixed if found(Direction::Gain) && found(Direction::Loss) => {
            "Some requests gain access, and some lose it."
        }
        Verdict::Mixed if found(Direction::Gain) => {
            "Some requests gain access, and some are refused in another way."
        }
        Verdict::Mixed if found(Direction::Loss) => {
            "Some requests lose access, and some are refused in another way."
        }
        Verdict::Mixed if ruled_out(Direction::Gain) && ruled_out(Direction::Loss) => {
            "Nobody gains or loses access, but some requests are refused in another way."
        }
        Verdict::Mixed => {
            "Some requests are refused in another way, and a change of access is not ruled out."
        }
    }
}

/// Why the run fails, or passes in spite of a change. `None` where the verdict says it all.
pub(in crate::report) fn gate_reason(diff: &Diff) -> Option<String> {
    let change = match diff.fail_on {
        FailOn::Any => "change",
        FailOn::Widened => "gain",
        FailOn::Narrowed => "loss",
        FailOn::Never => return None,
    };
    let gated = diff.fail_on.directions();
    let is_accepting = diff.comparisons().any(|(_, it)| !it.accepted.is_empty());
    if diff.comparisons().any(|(_, it)| gated.iter().any(|direction| it.gated().found(*direction)))
    {
        Some(format!("a {change} of access has not been accepted"))
    } else if !diff.is_success() {
        Some(format!("a {change} of access could not be ruled out"))
    } else if is_accepting {
        Some(format!("there is no {change} of access but through the accepted edits"))
    } else {
        None
    }
}
