//! The result of `access`, in each format.

mod csv;
mod layout;
mod markdown;
mod page;
mod text;
mod wire;

use std::io;

use super::diagnostics;
use super::formats::Report;
use super::json::JsonOutput;
use super::privacy::Privacy;
use super::screen::Screen;
use crate::workspace::questions::access::Access;

impl Report for Access {
    fn is_success(&self) -> bool {
        self.result.is_ok()
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, &self.info.warnings);
        match &self.result {
            Ok(listing) => text::write(screen, listing, &self.selection),
            Err(errors) => diagnostics::errors(&mut screen.err, errors.iter()),
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        wire::write(self, out)
    }

    fn markdown(&self, privacy: Privacy) -> Option<String> {
        Some(markdown::document(self, privacy))
    }

    fn csv(&self, privacy: Privacy) -> Option<String> {
        csv::table(self.result.as_ref().ok()?, privacy)
    }

    fn html(&self, privacy: Privacy) -> Option<String> {
        page::page(self, privacy)
    }
}
