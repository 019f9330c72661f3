//! Something of which the old and the new version each have one.

use super::comparison::Direction;

/// The old version's and the new version's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Both<T> {
    pub old: T,
    pub new: T,
}

impl<T> Both<T> {
    pub fn each_ref(&self) -> Both<&T> {
        Both { old: &self.old, new: &self.new }
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Both<U> {
        Both { old: convert(self.old), new: convert(self.new) }
    }

    pub fn zip<U>(self, other: Both<U>) -> Both<(T, U)> {
        Both { old: (self.old, other.old), new: (self.new, other.new) }
    }

    /// The old one first.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.old, &self.new].into_iter()
    }

    /// That of the version which allows a request that changes in this direction.
    pub fn allowing(&self, direction: Direction) -> &T {
        if direction == Direction::Gain { &self.new } else { &self.old }
    }

    /// That of the version which denies such a request.
    pub fn denying(&self, direction: Direction) -> &T {
        if direction == Direction::Gain { &self.old } else { &self.new }
    }
}
