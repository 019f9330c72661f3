//! Another Cedar implementation, and the answers that it gives to tests.

mod process;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::model::{Answer, Answers, Case, Check, Decision, Errors, Outcome, Suite};
use precedent_base::system::{interrupt, progress};
use precedent_cedar::engine::{Claim, Project};
use precedent_cedar::formats::protocol::{Batch, Protocol, batch_of, batches};
use precedent_cedar::formats::reference::{self, Parsed};
use precedent_cedar::formats::refusal::Part;
use precedent_cedar::formats::written::{Format, Test};
use process::Process;
use rayon::prelude::*;

use super::corpus;
use super::feature::{self, Feature};
use super::protocol::{self, Given};

/// A file with more messages than this shows its own progress.
const MANY_BATCHES: usize = 20;

pub(super) const AND_STDERR: &str = ", and wrote to stderr";

/// What is unchecked in a test that the engine is never asked.
pub const NOT_ASKED: &str = "`forAll` is decided by the solver and not by the engine, in";
const NOT_CARRIED: &str = "protocol 1 cannot send files as they are written, which leaves out";
const NO_VALIDATION: &str = "the engine does not validate policies, which leaves out";
const NO_ERROR_IDS: &str = "the engine counts errors but does not name the policies, in";
const NO_REJECTED_PART: &str = "the engine does not say which part of a request it rejects, in";
const NO_INVALID_IDS: &str = "protocol 1 does not say which policies are invalid, in";

/// A command that starts the implementation, and those of its processes that are waiting for work.
pub struct Engine {
    command: String,
    timeout: Duration,
    protocol: Protocol,
    unsupported: Vec<Feature>,
    /// Each worker takes one, or starts one.
    idle: Mutex<Vec<Process>>,
    has_answered: AtomicBool,
}

impl Engine {
    pub fn new(
        command: &str,
        timeout: Duration,
        protocol: Protocol,
        unsupported: Vec<Feature>,
    ) -> Self {
        let (idle, has_answered) = (Mutex::default(), AtomicBool::new(false));
        Self { command: command.to_owned(), timeout, protocol, unsupported, idle, has_answered }
    }

    pub(super) fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// False if it has failed as a whole on each message so far.
    pub fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    /// Whether `answers` has a use for the text of the suite's files.
    pub fn wants_files(&self, suite: &Suite<Project>) -> bool {
        match suite.checks.first() {
            Some(Check::Claim(Claim::Answered(_))) => true,
            Some(Check::Claim(Claim::Validation)) => self.protocol == Protocol::Written,
            _ => false,
        }
    }

    /// After Ctrl-C, the tests that have no answer yet are left out. The engine's own words are
    /// private unless the tests are generated.
    pub fn answers(
        &self,
        suite: &Suite<Project>,
        written: Option<&Test>,
        selected: &[usize],
        is_generated: bool,
    ) -> Answers {
        let mut answers = self.answers_with_words(suite, written, selected);
        if !is_generated {
            let policies = &suite.policies.policies;
            let linked = policies.all.iter().map(|policy| policy.id.as_str());
            let ids: HashSet<&str> =
                linked.chain(policies.statements.iter().map(|it| it.id.as_str())).collect();
            let is_policy =
                |id: &str| ids.contains(id) || written.is_some_and(|it| may_name(it, id));
            for (_, answer) in &mut answers.given {
                protocol::withhold(answer, is_policy);
            }
        }
        answers
    }

    fn answers_with_words(
        &self,
        suite: &Suite<Project>,
        written: Option<&Test>,
        selected: &[usize],
    ) -> Answers {
        let mut answers = Answers::default();
        let mut wanted = Vec::new();
        for &case in selected {
            match suite.checks[case] {
                Check::Broken(_) => answers.left.push(case),
                Check::Claim(Claim::ForAll(_)) => {
                    answers.left.push(case);
                    *answers.unchecked.entry(NOT_ASKED).or_default() += 1;
                }
                _ => wanted.push(case),
            }
        }
        let batches = match written {
            Some(test) => {
                let parsed = Parsed::new(test).ok();
                Vec::from_iter(batch_of(test, parsed.as_ref(), &wanted, self.protocol))
            }
            None => batches(suite, &wanted, self.protocol),
        };
        self.ask_all(&batches, &suite.cases, &wanted, &mut answers);
        answers
    }

    /// The answers to some cases of a corpus's test, with the engine's words in them.
    pub(super) fn answers_to(
        &self,
        test: &Test,
        parsed: Option<&Parsed>,
        cases: &[Case],
        selected: &[usize],
    ) -> Answers {
        if test.format == Format::Upstream && self.protocol == Protocol::Prepared {
            let suite = corpus::suite_of(test);
            let answers = suite.map(|suite| self.answers_with_words(&suite, None, selected));
            return answers.unwrap_or_default();
        }
        let mut answers = Answers::default();
        let batches = Vec::from_iter(batch_of(test, parsed, selected, self.protocol));
        self.ask_all(&batches, cases, selected, &mut answers);
        answers
    }

