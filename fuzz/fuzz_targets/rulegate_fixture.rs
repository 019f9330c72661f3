//! The RuleGate fixture.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    precedent_fuzz::replace(&[("shop.yaml", "shop.yaml")], bytes, false);
});
