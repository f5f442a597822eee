"""Boots Linux in QEMU, which has no PMU, with examples/linux-module and the msr backend."""

import functools
import re
import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kernel import qemu
from support import BUILD, BUILT, ROOT, TARE, need, output_of, run

GUEST = BUILD / "guest"
WORK = BUILT / "kernel/linux_guest"
EXAMPLE = ROOT / "examples/linux-module"
TEST_MODULE = Path(__file__).resolve().parent / "module"
# QEMU's CPU: the model's profile of the same vendor, its general counters, and why QEMU has no PMU.
CPUS = {
    "Penryn": ("core2", 2, "CPUID lists no counters"),
    "EPYC": ("zen3", 6, "drop what is written"),
}
TARE_ENOTSUP, TARE_EACCES = -4, -5
STAT = "tare stat --backend msr -e instructions -- touch /tmp/ran"
STEPS = {
    "real": "insmod /real.ko",
    "bad event": "insmod /real.ko events=instrutcions",
    "bad passes": "insmod /real.ko passes=0",
    "model": "insmod /model.ko profile=$modelled && rmmod tare_example",
    "model again": "insmod /model.ko profile=$modelled passes=250 events=branches:k,instructions:u"
                   " && rmmod tare_example",
    "rival": "insmod /model.ko profile=$modelled rival=1",
    "after rival": "insmod /model.ko profile=$modelled",
    "stat without module": STAT,
    "open without module": "open_msr",
    "load msr": "insmod /msr.ko",
    "stat as user": f"su user -c '{STAT}'",
    "open as user": "su user -c open_msr",
    "stat as root": STAT,
    "open as root": "open_msr",
    "ran": "test -e /tmp/ran",
    "taint": "cat /proc/sys/kernel/tainted",
}
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev; chmod 1777 /tmp
dmesg -n 1; dmesg -c >/dev/null
step() { echo "<<$1"; eval "$2" 2>&1; status=$?; dmesg -c; echo ">>$status"; }
"""


def build_as_it_is(folder):
    shutil.rmtree(folder / "model", ignore_errors=True)
    qemu.make(EXAMPLE, f"OUT={folder}", f"KDIR={GUEST / 'headers'}")
    return folder / "tare_example.ko"


def rebuild_on_model(folder):
    (folder / "port.c").unlink()
    (folder / "region.c").unlink()
    (folder / "model").mkdir()
    for source in [*ROOT.glob("src/model/*.[ch]"), *ROOT.glob("src/ports/port_model.*"),
                   TEST_MODULE / "on_model.c"]:
        shutil.copy2(source, folder / "model")
    flags = f"-I{folder} -I{TEST_MODULE / 'include'} -Wno-frame-larger-than"
    with open(folder / "Kbuild", "a", encoding="utf-8") as kbuild:
        for source in (folder / "model").glob("*.c"):
            print(f"CFLAGS_model/{source.stem}.o := {flags}", file=kbuild)
    qemu.make(GUEST / "headers", f"M={folder}", "modules")
    return folder / "tare_example.ko"


def copy_in(root, source, target):
    (root / target).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, root / target)


def setUpModule():
    need(qemu.QEMU[0])
    need("cpio")
    if not (GUEST / "complete").exists():
        raise unittest.SkipTest(f"there is no Linux to boot; run scripts/fetch-guest {GUEST}")

    root = WORK / "root"
    shutil.rmtree(root, ignore_errors=True)
    copy_in(root, build_as_it_is(WORK / "module"), "real.ko")
    copy_in(root, rebuild_on_model(WORK / "module"), "model.ko")
    copy_in(root, GUEST / "msr.ko", "msr.ko")
    copy_in(root, GUEST / "busybox", "bin/busybox")
    for program in TARE, BUILT / "kernel/open_msr":
        copy_in(root, program, f"bin/{program.name}")
        for library in re.findall(r"\s/(\S+) \(0x", output_of("ldd", program)):
            copy_in(root, f"/{library}", library)
    for folder in ("proc", "sys", "dev", "tmp", "etc"):
        (root / folder).mkdir()
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nuser:x:1000:1000::/:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\nuser:x:1000:\n")
    steps = "".join(f'step "{name}" "{command}"\n' for name, command in STEPS.items())
    (root / "init").write_text(f"{INIT}{steps}poweroff -f\n")
    (root / "init").chmod(0o755)
    run("sh", "-c", "chmod -R a+rX . && find . | cpio -o -H newc -R 0:0 --quiet >../root.cpio",
        cwd=root)
    with ThreadPoolExecutor() as pool:
        list(pool.map(boot, CPUS))


@functools.cache
def boot(cpu):
    return qemu.boot(GUEST / "vmlinuz", f"console=ttyS0 quiet panic=-1 modelled={CPUS[cpu][0]}",
                     "-cpu", cpu, "-m", "256", "-smp", "2",
                     "-initrd", str(WORK / "root.cpio")).stdout


class LinuxGuest(unittest.TestCase):
    def step(self, cpu, name):
        """What the step printed and logged, and its status."""
        found = re.search(rf"<<{name}\n(.*?)>>(\d+)", boot(cpu), re.S)
        self.assertTrue(found, boot(cpu))
        return found[1], int(found[2])

    def check(self, name, pattern, status):
        """`status` is None for any failure."""
        for cpu, (_, _, reason) in CPUS.items():
            with self.subTest(cpu=cpu, step=name):
                output, actual = self.step(cpu, name)
                self.assertRegex(output, "(?s)" + pattern.replace("REASON", reason))
                self.assertTrue(actual if status is None else actual == status, (actual, output))

    def test_the_module_says_that_there_is_no_pmu(self):
        self.check("real", "No such device.*no usable PMU.*REASON", None)

    def test_the_module_refuses_bad_parameters(self):
        self.check("bad event", "no event has that name", None)
        self.check("bad passes", "passes cannot be 0", None)

    def test_the_module_measures_on_the_model_and_then_releases_the_counters(self):
        self.check("model", r"CPU [01]: 2000 instructions\n.*CPU [01]: 1000 branches\n", 0)
        self.check("model again", r"at first: 0x0\n.*: 250 branches\n.*: 0 instructions\n", 0)

    def test_the_module_gives_way_to_another_user_and_keeps_nothing(self):
        self.check("rival", "someone else is using", None)
        for cpu, (_, counters, _) in CPUS.items():
            self.assertIn(f"at first: {1 << 16 + counters - 1:#x}\n", self.step(cpu, "after rival")[0])

    def test_the_kernel_has_no_complaint(self):
        out_of_tree, unsigned, wrote_an_msr = 1 << 12, 1 << 13, 1 << 2
        for cpu in CPUS:
            self.assertNotRegex(boot(cpu), "Oops|BUG|WARNING|Call Trace|unchecked MSR")
            self.assertEqual(int(self.step(cpu, "taint")[0]) & ~wrote_an_msr, out_of_tree | unsigned)

    def test_the_msr_backend_asks_for_the_module(self):
        self.check("stat without module", "modprobe msr", 125)
        self.check("open without module", f"^{TARE_ENOTSUP} .*modprobe msr", 0)

    def test_the_msr_backend_asks_for_root(self):
        self.check("stat as user", "root", 125)
        self.check("open as user", f"^{TARE_EACCES} .*root", 0)

    def test_the_msr_backend_says_that_there_is_no_pmu(self):
        self.check("stat as root", "REASON", 125)
        self.check("open as root", f"^{TARE_ENOTSUP} .*REASON", 0)

    def test_a_refused_program_is_not_run(self):
        self.check("ran", "^$", 1)
