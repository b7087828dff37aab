// Keeps goroutines, the collector and the vDSO busy for the given seconds.
package main

import (
	"os"
	"strconv"
	"time"
)

var kept [256]map[int]string

//go:noinline
func gross(x uint64) uint64 {
	for i := 0; i < 20000; i++ {
		x = x*2862933555777941757 + x>>31
	}
	return x
}

//go:noinline
func file(round int) {
	entries := map[int]string{}
	for i := 0; i < 100; i++ {
		entries[i] = strconv.Itoa(time.Now().Nanosecond())
	}
	kept[round%len(kept)] = entries
}

func settle(end time.Time, done chan uint64) {
	x := uint64(1)
	for round := 0; time.Now().Before(end); round++ {
		x = gross(x)
		file(round)
	}
	done <- x
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	done := make(chan uint64)
	go settle(time.Now().Add(time.Duration(seconds*1e9)), done)
	<-done
}
