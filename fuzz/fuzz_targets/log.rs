//! Logs of requests, as `replay` reads them.

#![no_main]

use std::path::Path;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let fixture = "../tests/cli/projects/small/authorization.tests.yaml";
    precedent::fuzzing::log(&Path::new(env!("CARGO_MANIFEST_DIR")).join(fixture), bytes);
});
