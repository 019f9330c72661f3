//! Lets the engine's own edge coverage guide the corpus generator.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    precedent::fuzzing::generator(bytes);
});
