//! Hosts' files, and the fixture keys that lead to them.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    precedent_fuzz::replace(
        &[
            ("stack.yaml", "hosts.yaml"),
            ("answers.json", "hosts.yaml"),
            ("picked.yaml", "hosts.yaml"),
            ("project.yaml", "hosts.yaml"),
            ("more.cedarschema", "hosts.yaml"),
            ("entity-list.json", "hosts.yaml"),
            ("run-tests.json", "run-tests.json"),
            ("main.tf", "terraform.yaml"),
            ("gateway/policies.cedar", "gateway/tests.yaml"),
            ("gateway/tools.json", "gateway/tests.yaml"),
            ("gateway/tests.yaml", "gateway/tests.yaml"),
        ],
        bytes,
        true,
    );
});
