//! JSON: entities, links, integration tests and `cedar run-tests` files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    precedent_fuzz::replace(
        &[
            ("entities.json", "cedar.yaml"),
            ("links.json", "cedar.yaml"),
            ("integration.json", "integration.json"),
            ("run-tests.json", "run-tests.json"),
        ],
        bytes,
        false,
    );
});
