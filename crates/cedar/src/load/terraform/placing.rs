//! Maps a computed string back to the file that most of it is written in, so that findings have lines.

use std::sync::Arc;

use foldhash::HashMap;
use precedent_base::input::{Excerpt, Part, Source, Span};

/// Beyond this many pairs of words, the whole text maps to the start of its origin.
const MOST_COMPARED: usize = 16_000_000;

/// Places texts, and keeps one copy of each file for that.
#[derive(Default)]
pub struct Placer {
    files: HashMap<Arc<std::path::Path>, Part>,
}

impl Placer {
    /// `owner` tells apart equal texts that come from one place.
    pub fn place(&mut self, text: &str, origin: &Excerpt, owner: usize) -> Arc<Source> {
        let source = &origin.source;
        let file =
            self.files.entry(Arc::clone(&source.path)).or_insert_with(|| Part::whole(source));
        let (mut part, mut done, mut reached) = (Part::default(), 0, origin.span.start);
        for (own, written) in matching_words(text, source.slice(origin.span)) {
            let written =
                Span::new(origin.span.start + written.start, origin.span.start + written.end);
            if done < own.start {
                part.push_text(&text[done..own.start], reached);
            }
            part.push_slice(file, written);
            (done, reached) = (own.end, written.end);
        }
        part.push_text(&text[done..], reached);
        part.into_source(source, owner)
    }
}

/// The pairs of equal words in the longest common subsequence of two texts.
fn matching_words(own: &str, written: &str) -> Vec<(Span, Span)> {
    if let Some(start) = written.find(own) {
        return vec![(Span::new(0, own.len()), Span::new(start, start + own.len()))];
    }
    let (own, written) = (words(own), words(written));
    let width = written.len() + 1;
    if own.len().saturating_mul(width) > MOST_COMPARED {
        return Vec::new();
    }
    // The length of the longest common subsequence of each pair of suffixes.
    let mut lengths = vec![0u16; (own.len() + 1) * width];
    for i in (0..own.len()).rev() {
        for j in (0..written.len()).rev() {
            lengths[i * width + j] = if own[i].1 == written[j].1 {
                lengths[(i + 1) * width + j + 1] + 1
            } else {
                lengths[(i + 1) * width + j].max(lengths[i * width + j + 1])
            };
        }
    }
    let (mut i, mut j, mut pairs) = (0, 0, Vec::new());
    while i < own.len() && j < written.len() {
        if own[i].1 == written[j].1 {
            pairs.push((own[i].0, written[j].0));
            (i, j) = (i + 1, j + 1);
        } else if lengths[(i + 1) * width + j] > lengths[i * width + j + 1] {
            i += 1;
        } else {
            j += 1;
        }
    }
    pairs
}

/// Runs of letters and digits, and each other visible character.
fn words(text: &str) -> Vec<(Span, &str)> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut words, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let length = rest.find(|it| !is_in_word(it)).unwrap_or(rest.len()).max(first.len_utf8());
        if !first.is_whitespace() {
            words.push((Span::new(at, at + length), &rest[..length]));
        }
        at += length;
    }
    words
}
