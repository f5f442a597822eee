"""The reader on stored, foreign and future files, which are framed here from the document."""

import gzip
from pathlib import Path

from recording.reading import read_back
from recording.recording_file import Recording, chunks_of, frame
from support import Case

# Never write these again: they stand for the files that users have kept.
STORED = Path(__file__).with_name("version-1.rec")
MEANING = STORED.with_suffix(".txt").read_text(encoding="utf-8", errors="surrogateescape")
CHUNKS = [(1, plain) for plain in chunks_of(STORED.read_bytes())]


class Files(Case):
    def read(self, data):
        self.path = self.write("out.rec", data, 0o644)
        return read_back(self.path)

    def assert_refused(self, data, message):
        result = self.read(data)
        self.assertEqual(result.returncode, 2, result.stderr)
        self.assertIn(message, result.stderr)
        self.assertIn(str(self.path), result.stderr)
        return result.stderr

    def test_version_1_still_opens(self):
        result = read_back(STORED)
        self.assertEqual((result.returncode, result.stdout), (0, MEANING))

    def test_version_1_is_as_the_document_says(self):
        recording = Recording(STORED)
        self.assertEqual((recording.run.host, recording.end.status), ("node7", 3))
        self.assertEqual([total.value for total in recording.end.totals], [2**63 - 1, -1, None])
        self.assertEqual([(each.source, each.target) for each in recording.branches[1][-2:]],
                         [(0x1005, 0x2000), (0x2003, 0x100a)])

    def test_what_later_versions_may_add_is_skipped(self):
        unknown_record = (1, b"\xe7\x07\x03abc")
        longer_note = (1, b"\x03\x06new\0\x01\x02")
        result = self.read(frame([(9, b"index"), CHUNKS[0], unknown_record, (77, b""), (1, b""),
                                  *CHUNKS[1:-1], longer_note, CHUNKS[-1]]))
        self.assertEqual((result.returncode, result.stdout.replace("new 0\n", "")), (0, MEANING))
        self.assertIn("new 0\n", result.stdout)

    def test_newer_files_ask_for_a_newer_tare(self):
        self.assert_refused(frame(CHUNKS, version=2), "version 2, which is newer")
        self.assert_refused(frame([CHUNKS[0], (2**31 + 9, b"")]), "newer than this tare")

    def test_foreign_files_are_named_for_what_they_are(self):
        data = STORED.read_bytes()
        for foreign, message in [(b"", "is empty"), (b"{}\n", "not a tare recording"),
                                 (b"\0" * 999, "not a tare recording"),
                                 (b"PERFILE2" + data, "perf report"), (gzip.compress(data), "gzip"),
                                 (data.replace(b"\r\n", b"\n"), "as binary"),
                                 (data.replace(b"\n", b"\r\n"), "as binary")]:
            self.assert_refused(foreign, message)
        self.assertIn("Is a directory", read_back(self.folder).stderr)
        self.assertIn("No such file", read_back(self.folder / "none").stderr)

    def test_missing_chunk_is_noticed_and_the_remedy_works(self):
        data = frame(CHUNKS)
        start, end = len(frame(CHUNKS[:2])), len(frame(CHUNKS[:3]))
        self.assert_refused(data[:start] + data[end:], f"'head -c {start}'")
        self.assertEqual(self.read(data[:start]).returncode, 1)

    def test_joined_files_are_refused(self):
        data = STORED.read_bytes()
        self.assert_refused(data + data, f"'head -c {len(data)}'")

    def test_limits_are_enforced(self):
        self.assert_refused(frame([CHUNKS[0], (1, bytes(2**24 + 1))]), "larger than 16 MiB")
        route_2_to_the_24 = b"\x13\x07\x01\x80\x80\x80\x08\x00\x00"
        self.assert_refused(frame([CHUNKS[0], (1, route_2_to_the_24)]), "limits")
