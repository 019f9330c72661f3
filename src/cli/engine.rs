//! The flags that name a Cedar implementation to test.

use std::time::Duration;

use super::arguments::{not_blank, seconds};
use crate::conformance::Engine;

#[derive(clap::Args)]
pub(super) struct EngineOptions {
    /// Have this shell command decide in place of the built-in Cedar
    #[arg(long, value_name = "COMMAND", value_parser = not_blank)]
    engine: Option<String>,
    /// How long the engine may take over one message [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "engine")]
    engine_timeout: Option<Duration>,
}

impl EngineOptions {
    pub(super) fn engine(&self) -> Option<Engine> {
        let timeout = self.engine_timeout.unwrap_or(Duration::from_secs(30));
        self.engine.as_deref().map(|command| Engine::new(command, timeout))
    }
}
