// Package unit is apart because a package cannot have both assembly and C.
package unit

// Work runs 2002 instructions.
func Work()
