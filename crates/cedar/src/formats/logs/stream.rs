//! The bytes of a log as UTF-8, whether it is gzipped or saved as UTF-16.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, Encoding, UTF_8};
use precedent_base::input::Unzipped;

const BUFFER_BYTES: usize = 64 << 10;
const OTHER_FORMATS: [(&[u8], &str); 5] = [
    (b"\x28\xb5\x2f\xfd", "a zstd"),
    (b"PK\x03\x04", "a zip"),
    (b"BZh", "a bzip2"),
    (b"\xfd7zX", "an xz"),
    (b"PAR1", "a Parquet"),
];

type Stream = Box<dyn Read + Send>;

pub(super) fn decoded(raw: impl Read + Send + 'static) -> io::Result<Box<dyn BufRead + Send>> {
    let (mut start, mut stream) = peek(Box::new(raw))?;
    if start.starts_with(b"\x1f\x8b") {
        (start, stream) = peek(Box::new(Unzipped::new(stream)))?;
    }
    if let Some((_, name)) = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic)) {
        let message = format!("this is {name} file; pipe its records to `--log -` as JSON");
        return Err(io::Error::other(message));
    }
    if let Some((encoding, _)) = Encoding::for_bom(&start)
        && encoding != UTF_8
    {
        let source = BufReader::new(stream);
        stream = Box::new(Transcoder { source, decoder: Some(encoding.new_decoder()) });
    }
    Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, stream)))
}

/// The first few bytes, and the whole stream.
fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut start = Vec::new();
    stream.by_ref().take(4).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

/// Turns UTF-16 into UTF-8. It is only read into buffers that can hold a character.
struct Transcoder {
    source: BufReader<Stream>,
    /// `None` once the input has ended.
    decoder: Option<Decoder>,
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let bytes = self.source.fill_buf()?;
            let is_last = bytes.is_empty();
            let (_, read, written, _) = decoder.decode_to_utf8(bytes, buffer, is_last);
            self.source.consume(read);
            if is_last {
                self.decoder = None;
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}
