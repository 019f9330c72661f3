//! Engines of protocol 2 that pay no heed to what they are sent.

use std::io::{self, BufRead};

use serde_json::{Value as Json, json};

/// The first argument of the test binary as such an engine. A manner and a seed follow.
pub const FLAG: &str = "--as-erratic-engine";
pub const MANNERS: &[&str] = &["accepts", "refuses", "random"];
/// The file that an engine leaves if it is sent more than `MOST_MESSAGES`. It then exits, which
/// makes any cut fail, so that a test of a loop ends.
pub const RUNAWAY: &str = "runaway";
const MOST_MESSAGES: usize = 100_000;

/// The flags of `precedent` that start the engine.
pub fn flags(manner: &str, seed: u64) -> String {
    let program = std::env::current_exe().unwrap();
    let command = format!("[ -e {RUNAWAY} ] || \"{}\" {FLAG} {manner} {seed}", program.display());
    super::engine::flags_for(&command)
}

pub fn serve(manner: &str, seed: &str) {
    let mut state: u64 = seed.parse().unwrap();
    let mut below = |bound: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) % bound
    };
    for (count, line) in io::stdin().lock().lines().enumerate() {
        if count == MOST_MESSAGES {
            return std::fs::write(RUNAWAY, "").unwrap();
        }
        let message: Json = serde_json::from_str(&line.unwrap()).unwrap();
        let requests = message["requests"].as_array().unwrap().len();
        let responding = |decision: &str, reason: Json, errors: Json| {
            let response = json!({ "decision": decision, "reason": reason, "errors": errors });
            json!({ "invalidPolicies": {}, "responses": vec![response; requests] })
        };
        let reply = match (manner, below(6)) {
            ("accepts", _) | ("random", 0 | 1) => {
                responding("allow", json!(["policy0"]), json!([]))
            }
            ("refuses", _) | (_, 2) => json!({ "refused": "policies" }),
            (_, 3) => json!({ "refused": "schema", "message": "no" }),
            (_, 4) => responding("deny", json!([]), json!(below(2))),
            _ => json!({ "error": "no" }),
        };
        println!("{reply}");
    }
}
