package main

// void in_c(void);
import "C"

import "goroutines/unit"

func init() { cases["callbacks"] = callbacks }

// The stack moves while C is in between.
//
//export calledBack
func calledBack() {
	deep(100, yields)
	unit.Work()
}

//go:noinline
func crosses(times int) {
	for i := 0; i < times; i++ {
		C.in_c()
		unit.Work()
	}
	group.Done()
}

func once()  { crosses(1) }
func twice() { crosses(2) }

//go:noinline
func callbacks() {
	both(5, once, twice)
	group.Wait()
}
