// Package bench holds the tests and benchmarks that set the programs beside their peers.
package bench
