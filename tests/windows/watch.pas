{ The capacity comes after a 64-bit argument, so it shows that all of them arrive. }
uses tare;

var
  Watch: Ptare_watch;
begin
  WriteLn(tare_watch_samples(@Watch, 'cycles', 100000, 2000000), ' ', tare_last_error);
  WriteLn(tare_watch_branches(@Watch, TARE_KEEP_LATEST, 100), ' ', tare_last_error);
  tare_watch_close(Watch);
end.
