//! The results of searching all requests. Only a search that has run to its end makes a proof.

/// What came of one part of a search.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attempt<T> {
    Found(T),
    /// This part has no such request.
    Nothing,
    GaveUp(String),
}

/// What came of a search for one request.
#[derive(Debug)]
pub enum Search<T> {
    Found(T),
    Impossible(Proof),
    /// Not found, and why that is no proof.
    Unknown(String),
}

/// How a search for every kind of change ended.
#[derive(Debug)]
pub enum Ending {
    /// Each part either found a change or has none.
    Finished(Proof),
    /// Why parts were left open, each reason once.
    CutShort(Vec<String>),
}

/// Shows that a search left nothing out.
#[derive(Clone, Debug)]
pub struct Proof {
    assumptions: Vec<String>,
}

impl<T> Attempt<T> {
    /// The first thing that a part finds. `Nothing` only if that is so for all parts.
    pub fn first(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut result = Self::Nothing;
        for part in parts {
            match part {
                Self::Found(_) => return part,
                Self::GaveUp(_) if matches!(result, Self::Nothing) => result = part,
                Self::GaveUp(_) | Self::Nothing => {}
            }
        }
        result
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Attempt<U> {
        match self {
            Self::Found(found) => Attempt::Found(convert(found)),
            Self::Nothing => Attempt::Nothing,
            Self::GaveUp(why) => Attempt::GaveUp(why),
        }
    }
}

impl<T> Search<T> {
    /// Runs the parts, which between them cover every request that the assumptions allow.
    pub fn through(
        parts: impl IntoIterator<Item = Attempt<T>>,
        assumptions: impl FnOnce() -> Vec<String>,
    ) -> Self {
        match Attempt::first(parts) {
            Attempt::Found(found) => Self::Found(found),
            Attempt::Nothing => Self::Impossible(Proof { assumptions: assumptions() }),
            Attempt::GaveUp(why) => Self::Unknown(why),
        }
    }
}

impl Ending {
    /// Like [`Search::through`], but a part that finds something does not end the search.
    pub fn of(parts: impl IntoIterator<Item = Attempt<()>>, assumptions: Vec<String>) -> Self {
        let mut reasons = Vec::new();
        for part in parts {
            if let Attempt::GaveUp(why) = part
                && !reasons.contains(&why)
            {
                reasons.push(why);
            }
        }
        if reasons.is_empty() {
            Self::Finished(Proof { assumptions })
        } else {
            Self::CutShort(reasons)
        }
    }
}

impl Proof {
    /// What has to be true of production for the proof to hold there, each as a clause.
    pub fn assumptions(&self) -> &[String] {
        &self.assumptions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_open_part_leaves_no_proof() {
        let parts = || [Attempt::Nothing, Attempt::GaveUp("too hard".into()), Attempt::Nothing];
        assert!(matches!(Search::<()>::through(parts(), Vec::new), Search::Unknown(_)));
        assert!(matches!(Ending::of(parts(), Vec::new()), Ending::CutShort(_)));
    }

    #[test]
    fn a_find_counts_after_an_open_part() {
        let parts = [Attempt::GaveUp("too hard".into()), Attempt::Found(1), Attempt::Found(2)];
        assert_eq!(Attempt::first(parts), Attempt::Found(1));
    }
}
