//! The flags that name a Cedar implementation to test.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use precedent_cedar::formats::protocol::Protocol;
use precedent_conformance::{Engine, Feature};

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
    /// Count the tests that need these features as unchecked, and do not send them
    #[arg(long, value_name = "FEATURE,…", value_delimiter = ',', value_parser = feature(), requires = "engine")]
    unsupported: Vec<Feature>,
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
        let command = self.engine.as_deref()?;
        Some(Engine::new(command, timeout, protocol, self.unsupported.clone()))
    }
}

fn feature() -> impl TypedValueParser<Value = Feature> {
    PossibleValuesParser::new(Feature::ALL.map(Feature::name)).try_map(|name| {
        Feature::ALL.into_iter().find(|feature| feature.name() == name).ok_or("no such feature")
    })
}
