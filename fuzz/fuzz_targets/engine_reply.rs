//! The reader of an engine's replies.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    precedent::fuzzing::engine_reply(bytes);
});
