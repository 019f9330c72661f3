//! Replays the records of a log on all threads, and adds up what becomes of them.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::input::{ErrorList, Node, paths};
use precedent_base::model::RequestNames;
use precedent_base::system::progress;
use precedent_cedar::engine::Project;
use precedent_cedar::formats::logs::records::{self, Entry};
use precedent_cedar::formats::logs::split::Chunk;
use precedent_cedar::formats::logs::{Batch, Logs};
use precedent_cedar::load::requests::Parts;
use rayon::iter::{ParallelBridge, ParallelIterator};
use serde::{Deserialize, Serialize};

use crate::analysis::replay::moment::Moment;
use crate::analysis::replay::{BrokenFact, Change, Example, Fault, GroupKey, Tally};
use crate::cedar::analysis::questions::question::Question;
use crate::cedar::analysis::questions::replay::{Replayed, Replayer, Use};

/// Tells which versions a report was made with. Only reports that agree in this add up.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Fingerprints {
    pub(crate) old: Option<String>,
    pub(crate) new: String,
}

/// A tally, and for each of its groups the first record that this process has seen.
#[derive(Debug, Default)]
pub(super) struct Totals {
    pub(super) tally: Tally,
    pub(super) samples: BTreeMap<GroupKey, (Example, Question)>,
    /// The names of the files that hold nothing.
    pub(super) empty_logs: BTreeSet<String>,
    /// In no order.
    pub(super) changed: Vec<(GroupKey, Example)>,
}

/// What every thread needs to replay records.
#[derive(Debug)]
pub(super) struct Tallying<'a> {
    pub(super) replayer: &'a Replayer<'a>,
    pub(super) project: &'a Project,
    pub(super) fingerprints: &'a Fingerprints,
    /// Whether to keep every changed record, which takes memory in proportion.
    pub(super) keeps_changed: bool,
}

/// Where a chunk of a log starts.
#[derive(Clone, Copy, Debug)]
struct Origin<'a> {
    log: &'a str,
    line: usize,
    column: usize,
}

/// The part of an earlier report that says whether it can be added in.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReportHead {
    replay_of: Option<Fingerprints>,
}

