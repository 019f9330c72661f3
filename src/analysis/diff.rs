//! Turns a comparison of two versions into a verdict.

use std::collections::BTreeSet;

use foldhash::HashSet;
use precedent_base::model::{Cause, Change, Comparer, Differences, Direction, Ending, Name};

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
    /// Indexes into `causes`.
    pub(crate) accepted: BTreeSet<usize>,
    /// Gains first, then by action and by the policies that decide.
    pub(crate) whole: Differences,
    /// What is left once the accepted causes are made, if there are any.
    unaccepted: Option<Differences>,
    pub(crate) data_changes: Vec<Change>,
    pub(crate) assumptions_changed: bool,
    /// What a reviewer should know beside the verdict, each as a sentence.
    pub(crate) notes: Vec<String>,
}

impl Comparison {
    /// `accept` is a text in which the id of each accepted cause starts a line.
    pub(crate) fn new(comparer: &dyn Comparer, accept: &str) -> Self {
        let causes = comparer.causes();
        let ids = accepted_ids(accept);
        let accepted: BTreeSet<usize> =
            (0..causes.len()).filter(|it| ids.contains(&*causes[*it].id)).collect();
        let differences = |made: &BTreeSet<usize>| {
            let mut differences = comparer.differences(made);
            differences.changes.sort_by(|a, b| order(a).cmp(&order(b)));
            differences
        };
        let (data_changes, cut_short) = comparer.data_changes();
        let assumptions_changed = comparer.assumptions_changed();
        let mut notes = comparer.notes();
        if assumptions_changed {
            notes.push("Only what both versions assume was assumed here. Later proofs will rest on the new `assume`.".into());
        }
        notes.extend(cut_short);
        Self {
            whole: differences(&BTreeSet::new()),
            unaccepted: if accepted.is_empty() { None } else { Some(differences(&accepted)) },
            causes,
            accepted,
            data_changes,
            assumptions_changed,
            notes,
        }
    }

    /// Takes back every proof, since a version may not be what it was taken for.
    pub(crate) fn leave_undecided(&mut self, why: &str) {
        for differences in [&mut self.whole].into_iter().chain(&mut self.unaccepted) {
            for ending in [&mut differences.gains, &mut differences.losses] {
                match ending {
                    Ending::CutShort(reasons) => reasons.insert(0, why.to_owned()),
                    Ending::RuledOut(_) | Ending::Listed => {
                        *ending = Ending::CutShort(vec![why.to_owned()])
                    }
                }
            }
        }
    }

    /// The differences that `--fail-on` judges.
    pub(crate) fn gated(&self) -> &Differences {
        self.unaccepted.as_ref().unwrap_or(&self.whole)
    }

    /// A kind of change that is gated passes only if it has been ruled out.
    pub(crate) fn passes(&self, fail_on: FailOn) -> bool {
        fail_on.directions().iter().all(|direction| self.gated().rules_out(*direction))
    }

    /// Why changes may have been missed, with or without the accepted causes.
    pub(crate) fn not_proved(&self) -> Vec<&str> {
        merged(self.whole.not_proved(), self.gated().not_proved())
    }

    /// What the verdict and the gate rest on.
    pub(crate) fn assumptions(&self) -> Vec<&str> {
        merged(self.whole.assumptions(), self.gated().assumptions())
    }

    /// For each cause, the changes that show what it does. One that is not accepted is judged
    /// with the accepted ones already made.
    pub(crate) fn changes_by_cause(&self) -> Vec<Vec<&Change>> {
        let mut lists = vec![Vec::new(); self.causes.len()];
        for change in &self.whole.changes {
            for cause in change.causes.iter().filter(|cause| self.accepted.contains(cause)) {
                lists[*cause].push(change);
            }
        }
        for change in &self.gated().changes {
            for cause in change.causes.iter().filter(|cause| !self.accepted.contains(cause)) {
                lists[*cause].push(change);
            }
        }
        lists
    }
}

fn merged<'a>(mut first: Vec<&'a str>, mut second: Vec<&'a str>) -> Vec<&'a str> {
    second.retain(|text| !first.contains(text));
    first.append(&mut second);
    first
}

fn order(change: &Change) -> (Direction, &str, &[Name]) {
    (change.direction(), &change.witness.request.action, &change.policies)
}

/// The first word of each line. In a pull request's description it may be an item of a list, or code.
fn accepted_ids(text: &str) -> HashSet<&str> {
    let mut ids = HashSet::default();
    for line in text.split(['\n', '\r']) {
        let line = line.trim_start_matches([' ', '\t', '-', '*', '`']);
        ids.extend(line.split(|letter: char| !letter.is_alphanumeric()).next());
    }
    ids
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
    pub(crate) fn of(differences: &Differences) -> Self {
        match (differences.found(Direction::Gain), differences.found(Direction::Loss)) {
            (true, false) => Self::Widened,
            (false, true) => Self::Narrowed,
            _ if !differences.changes.is_empty() => Self::Mixed,
            _ if differences.is_proved() => Self::Equivalent,
            _ => Self::Undecided,
        }
    }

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
    fn an_id_is_accepted_only_at_the_start_of_a_line() {
        let ids = accepted_ids("aa why\r\n- `bb`: why\n# cc\nnot dd\n> ee\n- [ ] ff");
        let accepted = ["aa", "bb", "cc", "dd", "ee", "ff"].map(|id| ids.contains(id));
        assert_eq!(accepted, [true, true, false, false, false, false]);
    }

    #[test]
    fn an_undecided_project_keeps_a_folder_from_being_equivalent() {
        assert_eq!(Verdict::Equivalent.and(Verdict::Undecided), Verdict::Undecided);
        assert_eq!(Verdict::Widened.and(Verdict::Narrowed), Verdict::Mixed);
    }
}
