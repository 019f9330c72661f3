//! Numbers, strings and the arguments of extension types, with the edges of each.

use precedent_cedar::engine::extension;

use super::rng::Rng;

#[rustfmt::skip]
const LONG_EDGES: [i64; 14] = [
    0, 1 << 8, 1 << 16, 1 << 31, 1 << 32, 3_037_000_500, 1 << 53, 1 << 62, i64::MAX, 1000, 60_000,
    3_600_000, 86_400_000, 10_000,
];

#[rustfmt::skip]
const PIECES: [&str; 44] = [
    "a", "b", "a", "b", "ab", "A", "B", "admin", "Admin", "0", "1", "true", " ", "*", "\\", "\"",
    "'", ".", "?", "+", "_", "%", "^", "$", "(", "[", "|", "/", ";", "::", "//", "\0", "\n", "\r",
    "\t", "\u{7f}", "é", "e\u{301}", "É", "ß", "İ", "中", "😀", "\u{ffff}",
];

impl Rng<'_> {
    pub(super) fn long(&mut self) -> i64 {
        let size = match self.below(10) {
            0..=2 => self.below(12) as i64,
            3 => self.below(100_000) as i64,
            4 => (self.bits() >> self.between(1, 50)).cast_signed(),
            5 => return self.pick(&[i64::MIN, i64::MAX]),
            _ => self.pick(&LONG_EDGES).saturating_add(self.pick(&[-1, 0, 0, 1])),
        };
        if self.chance(35) { -size } else { size }
    }

    pub(super) fn text(&mut self) -> String {
        // A small alphabet makes repeats, at which pattern matching has to go back.
        let pieces = if self.chance(40) { &PIECES[..5] } else { &PIECES[..] };
        (0..self.pick(&[0, 1, 1, 2, 2, 3, 4, 5])).map(|_| self.pick(pieces)).collect()
    }

    /// A text that the constructor accepts.
    pub(super) fn argument(&mut self, constructor: &str) -> String {
        let mut tries = (0..20).map(|_| self.edge_argument(constructor));
        let accepted = tries.find(|text| extension::construct(constructor, text).is_some());
        accepted.unwrap_or_else(|| extension::example(constructor).into())
    }

    /// A text that is just outside what the constructor accepts, or now and then just inside.
    pub(super) fn bad_argument(&mut self, constructor: &str) -> String {
        if self.chance(55) {
            let mut tries = (0..20).map(|_| self.edge_argument(constructor));
            if let Some(text) = tries.find(|text| extension::construct(constructor, text).is_none())
            {
                return text;
            }
        }
        let mut letters: Vec<char> = self.argument(constructor).chars().collect();
        let at = if self.chance(40) {
            self.pick(&[0, letters.len() - 1])
        } else {
            self.below(letters.len())
        };
        let stray = self.pick(&['0', '0', ' ', '+', '-', '.', ':', '/', 'e', 'Z', '_', '\n', '٣']);
        match self.below(7) {
            0 => drop(letters.remove(at)),
            1 => letters.truncate(at),
            2 => letters.drain(..=at).for_each(drop),
            3 => letters.push(stray),
            4 => letters = letters.into_iter().map(other_case).collect(),
            _ => letters.insert(at, stray),
        }
        letters.into_iter().collect()
    }

    /// Fields take the values at their ends, and rarely one past them.
    fn edge_argument(&mut self, constructor: &str) -> String {
        match constructor {
            "decimal" => self.decimal(),
            "ip" => self.address(),
            "datetime" => self.datetime(),
            _ => self.duration(),
        }
    }

    /// One of the words `within` a field's range, and rarely one `beyond` it. Two spaces in a row, or
    /// one at an end, stand for an empty word.
    fn field(&mut self, within: &'static str, beyond: &'static str) -> &'static str {
        if self.chance(4) { self.word(beyond) } else { self.word(within) }
    }

    fn decimal(&mut self) -> String {
        let sign = self.field("   - -", "+");
        if self.chance(20) {
            return format!("{sign}922337203685477.{}", self.word("5806 5807 5807 5808 5809 58 6"));
        }
        let whole = self.field(
            "0 0 1 2 9 10 12 007 100 214748 900719925474 922337203685476",
            " 922337203685478 99999999999999999999",
        );
        let fraction = self
            .field("0 1 5 9 10 01 50 25 001 100 0001 0000 1000 0993 9999", " 00001 00000 12345");
        format!("{sign}{whole}.{fraction}")
    }

    fn address(&mut self) -> String {
        let (address, prefix) = if self.chance(55) {
            let first = self.word("0 10 10 126 127 127 128 192 223 224 224 239 240 255");
            let rest =
                [(); 3].map(|()| self.field("0 0 0 1 1 2 127 128 168 254 255", "256 01 00 0x1"));
            let prefix = self.field("0 1 3 4 5 7 8 9 16 23 24 25 31 32", "33 08 -1 128");
            (format!("{first}.{}", rest.join(".")), prefix)
        } else {
            let start = self.field(
                ": : 0: 0:0:0:0:0:0:0 1: 2001:db8: 2001:DB8:0:0:0:0:0 fe80: feff: ff00: ff02: \
                 FF02: ffff: ff: ::ffff:7f00 ::ffff:e000",
                "1::2: 0:0:0:0:0:0:0:0",
            );
            let end = self.field(" 1 1 0 2 0001 ff ffff", "10000 g 127.0.0.1 ffff:10.0.0.1 1%eth0");
            let prefix = self.field("0 1 7 8 9 16 32 33 63 64 65 96 127 128", "129 064 256");
            (format!("{start}:{end}"), prefix)
        };
        if self.chance(50) { address } else { format!("{address}/{prefix}") }
    }

    fn datetime(&mut self) -> String {
        let year = self.field(
            "0000 0001 1600 1900 1969 1969 1970 1970 2000 2023 2024 2024 2038 2100 2263 9999",
            "10000 -0001 24",
        );
        let day = self.field(
            "01-01 01-01 01-02 01-31 02-28 02-29 02-29 03-01 04-30 06-15 10-10 12-31 12-31",
            "02-30 04-31 06-31 00-01 13-01 01-00 01-32 1-1",
        );
        if self.chance(25) {
            return format!("{year}-{day}");
        }
        let hour = self.field("00 00 01 12 13 23 23", "24 1");
        let [minute, second] = [(); 2].map(|()| self.field("00 00 01 30 59", "60 5"));
        let fraction = self.field("   .000 .001 .010 .500 .999", ".1 .12 .1234 .");
        let zone = self.field(
            "Z Z Z Z +0000 -0000 +0100 -0100 +0530 -0330 -0030 +0001 +1400 +2359 -2359",
            " z +2400 +0060 +01:00 +01",
        );
        format!("{year}-{day}T{hour}:{minute}:{second}{fraction}{zone}")
    }

    fn duration(&mut self) -> String {
        let sign = self.field("   - -", "+ --");
        if self.chance(15) {
            let longest = "9223372036854775807ms 9223372036854775808ms 9223372036854775806ms \
                           9007199254740993ms 9223372036854775s 9223372036854776s 106751991167d \
                           106751991168d 106751991167d7h12m55s807ms 106751991167d7h12m55s808ms";
            return format!("{sign}{}", self.word(longest));
        }
        let mut units: Vec<&str> =
            ["d", "h", "m", "s", "ms"].into_iter().filter(|_| self.chance(35)).collect();
        match self.below(30) {
            0 => units.reverse(),
            1 => units.extend(units.last().copied()),
            2 => units.push(self.word("w y us ")),
            _ => {}
        }
        let mut text = sign.to_owned();
        for unit in units {
            text += self.field("0 1 1 2 01 23 24 25 59 60 61 90 999 1000 1500 86400", " 1.5 -1");
            text += unit;
        }
        text
    }

    /// The inside of a string literal, with each character written in one of the ways it can be.
    pub(super) fn escaped(&mut self, text: &str) -> String {
        let is_fancy = self.chance(20);
        let mut spell = |letter: char| match self.below(if is_fancy { 6 } else { 1 }) {
            1 => format!("\\u{{{:x}}}", letter as u32),
            2 => format!("\\u{{{:06X}}}", letter as u32),
            3 if letter.is_ascii() => format!("\\x{:02x}", letter as u32),
            4 if letter == '\'' => "'".into(),
            _ => letter.escape_debug().to_string(),
        };
        text.chars().map(&mut spell).collect()
    }
}

fn other_case(letter: char) -> char {
    if letter.is_ascii_lowercase() {
        letter.to_ascii_uppercase()
    } else {
        letter.to_ascii_lowercase()
    }
}
