"""tare_describe against Python's statistics module and exact binomial sums."""

import ctypes
import math
import random
import statistics
import unittest

from support import BUILD

FIELDS = "min median mean max variance stddev mad low high".split()
# From a table of Student's t at 95%, by the number of values.
STUDENT = {2: 12.7062, 3: 4.3027, 4: 3.1824, 5: 2.7764}


class Statistics(ctypes.Structure):
    _fields_ = [("size", ctypes.c_uint32), ("count", ctypes.c_uint32),
                *((name, ctypes.c_double) for name in FIELDS)]


def describe(values):
    found = Statistics(size=ctypes.sizeof(Statistics))
    array = (ctypes.c_double * len(values))(*values)
    error = ctypes.CDLL(BUILD / "libtare.so").tare_describe(array, len(values), ctypes.byref(found))
    return None if error else found


def interval(values):
    count, ordered = len(values), sorted(values)
    if count in STUDENT:
        reach = STUDENT[count] * statistics.stdev(values) / math.sqrt(count)
        return statistics.mean(values) - reach, statistics.mean(values) + reach
    rank, ways = 0, 1
    while 40 * ways <= 2**count:
        rank += 1
        ways += math.comb(count, rank)
    return ordered[rank - 1], ordered[-rank]


class Describe(unittest.TestCase):
    def test_it_agrees_with_python(self):
        dice = random.Random(1)
        draws = [lambda: dice.lognormvariate(3, 1), lambda: float(dice.randint(-2, 2)),
                 lambda: 1e9 + dice.random()]
        for count in [*range(2, 40), 100, 999, 1000, 1001, 2500]:
            for draw in draws:
                values = [draw() for _ in range(count)]
                median, found = statistics.median(values), describe(values)
                expected = [min(values), median, statistics.mean(values), max(values),
                            statistics.variance(values), statistics.stdev(values),
                            statistics.median(abs(value - median) for value in values),
                            *interval(values)]
                for name, value in zip(FIELDS, expected):
                    with self.subTest(count=count, field=name):
                        self.assertAlmostEqual(getattr(found, name), value,
                                               delta=1e-4 * (max(values) - min(values)) + 1e-9)

    def test_one_value_has_no_spread(self):
        found = describe([7.0])
        self.assertEqual((found.median, found.mean, found.mad), (7, 7, 0))
        self.assertTrue(all(map(math.isnan, [found.variance, found.stddev, found.low, found.high])))

    def test_nothing_and_what_is_not_finite_are_refused(self):
        for values in [[], [1, math.nan], [math.inf]]:
            self.assertIsNone(describe(values))
