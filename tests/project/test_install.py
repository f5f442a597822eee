"""Installs the latest commit from a clone, removes the clone, and uses the result."""

import shlex
import shutil

from project.installation import Installation
from project.products import needs_repository
from support import ROOT, Case, class_folder, output_of, run


@needs_repository
class Installed(Installation, Case):
    @classmethod
    def setUpClass(cls):
        folder = class_folder(cls)
        clone, cls.prefix, cls.stage = (folder / n for n in ("a clone", "a prefix", "a stage"))
        run("git", "clone", "--quiet", ROOT.as_uri(), clone)
        run("make", "install", "PREFIX=/opt/tare", f"DESTDIR={cls.stage}", "JOBS=2", cwd=clone)
        run("make", "install", f"PREFIX={cls.prefix}", cwd=clone)
        shutil.rmtree(clone)

    def pkg_config(self, *words, prefix=None):
        path = str((prefix or self.prefix) / "lib/pkgconfig")
        return shlex.split(output_of("pkg-config", *words, "tare", env={"PKG_CONFIG_PATH": path}))

    def test_destdir_gets_the_same_files_and_is_not_named_in_them(self):
        staged = self.stage / "opt/tare"
        self.assertEqual(
            {path.relative_to(staged) for path in staged.rglob("*")},
            {path.relative_to(self.prefix) for path in self.prefix.rglob("*")},
        )
        self.assertEqual(self.pkg_config("--cflags", prefix=staged), ["-I/opt/tare/include"])
