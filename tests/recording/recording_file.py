"""Reads and frames recordings as docs/recording-format.md says, with none of tare's code."""

import ctypes
import struct
import zlib
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace as Row

MAGIC = b"\x89TARE\r\n\x1a"
EXACT, MEASURED, SIMULATED, ESTIMATED, INVALID = range(5)
BEGIN, END, FRAME = 1, 2, 3
LOST_SAMPLES, LOST_BRANCHES, OVERWRITTEN, THROTTLED, LOST_MARKS = range(1, 6)
ZSTD = ctypes.CDLL("libzstd.so.1")


def expand(stored, size):
    plain = ctypes.create_string_buffer(size)
    got = ZSTD.ZSTD_decompress(plain, ctypes.c_size_t(size), stored, ctypes.c_size_t(len(stored)))
    assert got == size
    return plain.raw


def chunks_of(data):
    """The plain bytes of each whole chunk."""
    assert data[:12] == MAGIC + struct.pack("<I", 1)
    checksum, at = zlib.crc32(data[:12]), 16
    assert data[12:16] == struct.pack("<I", checksum)
    while at + 24 <= len(data):
        kind, compression, size, plain_size, *checksums = struct.unpack_from("<6I", data, at)
        stored = data[at + 24:at + 24 + size]
        if len(stored) < size:
            return
        checksum = zlib.crc32(data[at:at + 20], checksum)
        assert kind == 1 and checksums == [zlib.crc32(stored), checksum]
        yield expand(stored, plain_size) if compression else stored
        at += 24 + size


def frame(chunks, version=1):
    """A file of these (kind, bytes), not compressed."""
    data = MAGIC + struct.pack("<I", version)
    checksum = zlib.crc32(data)
    data += struct.pack("<I", checksum)
    for kind, plain in chunks:
        header = struct.pack("<5I", kind, 0, len(plain), len(plain), zlib.crc32(plain))
        checksum = zlib.crc32(header, checksum)
        data += header + struct.pack("<I", checksum) + plain
    return data


class Cursor:
    def __init__(self, data):
        self.data, self.at, self.column = data, 0, 0

    def number(self):
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return value

    def signed(self):
        value = self.number()
        return value >> 1 ^ -(value & 1)

    def change(self):
        self.column = (self.column + self.signed()) % 2**64
        return self.column

    def string(self):
        start, self.at = self.at, self.data.index(0, self.at) + 1
        return self.data[start:self.at - 1].decode(errors="surrogateescape")

    def bytes(self):
        size = self.number()
        self.at += size
        return self.data[self.at - size:self.at]

    def list(self, element):
        return [element() for _ in range(self.number())]

    def row(self, layout):
        """The layout is names, each with the document's mark for its type in front."""
        readers = {"±": self.signed, '"': self.string, "#": self.bytes, "Δ": self.change}
        return Row(**{field.lstrip('±"#Δ'): readers.get(field[0], self.number)()
                      for field in layout.split()})

    def origin(self, layout=""):
        thread = self.number()
        row = self.row(("stamp " if thread else "space stamp ") + layout)
        row.thread = thread
        return row

    def branch(self):
        branch = self.row("kind flags cycles Δsource")
        branch.target = None if branch.flags & 4 else self.change()
        return branch

    def branches(self, start):
        self.column = start
        return self.list(self.branch)


class Recording:
    """All but call paths and edges. `end` is None if the file is cut short."""

    def __init__(self, path):
        self.end = None
        self.notes, self.mappings, self.samples, self.losses, self.jit_names = [], [], [], [], []
        self.spaces, self.threads, self.regions = [None], [None], [None]
        self.costs, self.routes = defaultdict(int), {}
        self.marks, self.branches = defaultdict(list), defaultdict(list)
        readers = {1: self.read_run, 2: self.read_end, 6: self.read_name, 9: self.read_costs,
                   13: self.read_sample, 17: self.read_marks, 19: self.read_route,
                   20: self.read_steps}
        rows = {3: (self.notes, '"text'), 4: (self.spaces, '±pid parent stamp "executable'),
                5: (self.threads, 'space ±tid "name'), 15: (self.losses, "thread kind count"),
                8: (self.mappings, 'space kind stamp start size offset "path #build_id '
                                   'file_size ±file_time #image'),
                16: (self.regions, '"name'), 18: (self.jit_names, 'space "lines')}
        for chunk in chunks_of(Path(path).read_bytes()):
            records = Cursor(chunk)
            while records.at < len(chunk):
                kind, body = records.number(), Cursor(records.bytes())
                if kind in readers:
                    readers[kind](body)
                elif kind in rows:
                    rows[kind][0].append(body.row(rows[kind][1]))

    def read_run(self, body):
        self.run = body.row('mode flags "backend "host "cpu "directory "version ±rank ±start '
                            'period last')
        self.run.command = body.list(body.string)
        self.run.events = body.list(lambda: body.row('"name quality'))

    def read_end(self, body):
        self.end = body.row("has_status status signal")
        self.end.totals = []
        for _ in self.run.events:
            quality = body.number()
            self.end.totals.append(Row(quality=quality, value=None if quality == INVALID
                                       else body.signed(), reason=body.string()))

    def read_name(self, body):
        thread = self.threads[body.number()]
        thread.name = body.string()

    def read_costs(self, body):
        body.origin()
        addresses = body.list(body.change)
        for event in self.run.events:
            self.costs[event.name] += sum(body.number() for _ in addresses)

    def read_sample(self, body):
        sample = body.origin("event flags period address path")
        sample.chain = body.list(body.change)[::-1]
        sample.branches = body.branches(sample.address)
        self.samples.append(sample)

    def read_marks(self, body):
        batch = body.row('thread "axis quality')
        for mark in body.list(lambda: body.row("kind region Δposition")):
            mark.name = mark.region and self.regions[mark.region].name
            mark.axis, mark.quality = batch.axis, batch.quality
            self.marks[batch.thread].append(mark)

    def read_route(self, body):
        route = body.row("table id entry")
        route.branches = body.branches(route.entry)
        self.routes[route.table, route.id] = route

    def read_steps(self, body):
        steps = body.origin("table")
        taken = self.branches[steps.thread]
        for number in body.list(body.number):
            route = self.routes[steps.table, number]
            if taken and taken[-1].target is None:
                taken[-1].target = route.entry
            taken += [Row(**vars(branch), thread=steps.thread, stamp=steps.stamp)
                      for branch in route.branches]

    def lost(self, kind):
        return sum(loss.count for loss in self.losses if loss.kind == kind)

    def mapping_at(self, origin, address):
        space, stamp = self.threads[origin.thread].space, origin.stamp
        while space:
            found = [mapping for mapping in self.mappings if mapping.space == space
                     and mapping.stamp <= stamp and 0 <= address - mapping.start < mapping.size]
            if found:
                return max(reversed(found), key=lambda mapping: mapping.stamp)
            space, stamp = self.spaces[space].parent, self.spaces[space].stamp
        return None
