"""Times whole processes, and checks that each did the work that it was timed for."""

import os
import re
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
SUMMARY_BYTES = 4096
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class WrongRun(Exception):
    """A process did not do what was expected of it, so its time means nothing."""


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    summary: str
    """A pattern that the end of stdout must hold."""
    count: int | None = None
    """What the numbers in the pattern's groups must add up to."""
    status: int = 0
    writes: Path | None = None
    """A file that must not exist when the command starts."""
    variables: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def in_turn(commands: Sequence[Command], runs: int) -> list[Cost]:
    """Each command's median time and highest peak. Taking turns spreads any noise over all."""
    rounds = [[execute(command)[0] for command in commands] for _ in range(runs)]
    return [
        Cost(statistics.median(it.seconds for it in costs), max(it.peak_bytes for it in costs))
        for costs in zip(*rounds, strict=True)
    ]


def execute(command: Command) -> tuple[Cost, int]:
    """Runs it once. Returns its cost, and the count that its summary gives."""
    if command.writes:
        command.writes.unlink(missing_ok=True)
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(
            command.arguments,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            env=os.environ | command.variables,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output, errors = tail(stdout.fileno()), tail(stderr.fileno())

    found = re.search(command.summary, output, re.MULTILINE)
    count = sum(int(number) for number in found.groups("0")) if found else 0
    if process.returncode != command.status:
        problem = f"exited with {process.returncode}, not {command.status}"
    elif not found:
        problem = f"printed nothing like `{command.summary}`"
    elif command.count not in (None, count):
        problem = f"counted {count}, not {command.count}"
    else:
        return Cost(seconds, usage.ru_maxrss * RSS_UNIT), count
    line = shlex.join(map(str, command.arguments))
    raise WrongRun(f"`{line}` {problem}:\n{output[-1000:]}{errors[-1000:]}")


def tail(descriptor: int) -> str:
    start = max(0, os.fstat(descriptor).st_size - SUMMARY_BYTES)
    return COLOUR.sub("", os.pread(descriptor, SUMMARY_BYTES, start).decode(errors="replace"))


def memory_floor() -> int:
    """A child inherits its parent's peak, so no smaller one can be measured."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT
