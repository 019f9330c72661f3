//! Files of tests, read and written: our fixture and Cedar's own formats.

pub mod fixture;
pub mod integration;
pub mod logs;
pub mod protocol;
pub mod reading;
pub mod reference;
pub mod refusal;
pub mod run_tests;
pub mod write;
pub mod written;
