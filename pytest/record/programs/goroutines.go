// Goroutines whose stacks grow, and which wait for each other and so move between threads.
package main

import "os"

//go:noinline
func bottom(turns chan int) int { return <-turns }

//go:noinline
func descend(depth int, turns chan int) int {
	var room [64]int
	room[depth%len(room)] = depth
	if depth == 0 {
		return bottom(turns)
	}
	return descend(depth-1, turns) + room[depth*3%len(room)]
}

//go:noinline
func afterwards(sum int) int { return sum + 1 }

//go:noinline
func work(turns chan int) int { return afterwards(descend(12, turns)) }

//go:noinline
func report(turns, results chan int) { results <- work(turns) }

func main() {
	turns, results := make(chan int), make(chan int)
	for i := 0; i < 3; i++ {
		go report(turns, results)
	}
	for i := 0; i < 3; i++ {
		turns <- i
		if <-results < 0 {
			os.Exit(1)
		}
	}
}
