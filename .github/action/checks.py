"""The GitHub action: runs every check, and fails if any of them does."""

import json
import os
import subprocess
import sys
from pathlib import Path

from comment import Comment

NO_COMPARISON = "### Access changes\n\nThe two versions could not be compared. See the job's log.\n"


def main() -> int:
    folder = os.environ["INPUT_PATH"]
    if not folder or not Path(folder).is_dir():
        print("::error::The input `path` must name a folder. Is the repository checked out?")
        return 1

    passed = [
        precedent("lint", folder, *sarif_report()),
        precedent("test", folder, *option("min-coverage")),
    ]
    if option("min-score"):
        passed.append(precedent("mutate", folder, *option("min-score")))

    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if os.environ["GITHUB_EVENT_NAME"] == "pull_request_target":
        print("::error::Use `pull_request`: `pull_request_target` checks out the target branch.")
        passed.append(False)
    elif "pull_request" in event:
        request = event["pull_request"]
        passed.append(diff(folder, f"origin/{request['base']['ref']}", request["number"]))
    elif "merge_group" in event:
        passed.append(diff(folder, event["merge_group"]["base_sha"], pull_request=None))
    else:
        print("This is not a pull request, so no versions are compared.")
    return 0 if all(passed) else 1


def diff(folder: str, base: str, pull_request: int | None) -> bool:
    revisions = f"{base}...HEAD"
    arguments = ["diff", folder, "--base", revisions, *option("fail-on"), *option("accept")]
    git = subprocess.run(["git", "diff", "--quiet", revisions, "--", folder], check=False)
    folder_changed = git.returncode == 1
    if git.returncode not in (0, 1):
        print("::error::The target branch is missing. Give actions/checkout `fetch-depth: 0`.")
        return False

    result = subprocess.run(
        ["precedent", *arguments, "--format=markdown"], stdout=subprocess.PIPE, check=False
    )
    passed = result.returncode == 0
    if not passed:
        # Markdown has no annotations.
        precedent(*arguments)
    markdown = result.stdout.decode() or NO_COMPARISON
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(markdown)

    if pull_request is not None:
        try:
            comment = Comment(pull_request, folder)
            # A pull request about something else gets no comment.
            if comment.exists() or folder_changed or not passed:
                comment.write(markdown)
        except OSError as error:
            print(
                f"::notice::No comment was posted ({error}): that needs `pull-requests: write`, "
                "which forks do not get. The access changes are on the run's summary page."
            )
    return passed


def sarif_report() -> list[str]:
    path = os.environ.get("SARIF_FILE")
    return [f"--report=sarif={path}"] if path else []


def option(name: str) -> list[str]:
    value = os.environ.get(f"INPUT_{name.upper().replace('-', '_')}")
    return [f"--{name}={value}"] if value else []


def precedent(*arguments: str) -> bool:
    sys.stdout.flush()
    return subprocess.run(["precedent", *arguments, "--format=github"], check=False).returncode == 0


if __name__ == "__main__":
    sys.exit(main())
