// Spends its time on a goroutine, on the system stack, in C, and in a callback from C.
package main

/*
extern int callback(int);
static int in_c(int count) { volatile int sum = 0; while (count--) sum += count; return sum; }
static int through_c(int count) { return callback(count) + 1; }
*/
import "C"

//go:noinline
func spin(count int) (sum int) {
	for i := 0; i < count; i++ {
		sum += i % 7
	}
	return
}

//export callback
func callback(count C.int) C.int { return C.int(spin(int(count))) }

//go:noinline
func grow(depth int) int {
	var frame [100]int
	frame[depth] = depth
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + frame[depth/2]
}

func main() {
	done := make(chan int)
	for i := 0; i < 8000; i++ {
		go func() { done <- grow(50) }()
		<-done
		C.in_c(10000)
		C.through_c(10000)
	}
}
