//! A bad log gets a clear result, in little memory.

use std::process::Command;

use serde_json::{Value as Json, json};

use super::{gzipped, record, widened};
use crate::project::{BINARY, items};

/// The one worker's stack counts for 128 MiB of this, so a line of 100 MB cannot be held.
const MOST_KILOBYTES: usize = 210 << 10;

/// The JSON of a replay that has to fail, and its error messages.
fn replay(log: &[u8]) -> (Json, Vec<String>) {
    let project = widened();
    project.write("log", log);
    let arguments = "replay --log log --base HEAD --fail-on never --jobs 1 --format json";
    let script = format!("ulimit -d {MOST_KILOBYTES} && exec \"$0\" {arguments}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, BINARY]).current_dir(&project.root).env_remove("GIT_DIR");
    // The allocator otherwise reserves far more than it uses.
    let ran = project.finish(shell.env("MIMALLOC_ARENA_RESERVE", "32MiB"));
    assert_eq!(ran.exit, 1, "{ran:?}");
    let replay = ran.json();
    let message = |error: &Json| error["message"].as_str().unwrap().to_owned();
    let messages = items(&replay["errors"]).iter().map(message).collect();
    (replay, messages)
}

#[test]
fn a_truncated_gzip_file_is_counted_up_to_the_cut() {
    let whole = gzipped((0..2_000).map(|n| record("bob", n)).collect::<String>().as_bytes());
    let (replay, messages) = replay(&whole[..whole.len() / 2]);
    let gained = replay["gained"].as_u64().unwrap();
    assert!((1..2_000).contains(&gained) && replay["records"] == gained, "{replay}");
    assert!(messages[0].starts_with("the log is truncated"), "{messages:?}");
    assert_eq!(replay["errors"][0]["line"], gained + 1);
}

#[test]
fn a_gzip_file_with_a_wrong_checksum_fails() {
    let mut log = gzipped(record("bob", 1).as_bytes());
    let checksum = log.len() - 8;
    log[checksum] ^= 1;
    assert!(replay(&log).1[0].starts_with("the gzip data is damaged"));
}

#[test]
#[ignore = "slow"]
fn a_line_of_100_megabytes_is_one_unreadable_record() {
    let long = format!("{{\"principal\": \"{}\"}}\n", "x".repeat(100_000_000));
    let (replay, messages) = replay([record("bob", 1), long, record("ann", 1)].concat().as_bytes());
    let counts = ["records", "gained", "unreadable", "unchanged"].map(|key| &replay[key]);
    assert_eq!(json!(counts), json!([3, 1, 1, 1]));
    assert_eq!(messages[0], "the record is longer than the limit of 4 MiB");
    assert_eq!(replay["errors"][0]["line"], 2);
}

#[test]
fn the_events_of_another_service_are_no_records() {
    let event = json!({ "eventSource": "s3.amazonaws.com", "eventName": "GetObject" });
    let (replay, messages) =
        replay(json!({ "Records": vec![event; 5_000] }).to_string().as_bytes());
    assert_eq!(json!([replay["records"], replay["otherEvents"]]), json!([0, 5_000]));
    assert!(messages[0].starts_with("the log holds no request, only 5000 other"), "{messages:?}");
}

#[test]
fn garbage_is_counted_and_only_the_first_of_it_named() {
    let byte = |n: u32| sha1_smol::Sha1::from(n.to_le_bytes()).digest().bytes();
    let logs = [
        (0..20_000).flat_map(byte).collect(),
        "GET /index.html 200\n".repeat(20_000).into_bytes(),
        "{\"level\": \"info\"}\n".repeat(5_000).into_bytes(),
        format!("{}\n", "{\"a\":".repeat(10_000)).repeat(10).into_bytes(),
    ];
    for log in logs {
        let (replay, messages) = replay(&log);
        assert!(replay["records"] != 0 && replay["records"] == replay["unreadable"], "{replay}");
        assert!(messages.len() <= 7, "{messages:?}");
        assert!(messages.last().unwrap().contains("records could not be replayed"), "{messages:?}");
    }
}
