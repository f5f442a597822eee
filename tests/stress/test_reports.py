"""What every command shares: its report arrives whole, or it says why not."""

import json
import os
import shutil
import signal
import subprocess
import time

from stress.conditions import (ADDRESS_SPACE, AWKWARD_NAME, FILES, FILE_SIZE, OLD_CONTENT, SUBJECTS,
                               StressCase, closed_pipe)
from support import BUILT, HANG_S, TARE

QUIET_COMMANDS = [["list"], ["doctor"], ["doctor", "--cpu", "skylake"]]
# Three calls of a 1000-branch region, for each argument.
REGIONS = ["stat", "--regions", "-e", "branches", "--backend", "soft", "--format", "json"]
SUBJECT = BUILT / "stat/uses_regions"
MIB = 1 << 20
LOADER_FAILED = 127
STRIDE = 7


class Reports(StressCase):
    def test_a_full_disk_keeps_the_old_file(self):
        path = self.full_disk("out.json") / "out.json"
        for words in QUIET_COMMANDS:
            with self.subTest(words=words):
                self.assert_clear_error(self.tare(*words, "-o", path), 2, "No space left")
                self.assert_kept(path)

    def test_a_limit_on_file_size_keeps_the_old_file(self):
        path = self.folder / "out.json"
        path.write_bytes(OLD_CONTENT)
        for words in QUIET_COMMANDS:
            with self.subTest(words=words):
                result = self.tare(*words, "-o", path, limits={FILE_SIZE: 100})
                self.assert_clear_error(result, 2, "too large")
                self.assert_kept(path)

    def test_a_read_only_folder_is_an_error(self):
        path = self.read_only_folder() / "out.json"
        for words in QUIET_COMMANDS:
            with self.subTest(words=words):
                self.assert_clear_error(self.tare(*words, "-o", path), 2, "Read-only")

    def test_a_closed_pipe_ends_it_quietly_as_it_does_other_filters(self):
        for words in QUIET_COMMANDS:
            with self.subTest(words=words), closed_pipe() as pipe:
                result = self.tare(*words, stdout=pipe)
                self.assertEqual((result.returncode, result.stderr), (-signal.SIGPIPE, ""))

    def test_doctor_names_seccomp_however_it_refuses(self):
        for kind, launcher in self.without_perf().items():
            with self.subTest(kind=kind):
                result = self.run_program(*launcher, TARE, "doctor", "--format", "json")
                backends = {each["name"]: each for each in json.loads(result.stdout)["backends"]}
                self.assertEqual([each["id"] for each in backends["perf"]["problems"]], ["seccomp"])
                self.assertEqual((result.returncode, backends["soft"]["status"]), (0, "works"))

    def test_a_lack_of_room_is_never_blamed_on_the_machine(self):
        for limits in [*({FILES: most} for most in range(4, 9)),
                       *({ADDRESS_SPACE: mib * MIB} for mib in (8, 12, 16, 24, 48, 96, 400))]:
            for command in "list", "doctor":
                with self.subTest(command=command, limits=limits):
                    result = self.tare(command, "--format", "json", limits=limits)
                    if result.returncode == 0:
                        self.assertEqual(json.loads(result.stdout).get("wrong_answers", 0), 0)
                    elif result.returncode != LOADER_FAILED:
                        self.assert_clear_error(result, 2)

    def test_an_allocation_that_fails_changes_no_report(self):
        def run_failing(words, number):
            return self.tare(*words, env={"LD_PRELOAD": SUBJECTS / "libfailing_malloc.so",
                                          "FAILING_ALLOCATION": str(number)})

        for words in [["doctor", "--cpu", "core2", "-e", "branches"], ["list", "sim."]]:
            expected = run_failing(words, 0)
            for number in [*range(1, 20), *range(20, int(expected.stderr), STRIDE)]:
                with self.subTest(words=words, number=number):
                    result = run_failing(words, number)
                    if result.returncode:
                        self.assert_clear_error(result, 2, "memory")
                    else:
                        self.assertEqual(result.stdout, expected.stdout)


class Regions(StressCase):
    def assert_right_or_clear(self, result):
        if result.returncode:
            return self.assert_clear_error(result, 125)
        report = json.loads(result.stderr)
        self.assertTrue(report["regions"] or "could not" in report["notes"][0], report["notes"])
        for region in report["regions"]:
            (event,) = region["events"]
            if event["quality"] == "invalid":
                self.assertTrue(event["reason"])
            else:
                self.assertEqual((region["calls"], event["value"]), (3, 3000))

    def test_awkward_paths(self):
        program = shutil.copy(SUBJECT, self.folder / AWKWARD_NAME)
        path = self.folder / f"{AWKWARD_NAME}.json"
        self.assertEqual(self.tare(*REGIONS, "-o", path, program, "größe").returncode, 0)
        (region,) = json.loads(path.read_text())["regions"]
        self.assertEqual((region["name"], region["events"][0]["value"]), ("größe", 3000))

    def test_a_temporary_folder_that_is_full_or_read_only(self):
        for folder in self.full_disk(), self.read_only_folder():
            with self.subTest(folder=folder):
                result = self.tare(*REGIONS, SUBJECT, "a", env={"TMPDIR": folder})
                self.assert_clear_error(result, 125, "TMPDIR")
                self.assertLessEqual({*os.listdir(folder)}, {"filler"})

    def test_few_descriptors(self):
        for most in range(4, 10):
            with self.subTest(most=most):
                self.assert_right_or_clear(self.tare(*REGIONS, SUBJECT, "a", limits={FILES: most}))

    def test_little_address_space(self):
        for mib in 12, 16, 24, 32, 48, 96, 400:
            with self.subTest(mib=mib):
                self.assert_right_or_clear(
                    self.tare(*REGIONS, SUBJECT, "a", limits={ADDRESS_SPACE: mib * MIB}))

    def test_a_killed_tare_leaves_no_folder(self):
        for words in REGIONS, ["run"], ["record", "--timeline"]:
            with self.subTest(words=words), subprocess.Popen(
                    [TARE, *words, "--", "sh", "-c", "echo; exec sleep 100"], cwd=self.folder,
                    env=os.environ | {"TMPDIR": str(self.temporary)}, stdout=subprocess.PIPE,
                    start_new_session=True) as process:
                process.stdout.readline()
                self.assertTrue(os.listdir(self.temporary))
                os.killpg(process.pid, signal.SIGKILL)
                deadline = time.monotonic() + HANG_S
                while os.listdir(self.temporary) and time.monotonic() < deadline:
                    time.sleep(0.01)
                self.assertEqual(os.listdir(self.temporary), [])
