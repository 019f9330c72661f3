"""The GitHub action's checks, against a stand-in for GitHub's comments."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from project import REPOSITORY, ProjectTest

BOT = {"login": "github-actions[bot]"}
THREAD = "/repos/example/policies/issues/7/comments"
# A gain that no test of the example notices.
GAIN = """@id("exporter-reads")
permit (principal == Service::"exporter", action == Action::"download", resource)
when { resource.sensitivity == 2 };
"""


class GitHub(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Comments)
        self.comments: list[dict[str, Any]] = []
        self.read_only = False


class Comments(BaseHTTPRequestHandler):
    server: GitHub

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        query = parse_qs(address.query)
        size, page = int(query["per_page"][0]), int(query["page"][0])
        self.reply(
            200 if address.path == THREAD else 404, self.server.comments[size * (page - 1) :][:size]
        )

    def do_POST(self) -> None:
        body, comments = self.body(), self.server.comments
        if self.server.read_only or self.path != THREAD:
            self.reply(403, {})
            return
        comments.append({"id": len(comments), "user": BOT, "body": body})
        self.reply(201, {})

    def do_PATCH(self) -> None:
        number = int(self.path.removeprefix("/repos/example/policies/issues/comments/"))
        self.server.comments[number]["body"] = self.body()
        self.reply(200, {})

    def body(self) -> Any:
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]

    def reply(self, status: int, document: object) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Action(ProjectTest):
    def setUp(self) -> None:
        super().setUp()
        self.github = self.enterContext(GitHub())
        threading.Thread(target=self.github.serve_forever, args=[0.01]).start()
        self.addCleanup(self.github.shutdown)
        # Proofs are slow, and one test puts them back.
        (self.root / "authz/proofs.yaml").rename(self.scratch / "proofs.yaml")
        self.summary = self.scratch / "summary.md"
        self.environment |= {
            "GITHUB_API_URL": f"http://127.0.0.1:{self.github.server_port}",
            "GITHUB_EVENT_PATH": str(self.scratch / "event.json"),
            "GITHUB_REPOSITORY": "example/policies",
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "GITHUB_TOKEN": "none",
            "INPUT_PATH": "authz",
            "INPUT_FAIL_ON": "widened",
            "no_proxy": "127.0.0.1",
        }
        self.event("pull_request", {"pull_request": {"number": 7, "base": {"ref": "main"}}})
        self.commit()
        self.expect(0, "git", "update-ref", "refs/remotes/origin/main", "HEAD")

    def event(self, name: str, document: object) -> None:
        self.environment["GITHUB_EVENT_NAME"] = name
        (self.scratch / "event.json").write_text(json.dumps(document))

    def checks(self, status: int) -> str:
        self.commit()
        return self.expect(status, sys.executable, "-B", REPOSITORY / ".github/action/checks.py")

    def add_gain(self) -> None:
        (self.root / "authz/policies/exporter.cedar").write_text(GAIN)

    def test_a_pull_request_about_something_else_gets_no_comment(self) -> None:
        (self.root / "README.md").write_text("Hello\n")
        self.checks(0)
        self.assertEqual(self.github.comments, [])

    def test_sarif_is_written_for_upload_when_lint_fails(self) -> None:
        report = self.scratch / "precedent.sarif"
        self.environment["SARIF_FILE"] = str(report)
        never = "forbid (principal, action, resource) when { 1 > 2 };\n"
        (self.root / "authz/policies/never.cedar").write_text(never)
        self.checks(1)
        results = json.loads(report.read_bytes())["runs"][0]["results"]
        [result] = [it for it in results if it["ruleId"] == "CEDAR_NEVER_MATCHES"]
        location = result["locations"][0]["physicalLocation"]["artifactLocation"]
        self.assertEqual(location["uri"], "authz/policies/never.cedar")

    def test_a_gain_fails_until_it_is_accepted_and_keeps_one_comment(self) -> None:
        self.add_gain()
        self.assertRegex(self.checks(1), "::error .*file=authz/policies/exporter.cedar")
        [comment] = self.github.comments
        first = comment["body"]
        self.assertIn("exporter-reads", first)

        # A whole page of comments that quote it comes before it.
        quotes = [{"id": n, "user": {"login": "reviewer"}, "body": first} for n in range(100)]
        self.github.comments[:] = [*quotes, comment | {"id": 100}]
        output = self.expect(1, "precedent", "diff", "authz", "--base", "origin/main", "-f", "json")
        (self.root / "accepted.txt").write_text(json.loads(output)["causes"][0]["id"] + " wanted\n")
        self.environment["INPUT_ACCEPT"] = "accepted.txt"
        self.checks(0)
        changed = [it["id"] for it in self.github.comments if it["body"] != first]
        self.assertEqual((changed, len(self.github.comments)), ([100], 101))

    def test_a_fork_gets_the_verdict_and_the_summary(self) -> None:
        self.github.read_only = True
        self.add_gain()
        self.environment["INPUT_FAIL_ON"] = "never"
        self.assertIn("::notice::No comment was posted (HTTP Error 403", self.checks(0))
        self.assertIn("exporter-reads", self.summary.read_text(encoding="utf-8"))

    def test_a_gain_fails_in_a_merge_queue(self) -> None:
        base = self.expect(0, "git", "rev-parse", "HEAD").strip()
        self.event("merge_group", {"merge_group": {"base_sha": base}})
        self.add_gain()
        self.checks(1)
        self.assertIn("exporter-reads", self.summary.read_text(encoding="utf-8"))

    def test_a_checkout_without_the_target_branch_fails(self) -> None:
        self.expect(0, "git", "update-ref", "-d", "refs/remotes/origin/main")
        self.assertIn("fetch-depth: 0", self.checks(1))

    def test_an_event_that_checks_out_the_target_branch_fails(self) -> None:
        self.environment["GITHUB_EVENT_NAME"] = "pull_request_target"
        self.assertIn("::error::Use `pull_request`", self.checks(1))

    def test_a_long_comment_is_cut_to_fit(self) -> None:
        self.environment["PYTHONPATH"] = str(REPOSITORY / ".github/action")
        program = "from comment import Comment; Comment(7, 'authz').write('row\\n' * 16_384)"
        self.expect(0, sys.executable, "-B", "-c", program)
        [comment] = self.github.comments
        self.assertLessEqual(len(comment["body"]), 65_536)
        self.assertIn("row\n\nThis is cut short.", comment["body"])

    def test_claims_run_whatever_their_name_and_behind_a_link(self) -> None:
        self.event("push", {})
        (self.scratch / "proofs.yaml").rename(self.root / "authz/our claims.yml")
        self.break_a_claim("authz/our claims.yml")
        (self.root / "all").mkdir()
        (self.root / "all/linked").symlink_to("../authz")
        self.environment["INPUT_PATH"] = "all"
        self.assertRegex(self.checks(1), "::error .*services-never-see-secrets")
