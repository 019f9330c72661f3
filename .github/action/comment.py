"""The one comment that the action keeps on a pull request for a folder."""

import hashlib
import itertools
import json
import os
from typing import Any
from urllib.request import Request, urlopen

AUTHOR = "github-actions[bot]"
LONGEST = 65_536
PAGE_SIZE = 100
TOO_LONG = "This is cut short. The whole text is on the run's summary page."


class Comment:
    def __init__(self, pull_request: int, folder: str) -> None:
        self.thread = f"issues/{pull_request}/comments"
        name = hashlib.sha256(os.fsencode(os.path.normpath(folder))).hexdigest()[:12]
        self.marker = f"<!-- precedent {name} -->\n"
        self.id = self.find()

    def exists(self) -> bool:
        return self.id is not None

    def write(self, markdown: str) -> None:
        body = self.marker + markdown
        if len(body) > LONGEST:
            ending = f"\n\n{TOO_LONG}"
            body = body[: LONGEST - len(ending)].rpartition("\n")[0] + ending
        if self.exists():
            call("PATCH", f"issues/comments/{self.id}", {"body": body})
        else:
            call("POST", self.thread, {"body": body})

    def find(self) -> int | None:
        for page in itertools.count(1):
            comments = call("GET", f"{self.thread}?per_page={PAGE_SIZE}&page={page}")
            for comment in comments:
                # A deleted account's comment has no user, and anyone can quote the marker.
                author = (comment["user"] or {}).get("login")
                if author == AUTHOR and comment["body"].startswith(self.marker):
                    return int(comment["id"])
            if len(comments) < PAGE_SIZE:
                break
        return None


def call(method: str, path: str, document: dict[str, str] | None = None) -> Any:
    request = Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}",
        method=method,
        data=json.dumps(document).encode() if document else None,
        headers={
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {os.environ['GITHUB_TOKEN']}",
            "Content-Type": "application/json",
        },
    )
    with urlopen(request, timeout=30) as response:
        return json.load(response)
