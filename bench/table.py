"""Every row by its name, and those that are also run at ten times their size."""

from dataclasses import replace

from gateway_rows import GATEWAY_ROWS
from loading_rows import LOADING_ROWS
from question_rows import QUESTION_ROWS
from real_rows import LOOP_ROWS, REAL_ROWS
from rows import TEST_ROWS, Row, Setup
from shape_rows import SHAPE_ROWS

ROWS = TEST_ROWS | SHAPE_ROWS | REAL_ROWS | LOOP_ROWS | LOADING_ROWS | QUESTION_ROWS | GATEWAY_ROWS

GROWTH = 10
GROWING = ("run-tests", "shared-entities", "integration", "patch", "archive", "replay")
GROWING_TO_FULL_SIZE = (
    # RuleGate's format allows no more than 10,000 tests.
    "rulegate",
    "conditions-diff",
    "conditions-lint",
    "conditions-mutate",
    "links-lint",
    "links-diff",
    "links-claim",
    "wide-100",
    "crowd",
)
SCALED = (*GROWING, *GROWING_TO_FULL_SIZE, *REAL_ROWS)


def growth(name: str, setup: Setup) -> tuple[Row, Row]:
    """A row at two sizes, the second ten times the first."""
    small, large = setup, replace(setup, size=setup.size * GROWTH)
    if name in GROWING_TO_FULL_SIZE:
        small, large = replace(setup, size=setup.size / GROWTH), setup
    elif name == "archive":
        large = replace(setup, copies=GROWTH)
    return ROWS[name](small), ROWS[name](large)
