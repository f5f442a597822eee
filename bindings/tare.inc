; tare for MASM, on x64 and x86. tare.h and tare_driver.h say what each name means.
;
; Link with tare.lib. On x86, include this after .model; every function is cdecl, whatever the
; model's language. With ML they have prototypes, so INVOKE works. A 64-bit argument is two pushes.
;
; The fields size, name, low and high end in _ here, since MASM has those words.

IFNDEF TARE_INC_
TARE_INC_ EQU 1

TARE_VERSION_TEXT TEXTEQU <"0.3.0">

; Errors.
TARE_EINVAL EQU -1
TARE_ENOMEM EQU -2
TARE_EUNKNOWN EQU -3
TARE_ENOTSUP EQU -4
TARE_EACCES EQU -5
TARE_ETOOMANY EQU -6
TARE_EINVALID EQU -7
TARE_EIO EQU -8
TARE_ERANGE EQU -9
TARE_ECANCELED EQU -10
TARE_EFAILED EQU -11

; Scopes of a read.
TARE_LAST EQU 0
TARE_THREAD EQU 1
TARE_ALL EQU 2

; Qualities, from the most trustworthy to the least. A sum has the worst of its parts.
TARE_EXACT EQU 0
TARE_MEASURED EQU 1
TARE_SIMULATED EQU 2
TARE_ESTIMATED EQU 3
TARE_INVALID EQU 4

IFDEF RAX
TARE_NO_VALUE EQU 8000000000000000h
ENDIF
TARE_NO_VALUE_HIGH EQU 80000000h ; its low half is 0

; Limits.
TARE_MAX_EVENTS EQU 24
TARE_MAX_DEPTH EQU 256
TARE_MAX_REGIONS EQU 16384
TARE_MAX_NAME_BYTES EQU 255

; Bits of a result's `flags`.
TARE_BENCH_UNSTABLE EQU 1
TARE_BENCH_EMPTY EQU 2
TARE_BENCH_PARTIAL EQU 4
TARE_BENCH_FAILED EQU 8

; Verdicts, on the new against the old.
TARE_SAME EQU 0
TARE_FASTER EQU 1
TARE_SLOWER EQU 2
TARE_INCONCLUSIVE EQU 3

; Units. A value in Hz is the rate of something that takes that long.
TARE_UNIT_NS EQU 0
TARE_UNIT_US EQU 1
TARE_UNIT_MS EQU 2
TARE_UNIT_S EQU 3
TARE_UNIT_TICKS EQU 4
TARE_UNIT_CYCLES EQU 5
TARE_UNIT_HZ EQU 6

TARE_MAX_BENCHMARKS EQU 16384

; Watches. An address in the kernel has every bit set.
TARE_KERNEL_ADDRESS EQU -1
TARE_KEEP_FIRST EQU 0
TARE_KEEP_LATEST EQU 1

IFDEF RAX
TARE_POINTER TEXTEQU <QWORD>
ELSE
TARE_POINTER TEXTEQU <DWORD>
ENDIF

tare_summary STRUCT 8
	size_ DWORD ?
	quality DWORD ?
	calls QWORD ?
	total QWORD ?
	min QWORD ?
	median QWORD ?
	p99 QWORD ?
	max QWORD ?
	median_quality DWORD ?
	p99_quality DWORD ?
tare_summary ENDS

tare_bench_state STRUCT 8
	size_ DWORD ?
	reserved DWORD ?
	n QWORD ?
	bytes QWORD ?
	items QWORD ?
	data TARE_POINTER ?
	error TARE_POINTER ?
tare_bench_state ENDS

tare_bench_case STRUCT 8
	size_ DWORD ?
	factor DWORD ?
	first QWORD ?
	last QWORD ?
	bytes QWORD ?
	items QWORD ?
	data TARE_POINTER ?
	name_ TARE_POINTER ?
	body TARE_POINTER ?
	setup TARE_POINTER ?
	start TARE_POINTER ?
	finish TARE_POINTER ?
tare_bench_case ENDS

tare_statistics STRUCT 8
	size_ DWORD ?
	count DWORD ?
	min REAL8 ?
	median REAL8 ?
	mean REAL8 ?
	max REAL8 ?
	variance REAL8 ?
	stddev REAL8 ?
	mad REAL8 ?
	low_ REAL8 ?
	high_ REAL8 ?
tare_statistics ENDS

tare_bench_result STRUCT 8
	size_ DWORD ?
	flags DWORD ?
	samples DWORD ?
	set_aside DWORD ?
	cycles_quality DWORD ?
	instructions_quality DWORD ?
	calls QWORD ?
	n QWORD ?
	time_ns REAL8 ?
	cpu_ns REAL8 ?
	cycles REAL8 ?
	instructions REAL8 ?
	bytes_per_second REAL8 ?
	items_per_second REAL8 ?
	name_ TARE_POINTER ?
	method TARE_POINTER ?
	note TARE_POINTER ?
