"""Writes the benchmark's inputs, once for each size, under target/bench."""

import io
import json
import multiprocessing
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import cedar_workload
import real_workload
import shapes_workload
from measure import Command, WrongRun

BENCH = Path(__file__).resolve().parent
CACHE = BENCH.parent / "target" / "bench"
SAMPLED_TESTS = 20
CORPUS_FILES = {"policies": ".cedar", "schema": ".cedarschema", "entities": ".entities.json"}

Json = dict[str, Any]
CorpusTest = tuple[Json, dict[str, bytes]]


def cedar(policies: int, tests: int, entities: int) -> Path:
    return cached(f"cedar-{policies}-{tests}-{entities}", write_cedar, policies, tests, entities)


def rulegate(policies: int, tests: int) -> Path:
    return cached(f"rulegate-{policies}-{tests}", write_rulegate, policies, tests)


def shape(binary: Path, name: str, size: int) -> Path:
    return cached(f"{name}-{size}", write_shape, binary, name, size)


def status_of(command: Command) -> int:
    return subprocess.run(command.arguments, capture_output=True, check=False).returncode


def corpus(binary: Path, tests: int) -> Path:
    return cached(f"corpus-{tests}", write_corpus, binary, tests)


def repeated_corpus(original: Path, copies: int) -> Path:
    return cached(f"{original.name}-x{copies}", write_repeated_corpus, original, copies)


def project(name: str, before: str = "", after: str = "") -> Path:
    """The fixture of a fresh copy of bench/project, with one edit to its policies."""
    folder = shutil.copytree(BENCH / "project", CACHE / name, dirs_exist_ok=True)
    policies = folder / "policies.cedar"
    text = policies.read_text()
    if before not in text:
        raise WrongRun(f"bench/project/policies.cedar no longer holds `{before}`")
    policies.write_text(text.replace(before, after, 1))
    return folder / "authorization.tests.yaml"


def cached(name: str, write: Callable[..., None], *arguments: object) -> Path:
    folder = CACHE / name
    stamp = folder / "stamp"
    version = str(zlib.crc32(b"".join(it.read_bytes() for it in sorted(BENCH.glob("*workload*")))))
    if not stamp.is_file() or stamp.read_text() != version:
        print(f"writing {name}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        # In another process, since timed processes inherit this one's peak memory.
        writer = multiprocessing.Process(target=write, args=(folder, *arguments))
        writer.start()
        writer.join()
        if writer.exitcode != 0:
            raise WrongRun(f"the workload {name} could not be written")
        stamp.write_text(version)
    return folder


def write_shape(folder: Path, binary: Path, name: str, size: int) -> None:
    if name in real_workload.SHAPES:
        files = real_workload.files(real_workload.SHAPES[name](size))
    else:
        files = shapes_workload.SHAPES[name](size)
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    if "matrix:" in files.get("authorization.tests.yaml", ""):
        subprocess.run([binary, "test", "--update"], cwd=folder, capture_output=True, check=True)


def write_rulegate(folder: Path, policies: int, tests: int) -> None:
    sizes = [f"--policies={policies}", f"--tests={tests}"]
    subprocess.run([sys.executable, BENCH / "rulegate_workload.py", folder, *sizes], check=True)


def write_cedar(folder: Path, policies: int, tests: int, entities: int) -> None:
    cedar_workload.write(folder, policies, tests, entities)
    items = json.loads((folder / "run-tests.json").read_bytes())
    shared = [item | {"entities": "entities.json"} for item in items]
    (folder / "shared.json").write_text(json.dumps(shared))
    (folder / "shared-sample.json").write_text(json.dumps(shared[:SAMPLED_TESTS]))
    for name, patched in (("plain.yaml", False), ("patched.yaml", True)):
        (folder / name).write_text("\n".join(fixture_lines(items, patched)) + "\n")


def fixture_lines(items: list[Json], patched: bool) -> Iterator[str]:
    yield "schemaVersion: 1\npolicies: policies.cedar\nschema: schema.cedarschema"
    yield "entities: entities.json\ntests:"
    for n, item in enumerate(items):
        request, context = item["request"], item["request"]["context"]
        yield f"  - id: test-{n}"
        if patched:
            # Each test gets a store of its own, with a label that no policy looks for.
            document = next(it for it in item["entities"] if it["uid"]["type"] == "Document")
            labels = ", ".join([*document["attrs"]["labels"], f"note-{n}"])
            yield "    patch:"
            yield f"      - {{ uid: {request['resource']}, attrs: {{ labels: [{labels}] }} }}"
        yield "    request:"
        yield from (f"      {key}: {request[key]}" for key in ("principal", "action", "resource"))
        mfa, ip = json.dumps(context["mfa"]), context["ip"]["__extn"]["arg"]
        yield f"      context: {{ mfa: {mfa}, ip: {ip} }}"
        reasons = ", ".join(item["reason"])
        yield f"    expect: {{ outcome: {item['decision']}, reasons: [{reasons}] }}"


def write_corpus(folder: Path, binary: Path, tests: int) -> None:
    """The same tests twice: packed, and in the folder `unpacked`."""
    chosen = list(islice(generated(binary, runs=2 * tests), tests))
    (folder / "unpacked" / "corpus-tests").mkdir(parents=True)
    for name, content in members(chosen):
        (folder / "unpacked" / name).write_bytes(content)
    pack(folder, chosen)


def write_repeated_corpus(folder: Path, original: Path, copies: int) -> None:
    pack(folder, unpack(original / "corpus-tests.tar.gz") * copies)


def generated(binary: Path, runs: int) -> Iterator[CorpusTest]:
    """One seed keeps only the tests that add coverage, so a large corpus takes several."""
    for seed in count(1):
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch) / "seed.tar.gz"
            options = [f"--out={out}", f"--seed={seed}", f"--runs={runs}"]
            subprocess.run([binary, "corpus", "generate", *options], check=True, stdout=sys.stderr)
            tests = unpack(out)
        if not tests:
            raise WrongRun(f"seed {seed} gave no tests")
        yield from tests


def unpack(path: Path) -> list[CorpusTest]:
    with tarfile.open(path) as archive:
        files = {it.name: file.read() for it in archive if (file := archive.extractfile(it))}
    names = sorted(name for name in files if re.fullmatch(r"corpus-tests/[0-9a-f]+\.json", name))
    tests = (json.loads(files[name]) for name in names)
    return [(test, {key: files[test[key]] for key in CORPUS_FILES}) for test in tests]


def pack(folder: Path, tests: list[CorpusTest]) -> None:
    with tarfile.open(folder / "corpus-tests.tar.gz", "w:gz", compresslevel=6) as archive:
        for name, content in members(tests):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    counts = {"tests": len(tests), "requests": sum(len(test["requests"]) for test, _ in tests)}
    (folder / "counts.json").write_text(json.dumps(counts))


def members(tests: list[CorpusTest]) -> Iterator[tuple[str, bytes]]:
    """Tests are named anew, since names from different seeds may clash."""
    for n, (test, files) in enumerate(tests):
        paths = {key: f"corpus-tests/{n:08x}{ending}" for key, ending in CORPUS_FILES.items()}
        yield f"corpus-tests/{n:08x}.json", json.dumps(test | paths, indent=2).encode()
        yield from ((paths[key], files[key]) for key in CORPUS_FILES)
