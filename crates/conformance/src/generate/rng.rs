//! The generator's only source of randomness: a seed, or a fuzzer's bytes.

/// SplitMix64. It is written out because a seed must give the same corpus in every build.
#[derive(Debug)]
pub(super) struct Rng<'b> {
    /// Consumed first, one byte for each choice.
    bytes: &'b [u8],
    state: u64,
}

impl<'b> Rng<'b> {
    pub(super) fn seeded(seeds: [u64; 3]) -> Self {
        let mut rng = Self::from_bytes(&[]);
        for seed in seeds {
            rng.state = rng.bits() ^ seed;
        }
        rng
    }

    pub(super) fn from_bytes(bytes: &'b [u8]) -> Self {
        Self { bytes, state: 0 }
    }

    /// An independent generator, for a step whose number of draws should not affect the next.
    pub(super) fn fork(&mut self) -> Self {
        Self { bytes: &[], state: self.bits() }
    }

    pub(super) fn bits(&mut self) -> u64 {
        let steer = self.bytes.split_off_first().map_or(0, |byte| u64::from(*byte));
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.state ^ steer;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }

    pub(super) fn below(&mut self, count: usize) -> usize {
        let draw = match self.bytes.split_off_first() {
            Some(byte) if count <= 256 => u64::from(*byte),
            _ => self.bits(),
        };
        (draw % count.max(1) as u64) as usize
    }

    pub(super) fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.below(most - least + 1)
    }

    pub(super) fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    /// `choices` is not empty.
    pub(super) fn pick_from<'c, T>(&mut self, choices: &'c [T]) -> &'c T {
        &choices[self.below(choices.len())]
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.pick_from(choices)
    }

    /// One of the words in a text.
    pub(super) fn word<'w>(&mut self, words: &'w str) -> &'w str {
        self.pick(&words.split(' ').collect::<Vec<_>>())
    }

    pub(super) fn any<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices: Vec<T> = choices.into_iter().collect();
        if choices.is_empty() {
            return None;
        }
        Some(choices.swap_remove(self.below(choices.len())))
    }

    pub(super) fn shuffled<T>(&mut self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
        items
    }
}
