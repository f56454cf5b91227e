package machine

import (
	"errors"
	"fmt"
	"os"

	"github.com/BurntSushi/toml"

	"github.com/sqlbusrt/sqlbusrt/netio/seal"
)

// recorderFile is where /etc/sqlbus/sqlbus.toml leads.
const recorderFile = runFolder + "/sqlbus.toml"

// chooseBusInterface keeps the bus on loopback when its interface is missing, so that the data can still be read.
func (s *setup) chooseBusInterface() (err error) {
	bus := &s.settings.Recorder.Bus
	if bus.Interface == "" {
		return nil
	}
	if bus.Interface, err = awaitInterface(bus.Interface); err != nil {
		bus.Allow, bus.Peers, s.settings.Recorder.Ingest.Port = nil, nil, "auto"
		return fmt.Errorf("%w\nThe bus stays inside this machine", err)
	}
	return nil
}

// configureRecorder writes the services' own configuration, which leaves out the secrets that are not theirs.
func (s *setup) configureRecorder() error {
	c := s.settings.Recorder
	c.Dir, c.KeyFile = stateFolder, runFolder+"/site.key"
	if s.running.Trial {
		if err := cutOff(c); err != nil {
			return err
		}
	}
	key, err := s.secret(s.settings.Machine.SiteKey, "site.key", seal.Generate)
	if err != nil {
		return err
	}
	text, err := toml.Marshal(c)
	if err := errors.Join(err, writeFile(c.KeyFile, key, 0o640), writeFile(recorderFile, text, 0o640)); err != nil {
		return err
	}
	return run("chgrp", "sqlbus", c.KeyFile, recorderFile)
}

func startRecorder() error {
	// With their locks and sockets in memory, the services can start on a full disk.
	sockets := stateFolder + "/run"
	if err := errors.Join(os.MkdirAll(sockets, 0o700), run("mount", "-t", "tmpfs", "-o", "nosuid,nodev,size=16M", "tmpfs", sockets)); err != nil {
		return err
	}
	if err := run("systemd-tmpfiles", "--create", "--remove", "--boot", "/usr/lib/tmpfiles.d/sqlbus.conf"); err != nil {
		return err
	}
	return start("sqlbus.target")
}
