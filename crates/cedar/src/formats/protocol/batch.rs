//! A message, and what is needed to make sense of its reply.

use std::collections::BTreeMap;

use foldhash::HashMap;
use precedent_base::model::Name;

/// What an engine is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Protocol 1: policies one by one, and data with explicit escapes.
    Prepared,
    /// Protocol 2: files as they are written.
    Written,
}

/// One line for an engine, and the tests that its reply answers.
pub struct Batch<'s> {
    pub protocol: Protocol,
    /// Built only when it is sent, since each message can hold a whole store.
    pub message: Box<dyn Fn() -> String + Send + Sync + 's>,
    /// The test that asks whether the files are accepted.
    pub reading: Option<usize>,
    /// The test that asks whether the policies validate.
    pub validation: Option<usize>,
    /// The test behind each request, in order.
    pub requests: Vec<usize>,
    /// Our name for each policy that has another in the message.
    pub renamed: HashMap<Name, Name>,
    /// The policies that must be named as invalid, each with Cedar's name for its first error.
    /// `None` if only the test's own verdict can be checked.
    pub invalid: Option<BTreeMap<String, &'static str>>,
}

impl<'s> Batch<'s> {
    /// A batch that answers no test yet.
    pub fn new(protocol: Protocol, message: impl Fn() -> String + Send + Sync + 's) -> Self {
        Self {
            protocol,
            message: Box::new(message),
            reading: None,
            validation: None,
            requests: Vec::new(),
            renamed: HashMap::default(),
            invalid: None,
        }
    }

    pub fn cases(&self) -> impl Iterator<Item = usize> {
        self.reading.iter().chain(&self.validation).chain(&self.requests).copied()
    }
}
