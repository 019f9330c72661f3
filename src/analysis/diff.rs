//! Turns a comparison of two versions into a verdict.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::model::{
    Affected, Cause, Change, Comparer, Differences, Direction, Name, OpaqueEdit,
};

use super::approvals::Approvals;
use super::run::distinct;

/// How many more comparisons are run to find the causes that fail the gate. After that many, all
/// remaining causes count as failing.
const MOST_ROUNDS: usize = 3;

/// Which changes fail the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum FailOn {
    Any,
    Widened,
    Narrowed,
    Never,
}

/// What a change does to access, in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// It is proved that no decision changes.
    Equivalent,
    Widened,
    Narrowed,
    Mixed,
    /// No change was found, and none was ruled out.
    Undecided,
}

/// The two versions of one project, compared.
#[derive(Debug)]
pub(crate) struct Comparison {
    pub(crate) causes: Vec<Cause>,
    /// The causes whose effect is not known, by their indexes. The differences leave them out.
    pub(crate) opaque: BTreeMap<usize, OpaqueEdit>,
    /// Indexes into `causes`.
    pub(crate) accepted: BTreeSet<usize>,
    /// Those that have to be accepted for the gate to pass.
    pub(crate) failing: BTreeSet<usize>,
    /// Gains first, then by action and by the policies that decide.
    whole: Differences,
    /// The differences that remain once the accepted edits are applied to the old version. `None`
    /// if no edit with a known effect is accepted.
    unaccepted: Option<Differences>,
    /// Changes that were found only after other failing edits were applied to the old version.
    further_changes: Vec<Change>,
    pub(crate) data_changes: Vec<Change>,
    /// What a reviewer should know beside the verdict, each as a sentence.
    pub(crate) notes: Vec<String>,
}

impl Comparison {
    /// `project` names the project within its repository, so that no other shares its ids.
    pub(crate) fn new(
        comparer: &dyn Comparer,
        opaque: Vec<OpaqueEdit>,
        project: &str,
        approvals: &Approvals,
        fail_on: FailOn,
    ) -> Self {
        let mut causes = comparer.causes();
        let opaque: BTreeMap<usize, OpaqueEdit> = (causes.len()..).zip(opaque).collect();
        causes.extend(opaque.values().map(|edit| edit.cause.clone()));

        let (mut accepted, mut notes) = (BTreeSet::new(), comparer.notes());
        for (index, cause) in causes.iter_mut().enumerate() {
            let is_renewed;
            (cause.id, is_renewed) = approvals.id_for(project, &cause.id);
            if approvals.added().contains(&cause.id) {
                accepted.insert(index);
            } else if is_renewed {
                notes.push(format!(
                    "The approval of `{}` was already in the old version, so it does not count. \
                     The edit now has a new id.",
                    cause.name
                ));
            }
        }

        let differences = |made: &BTreeSet<usize>| {
            let mut differences = comparer.differences(made);
            differences.changes.sort_by(|a, b| order(a).cmp(&order(b)));
            differences
        };
        let mut made = accepted.clone();
        made.retain(|index| !opaque.contains_key(index));
        let (data_changes, cut_short) = comparer.data_changes();
        notes.extend(cut_short);
        let mut comparison = Self {
            failing: BTreeSet::new(),
            further_changes: Vec::new(),
            whole: differences(&BTreeSet::new()),
            unaccepted: if made.is_empty() { None } else { Some(differences(&made)) },
            causes,
            opaque,
            accepted,
            data_changes,
            notes,
        };
        comparison.find_failing(comparer, fail_on);
        comparison
    }

    /// The verdict on the whole change, whatever is accepted.
    pub(crate) fn verdict(&self) -> Verdict {
        match (self.whole.found(Direction::Gain), self.whole.found(Direction::Loss)) {
            (true, false) => Verdict::Widened,
            (false, true) => Verdict::Narrowed,
            _ if !self.whole.changes.is_empty() => Verdict::Mixed,
            _ if self.is_proved() => Verdict::Equivalent,
            _ => Verdict::Undecided,
        }
    }

    /// The decisions that the whole change was found to alter.
    pub(crate) fn changes(&self) -> &[Change] {
        &self.whole.changes
    }

    pub(crate) fn affected(&self) -> Option<&Affected> {
        self.whole.affected.as_ref()
    }

    /// Whether the whole change has no effect beyond the kinds that were found.
    pub(crate) fn is_proved(&self) -> bool {
        self.opaque.is_empty() && self.whole.is_proved()
    }

    /// Whether the whole change is proved to move no decision in this direction.
    pub(crate) fn rules_out(&self, direction: Direction) -> bool {
        self.opaque.is_empty() && self.whole.rules_out(direction)
    }

    /// The differences that `--fail-on` judges.
    pub(crate) fn gated(&self) -> &Differences {
        self.unaccepted.as_ref().unwrap_or(&self.whole)
    }

