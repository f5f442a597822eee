{
  Prints the conditional branches of regions that catch an exception and then loop. The first
  exception is a fault.
}
program exceptions;

{$mode objfpc}
{$asmmode intel}

uses
  tare;

var
  Events: Ptare;
  Passes: UInt32;
  Nowhere: PByte;

procedure RaiseAndLoop;
var
  Count: UInt32;
begin
  try
    if Passes = 1 then
      Nowhere^ := 0;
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

{ What SysUtils would do. }
procedure RaiseError(Code: LongInt; Address: CodePointer; Frame: Pointer);
begin
  raise TObject.Create;
end;

function ErrorObject(Code: LongInt; Cause: Pointer): TObject;
begin
  Result := TObject.Create;
end;

function ErrorClass(Code: LongInt): TClass;
begin
  Result := TObject;
end;

begin
  ErrorProc := @RaiseError;
  ExceptObjProc := @ErrorObject;
  ExceptClsProc := @ErrorClass;
  tare_open(@Events, 'conditional-branches', 'backend=step');
  Count(1);
  Count(100);
  Count(300);
end.
