"""Packs the build as `make package` does, and unpacks the .deb and the tarball. It needs no root."""

import os
import re
import shlex

from project.installation import Installation
from project.products import needs_repository, pack
from support import ROOT, Case, class_folder, needs, output_of, run


@needs("dpkg-shlibdeps")
@needs("file")
class Deb(Installation, Case):
    @classmethod
    def setUpClass(cls):
        folder = class_folder(cls)
        cls.package = pack("DEB", folder)
        run("dpkg-deb", "--extract", cls.package, folder / "root")
        cls.prefix = folder / "root/usr"

    def pkg_config(self, *words):
        path = str(self.prefix / "lib/pkgconfig")
        return shlex.split(output_of("pkg-config", "--define-prefix", *words, "tare",
                                     env={"PKG_CONFIG_PATH": path}))

    def test_it_is_for_usr_and_owned_by_root(self):
        self.assertIn("prefix=/usr\n", (self.prefix / "lib/pkgconfig/tare.pc").read_text())
        for line in output_of("dpkg-deb", "--contents", self.package).splitlines():
            self.assertRegex(line, r"^(-rw-r--r--|[-d]rwxr-xr-x|lrwxrwxrwx) root/root .* \./usr/")

    def test_it_asks_for_every_library_that_the_binaries_name(self):
        """Those that are loaded on first use too. A package's name starts as its library's does."""
        fields = output_of("dpkg-deb", "--field", self.package, "Depends", "Recommends")
        named = set()
        for binary in "bin/tare", "lib/libtare.so":
            text = (self.prefix / binary).read_bytes().decode("latin-1")
            named |= set(re.findall(r"\0(lib[\w+]+)\.so[.\d]+(?=\0)", text))
        self.assertLessEqual({"libZydis", "libpfm", "libdw", "libelf", "libzstd", "libz"}, named)
        packages = {"libz": "zlib"}
        # libm is in libc6, and libc++abi is tried only where there is no libstdc++.
        for library in named - {"libtare", "libm", "libc++abi"}:
            self.assertRegex(fields, rf" {re.escape(packages.get(library, library.lower()))}\d")
        self.assertIn(" binutils,", fields)

    def test_the_maintainer_can_be_chosen(self):
        package = pack("DEB", self.folder,
                       env={"DEBFULLNAME": "A Packager", "DEBEMAIL": "a@example.org"})
        self.assertEqual(output_of("dpkg-deb", "-f", package, "Maintainer"),
                         "A Packager <a@example.org>\n")

    @needs("lintian")
    def test_lintian_finds_no_error(self):
        self.assertNotIn("E: ", output_of("lintian", "--fail-on=error", self.package))


class Tarball(Case):
    @classmethod
    def setUpClass(cls):
        folder = class_folder(cls)
        run("tar", "-xf", pack("TGZ", folder), "-C", folder)
        (cls.tree,) = (path for path in folder.glob("tare-*") if path.is_dir())

    @needs_repository
    def test_it_has_every_tracked_file_and_no_build(self):
        run("git", "clone", "--quiet", "--bare", ROOT, self.folder)
        names = output_of("git", "ls-tree", "-rz", "--name-only", "HEAD",
                          cwd=self.folder).split("\0")[:-1]
        for name in (name for name in names if (ROOT / name).exists()):
            self.assertEqual((self.tree / name).read_bytes(), (ROOT / name).read_bytes(), name)
            self.assertEqual(os.access(self.tree / name, os.X_OK), os.access(ROOT / name, os.X_OK))
        self.assertEqual(set(os.listdir(self.tree)), {name.split("/")[0] for name in names})

    def test_it_packs_itself_again_without_git(self):
        run("cmake", "-S", self.tree, "-B", self.folder / "build")
        again = pack("TGZ", self.folder, build=self.folder / "build")
        run("tar", "-xf", again, "-C", self.folder)
        self.assertEqual(output_of("diff", "--recursive", self.tree,
                                   self.folder / self.tree.name), "")
