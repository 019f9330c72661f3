//! The trait that the result of each command implements.

use std::io;

use super::annotation::Annotation;
use super::json::JsonOutput;
use super::privacy::Privacy;
use super::screen::Screen;

/// The result of a command. The formats that a command does not offer give nothing.
pub(crate) trait Report {
    fn is_success(&self) -> bool;

    fn text(&self, screen: &mut Screen);

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()>;

    fn annotations(&self, _: Privacy) -> Vec<Annotation> {
        Vec::new()
    }

    fn markdown(&self, _: Privacy) -> Option<String> {
        None
    }

    fn csv(&self, _: Privacy) -> Option<String> {
        None
    }

    fn junit(&self, _: Privacy) -> Option<String> {
        None
    }

    fn sarif(&self) -> Option<String> {
        None
    }

    fn lcov(&self) -> Option<String> {
        None
    }

    fn html(&self, _: Privacy) -> Option<String> {
        None
    }
}
