"""The rows for `replay` and `access`."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import question_workload
import workloads
from measure import Command, execute
from rows import MB, Baseline, Row, Setup, Target, need_program

CONTEXT = json.dumps({"mfa": True, "ip": "10.0.0.7"})
DOCUMENT = 'Document::"t0/d1"'


def replay(setup: Setup) -> Row:
    records = setup.sized(1_000_000, 1_000)
    sampled = min(records, question_workload.SAMPLED_RECORDS)
    folder = workloads.cached(f"log-{records}", question_workload.write_log, records)
    versions: list[str | Path] = [folder / "new.yaml", "--old", folder / "old.yaml"]
    versions += ["--fail-on", "never", "--quiet"]

    def ours(log: Path, summary: str, count: int | None) -> Command:
        return Command([setup.binary, "replay", *versions, "--log", log], summary, count)

    # The plain loop has to find as many changed decisions as we do.
    sample = folder / "sample.jsonl"
    changes = r"^Replayed \d+ records: \d+ unchanged(?:, (\d+) gained)?(?:, (\d+) lost)?\.$"
    _, changed = execute(ours(sample, changes, None))
    loop = Command([setup.baseline, "replay", folder, sample], r"^(\d+)$", changed)
    baseline = Baseline(f"Plain loop on {sampled:,} records, scaled", loop, records / sampled)
    command = ours(folder / "log.jsonl", r"^Replayed (\d+) records", records)
    target = Target(faster=15, peak_bytes=250 * MB, memory_growth=1.25)
    return Row(f"`replay` of {records:,} records, 100 policies", command, baseline, target)


def access(setup: Setup) -> Row:
    need_program(setup.baseline)
    policies, entities = setup.sized(1_000, 20), setup.sized(100_000, 100)
    name = f"access-{policies}-{entities}"
    folder = workloads.cached(name, question_workload.write_project, policies, entities)
    asked: list[str | Path] = [setup.binary, "access", folder / "new.yaml"]
    asked += ["--resource", DOCUMENT, "--context"]
    command = Command([*asked, CONTEXT], r"^Access: ([1-9]\d*) grants")
    _, grants = execute(command)
    queries = Command([setup.baseline, "access", folder, DOCUMENT, CONTEXT], r"^(\d+)$", grants)
    # A context that is no JSON ends our run as soon as the project is loaded.
    loading = (
        Command([*asked, "{", "--format", "json"], "JSON_INVALID", status=1),
        Command([setup.baseline, "load", folder], r"^[1-9]\d*$"),
    )
    baseline = Baseline("`query_principal`, loading aside", queries, loading=loading)
    work = f"`access` to one resource, {policies:,} policies, {entities:,} entities"
    return Row(work, replace(command, count=grants), baseline, Target(faster=5, seconds=5))


QUESTION_ROWS: dict[str, Callable[[Setup], Row]] = {"replay": replay, "access": access}
