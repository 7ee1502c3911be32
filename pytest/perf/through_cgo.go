// Spends its time in C, which Go calls on another stack than the goroutine's.
package main

/*
static volatile long sink;
__attribute__((noinline)) void spin(void) { for (long i = 0; i < 1000000; i++) sink += i; }
*/
import "C"

//go:noinline
func work() {
	for i := 0; i < 100; i++ {
		C.spin()
	}
}

func main() {
	work()
}
