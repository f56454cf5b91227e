// Package mariadb runs the private database: a mariadbd whose files and only socket are in the state folder.
package mariadb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const (
	// Schema holds the recorded data.
	Schema = "sqlbus"

	program = "mariadbd" // also names its claim
	// The socket has a folder of its own, so that services with no need of the database can be kept from it.
	socket = "database/" + program

	probeInterval = 10 * time.Millisecond

	// longestPath leaves room for the system tables, whose real paths the server cuts at 512 bytes.
	longestPath = 440
)

// Options tune the server.
type Options struct {
	// BufferPool is the size of InnoDB's cache in bytes. Zero means an eighth of the machine's memory,
	// between 128 MiB and 1 GiB.
	BufferPool int64
}

// Run creates the database on first use and serves it until ctx ends, when it shuts it down and returns
// nil. It calls ready once connections are taken. If the server dies, the error quotes its log.
func Run(ctx context.Context, dir state.Dir, o Options, ready func()) error {
	binary, err := findServer(systemFolders)
	if err != nil {
		return err
	}
	claim, err := dir.Claim(program)
	if err != nil {
		return err
	}
	defer claim.Close()
	home, err := dir.Private("mariadb")
	if err != nil {
		return err
	}
	if _, err := dir.Private(filepath.Join("run", filepath.Dir(socket))); err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(dir.Path()); err == nil && len(resolved) > longestPath {
		return fmt.Errorf("the state folder's path has %d bytes and MariaDB takes at most %d: choose another with --dir",
			len(resolved), longestPath)
	}
	s := server{binary: binary, dir: dir, home: home, options: o}
	if err = s.create(ctx); err == nil {
		err = s.serve(ctx, ready)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// Config returns the driver settings of the private database's administrator. The account has no
// password: the socket's folder lets in only its owner or its group.
func Config(dir state.Dir) *mysql.Config {
	config := mysql.NewConfig()
	config.User, config.DBName = "root", Schema
	config.Net, config.Addr = "unix", dir.SocketPath(socket)
	config.DialFunc = func(ctx context.Context, network, _ string) (net.Conn, error) {
		conn, err := dir.Dial(ctx, network, socket)
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("the private database is closed to this user: %w", err)
		} else if err != nil {
			return nil, fmt.Errorf("the private database is not running: %w", err)
		}
		return conn, nil
	}
	return config
}

func (s server) serve(ctx context.Context, ready func()) error {
	s.dropBallast()
	defer s.holdRoom()
	p, err := s.start(dataFolder, nil, servingFlags)
	if err != nil {
		return err
	}
	// Until it serves, the server may miss a polite signal, and has nothing to flush.
	defer p.kill()
	for !Answers(ctx, s.dir) {
		select {
		case <-p.exited:
			return p.failure("did not start")
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(probeInterval):
		}
	}
	s.holdRoom()
	s.leaveRoom()
	listener, err := s.dir.Listen("unix", favourSocket)
	if err != nil {
		return errors.Join(err, p.shutDown())
	}
	defer listener.Close()
	go link.Serve(listener, (&favours{pid: p.cmd.Process.Pid, askers: map[int32]*net.UnixConn{}}).serve)
	ready()
	select {
	case <-p.exited:
		return p.failure("stopped")
	case <-ctx.Done():
		return p.shutDown()
	}
}

// Answers reports whether the server speaks its protocol, if only to refuse. That takes no disk access.
func Answers(ctx context.Context, dir state.Dir) bool {
	config := Config(dir)
	config.Logger = &mysql.NopLogger{}
	config.DBName = "" // an administrator who dropped the schema needs the server to put it back
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return false
	}
	conn, err := connector.Connect(ctx)
	if _, refused := errors.AsType[*mysql.MySQLError](err); err != nil {
		return refused
	}
	return conn.Close() == nil
}
