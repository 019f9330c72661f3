//! Policies and schemas in Cedar text: limits, places of conditions, and mutants.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    precedent_fuzz::replace(
        &[("policies.cedar", "cedar.yaml"), ("app.cedarschema", "cedar.yaml")],
        bytes,
        true,
    );
});