impl Tallying<'_> {
    pub(super) fn run(&self, logs: Logs) -> Totals {
        let bar = progress::bar(0, "records");
        let add_batch = |mut totals: Totals, batch: Batch| {
            let before = totals.tally.counts.records;
            self.batch(batch, &mut totals);
            bar.inc((totals.tally.counts.records - before) as u64);
            totals
        };
        let each = logs.par_bridge().fold(|| self.empty(), add_batch);
        each.reduce(|| self.empty(), Totals::plus)
    }

    fn empty(&self) -> Totals {
        let policies = self.project.policies.all.iter().map(|policy| policy.id.clone());
        Totals { tally: Tally::new(policies), ..Totals::default() }
    }

    fn batch(&self, batch: Batch, totals: &mut Totals) {
        if batch.is_empty_log {
            totals.empty_logs.insert(batch.log.clone());
        }
        for chunk in batch.chunks {
            let origin = Origin { log: &batch.log, line: chunk.line, column: chunk.column };
            if !chunk.is_report() {
                self.chunk(chunk, origin, totals);
                continue;
            }
            match self.earlier_tally(&chunk, &totals.tally) {
                Ok(tally) => totals.tally.add(tally),
                Err(message) => totals.tally.add_damage(origin.fault(message.into())),
            }
        }
        if let Some((line, message)) = batch.damage {
            totals.tally.add_damage(Fault { file: batch.log, line, column: 1, message });
        }
    }

    fn earlier_tally(&self, chunk: &Chunk, own: &Tally) -> Result<Tally, &'static str> {
        const DAMAGED: &str = "this report of an earlier replay is damaged";
        if self.keeps_changed {
            return Err(
                "`--format csv` lists records, and this report of an earlier replay has none",
            );
        }
        let head: ReportHead = serde_json::from_slice(&chunk.bytes).map_err(|_| DAMAGED)?;
        let theirs = head.replay_of.ok_or("this is the report of a replay that did not start")?;
        if theirs.new != self.fingerprints.new {
            return Err("this report was made with other policies, entities or facts");
        }
        if theirs.old != self.fingerprints.old {
            return Err("this report was made with another `--base` or `--old`");
        }
        let tally: Tally = serde_json::from_slice(&chunk.bytes).map_err(|_| DAMAGED)?;
        if tally.can_be_added_to(own) { Ok(tally) } else { Err(DAMAGED) }
    }

    fn chunk(&self, chunk: Chunk, origin: Origin<'_>, totals: &mut Totals) {
        let document = match records::parse(chunk) {
            Ok(document) => document,
            Err(message) => return totals.tally.add_unreadable(origin.fault(message)),
        };
        records::each_entry(document.root(), &mut |entry| match entry {
            Entry::OtherEvent => totals.tally.counts.other_events += 1,
            Entry::Unreadable(errors) => totals.tally.add_unreadable(origin.first_of(&errors)),
            Entry::Request(parts) => match self.replayer.replay(&parts) {
                Ok(replayed) => self.count(&parts, replayed, origin, totals),
                Err(errors) => totals.tally.add_invalid(origin.first_of(&errors)),
            },
        });
    }

    fn count(
        &self,
        parts: &Parts<'_>,
        replayed: Replayed,
        origin: Origin<'_>,
        totals: &mut Totals,
    ) {
        let tally = &mut totals.tally;
        count_uses(parts, &replayed, tally);
        if let Some(id) = parts.policy_store {
            tally.add_policy_store(id);
        }
        let question = &replayed.question;
        tally.counts.without_context += usize::from(!question.has_whole_context());
        tally.counts.with_unknown_entities += usize::from(question.names_unknown_entity());
        for position in &replayed.broken_facts {
            let fact = &self.project.assume.facts[*position];
            tally.add_broken_fact(BrokenFact {
                text: fact.text.clone(),
                file: paths::short(&fact.place.file),
                line: fact.place.line,
                count: 1,
                examples: vec![origin.example(parts.node, question)],
            });
        }

        if self.fingerprints.old.is_none() && parts.decision.is_none() {
            tally.counts.uncompared += 1;
            return tally.counts.count(Some(Change::Unknown));
        }
        if let (Some(logged), Some(before)) = (parts.decision, replayed.before) {
            tally.counts.drift += usize::from(logged != before);
        }
        let mut change = Change::between(replayed.before, replayed.after);
        if change == Some(Change::Unknown) && !replayed.is_touched {
            change = None;
        }
        tally.counts.count(change);
        let Some(change) = change else { return };

        let mut policies = match change {
            Change::Gained | Change::MaybeGained => replayed.opening,
            Change::Lost | Change::MaybeLost => replayed.closing,
            Change::Unknown => [replayed.opening, replayed.closing].concat(),
        };
        policies.sort();
        policies.dedup();
        let example = origin.example(parts.node, question);
        let key = GroupKey { change, action: example.action.clone(), policies };
        tally.add_to_group(key.clone(), &example);
        if self.keeps_changed {
            totals.changed.push((key.clone(), example.clone()));
        }
        totals.offer_sample(key, example, replayed.question);
    }
}

fn count_uses(parts: &Parts<'_>, replayed: &Replayed, tally: &mut Tally) {
    let time = parts.time.and_then(Moment::parse);
    tally.counts.unreadable_times += usize::from(parts.time.is_some() && time.is_none());
    for (position, used) in &replayed.uses {
        let usage = &mut tally.usage[*position];
        match used {
            Use::Determined => {
                usage.determined += 1;
                usage.last_seen = usage.last_seen.max(time);
            }
            Use::MaybeDetermined => usage.maybe_determined += 1,
            Use::Failed => usage.errors += 1,
        }
    }
}

impl Totals {
    fn plus(mut self, other: Self) -> Self {
        self.tally.add(other.tally);
        self.empty_logs.extend(other.empty_logs);
        self.changed.extend(other.changed);
        for (key, (example, question)) in other.samples {
            self.offer_sample(key, example, question);
        }
        self
    }

    fn offer_sample(&mut self, key: GroupKey, example: Example, question: Question) {
        if self.samples.get(&key).is_none_or(|(kept, _)| example < *kept) {
            self.samples.insert(key, (example, question));
        }
    }
}

impl Origin<'_> {
    fn fault(self, message: String) -> Fault {
        Fault { file: self.log.to_owned(), line: self.line, column: self.column, message }
    }

    /// Turns a line and a column of the chunk into those of the log.
    fn moved(self, line: usize, column: usize) -> Self {
        let column = if line == 1 { self.column + column - 1 } else { column };
        Self { line: self.line + line - 1, column, ..self }
    }

    fn first_of(self, errors: &ErrorList) -> Fault {
        let error = errors.first();
        let origin = error.place.as_ref().map_or(self, |it| self.moved(it.line, it.column));
        origin.fault(error.summary())
    }

    fn example(self, node: Node<'_>, question: &Question) -> Example {
        let RequestNames { principal, action, resource } = question.request.names();
        let place = node.place();
        let Self { log, line, column } = self.moved(place.line, place.column);
        Example { principal, action, resource, file: log.to_owned(), line, column }
    }
}