IFNDEF RAX
	padding DWORD ?
ENDIF
tare_bench_result ENDS

tare_bench_method STRUCT 8
	size_ DWORD ?
	is_available DWORD ?
	is_stable DWORD ?
	is_best DWORD ?
	overhead_ns REAL8 ?
	jitter_ns REAL8 ?
	name_ TARE_POINTER ?
IFNDEF RAX
	padding DWORD ?
ENDIF
tare_bench_method ENDS

tare_bench_progress STRUCT 8
	size_ DWORD ?
	index DWORD ?
	elapsed_s REAL8 ?
	left_s REAL8 ?
	name_ TARE_POINTER ?
IFNDEF RAX
	padding DWORD ?
ENDIF
tare_bench_progress ENDS

tare_comparison STRUCT 8
	size_ DWORD ?
	verdict DWORD ?
	ratio REAL8 ?
	low_ REAL8 ?
	high_ REAL8 ?
	noise_floor REAL8 ?
	old_value REAL8 ?
	new_value REAL8 ?
tare_comparison ENDS

tare_watch_sample STRUCT 8
	address QWORD ?
	weight QWORD ?
	event DWORD ?
	process DWORD ?
tare_watch_sample ENDS

tare_watch_branch STRUCT 8
	from QWORD ?
	to QWORD ?
	flags QWORD ?
tare_watch_branch ENDS

tare_watch_status STRUCT 8
	size_ DWORD ?
	cpu DWORD ?
	lost DWORD ?
	overruns DWORD ?
tare_watch_status ENDS

; llvm-ml has neither PROTO nor @Model, and does not put the _ before an x86 name.
TARE_FUNCTION MACRO function, parameters
IFDEF RAX
	EXTERN function:PROC
ELSEIFDEF @Model
	function PROTO C parameters
ELSE
	EXTERN _&function:PROC
	function TEXTEQU <_&function>
ENDIF
ENDM

TARE_FUNCTION tare_open, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_region, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_default, <:DWORD>
TARE_FUNCTION tare_close, <:DWORD>
TARE_FUNCTION tare_last_error, <>
TARE_FUNCTION tare_version, <>
TARE_FUNCTION tare_begin, <:DWORD>
TARE_FUNCTION tare_begin_named, <:DWORD>
TARE_FUNCTION tare_end, <>
TARE_FUNCTION tare_read, <:DWORD, :DWORD, :DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_calls, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_summarize, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_reset, <:DWORD>
TARE_FUNCTION tare_event_count, <:DWORD>
TARE_FUNCTION tare_event_name, <:DWORD, :DWORD>
TARE_FUNCTION tare_backend, <:DWORD>
TARE_FUNCTION tare_quality_name, <:DWORD>
TARE_FUNCTION tare_report, <:DWORD, :DWORD, :DWORD, :QWORD, :DWORD>
TARE_FUNCTION tare_report_file, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_bench_open, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_bench_close, <:DWORD>
TARE_FUNCTION tare_bench_add, <:DWORD, :DWORD>
TARE_FUNCTION tare_bench_add_function, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_bench_on_progress, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_bench_estimate, <:DWORD, :DWORD>
TARE_FUNCTION tare_bench_run, <:DWORD>
TARE_FUNCTION tare_bench_cancel, <:DWORD>
TARE_FUNCTION tare_bench_compare, <:DWORD, :DWORD, :DWORD, :REAL8, :DWORD>
TARE_FUNCTION tare_bench_count, <:DWORD>
TARE_FUNCTION tare_bench_read, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_bench_read_time, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_bench_read_event, <:DWORD, :DWORD, :DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_bench_read_method, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_bench_report, <:DWORD, :DWORD, :DWORD, :QWORD, :DWORD>
TARE_FUNCTION tare_bench_report_file, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_bench_convert, <:DWORD, :REAL8, :DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_describe, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_verdict_name, <:DWORD>
TARE_FUNCTION tare_bench_register, <:DWORD>
TARE_FUNCTION tare_bench_main, <:DWORD, :DWORD>
TARE_FUNCTION tare_frame, <>
TARE_FUNCTION tare_watch_samples, <:DWORD, :DWORD, :QWORD, :DWORD>
TARE_FUNCTION tare_watch_branches, <:DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_watch_stop, <:DWORD>
TARE_FUNCTION tare_watch_take_samples, <:DWORD, :DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_watch_take_branches, <:DWORD, :DWORD, :DWORD, :DWORD>
TARE_FUNCTION tare_watch_describe, <:DWORD, :DWORD>
TARE_FUNCTION tare_watch_close, <:DWORD>

ENDIF
