// Command client prints one live reading of the example sensor, and then asks SQL for each probe's last second.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
)

// Reading has the fields of the sensor's type.
type Reading struct {
	Probe   int32 `sqlbus:"key"`
	Celsius float64
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	bus, err := sqlbusrt.Connect(ctx)
	if err != nil {
		return err
	}
	defer bus.Close()

	r, err := sqlbusrt.NewReader[Reading](bus, "temperature")
	if err != nil {
		return err
	}
	var live sqlbusrt.Sample[Reading]
	if err := r.Read(ctx, &live); err != nil {
		return fmt.Errorf("waiting for the example sensor: %w", err)
	}
	r.Close()
	fmt.Printf("live: probe %d reads %.2f °C\n", live.Value.Probe, live.Value.Celsius)

	rows, err := bus.Query(ctx, "SELECT probe, count(*), avg(celsius) FROM temperature WHERE _time > ? GROUP BY probe",
		live.Time.Add(-time.Second))
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var probe, count int
		var mean float64
		if err := rows.Scan(&probe, &count, &mean); err != nil {
			return err
		}
		fmt.Printf("last second: probe %d has %d readings with a mean of %.2f °C\n", probe, count, mean)
	}
	return rows.Err()
}
