{
  Counts an empty region and a loop, shows the hardware's events where they can be had, and
  benchmarks a chain of multiplies.

    fpc -O2 -Fu.. example.pas
}
program example;

{$mode objfpc}
{$asmmode intel}

uses
  tare;

var
  Events: Ptare;
  Memory: array[0..4 * 1024 * 1024 - 1] of UInt32;

procedure Check(Error: Int32);
begin
  if Error = 0 then
    Exit;
  WriteLn('tare: ', tare_last_error);
  Halt(1);
end;

procedure PrintCounts(const Title: ShortString);
var
  Instructions, Branches: Int64;
  Quality: UInt32;
begin
  Check(tare_read(Events, TARE_LAST, 0, @Instructions, nil));
  Check(tare_read(Events, TARE_LAST, 1, @Branches, @Quality));
  WriteLn(Title, ': ', Instructions, ' instructions, ', Branches, ' branches (',
    tare_quality_name(Quality), ')');
end;

procedure CountLoop;
begin
  Check(tare_open(@Events, 'instructions,branches', nil));
  tare_begin(Events);
  tare_end;
  PrintCounts('empty region');

  tare_begin(Events);
  asm
    mov ecx, 1000
  @again:
    dec ecx
    jnz @again
  end ['ecx'];
  tare_end;
  PrintCounts('loop');
  tare_close(Events);
end;

{ Misses the caches, and branches on a random bit. }
procedure Wander(Steps: Int32);
var
  Step: Int32;
begin
  for Step := 1 to Steps do
    if Odd(Random(2)) then
      Inc(Memory[Random(Length(Memory))]);
end;

{ Each has a set to itself, so that an event which the CPU lacks does not cost the others. }
procedure ShowEvent(const Title: ShortString; Name: PAnsiChar);
var
  Value: Int64;
  Quality: UInt32;
begin
  Write(Title, ': ');
  if tare_open(@Events, Name, nil) = 0 then
  begin
    tare_begin(Events);
    Wander(200);
    tare_end;
  end;
  if (Events <> nil) and (tare_read(Events, TARE_LAST, 0, @Value, @Quality) = 0) then
    WriteLn(Value, ' (', tare_quality_name(Quality), ', by ', tare_backend(Events), ')')
  else
    WriteLn('not counted: ', tare_last_error);
  tare_close(Events);
end;

procedure Chain; cdecl; assembler; nostackframe;
asm
  mov ecx, 250
@again:
  imul eax, eax
  imul eax, eax
  imul eax, eax
  imul eax, eax
  dec ecx
  jnz @again
end;

procedure BenchmarkChain;
var
  Bench: Ptare_bench;
  Found: tare_bench_result;
begin
  Check(tare_bench_open(@Bench, nil, nil));
  Check(tare_bench_add_function(Bench, 'imul chain', @Chain));
  Check(tare_bench_run(Bench));
  Found.size := SizeOf(Found);
  Check(tare_bench_read(Bench, 0, @Found));
  WriteLn(Found.name, ': ', Found.time_ns:0:1, ' ns, ', Found.cycles:0:0, ' cycles (',
    tare_quality_name(Found.cycles_quality), ')');
  tare_bench_close(Bench);
end;

begin
  CountLoop;
  ShowEvent('cycles', 'cycles');
  ShowEvent('reference cycles', 'ref-cycles');
  ShowEvent('instructions', 'instructions');
  ShowEvent('LLC misses', 'cache-misses');
  ShowEvent('branch misses', 'branch-misses');
  BenchmarkChain;
end.
