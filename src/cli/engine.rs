//! The flags that name a Cedar implementation to test.

use std::time::Duration;

use precedent_cedar::formats::protocol::Protocol;
use precedent_conformance::Engine;

use super::arguments::{not_blank, seconds};

#[derive(Debug, clap::Args)]
pub(super) struct EngineOptions {
    /// Have this shell command decide in place of the built-in Cedar
    #[arg(long, value_name = "COMMAND", value_parser = not_blank)]
    engine: Option<String>,
    /// How long the engine may take over one message [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "engine")]
    engine_timeout: Option<Duration>,
    /// What the engine is sent [default: 1]
    #[arg(long, value_name = "1|2", requires = "engine")]
    engine_protocol: Option<Version>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Version {
    /// Policies one by one, and data with explicit escapes
    #[value(name = "1")]
    First,
    /// Files as they are written
    #[value(name = "2")]
    Second,
}

impl EngineOptions {
    pub(super) fn engine(&self) -> Option<Engine> {
        let timeout = self.engine_timeout.unwrap_or(Duration::from_secs(30));
        let protocol = match self.engine_protocol {
            None | Some(Version::First) => Protocol::Prepared,
            Some(Version::Second) => Protocol::Written,
        };
        self.engine.as_deref().map(|command| Engine::new(command, timeout, protocol))
    }
}
