//! The reader of archives.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    precedent::fuzzing::archive(bytes);
});
