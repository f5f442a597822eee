{
  tare for Free Pascal, on Linux and Windows. tare.h and tare_driver.h say what each name means.

  Text is UTF-8, so on Windows pass a path that is not ASCII through UTF8Encode. A callback must be
  cdecl, and must not let an exception escape. Set a record's size to its SizeOf first.
}
unit tare;

{$mode objfpc}
{$packrecords c}
{$ifdef unix}
{$linklib c}
{$endif}

interface

const
{$ifdef windows}
  TARE_LIBRARY = 'tare.dll';
{$else}
  TARE_LIBRARY = 'tare';
{$endif}
  { Pascal would take TARE_VERSION for the function. }
  TARE_VERSION_TEXT = '0.3.0';

  { Errors. }
  TARE_EINVAL = -1;
  TARE_ENOMEM = -2;
  TARE_EUNKNOWN = -3;
  TARE_ENOTSUP = -4;
  TARE_EACCES = -5;
  TARE_ETOOMANY = -6;
  TARE_EINVALID = -7;
  TARE_EIO = -8;
  TARE_ERANGE = -9;
  TARE_ECANCELED = -10;
  TARE_EFAILED = -11;

  { Scopes of a read. }
  TARE_LAST = 0;
  TARE_THREAD = 1;
  TARE_ALL = 2;

  { Qualities, from the most trustworthy to the least. A sum has the worst of its parts. }
  TARE_EXACT = 0;
  TARE_MEASURED = 1;
  TARE_SIMULATED = 2;
  TARE_ESTIMATED = 3;
  TARE_INVALID = 4;

  TARE_NO_VALUE = Low(Int64);

  { Limits. }
  TARE_MAX_EVENTS = 24;
  TARE_MAX_DEPTH = 256;
  TARE_MAX_REGIONS = 16384;
  TARE_MAX_NAME_BYTES = 255;

  { Bits of a result's `flags`. }
  TARE_BENCH_UNSTABLE = 1;
  TARE_BENCH_EMPTY = 2;
  TARE_BENCH_PARTIAL = 4;
  TARE_BENCH_FAILED = 8;

  { Verdicts, on the new against the old. }
  TARE_SAME = 0;
  TARE_FASTER = 1;
  TARE_SLOWER = 2;
  TARE_INCONCLUSIVE = 3;

  { Units. A value in Hz is the rate of something that takes that long. }
  TARE_UNIT_NS = 0;
  TARE_UNIT_US = 1;
  TARE_UNIT_MS = 2;
  TARE_UNIT_S = 3;
  TARE_UNIT_TICKS = 4;
  TARE_UNIT_CYCLES = 5;
  TARE_UNIT_HZ = 6;

  TARE_MAX_BENCHMARKS = 16384;

  { Watches. }
  TARE_KERNEL_ADDRESS = High(UInt64);
  TARE_KEEP_FIRST = 0;
  TARE_KEEP_LATEST = 1;

type
  { A set of events, or a named region of one. }
  Ptare = ^tare_opaque;
  PPtare = ^Ptare;
  tare_opaque = record end;

  { A list of benchmarks, with their results. }
  Ptare_bench = ^tare_bench_opaque;
  PPtare_bench = ^Ptare_bench;
  tare_bench_opaque = record end;

  { Samples or a branch trace, through tare.sys. }
  Ptare_watch = ^tare_watch_opaque;
  PPtare_watch = ^Ptare_watch;
  tare_watch_opaque = record end;

  Ptare_summary = ^tare_summary;
  Ptare_bench_state = ^tare_bench_state;
  Ptare_bench_case = ^tare_bench_case;
  Ptare_statistics = ^tare_statistics;
  Ptare_bench_result = ^tare_bench_result;
  Ptare_bench_method = ^tare_bench_method;
  Ptare_bench_progress = ^tare_bench_progress;
  Ptare_comparison = ^tare_comparison;
  Ptare_watch_sample = ^tare_watch_sample;
  Ptare_watch_branch = ^tare_watch_branch;
  Ptare_watch_status = ^tare_watch_status;

  tare_procedure = procedure; cdecl;
  tare_bench_function = procedure(state: Ptare_bench_state); cdecl;
  tare_bench_callback = function(progress: Ptare_bench_progress; context: Pointer): Int32; cdecl;

  tare_summary = record
    size: UInt32;
    quality: UInt32;
    calls: UInt64;
    total: Int64;
    min: Int64;
    median: Int64;
    p99: Int64;
    max: Int64;
    median_quality: UInt32;
    p99_quality: UInt32;
  end;

  tare_bench_state = record
    size: UInt32;
    reserved: UInt32;
    n: Int64;
    bytes: UInt64;
    items: UInt64;
    data: Pointer;
    error: PAnsiChar;
  end;

  tare_bench_case = record
    size: UInt32;
    factor: UInt32;
    first: Int64;
    last: Int64;
    bytes: UInt64;
    items: UInt64;
    data: Pointer;
    name: PAnsiChar;
    body: tare_bench_function;
    setup: tare_bench_function;
    start: tare_bench_function;
    finish: tare_bench_function;
  end;

  tare_statistics = record
    size: UInt32;
    count: UInt32;
    min: Double;
    median: Double;
    mean: Double;
    max: Double;
    variance: Double;
    stddev: Double;
    mad: Double;
    low: Double;
    high: Double;
  end;

  tare_bench_result = record
    size: UInt32;
    flags: UInt32;
    samples: UInt32;
    set_aside: UInt32;
    cycles_quality: UInt32;
    instructions_quality: UInt32;
    calls: UInt64;
    n: Int64;
    time_ns: Double;
    cpu_ns: Double;
    cycles: Double;
    instructions: Double;
    bytes_per_second: Double;
    items_per_second: Double;
    name: PAnsiChar;
    method: PAnsiChar;
    note: PAnsiChar;
  end;

  tare_bench_method = record
    size: UInt32;
    is_available: UInt32;
    is_stable: UInt32;
    is_best: UInt32;
    overhead_ns: Double;
    jitter_ns: Double;
    name: PAnsiChar;
  end;

  tare_bench_progress = record
    size: UInt32;
    index: UInt32;
    elapsed_s: Double;
    left_s: Double;
    name: PAnsiChar;
  end;

  tare_comparison = record
    size: UInt32;
    verdict: UInt32;
    ratio: Double;
    low: Double;
    high: Double;
    noise_floor: Double;
    old_value: Double;
    new_value: Double;
  end;

  tare_watch_sample = record
    address: UInt64;
    weight: UInt64;
    event: UInt32;
    process: UInt32;
  end;

  tare_watch_branch = record
    from: UInt64;
    &to: UInt64;
    flags: UInt64;
  end;

  tare_watch_status = record
    size: UInt32;
    cpu: UInt32;
    lost: UInt32;
    overruns: UInt32;
  end;

function tare_open(made: PPtare; events: PAnsiChar; options: PAnsiChar): Int32;
  cdecl; external TARE_LIBRARY;
function tare_region(made: PPtare; events_set: Ptare; name: PAnsiChar): Int32;
  cdecl; external TARE_LIBRARY;
function tare_default(made: PPtare): Int32; cdecl; external TARE_LIBRARY;
procedure tare_close(events_set: Ptare); cdecl; external TARE_LIBRARY;
function tare_last_error: PAnsiChar; cdecl; external TARE_LIBRARY;
function tare_version: PAnsiChar; cdecl; external TARE_LIBRARY;
procedure tare_begin(t: Ptare); cdecl; external TARE_LIBRARY;
procedure tare_begin_named(name: PAnsiChar); cdecl; external TARE_LIBRARY;
procedure tare_end; cdecl; external TARE_LIBRARY;
function tare_read(t: Ptare; scope: UInt32; event: UInt32; value: PInt64; quality: PUInt32): Int32;
  cdecl; external TARE_LIBRARY;
function tare_calls(t: Ptare; scope: UInt32; calls: PUInt64): Int32; cdecl; external TARE_LIBRARY;
function tare_summarize(t: Ptare; event: UInt32; summary: Ptare_summary): Int32;
  cdecl; external TARE_LIBRARY;
function tare_reset(t: Ptare): Int32; cdecl; external TARE_LIBRARY;
function tare_event_count(t: Ptare): UInt32; cdecl; external TARE_LIBRARY;
function tare_event_name(t: Ptare; event: UInt32): PAnsiChar; cdecl; external TARE_LIBRARY;
function tare_backend(t: Ptare): PAnsiChar; cdecl; external TARE_LIBRARY;
function tare_quality_name(quality: UInt32): PAnsiChar; cdecl; external TARE_LIBRARY;
function tare_report(events_set: Ptare; format: PAnsiChar; buffer: PAnsiChar; size: UInt64;
  needed: PUInt64): Int32; cdecl; external TARE_LIBRARY;
function tare_report_file(events_set: Ptare; format: PAnsiChar; path: PAnsiChar): Int32;
  cdecl; external TARE_LIBRARY;
function tare_bench_open(made: PPtare_bench; events: PAnsiChar; options: PAnsiChar): Int32;
  cdecl; external TARE_LIBRARY;
procedure tare_bench_close(bench: Ptare_bench); cdecl; external TARE_LIBRARY;
function tare_bench_add(bench: Ptare_bench; added: Ptare_bench_case): Int32;
  cdecl; external TARE_LIBRARY;
function tare_bench_add_function(bench: Ptare_bench; name: PAnsiChar; body: tare_procedure): Int32;
  cdecl; external TARE_LIBRARY;
function tare_bench_on_progress(bench: Ptare_bench; callback: tare_bench_callback;
  context: Pointer): Int32; cdecl; external TARE_LIBRARY;
function tare_bench_estimate(bench: Ptare_bench; seconds: PDouble): Int32;
  cdecl; external TARE_LIBRARY;
function tare_bench_run(bench: Ptare_bench): Int32; cdecl; external TARE_LIBRARY;
procedure tare_bench_cancel(bench: Ptare_bench); cdecl; external TARE_LIBRARY;
function tare_bench_compare(bench: Ptare_bench; old_index: UInt32; new_index: UInt32;
  threshold_percent: Double; comparison: Ptare_comparison): Int32; cdecl; external TARE_LIBRARY;
function tare_bench_count(bench: Ptare_bench): UInt32; cdecl; external TARE_LIBRARY;
function tare_bench_read(bench: Ptare_bench; index: UInt32; found: Ptare_bench_result): Int32;
  cdecl; external TARE_LIBRARY;
function tare_bench_read_time(bench: Ptare_bench; index: UInt32; ns: Ptare_statistics): Int32;
  cdecl; external TARE_LIBRARY;
function tare_bench_read_event(bench: Ptare_bench; index: UInt32; event: PAnsiChar;
  per_call: PDouble; quality: PUInt32): Int32; cdecl; external TARE_LIBRARY;
function tare_bench_read_method(bench: Ptare_bench; index: UInt32; method: Ptare_bench_method):
  Int32; cdecl; external TARE_LIBRARY;
function tare_bench_report(bench: Ptare_bench; format: PAnsiChar; buffer: PAnsiChar; size: UInt64;
  needed: PUInt64): Int32; cdecl; external TARE_LIBRARY;
function tare_bench_report_file(bench: Ptare_bench; format: PAnsiChar; path: PAnsiChar): Int32;
  cdecl; external TARE_LIBRARY;
function tare_bench_convert(bench: Ptare_bench; value: Double; from_unit: UInt32; to_unit: UInt32;
  converted: PDouble): Int32; cdecl; external TARE_LIBRARY;
function tare_describe(values: PDouble; count: UInt32; statistics: Ptare_statistics): Int32;
  cdecl; external TARE_LIBRARY;
function tare_verdict_name(verdict: UInt32): PAnsiChar; cdecl; external TARE_LIBRARY;
function tare_bench_register(registered: Ptare_bench_case): Int32; cdecl; external TARE_LIBRARY;
function tare_bench_main(argc: Int32; argv: PPAnsiChar): Int32; cdecl; external TARE_LIBRARY;
procedure tare_frame; cdecl; external TARE_LIBRARY;

{$ifdef windows}
function tare_watch_samples(made: PPtare_watch; events: PAnsiChar; period: UInt64;
  capacity: UInt32): Int32; cdecl; external TARE_LIBRARY;
function tare_watch_branches(made: PPtare_watch; keep: UInt32; capacity: UInt32): Int32;
  cdecl; external TARE_LIBRARY;
function tare_watch_stop(watch: Ptare_watch): Int32; cdecl; external TARE_LIBRARY;
function tare_watch_take_samples(watch: Ptare_watch; samples: Ptare_watch_sample; room: UInt32;
  count: PUInt32): Int32; cdecl; external TARE_LIBRARY;
function tare_watch_take_branches(watch: Ptare_watch; branches: Ptare_watch_branch; room: UInt32;
  count: PUInt32): Int32; cdecl; external TARE_LIBRARY;
function tare_watch_describe(watch: Ptare_watch; status: Ptare_watch_status): Int32;
  cdecl; external TARE_LIBRARY;
procedure tare_watch_close(watch: Ptare_watch); cdecl; external TARE_LIBRARY;
{$endif}

implementation

end.
