//! YAML, the Cedar fixture, and `--update`.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    precedent_fuzz::replace(&[("cedar.yaml", "cedar.yaml")], bytes, false);
});
