package diskimage

import (
	"errors"
	"fmt"
	"os"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/fat16"
)

const (
	// ConfigFile is the machine's settings, and the only file on the config partition.
	ConfigFile = "sqlbusrt.toml"
	// MaxConfigSize bounds the settings file.
	MaxConfigSize = 1 << 20
)

// WriteConfig replaces the settings file of a whole disk or raw image, which is open for reading and writing.
// The config partition must not be mounted. The manifest's digest of the whole image no longer holds afterwards.
func WriteConfig(disk *os.File, content []byte) error {
	if len(content) > MaxConfigSize {
		return fmt.Errorf("%s may have at most %d bytes", ConfigFile, MaxConfigSize)
	}
	volume, err := configVolume(disk)
	if err != nil {
		return err
	}
	settings, err := volume.OpenFile(ConfigFile, os.O_RDWR|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if len(content) > 0 { // FAT gives an empty file no cluster
		_, err = settings.Write(content)
	}
	return errors.Join(err, settings.Close())
}

// ReadConfig returns the settings file of a whole disk or raw image.
func ReadConfig(disk *os.File) ([]byte, error) {
	volume, err := configVolume(disk)
	if err != nil {
		return nil, err
	}
	return volume.ReadFile(ConfigFile)
}

func configVolume(disk *os.File) (*fat16.FileSystem, error) {
	p := Layout(ConfigPartition)
	volume, err := fat16.Read(file.New(disk, false), p.Size, p.Offset, SectorSize)
	if err != nil {
		return nil, fmt.Errorf("%s has no settings partition: %w", disk.Name(), err)
	}
	return volume, nil
}
