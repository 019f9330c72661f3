"""What is timed, against what, and the target for each."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import workloads
from measure import Command, execute

MB = 1_000_000
SOLVER = os.environ.get("CVC5", "cvc5")
SMALL = (100, 1_000, 1_000)
LARGE = (1_000, 10_000, 10_000)
PASSED = r"^Summary: (\d+) passed, 0 failed"
MUTANTS = r"^Mutation score: \S+ \((\d+) killed, (\d+) survived(?:, (\d+) invalid)?\)"
PROVED = r"^Mutation score: \S+ \((\d+) killed, (\d+) survived"
PROVED += r"(?:, (\d+) equivalent)?(?:, (\d+) invalid)?\)"


class NotRun(Exception):
    """A program that the row needs is missing."""


@dataclass(frozen=True)
class Setup:
    binary: Path
    baseline: Path
    cedar: Path
    sample: Path
    size: float
    """What the sizes of workloads are multiplied by."""
    copies: int = 1
    """How many times the archive holds each of its tests."""

    def sized(self, number: int, least: int) -> int:
        return max(least, round(number * self.size))

    def cedar_workload(self, sizes: tuple[int, int, int]) -> tuple[Path, int, str]:
        """Its folder, its number of tests and its sizes as text."""
        policies, tests, entities = map(self.sized, sizes, (5, workloads.SAMPLED_TESTS, 40))
        label = f"{policies:,} / {tests:,} / {entities:,}"
        return workloads.cedar(policies, tests, entities), tests, label

    def test(self, count: int | None, *arguments: str | Path) -> Command:
        return Command([self.binary, "test", *arguments], PASSED, count)

    def mutate(self, tests: Path, *options: str | Path) -> Command:
        _, listed = execute(Command([self.binary, "mutate", tests, "--list"], r"^(\d+) mutants"))
        return Command([self.binary, "mutate", tests, *options], MUTANTS, listed)


@dataclass(frozen=True)
class Baseline:
    name: str
    command: Command
    times: float = 1
    """What its time is multiplied by, where it does only a part of the work."""
    loading: tuple[Command, Command] | None = None
    """Ours and theirs, cut short after loading, if the ratio leaves that time aside."""


@dataclass(frozen=True)
class Target:
    faster: float | None = None
    slower: float | None = None
    seconds: float | None = None
    peak_bytes: int | None = None
    growth: float = 13
    """How many times as long it may take at ten times the size."""
    grown_seconds: float | None = None
    """A time that will do at ten times the size, whatever the growth."""
    memory_growth: float = 13


@dataclass(frozen=True)
class Row:
    work: str
    command: Command
    baseline: Baseline | None
    target: Target


def run_tests(setup: Setup) -> Row:
    folder, tests, label = setup.cedar_workload(SMALL)
    flags = run_tests_flags(folder, "run-tests.json")
    baseline = Baseline("`cedar run-tests`", official(setup, flags, tests))
    work = f"`run-tests` file with schema, {label}"
    return Row(work, setup.test(tests, *flags), baseline, Target(faster=12))


def shared_entities(setup: Setup) -> Row:
    folder, tests, label = setup.cedar_workload(SMALL)
    sampled = workloads.SAMPLED_TESTS
    sample = official(setup, run_tests_flags(folder, "shared-sample.json"), sampled)
    baseline = Baseline(f"`cedar run-tests` on {sampled} tests, scaled", sample, tests / sampled)
    command = setup.test(tests, *run_tests_flags(folder, "shared.json"))
    work = f"`run-tests` file with one entity file, {label}"
    return Row(work, command, baseline, Target(faster=200))


def run_tests_flags(folder: Path, tests: str) -> list[str]:
    files = {"policies": "policies.cedar", "schema": "schema.cedarschema", "tests": tests}
    return [f"--{flag}={folder / name}" for flag, name in files.items()]


def official(setup: Setup, flags: list[str], tests: int) -> Command:
    return Command([setup.cedar, "run-tests", *flags], r"(\d+) passed, 0 failed", tests)


def integration(setup: Setup) -> Row:
    folder, tests, label = setup.cedar_workload(LARGE)
    file = folder / "integration.json"
    loop = Baseline("Plain loop", Command([setup.baseline, "cedar", file], r"^(\d+)$", tests))
    target = Target(faster=15, peak_bytes=300 * MB)
    # The file's validation is a test too.
    return Row(f"Integration test, {label}", setup.test(tests + 1, file), loop, target)


def patch(setup: Setup) -> Row:
    folder, tests, label = setup.cedar_workload(LARGE)
    plain = Baseline("No patches", setup.test(tests, folder / "plain.yaml"))
    work = f"Fixture with a `patch` in every test, {label}"
    return Row(work, setup.test(tests, folder / "patched.yaml"), plain, Target(slower=2))


def archive(setup: Setup) -> Row:
    original = workloads.corpus(setup.binary, setup.sized(8_000, 10))
    folder = original if setup.copies == 1 else workloads.repeated_corpus(original, setup.copies)
    counts = json.loads((folder / "counts.json").read_text())
    tests, requests = counts["tests"], counts["requests"]
    loop = Command([setup.baseline, "cedar", folder / "unpacked"], r"^(\d+)$", requests)
    command = setup.test(tests + requests, folder / "corpus-tests.tar.gz")
    baseline = Baseline("Plain loop, unpacked", loop)
    return Row(f"Archive of {tests:,} generated tests", command, baseline, Target(faster=1.7))


def rulegate(setup: Setup) -> Row:
    policies, tests = setup.sized(500, 1), setup.sized(10_000, 1)
    file = workloads.rulegate(policies, tests) / "authorization.tests.yaml"
    events = Baseline("Reading YAML events", Command([setup.baseline, "yaml", file], r"^[1-9]\d*$"))
    target = Target(slower=1.5, peak_bytes=100 * MB)
    return Row(f"RuleGate, {policies:,} / {tests:,}", setup.test(tests, file), events, target)


def sample(setup: Setup) -> Row:
    file = setup.sample / "authorization.tests.yaml" if setup.sample.is_dir() else setup.sample
    _, tests = execute(Command([setup.binary, "test", file], r" selected of (\d+) total"))
    work = f"RuleGate sample of {tests} tests"
    return Row(work, setup.test(tests, file), None, Target(seconds=0.01))


def coverage(setup: Setup) -> Row:
    folder, tests, label = setup.cedar_workload(SMALL)
    plain = setup.test(tests + 1, folder / "integration.json")
    command = setup.test(tests + 1, folder / "integration.json", "--coverage")
    command = replace(command, summary=rf"{PASSED}[\s\S]*^Coverage: ")
    work = f"`test --coverage`, {label}"
    return Row(work, command, Baseline("`test`", plain), Target(slower=2))


def mutate(setup: Setup) -> Row:
    folder, tests, label = setup.cedar_workload(SMALL)
    command = setup.mutate(folder / "integration.json")
    plain = setup.test(tests + 1, folder / "integration.json")
    mutants = command.count or 0
    baseline = Baseline(f"One `test` for each of {mutants:,} mutants, scaled", plain, mutants)
    return Row(f"`mutate`, {label}", command, baseline, Target(faster=50, seconds=5))


def mutate_large(setup: Setup) -> Row:
    folder, _, label = setup.cedar_workload(LARGE)
    command = setup.mutate(folder / "integration.json")
    work = f"`mutate`, {label} ({command.count:,} mutants)"
    return Row(work, command, None, Target(seconds=120, peak_bytes=2_000 * MB))


def diff(setup: Setup) -> Row:
    command = compare(setup, "age < 16", "age <= 16", "widened", status=1)
    return Row("`diff` of one line that widens access", command, None, Target(seconds=2))


def diff_equivalent(setup: Setup) -> Row:
    # This policy applies to most request types, and each of them takes a proof.
    before, after = "unless { principal.active }", "when { principal.active == false }"
    command = compare(setup, before, after, "equivalent", status=0)
    return Row("`diff` of one line that changes nothing", command, None, Target(seconds=2))


def compare(setup: Setup, before: str, after: str, verdict: str, status: int) -> Command:
    need_program(SOLVER)
    old, new = workloads.project("project"), workloads.project(f"project-{verdict}", before, after)
    summary = rf"^Verdict: {verdict}\.[\s\S]*^What is proved assumes"
    return Command([setup.binary, "diff", new, "--old", old, "--quiet"], summary, status=status)


def suggest(setup: Setup) -> Row:
    need_program(SOLVER)
    fixture = workloads.project("project")
    out = fixture.with_name("suggested.yaml")
    command = setup.mutate(fixture, "--suggest", out)
    command = replace(command, summary=rf"{MUTANTS}\.\nWrote \d+ tests", writes=out)
    work = f"`mutate --suggest` ({command.count:,} mutants)"
    return Row(work, command, None, Target(seconds=60))


def suggest_with_claims(setup: Setup) -> Row:
    need_program(SOLVER)
    fixture = workloads.project("project-claims")
    claims, out = fixture.with_name("claims.yaml"), fixture.with_name("suggested.yaml")
    _, count = execute(
        Command(
            [setup.binary, "claims", fixture, "--write", claims],
            r"^(\d+) claims proved",
            writes=claims,
        )
    )

    def command(*more: Path) -> Command:
        mutate = setup.mutate(fixture, *more, "--prove", "--suggest", out)
        return replace(mutate, summary=rf"{PROVED}[\s\S]*^Wrote \d+ tests", writes=out)

    work = f"`mutate --prove --suggest` with {count} proposed claims"
    return Row(work, command(claims), Baseline("Without them", command()), Target(slower=3))


def need_program(program: str | Path) -> None:
    if not shutil.which(program):
        raise NotRun(f"`{Path(program).name}` was not found")


TEST_ROWS: dict[str, Callable[[Setup], Row]] = {
    "run-tests": run_tests,
    "shared-entities": shared_entities,
    "integration": integration,
    "patch": patch,
    "archive": archive,
    "rulegate": rulegate,
    "sample": sample,
    "coverage": coverage,
    "mutate": mutate,
    "mutate-large": mutate_large,
    "diff": diff,
    "diff-equivalent": diff_equivalent,
    "suggest": suggest,
    "suggest-claims": suggest_with_claims,
}
