//! The trait that the result of each command implements.

use std::io;

use super::annotation::Annotation;
use super::json::JsonOutput;
use super::screen::Screen;

/// The result of a command. The formats that a command does not offer give nothing.
pub(crate) trait Report {
    fn is_success(&self) -> bool;

    fn text(&self, screen: &mut Screen);

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()>;

    fn annotations(&self) -> Vec<Annotation> {
        Vec::new()
    }

    fn markdown(&self) -> Option<String> {
        None
    }

    fn csv(&self) -> Option<String> {
        None
    }

    fn junit(&self) -> Option<String> {
        None
    }

    fn lcov(&self) -> Option<String> {
        None
    }

    fn html(&self) -> Option<String> {
        None
    }
}
