// goroutines NAME: makes the runtime move and switch stacks in one way. Each call of work is 2002
// instructions, and test_capture_go.py knows who makes it.
package main

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"goroutines/unit"
)

var (
	group sync.WaitGroup
	cases = map[string]func(){
		"grows": grows, "migrates": migrates, "shrinks": shrinks, "preempted": preempted,
		"panics": panics, "reuses": reuses, "spreads": spreads,
	}
)

// Calls then from under some frames of a kilobyte each.
//
//go:noinline
func deep(frames int, then func()) int {
	var room [128]int
	room[frames%128] = frames
	if frames == 0 {
		then()
		return 0
	}
	return deep(frames-1, then) + room[frames%128]
}

//go:noinline
func bottom() { unit.Work() }

//go:noinline
func yields() {
	runtime.Gosched()
	unit.Work()
}

// Runs both, each in so many goroutines.
func both(count int, first, second func()) {
	group.Add(2 * count)
	for i := 0; i < count; i++ {
		go first()
		go second()
	}
}

//go:noinline
func grows() {
	deep(300, bottom)
	unit.Work()
}

// The two differ only in their outermost frame, which they keep for good.
//
//go:noinline
func rounds(count int) {
	for i := 0; i < count; i++ {
		deep(i%8, yields)
	}
	group.Done()
}

func left()  { rounds(100) }
func right() { rounds(200) }

//go:noinline
func migrates() {
	both(20, left, right)
	group.Wait()
	unit.Work()
}

var asleep sync.WaitGroup
var wake = make(chan bool)

//go:noinline
func sleeps() {
	asleep.Done()
	<-wake
	unit.Work()
}

// The collector finds the stack nearly empty, and moves it to a smaller one.
//
//go:noinline
func swells(times int) {
	deep(100, func() {})
	deep(5, sleeps)
	for i := 0; i < times; i++ {
		bottom()
	}
	group.Done()
}

func small() { swells(1) }
func large() { swells(3) }

//go:noinline
func shrinks() {
	asleep.Add(100)
	both(50, small, large)
	asleep.Wait()
	for i := 0; i < 3; i++ {
		runtime.GC()
	}
	close(wake)
	group.Wait()
}

var stop int32

// It makes no call, so only a signal can stop it.
//
//go:noinline
func spins() {
	asleep.Done()
	for atomic.LoadInt32(&stop) == 0 {
	}
	unit.Work()
	group.Done()
}

func early() { spins() }
func late()  { spins() }

//go:noinline
func preempted() {
	asleep.Add(4)
	both(2, early, late)
	asleep.Wait()
	for i := 0; i < 3; i++ {
		runtime.GC()
	}
	atomic.StoreInt32(&stop, 1)
	group.Wait()
}

var nowhere *int

func throws() { panic("thrown") }
func faults() { *nowhere = 1 }
func recovers() {
	_ = recover()
	unit.Work()
}

//go:noinline
func catches(failure func()) {
	defer recovers()
	deep(20, failure)
}

//go:noinline
func panics() {
	for i := 0; i < 5; i++ {
		catches(throws)
		catches(faults)
		unit.Work()
	}
}

func brief() {
	yields()
	group.Done()
}

// Its thread ends with it.
func locked() {
	runtime.LockOSThread()
	yields()
	group.Done()
}

func quits() {
	defer group.Done()
	deep(10, yields)
	deep(10, runtime.Goexit)
}

//go:noinline
func reuses() {
	for i := 0; i < 20; i++ {
		both(100, brief, quits)
		both(1, locked, locked)
		group.Wait()
		if i%5 == 0 {
			runtime.GC()
		}
	}
}

// Its thread ends with it, so the next one needs another. It works before it calls the scheduler.
func first() {
	runtime.LockOSThread()
	unit.Work()
	group.Done()
}

//go:noinline
func spreads() {
	both(10, first, first)
	group.Wait()
}

func main() {
	runtime.GOMAXPROCS(4)
	cases[os.Args[1]]()
	os.Stdout.WriteString("done\n")
}
