//! How close files are to each other, by folder and by name.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use precedent_base::input::paths;

/// The depth of the deepest folder that holds both files.
pub(super) fn nearness(a: &Path, b: &Path) -> usize {
    let pairs = paths::folder_of(a).iter().zip(paths::folder_of(b));
    pairs.take_while(|(a, b)| a == b).count()
}

/// The deepest folder that holds all the files.
pub(super) fn common_folder<'p>(files: impl IntoIterator<Item = &'p Path>) -> PathBuf {
    let mut files = files.into_iter();
    let mut folder = files.next().map(paths::folder_of).unwrap_or(Path::new("")).to_owned();
    for file in files {
        while !file.starts_with(&folder) && folder.pop() {}
    }
    folder
}

/// A file's name up to its first dot.
pub(crate) fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').find(|part| !part.is_empty()).unwrap_or_default().to_owned()
}

/// Whether two files are like `shop.cedar` and `shop.entities.json`, in one folder.
pub(super) fn are_companions(a: &Path, b: &Path) -> bool {
    a.parent() == b.parent() && stem(a) == stem(b)
}

/// The words of a file's name without its last ending, in lower case.
pub(super) fn words(path: &Path) -> BTreeSet<String> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The items with the highest rank, in their order.
pub(super) fn best<T, R: Ord>(
    items: impl IntoIterator<Item = T>,
    rank: impl Fn(&T) -> R,
) -> Vec<T> {
    let (mut kept, mut highest) = (Vec::new(), None);
    for item in items {
        let own = Some(rank(&item));
        match own.cmp(&highest) {
            Ordering::Greater => (kept, highest) = (vec![item], own),
            Ordering::Equal => kept.push(item),
            Ordering::Less => {}
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_start_of_a_name_is_no_shared_folder() {
        let [a, b] = ["/r/shop/a.cedar", "/r/shop2/b.cedar"].map(Path::new);
        assert_eq!(common_folder([a, b]), Path::new("/r"));
        assert!(nearness(a, b) < nearness(a, Path::new("/r/shop/x/y.json")));
    }

    #[test]
    fn all_of_the_highest_rank_are_kept() {
        assert_eq!(best(["bb", "a", "cc"], |word| word.len()), ["bb", "cc"]);
    }
}
