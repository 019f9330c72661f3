//! Counts distinct names in a fixed amount of memory, in a way that adds up.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

/// Fewer names than this are counted exactly. Beyond, the standard error is 1.6%.
const MOST_HASHES: usize = 4_096;
const HEX_DIGITS: usize = 16;

/// A k-minimum-values sketch, which estimates the number of distinct names from their smallest
/// hashes.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(into = "DistinctJson", try_from = "DistinctJson")]
pub(crate) struct Distinct {
    hashes: BTreeSet<u64>,
}

/// The keys that a count of principals adds to a group.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct DistinctJson {
    principals: usize,
    principals_are_exact: bool,
    principal_hashes: String,
}

impl Distinct {
    pub(crate) fn insert(&mut self, name: &str) {
        let [a, b, c, d, e, f, g, h, ..] = sha1_smol::Sha1::from(name).digest().bytes();
        self.insert_hash(u64::from_be_bytes([a, b, c, d, e, f, g, h]));
    }

    pub(crate) fn add(&mut self, other: Self) {
        for hash in other.hashes {
            self.insert_hash(hash);
        }
    }

    fn insert_hash(&mut self, hash: u64) {
        self.hashes.insert(hash);
        if self.hashes.len() > MOST_HASHES {
            self.hashes.pop_last();
        }
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.hashes.len() < MOST_HASHES
    }

    pub(crate) fn count(&self) -> usize {
        match self.hashes.last() {
            Some(largest) if !self.is_exact() => {
                let estimate = ((MOST_HASHES as u128 - 1) << 64) / (u128::from(*largest) + 1);
                usize::try_from(estimate).unwrap_or(usize::MAX).max(MOST_HASHES)
            }
            _ => self.hashes.len(),
        }
    }
}

impl From<Distinct> for DistinctJson {
    fn from(distinct: Distinct) -> Self {
        let mut principal_hashes = String::new();
        for hash in &distinct.hashes {
            let _ = write!(principal_hashes, "{hash:0HEX_DIGITS$x}");
        }
        let (principals, principals_are_exact) = (distinct.count(), distinct.is_exact());
        Self { principals, principals_are_exact, principal_hashes }
    }
}

impl TryFrom<DistinctJson> for Distinct {
    type Error = &'static str;

    fn try_from(json: DistinctJson) -> Result<Self, Self::Error> {
        let (text, mut distinct) = (json.principal_hashes, Self::default());
        for start in (0..text.len()).step_by(HEX_DIGITS) {
            let digits = text.get(start..start + HEX_DIGITS);
            let hash = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
            distinct.insert_hash(hash.ok_or("`principalHashes` is damaged")?);
        }
        Ok(distinct)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(numbers: std::ops::Range<usize>) -> Distinct {
        let mut distinct = Distinct::default();
        for number in numbers {
            distinct.insert(&format!("User::\"{number}\""));
        }
        distinct
    }

    #[test]
    fn few_names_are_counted_exactly_and_many_closely() {
        assert_eq!((of(0..4_095).count(), of(0..4_095).is_exact()), (4_095, true));
        let many = of(0..30_000);
        assert!(!many.is_exact() && many.count().abs_diff(30_000) < 1_500, "{}", many.count());
    }

    #[test]
    fn overlapping_parts_add_up_through_json() {
        let json = serde_json::to_string(&of(0..6_000)).unwrap();
        let mut sum: Distinct = serde_json::from_str(&json).unwrap();
        sum.add(of(3_000..9_000));
        assert_eq!(sum.hashes, of(0..9_000).hashes);
    }
}
