"""Two ranks under mpirun, kept to this machine's shared memory and loopback."""

import json
import socket

from capture.recorder import HELPERS, RecordCase
from recording.recording_file import Recording
from support import TARE, needs, run, tare

LOCAL = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--host", "localhost:2",
         "--mca", "plm", "isolated", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include",
         "lo", "-n", "2"]
# Rank 1 touches a thousand pages, and rank 0 none.
PROGRAM = ["sh", "-c", f"exec '{HELPERS / 'busy'}' ${{OMPI_COMM_WORLD_RANK}}000"]


@needs("mpirun.openmpi")
class Ranks(RecordCase):
    def launch(self, *words):
        run("mpirun.openmpi", *LOCAL, TARE, *words, "--backend", "soft", "-e", "instructions",
            *PROGRAM, cwd=self.folder)

    def test_each_rank_writes_its_own_recording(self):
        self.launch("record", "-o", "job.%h.%r.rec")
        paths = sorted(self.folder.iterdir())
        self.assertEqual([path.name for path in paths],
                         [f"job.{socket.gethostname()}.{rank}.rec" for rank in (0, 1)])
        recordings = [Recording(path) for path in paths]
        self.assertEqual([each.run.rank for each in recordings], [0, 1])
        totals = [each.end.totals[0].value for each in recordings]
        self.assertGreater(totals[1], totals[0] + 1000)
        merged = tare("report", "--format", "json", *paths)
        self.assertEqual(json.loads(merged.stdout)["events"][0]["value"], sum(totals))

    def test_each_rank_writes_its_own_counts(self):
        self.launch("stat", "--format", "json", "-o", "job.%r.json")
        counts = [json.loads((self.folder / f"job.{rank}.json").read_text())["events"][0]["value"]
                  for rank in (0, 1)]
        self.assertGreater(counts[1], counts[0] + 1000)
