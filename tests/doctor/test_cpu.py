"""tare doctor --cpu: profiles, CPUID dumps and plans."""

import csv
import json
from pathlib import Path

from support import Case, by_name, cpuid_dumps, needs, output_of, tare
from support.profiles import PROFILES


def dump_named(part):
    (path,) = cpuid_dumps().glob(f"*{part}*")
    return path


class Decoding(Case):
    def doctor(self, *words, **options):
        result = tare("doctor", "--format", "json", *words, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def test_every_dump_decodes_as_its_table_says(self):
        with open(cpuid_dumps() / "expected.tsv", encoding="utf-8") as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        self.assertTrue(rows)
        for row in rows:
            path = cpuid_dumps() / row.pop("file")
            with self.subTest(dump=path.name):
                cpu = self.doctor("--cpu", path)["cpu"]
                expected = {key: value for key, value in row.items() if value != "-"}
                self.assertEqual({key: str(cpu[key]) for key in expected}, expected)

    def test_another_logical_cpu_can_be_picked(self):
        path = dump_named("LunarLake")
        self.assertEqual(self.doctor("--cpu", f"{path}@7")["cpu"]["fixed_counter_numbers"],
                         [0, 1, 2, 4, 5, 6])
        self.assert_fails(["doctor", "--cpu", f"{path}@8"], 2, path.name)

    def test_dump_reads_alike_however_it_was_saved(self):
        text = dump_named("Haswell").read_text(encoding="latin-1")
        clean = self.doctor("--cpu", dump_named("Haswell"))["cpu"]
        for data in [text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16"),
                     text.lower().replace("\n", "\n\n").encode()]:
            self.assertEqual(self.doctor("--cpu", self.write("my cpü.txt", data))["cpu"], clean)

    def test_truncated_dump_is_refused(self):
        data = dump_named("Haswell").read_bytes()
        line = data.index(b"CPUID 0000000A")
        for end in [line, line + 30]:
            self.assert_fails(["doctor", "--cpu", self.write("cut.txt", data[:end])], 2, "cut.txt")

    @needs("cpuid")
    def test_cpuid_raw_output_describes_this_machine(self):
        text = output_of("cpuid", "-r")
        cpu = self.doctor("--cpu", "/dev/stdin", input=text)["cpu"]
        lines = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
        known = {key.strip(): value.strip() for key, _, value in (l.partition(":") for l in lines)}
        self.assertEqual((cpu["vendor"], str(cpu["family"]), str(cpu["model"])),
                         (known["vendor_id"], known["cpu family"], known["model"]))

    def test_foreign_input_is_refused(self):
        for choice, message in [("skylak", "did you mean 'skylake'"), ("/nothing", "cpuid -r"),
                                (self.folder, "cannot read"), ("/dev/zero", "/dev/zero"),
                                (self.write("empty", b""), "empty"),
                                (self.write("notes", b"hello\n"), "CPUID"), ("/bin/sh", "CPUID")]:
            self.assert_fails(["doctor", "--cpu", choice], 2, message)

    def test_every_profile_plans_instructions(self):
        self.assertEqual(self.doctor("--cpu", "list")["profiles"], PROFILES)
        for profile in PROFILES:
            with self.subTest(profile=profile):
                writes = self.doctor("--cpu", profile, "-e", "instructions")["plan"]["writes"]
                self.assertTrue(all(write["register"] and write["reason"] for write in writes))
                text = tare("doctor", "--cpu", profile.upper(), "-e", "instructions").stdout
                self.assertEqual(text.count("\nwrmsr "), len(writes))

    def test_plan_names_registers_and_values(self):
        plan = self.doctor("--cpu", "core2", "-e", "instructions:uk", "-e", "cache-misses", "-c",
                           "1000")["plan"]
        misses = by_name(plan["events"])["cache-misses"]
        self.assertEqual((misses["control_msr"], misses["count_msr"], misses["rdpmc_index"]),
                         ("0x186", "0xc1", "0x0"))
        last = {write["address"]: write["value"] for write in plan["writes"]}
        self.assertEqual([last[address] for address in ["0x186", "0x38d", "0x309", "0x38f"]],
                         ["0x41412e", "0xb", hex(2**40 - 1000), "0x100000001"])

    def test_plan_decodes_fields_and_takes_that_cpus_own_names(self):
        plan = self.doctor("--cpu", "skylake", "-e", "mem_load_retired:l1_miss:k")["plan"]
        (select,) = [write for write in plan["writes"] if write["address"] == "0x186"]
        self.assertEqual(select["value"], "0x4208d1")
        self.assertEqual(select["fields"].lower().split(), ["event=0xd1", "umask=0x8", "os", "en"])

    def test_plans_that_cannot_be_made(self):
        for words, message in [(["k8", "-e", "ref-cycles"], "'ref-cycles'"),
                               (["p6", "-e", "cycles,branches,instructions"], "do not fit"),
                               (["haswell", "-e", "cycles", "-c", "5"], "from 32"),
                               (["core2", "-e", "loads"], "'loads'"), (["core2", "-c", "5"], "-e"),
                               (["core2", "-e", "time"], "no counter")]:
            self.assert_fails(["doctor", "--cpu", *words], 2, message)
