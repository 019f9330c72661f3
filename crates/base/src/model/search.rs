//! The results of searching all requests.

use std::fmt::Debug;
use std::sync::Arc;

/// Shows that a search left nothing out. Only each language's prover has a type that implements it.
pub trait Proof: Debug + Send + Sync {
    /// What has to be true of production for the proof to hold there, each as a clause.
    fn assumptions(&self) -> &[String];
}

/// The result of a search for one request. Where `P` is `()`, only a part of all requests was
/// searched, and nothing may be reported as proved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Search<T, P = ()> {
    Found(T),
    Impossible(P),
    /// Nothing was found, and this is why that is no proof.
    Unknown(String),
}

/// How the search for changes in one direction ended.
#[derive(Debug)]
pub enum Ending {
    RuledOut(Arc<dyn Proof>),
    /// Changes were found, and no part of the search gave up.
    Listed,
    /// Why parts were left open, each reason once.
    CutShort(Vec<String>),
}

impl<T, P> Search<T, P> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Search<U, P> {
        match self {
            Self::Found(found) => Search::Found(convert(found)),
            Self::Impossible(proof) => Search::Impossible(proof),
            Self::Unknown(why) => Search::Unknown(why),
        }
    }

    pub fn is_found(&self) -> bool {
        matches!(self, Self::Found(_))
    }

    pub fn is_impossible(&self) -> bool {
        matches!(self, Self::Impossible(_))
    }

    /// Combines the parts of a search: the first one that is found, or else the first unknown one.
    /// If there is neither, the whole is impossible, with the given proof.
    pub fn first_or(proof: P, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut result = Self::Impossible(proof);
        for part in parts {
            match part {
                Self::Found(_) => return part,
                Self::Unknown(_) if result.is_impossible() => result = part,
                Self::Unknown(_) | Self::Impossible(_) => {}
            }
        }
        result
    }
}

impl<T> Search<T> {
    /// The first thing that a part finds. It is `Impossible` only if every part is.
    pub fn first(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::first_or((), parts)
    }
}

impl Ending {
    /// For a search that has no proof: it either found changes, or has reasons why it gave up.
    pub fn without_proof(reasons: impl IntoIterator<Item = String>) -> Self {
        let reasons = distinct(reasons);
        if reasons.is_empty() { Self::Listed } else { Self::CutShort(reasons) }
    }
}

/// Removes repeats and keeps the order.
pub(super) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_unknown_part_makes_the_whole_unknown() {
        let unknown = || Search::<()>::Unknown("too hard".into());
        let parts = [Search::Impossible(()), unknown(), Search::Impossible(())];
        assert_eq!(Search::first(parts), unknown());
    }

    #[test]
    fn a_find_counts_after_an_unknown_part() {
        let parts = [Search::Unknown("too hard".into()), Search::Found(1), Search::Found(2)];
        assert_eq!(Search::first(parts), Search::Found(1));
    }
}
