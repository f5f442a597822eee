"""scripts/fetch-source, against an archive in a folder that apt knows only by a `deb` line."""

from support import ROOT, Case, needs, output_of, run

CONTROL = """Source: sample
Maintainer: A Packager <a@example.org>

Package: sample
Architecture: all
"""
CHANGELOG = """sample (1.0) unstable; urgency=low

  * First.

 -- A Packager <a@example.org>  Mon, 01 Jan 2024 00:00:00 +0000
"""


@needs("apt-get")
@needs("dpkg-scansources")
class FetchSource(Case):
    def setUp(self):
        super().setUp()
        for name in "sample/debian/source", "archive", "parts":
            (self.folder / name).mkdir(parents=True)
        self.write("sample/sample.h", "int sample;\n")
        self.write("sample/debian/control", CONTROL)
        self.write("sample/debian/changelog", CHANGELOG)
        self.write("sample/debian/source/format", "3.0 (native)\n")
        self.archive, self.target = self.folder / "archive", self.folder / "a build/sample"
        run("dpkg-source", "--build", "../sample", cwd=self.archive)
        self.write("archive/Sources", output_of("dpkg-scansources", ".", cwd=self.archive))
        self.settings = self.write("apt.conf", f'Dir::Etc::SourceList "{self.folder}/sources.list";'
                                               f'Dir::Etc::SourceParts "{self.folder}/parts";\n')

    def fetch(self, package="sample", status=0):
        return run(ROOT / "scripts/fetch-source", package, self.target, status=status,
                   env={"APT_CONFIG": str(self.settings)})

    def test_from_a_line_and_only_once(self):
        sources = self.write("sources.list", f"deb [trusted=yes] file:{self.archive} ./\n")
        self.fetch()
        sources.unlink()
        self.fetch()
        self.assertEqual((self.target / "sample.h").read_text(), "int sample;\n")

    def test_from_a_stanza(self):
        self.write("parts/own.sources",
                   f"Types: deb\nURIs: file:{self.archive}\nSuites: ./\nTrusted: yes\n")
        self.fetch()
        self.assertEqual((self.target / "sample.h").read_text(), "int sample;\n")

    def test_a_failure_names_a_remedy_and_leaves_nothing(self):
        self.write("sources.list", f"deb [trusted=yes] file:{self.archive} ./\n")
        self.assertIn("check the network and apt's sources", self.fetch("absent", 1).stderr)
        self.assertEqual(list(self.target.parent.iterdir()), [])
