package perf

import "github.com/sqlbusrt/sqlbusrt"

// The ways in which an end can wait.
const (
	Poll  = "poll"
	Sleep = "sleep" // in the kernel
	Park  = "park"  // in Go's scheduler, as the API does by default
)

// Waits has the options for each.
var Waits = map[string][]sqlbusrt.ConnectOption{Poll: {sqlbusrt.Polling()}, Sleep: {sqlbusrt.Blocking()}, Park: nil}
