//! The RuleGate manifest, and its mutants.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    precedent_fuzz::replace(&[("rulegate.yaml", "shop.yaml")], bytes, true);
});
