"""Runs the shell of docs/ci.md, as the page has it, in a repository of a small program."""

import os
import re

from support import BUILD, ROOT, Case, run

PAGE = (ROOT / "docs/ci.md").read_text()
(GATE,) = re.findall(r"^```sh\n(.*?)^```$", PAGE, re.M | re.S)
(STEP,) = re.findall(r"- run: (sh gate\.sh .*)", PAGE)
MAKEFILE = "program: program.s\n\tcc -nostdlib -static program.s -o program\n"
# 7 instructions, and 2 for each pass.
PROGRAM = """
	.globl _start
_start:	mov 16(%rsp), %rax
	mov ${small}, %ecx
	cmpb $'l', (%rax)
	cmove large(%rip), %ecx
1:	dec %ecx
	jnz 1b
	mov $60, %eax
	mov ${status}, %edi
	syscall
large:	.long {large}
"""


class Gate(Case):
    def commit(self, small=1000, large=100000, status=0):
        (self.folder / "program.s").write_text(PROGRAM.format(small=small, large=large, status=status))
        run("git", "add", ".", cwd=self.folder)
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c",
            "commit.gpgsign=false", "commit", "--allow-empty", "-m", "change", cwd=self.folder)

    def gate_after(self, **change):
        """The status and the summary of the workflow's step."""
        run("git", "init", self.folder)
        (self.folder / "gate.sh").write_text(GATE)
        (self.folder / "Makefile").write_text(MAKEFILE)
        self.commit()
        self.commit(**change)
        temporary, summary = self.folder / "temporary files", self.folder / "summary.md"
        temporary.mkdir()
        status = run("sh", "-c", STEP, status=None, cwd=self.folder,
                     env={"PATH": f"{BUILD}:{os.environ['PATH']}", "TMPDIR": temporary,
                          "GITHUB_STEP_SUMMARY": summary}).returncode
        self.assertEqual(list(temporary.iterdir()), [])
        return status, summary.read_text()

    def test_a_change_within_the_threshold_passes(self):
        status, summary = self.gate_after(large=100500)
        self.assertEqual(status, 0)
        self.assertRegex(summary, r"(?m)^\|.*large.*200,007.*201,007.*same")

    def test_a_regression_in_one_workload_fails(self):
        status, summary = self.gate_after(small=1020)
        self.assertEqual(status, 1)
        self.assertTrue(summary.startswith("#"), summary)
        self.assertRegex(summary, r"(?m)^\|.*small.*2,007.*2,047.*slower")
        self.assertRegex(summary, r"(?m)^\|.*large.*200,007.*200,007.*same")

    def test_a_workload_that_fails_is_no_improvement(self):
        self.assertEqual(self.gate_after(small=1, status=3), (3, ""))
