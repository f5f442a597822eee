"""What the Python suites share: where things are, how to run them, and when to skip.

To run one suite, or some of its tests, by hand:
    TARE_BUILD=build python3 tests/support tests/stat/test_report.py [Formats.test_json...]
"""

from .cases import Case, class_folder
from .commands import (HANG_S, on_stand_in, on_terminal, output_of, run, stat_json, tare,
                       wait_until, works)
from .needs import (SKIPPED, cpuid_dumps, installed, need, need_cpu, needs, needs_clock,
                    needs_perf)
from .places import BUILD, BUILT, INCLUDE, ROOT, SHARED, STATIC, TARE, TESTS, WITHOUT_PERF
from .reports import by_name, column, medians, rows_of
