package main

// __attribute__((noinline)) void c_leaf(void) { for (volatile int i = 0; i < 1000000; i++); }
import "C"

func callC() { C.c_leaf() }

func init() { phases = append(phases, callC) }
