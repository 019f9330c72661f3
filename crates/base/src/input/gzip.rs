//! Unpacks gzip as the `gzip` program does: several members in a row, then any zero padding.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

/// A reader of the unpacked bytes.
#[derive(Debug)]
pub struct Unzipped<R> {
    /// `None` once the input has ended.
    member: Option<GzDecoder<BufReader<R>>>,
}

impl<R: Read> Unzipped<R> {
    pub fn new(packed: R) -> Self {
        Self { member: Some(GzDecoder::new(BufReader::new(packed))) }
    }
}

impl<R: Read> Read for Unzipped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            if let Some(mut rest) = self.member.take().map(GzDecoder::into_inner)
                && skip_zeros(&mut rest)?
            {
                self.member = Some(GzDecoder::new(rest));
            }
        }
        Ok(0)
    }
}

/// Says whether anything is left.
fn skip_zeros(input: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let ahead = input.fill_buf()?;
        match ahead.iter().take_while(|byte| **byte == 0).count() {
            0 => return Ok(!ahead.is_empty()),
            zeros => input.consume(zeros),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zeros_may_follow_a_member_but_nothing_else_may() {
        let mut member = Vec::new();
        flate2::read::GzEncoder::new(&b"ab"[..], Default::default())
            .read_to_end(&mut member)
            .unwrap();
        let unpack = |parts: &[&[u8]]| io::read_to_string(Unzipped::new(&parts.concat()[..])).ok();
        assert_eq!(unpack(&[&member, &member, &[0; 20_000]]).as_deref(), Some("abab"));
        assert_eq!(unpack(&[&member, &[0, 0, 1]]), None);
        assert_eq!(unpack(&[&member[..member.len() - 1]]), None);
    }
}
