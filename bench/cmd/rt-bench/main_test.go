package main

import (
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestMain(m *testing.M) { rigtest.Main(m) }
