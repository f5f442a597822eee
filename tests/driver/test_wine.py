"""Installs the driver under Wine with `tare driver`, and uses it through DeviceIoControl."""

import json
import re
import shutil
from pathlib import Path

from support import BUILD, Case, output_of, wine

TEST_BUILD = "tests/tare_on_model.sys"
CLIENT = "tests/driver_client.exe"
CHECKS = len(re.findall(r"^\tRUN\(", (Path(__file__).parent / "windows/client.c").read_text(), re.M))


class InPrefix(Case):
    """By default a 64-bit prefix of Wine, which loads only the 64-bit driver."""

    bits = 64
    variables = {}

    def run_program(self, bits, program, *words):
        return wine.run(bits, program, *words, env=self.variables)

    def tare(self, *words, status=0, bits=None):
        result = self.run_program(bits or self.bits, "tare.exe", "driver", *words)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def status(self, status):
        return json.loads(self.tare("status", "--format", "json", status=status))

    def load(self, *file):
        wine.require(self.bits)
        self.addCleanup(self.tare, "remove")
        self.tare("remove")
        self.assertIn("Installed", self.tare("install", *file))
        self.assertIn("is running", self.tare("start"))


class Driver(InPrefix):
    def check_client(self, bits):
        output = self.run_program(bits, CLIENT).stdout
        self.assertEqual(len(re.findall("^passed ", output, re.M)), CHECKS, output)
        self.assertTrue(output.endswith("done\n"), output)
        if "skipped" in output:
            self.skipTest(re.search("skipped: (.*)", output)[1])

    def test_the_test_build_counts_samples_traces_and_restores(self):
        self.load(wine.windows_path(wine.folder(self.bits) / TEST_BUILD))
        facts = self.status(0)
        # A Core 2.
        self.assertEqual([facts[key] for key in ("state", "model", "general_counters",
                                                 "fixed_counters", "tracing")],
                         ["running", True, 2, 3, True])
        for bits in [width for width in wine.WIDTHS if width <= self.bits]:
            with self.subTest(client=bits):
                wine.require(bits)
                self.check_client(bits)

    def test_the_release_build_says_that_there_is_no_pmu(self):
        """Wine gives it no real register, and on AMD the probe's WRMSR faults."""
        self.load()
        facts = self.status(1)
        self.assertEqual(facts["state"], "running")
        self.assertIn("no usable PMU", facts["problem"])
        self.assertRegex(self.run_program(self.bits, CLIENT, "open").stdout,
                         "^-4 this CPU has no usable PMU.*\nauto: step\n")

    def test_the_release_build_has_no_model_and_needs_only_the_kernel(self):
        wine.require(self.bits)
        release, test = (wine.folder(self.bits) / name for name in ("tare.sys", TEST_BUILD))
        self.assertIn(b"skylake", test.read_bytes())
        self.assertNotIn(b"skylake", release.read_bytes())
        headers = output_of(wine.COMPILERS[self.bits].replace("gcc", "objdump"), "-p", release)
        self.assertLessEqual(set(re.findall(r"DLL Name: (\S+)", headers.lower(), re.I)),
                             {"ntoskrnl.exe", "hal.dll"})
        self.assertIn("NT native", headers)
        self.assertNotIn("relocations stripped", headers)


class Driver32(Driver):
    """In a 32-bit prefix of its own."""

    bits = 32

    @classmethod
    def setUpClass(cls):
        wine.require(32)
        prefix = BUILD / "wine-prefix-32"
        cls.variables = {"WINEPREFIX": str(prefix), "WINEARCH": "win32"}
        cls.addClassCleanup(cls.wine_tool, "wineserver", "-k")
        if not (prefix / "ready").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            cls.wine_tool("wine", "wineboot", "-i")
            cls.wine_tool("wineserver", "-w")
            (prefix / "ready").touch()
        cls.wine_tool("wineserver", f"-p{wine.LINGER_S}")

    @classmethod
    def wine_tool(cls, *words):
        wine.quietly(*words, status=None, env=wine.environment(32) | cls.variables)


class Command(InPrefix):
    def test_each_state_is_told_and_each_step_can_be_repeated(self):
        self.load()
        self.tare("start")
        self.assertIn("'tare driver stop' first", self.tare("install", status=2))
        self.tare("stop")
        self.assertEqual(self.status(1)["state"], "stopped")
        self.tare("stop")
        self.tare("install")
        self.tare("remove")
        self.assertEqual(list(wine.PREFIX.glob("drive_c/windows/system32/drivers/tare*")), [])
        self.assertRegex(self.tare("status", status=1), "not installed\n.*tare driver install")
        self.assertIn("not installed", self.tare("start", status=2))

    def test_what_is_not_the_driver_is_refused(self):
        wine.require(64)
        cut = self.write("cut \u00e9\u4e2d.sys", (wine.folder(64) / "tare.sys").read_bytes()[:150])
        for file in [cut, wine.folder(64) / "tare.dll", wine.folder(32) / "tare.sys"]:
            if file.exists():
                self.assertIn(f"{file.name} is not a 64-bit driver",
                              self.tare("install", wine.windows_path(file), status=2))
        self.assertIn("cannot read", self.tare("install", "absent.sys", status=2))
        self.assertIn("give install, start", self.tare("restart", status=2))

    def test_a_32_bit_command_does_not_install_on_64_bits(self):
        wine.require(32)
        self.assertIn("use the 64-bit one", self.tare("install", status=2, bits=32))
