"""The installed wheel, with its extra, on a machine that has no cvc5."""

import shutil
import sys
import sysconfig
from pathlib import Path

from project import REPOSITORY, ProjectTest

SOLVER = ("precedent-cvc5", "--lang", "smt")
START = "(reset)(set-option :produce-models true)(set-logic ALL)(declare-const x Int)"


class Examples(ProjectTest):
    def test_the_solver_is_the_wheels(self) -> None:
        self.assertIsNone(shutil.which("cvc5"))

    def test_examples_pass(self) -> None:
        self.assertIn(" 0 failed", self.expect(0, "precedent", "test", REPOSITORY / "examples"))

    def test_true_claims_are_proved(self) -> None:
        self.assertIn("4 passed", self.expect(0, "precedent", "test", "authz/proofs.yaml"))

    def test_a_false_claim_is_refuted(self) -> None:
        self.break_a_claim("authz/proofs.yaml")
        output = self.expect(1, "precedent", "test", "authz/proofs.yaml")
        self.assertIn("3 passed, 1 failed", output)
        self.assertIn("principal: Service::", output)


class Solver(ProjectTest):
    def test_a_model_follows_sat(self) -> None:
        output = self.expect(0, *SOLVER, stdin=f"{START}(assert (= x 7))(check-sat)(get-model)")
        self.assertEqual(output, "sat\n(\n(define-fun x () Int 7)\n)\n")

    def test_asking_for_a_model_does_not_spoil_unsat(self) -> None:
        output = self.expect(0, *SOLVER, stdin=f"{START}(assert (< x x))(check-sat)(get-model)")
        self.assertEqual(output.splitlines()[0], "unsat")

    def test_options_of_each_form_outlast_a_reset(self) -> None:
        options = ["--rlimit-per=12", "--produce-unsat-cores", "--no-strings-lazy-pp"]
        names = ["rlimit-per", "produce-unsat-cores", "strings-lazy-pp"]
        script = "(reset)" + "".join(f"(get-option :{name})" for name in names)
        self.assertEqual(self.expect(0, *SOLVER, *options, stdin=script), "12\ntrue\nfalse\n")

    def test_it_gives_up_at_the_limit_on_effort(self) -> None:
        script = f"{START}(assert (= (* x x) 49))(check-sat)"
        self.assertRegex(self.expect(0, *SOLVER, "--rlimit-per=1", stdin=script), "^unknown")

    def test_no_verdict_follows_an_error(self) -> None:
        for options, script in [
            (["--no-such-option"], START),
            (["script.smt2"], START),
            ([], f"{START}(assert y)"),
            ([], f"{START}(push)"),
        ]:
            with self.subTest(options=options, script=script):
                output = self.expect(1, *SOLVER, *options, stdin=f"{script}(check-sat)")
                self.assertRegex(output, r'^\(error ".*"\)\n$')

    def test_it_counts_as_missing_without_the_extra(self) -> None:
        package = Path(sysconfig.get_path("purelib"), "precedent_cli")
        shutil.copytree(package, self.root / package.name)
        program = "from precedent_cli.solver import main; main()"
        # `-S` leaves out the installed packages.
        self.assertIn("`prove`", self.expect(127, sys.executable, "-S", "-c", program))