    /// A kind of change that is gated passes only if it has been ruled out.
    pub(crate) fn passes(&self, fail_on: FailOn) -> bool {
        let is_all_accepted = self.opaque.keys().all(|index| self.accepted.contains(index));
        let passes = |direction: &Direction| is_all_accepted && self.gated().rules_out(*direction);
        fail_on.directions().iter().all(passes)
    }

    /// Works out which causes have to be accepted for the gate to pass. The examples of one cause
    /// can crowd out those of another, so the failing edits are applied to the old version
    /// and the rest are compared again.
    fn find_failing(&mut self, comparer: &dyn Comparer, fail_on: FailOn) {
        if self.passes(fail_on) {
            return;
        }
        let modelled: BTreeSet<usize> = (0..self.causes.len() - self.opaque.len()).collect();
        let mut made = &self.accepted & &modelled;
        let mut blamed = to_blame(self.gated(), &(&modelled - &made), fail_on);
        for round in 1.. {
            made.extend(&blamed);
            let rest = &modelled - &made;
            if blamed.is_empty() || rest.is_empty() {
                break;
            }
            if round > MOST_ROUNDS {
                made.extend(rest);
                break;
            }
            let mut differences = comparer.differences(&made);
            blamed = to_blame(&differences, &rest, fail_on);
            // If edits change access in both directions, a change found now may only undo an edit
            // that was just applied. So it is kept only if all first changes have its direction.
            let first = &self.gated().changes;
            differences.changes.retain(|later| {
                !first.is_empty() && first.iter().all(|it| it.direction() == later.direction())
            });
            self.further_changes.append(&mut differences.changes);
        }
        made.extend(self.opaque.keys());
        self.failing = &made - &self.accepted;
    }

    /// Why changes may have been missed, with or without the accepted causes.
    pub(crate) fn not_proved(&self) -> Vec<String> {
        let reasons =
            distinct(self.whole.not_proved().into_iter().chain(self.gated().not_proved()));
        let mut reasons: Vec<String> = reasons.into_iter().map(str::to_owned).collect();
        if let Some(first) = self.opaque.values().next() {
            let others = match self.opaque.len() - 1 {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let name = &first.cause.name;
            reasons.push(format!("the effect of the change to `{name}`{others} is not known"));
        }
        reasons
    }

    /// What the verdict and the gate rest on.
    pub(crate) fn assumptions(&self) -> Vec<&str> {
        distinct(self.whole.assumptions().into_iter().chain(self.gated().assumptions()))
    }

    /// For each cause, the changes that show what it does. One that is not accepted is judged
    /// with the accepted ones already applied.
    pub(crate) fn changes_by_cause(&self) -> Vec<Vec<&Change>> {
        let mut lists = vec![Vec::new(); self.causes.len()];
        for change in &self.whole.changes {
            for cause in change.causes.iter().filter(|cause| self.accepted.contains(cause)) {
                lists[*cause].push(change);
            }
        }
        for change in self.gated().changes.iter().chain(&self.further_changes) {
            for cause in change.causes.iter().filter(|cause| !self.accepted.contains(cause)) {
                lists[*cause].push(change);
            }
        }
        lists
    }
}

/// Those of the `suspects` that keep the gate from passing. Where no change was traced to one
/// of them, as when a search was cut short, any may be to blame.
fn to_blame(
    differences: &Differences,
    suspects: &BTreeSet<usize>,
    fail_on: FailOn,
) -> BTreeSet<usize> {
    let mut blamed = BTreeSet::new();
    for &direction in fail_on.directions().iter().filter(|it| !differences.rules_out(**it)) {
        let changes = differences.changes.iter().filter(|it| it.direction() == direction);
        let mut traced: BTreeSet<usize> = changes.flat_map(|it| &it.causes).copied().collect();
        traced.retain(|cause| suspects.contains(cause));
        blamed.extend(if traced.is_empty() { suspects } else { &traced });
    }
    blamed
}

fn order(change: &Change) -> (Direction, &str, &[Name]) {
    (change.direction(), &change.witness.request.action, &change.policies)
}

impl FailOn {
    pub(crate) fn directions(self) -> &'static [Direction] {
        match self {
            Self::Any => &Direction::ALL,
            Self::Widened => &[Direction::Gain],
            Self::Narrowed => &[Direction::Loss],
            Self::Never => &[],
        }
    }
}

impl Verdict {
    /// The verdict on two projects together.
    pub(crate) fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Equivalent, only) | (only, Self::Equivalent) => only,
            (Self::Undecided, only) | (only, Self::Undecided) => only,
            _ if self == other => self,
            _ => Self::Mixed,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Equivalent => "equivalent",
            Self::Widened => "widened",
            Self::Narrowed => "narrowed",
            Self::Mixed => "mixed",
            Self::Undecided => "undecided",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_undecided_project_keeps_a_folder_from_being_equivalent() {
        assert_eq!(Verdict::Equivalent.and(Verdict::Undecided), Verdict::Undecided);
        assert_eq!(Verdict::Widened.and(Verdict::Narrowed), Verdict::Mixed);
    }
}