    fn ask_all(&self, batches: &[Batch<'_>], cases: &[Case], wanted: &[usize], all: &mut Answers) {
        let is_long = batches.len() > MANY_BATCHES;
        let bar = if is_long { Some(progress::bar(batches.len(), "messages")) } else { None };
        let ask = |batch| {
            let given = self.ask(batch, cases);
            if let Some(bar) = &bar {
                bar.inc(1);
            }
            given
        };
        let mut given = Given::new();
        for (batch, asked) in batches.iter().zip(batches.par_iter().map(ask).collect::<Vec<_>>()) {
            match asked {
                Ok(more) => given.extend(more),
                Err(lacking) => {
                    *all.unchecked.entry(lacking.unchecked()).or_default() += batch.cases().count();
                }
            }
        }
        for (case, answer) in given {
            if let Some(what) = self.unchecked_in(&cases[case], answer.as_ref()) {
                *all.unchecked.entry(what).or_default() += 1;
            }
            all.given.extend(answer.map(|answer| (case, answer)));
        }
        let sent: HashSet<usize> = batches.iter().flat_map(Batch::cases).collect();
        if sent.len() < wanted.len() {
            all.unchecked.insert(NOT_CARRIED, wanted.len() - sent.len());
        }
        if interrupt::requested() {
            all.left.clear();
        }
    }

    fn unchecked_in(&self, case: &Case, answer: Option<&Answer>) -> Option<&'static str> {
        let Some(answer) = answer else { return Some(NO_VALIDATION) };
        let Decision { errors, outcome, .. } = answer.as_ref().ok()?;
        let expect = &case.expect;
        let is_whole = |part: &String| Part::ALL.iter().any(|it| it.name() == part);
        let names_policies = expect.reasons.names().is_some_and(|names| !names.is_empty());
        if expect.rejected_at.as_ref().is_some_and(|part| case.request.is_some() || !is_whole(part))
        {
            Some(NO_REJECTED_PART)
        } else if matches!(errors, Errors::Counted(1..)) && expect.errors.names().is_some() {
            Some(NO_ERROR_IDS)
        } else if *outcome == Outcome::Invalid
            && names_policies
            && self.protocol == Protocol::Prepared
        {
            Some(NO_INVALID_IDS)
        } else {
            None
        }
    }

    /// The error is a feature that the batch needs and the engine lacks.
    fn ask(&self, batch: &Batch<'_>, cases: &[Case]) -> Result<Given, Feature> {
        if interrupt::requested() {
            return Ok(Given::new());
        }
        let message = (batch.message)() + "\n";
        match feature::first_needed(&self.unsupported, &message) {
            Some(lacking) => Err(lacking),
            None => Ok(self.send(message, batch, cases)),
        }
    }

    /// A process that misbehaves fails the batch and is killed. The next batch gets a new one.
    fn send(&self, message: String, batch: &Batch<'_>, cases: &[Case]) -> Given {
        let reused = self.idle().pop().filter(Process::is_waiting);
        let process = match reused.map_or_else(|| Process::start(&self.command), Ok) {
            Ok(process) => process,
            Err(error) => {
                let message = format!("the engine cannot be started ({error})");
                let error = Diagnostic::new(Category::Analysis, Code::EngineFailed, message);
                return protocol::fail_all(batch, &error);
            }
        };
        let line = process.ask(message, self.timeout);
        match line.and_then(|line| protocol::read(&line, batch, cases)) {
            Ok(given) => {
                if given.iter().any(|(_, answer)| matches!(answer, Some(Ok(_)))) {
                    self.has_answered.store(true, Ordering::Relaxed);
                }
                process.clear_stderr();
                self.idle().push(process);
                given
            }
            Err(_) if interrupt::requested() => Given::new(),
            Err(what) => {
                let message = match process.stop().trim() {
                    "" => format!("the engine {what}"),
                    stderr => format!("the engine {what}{AND_STDERR}:\n{stderr}"),
                };
                let error = Diagnostic::new(Category::Analysis, Code::EngineFailed, message);
                protocol::fail_all(batch, &error)
            }
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether a policy of the test could have this id, as some engine reads the test.
pub(super) fn may_name(test: &Test, id: &str) -> bool {
    id.strip_prefix("policy").is_some_and(|position| position.parse::<u16>().is_ok())
        || test.links.iter().any(|link| link.new_id == id)
        || reference::policy_set(test).text.contains(&serde_json::Value::from(id).to_string())
}
