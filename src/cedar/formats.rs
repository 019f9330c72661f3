//! Files of tests, read and written: our fixture and Cedar's own formats.

pub(crate) mod fixture;
pub(crate) mod integration;
pub(crate) mod logs;
pub(crate) mod protocol;
pub(crate) mod reading;
pub(crate) mod reference;
pub(crate) mod refusal;
pub(crate) mod run_tests;
pub(crate) mod write;
pub(crate) mod written;
