//! The result of `claims`, as text and JSON.

use std::io;

use precedent_base::input::paths;
use serde::Serialize;

use super::diagnostics;
use super::formats::Report;
use super::json::{JsonOutput, PathJson};
use super::screen::{GOOD, STRONG, Screen, Verbosity};
use super::words::counted;
use crate::cedar::analysis::proposals::Proposal;
use crate::workspace::claims::Claimed;

#[derive(Debug, Serialize)]
struct Document<'a> {
    claims: Vec<ClaimJson<'a>>,
    assumptions: &'a [String],
    written: Option<PathJson<'a>>,
}

#[derive(Debug, Serialize)]
struct ClaimJson<'a> {
    id: &'a str,
    description: &'a str,
    principals: &'a [String],
    actions: &'a [String],
    resources: &'a [String],
    when: Option<&'a str>,
    except: Vec<&'a str>,
}

impl Report for Claimed {
    fn is_success(&self) -> bool {
        self.errors.is_empty()
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, &self.warnings);
        diagnostics::errors(&mut screen.err, &self.errors);
        if !self.is_success() {
            return;
        }
        let (out, claims) = (&mut screen.out, &self.proposals.claims);
        let is_quiet = screen.verbosity == Verbosity::Quiet;
        for claim in claims.iter().filter(|_| !is_quiet) {
            out.styled(STRONG, &claim.sentence, "");
            if let Some(when) = &claim.when {
                out.line(format!("  denied when: {when}"));
            }
            for (id, place) in &claim.except {
                out.line(format!("  except: {id} ({place})"));
            }
            out.gap();
        }
        out.line(format!("{} proved.", counted(claims.len(), "claim")));
        if !is_quiet {
            out.list("The proofs assume that:", &self.proposals.assumptions);
        }
        match &self.written {
            Some(path) => out.styled(GOOD, "Wrote", format!(" {}", paths::short(path))),
            None if claims.is_empty() || is_quiet => {}
            None => out.line("`--write claims.tests.yaml` saves them as tests, which fail when a change breaks one."),
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let body = Document {
            claims: self.proposals.claims.iter().map(ClaimJson::new).collect(),
            assumptions: &self.proposals.assumptions,
            written: self.written.as_deref().map(PathJson),
        };
        out.write_result(body, &self.errors, &self.warnings)
    }
}

impl<'a> ClaimJson<'a> {
    fn new(claim: &'a Proposal) -> Self {
        Self {
            id: &claim.id,
            description: &claim.sentence,
            principals: &claim.principals,
            actions: &claim.actions,
            resources: &claim.resources,
            when: claim.when.as_deref(),
            except: claim.except.iter().map(|(id, _)| id.as_str()).collect(),
        }
    }
}
