{ Prints the conditional branches of a region that catches an exception and then loops, twice. }
program exceptions;

{$mode objfpc}
{$asmmode intel}

uses
  tare;

var
  Events: Ptare;
  Passes: UInt32;

procedure RaiseAndLoop;
var
  Count: UInt32;
begin
  try
    raise TObject.Create;
  except
    Count := Passes;
    asm
      mov ecx, Count
    @again:
      dec ecx
      jnz @again
    end ['ecx'];
  end;
end;

procedure Count(NewPasses: UInt32);
var
  Branches: Int64;
begin
  Passes := NewPasses;
  RaiseAndLoop;
  tare_begin(Events);
  RaiseAndLoop;
  tare_end;
  if tare_read(Events, TARE_LAST, 0, @Branches, nil) = 0 then
    WriteLn(Branches)
  else
    WriteLn(tare_last_error);
end;

begin
  tare_open(@Events, 'conditional-branches', 'backend=step');
  Count(100);
  Count(300);
end.
