package mariadb

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const shutdownLimit = time.Minute

// systemFolders hold the server but are often missing from a user's PATH.
var systemFolders = []string{"/usr/sbin", "/usr/local/sbin", "/usr/libexec"}

// server is what it takes to start mariadbd.
type server struct {
	binary  string
	dir     state.Dir
	home    string // holds the data folder, the temporary folder and the log
	options Options
}

// process is one run of mariadbd.
type process struct {
	cmd    *exec.Cmd
	log    logSection
	exited chan struct{}
}

func findServer(folders []string) (string, error) {
	candidates := []string{program}
	for _, folder := range folders {
		candidates = append(candidates, filepath.Join(folder, program))
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", errors.New("mariadbd is not installed: install the package mariadb-server-core " +
		"(mariadb-server outside Debian and Ubuntu), or set [database] dsn to a server of your own")
}

// start runs the server on a data folder under home.
func (s server) start(data string, input io.Reader, flags []string) (*process, error) {
	temporary := filepath.Join(s.home, "tmp")
	if err := makeEmpty(temporary); err != nil {
		return nil, err
	}
	log, section, err := openLog(filepath.Join(s.home, "error.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(s.binary, s.flags(flags)...)
	cmd.Dir = filepath.Join(s.home, data)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, log, log
	cmd.Env = []string{"TZ=UTC"} // it would act on NOTIFY_SOCKET, LISTEN_FDS and MYSQL_*
	// Its own process group keeps a signal to ours from stopping it before the services have drained.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	for _, path := range []string{temporary, filepath.Dir(s.dir.SocketPath(socket))} {
		folder, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer folder.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, folder)
	}

	p := &process{cmd: cmd, log: section, exited: make(chan struct{})}
	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	return p, nil
}

func (p *process) run(started chan<- error) {
	// Pdeathsig fires when the forking thread ends, so that thread has to last as long as the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	started <- err
	if err == nil {
		_ = p.cmd.Wait() // the outcome is read from ProcessState
		close(p.exited)
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has already gone
	<-p.exited
}

func (p *process) shutDown() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has already gone
	select {
	case <-p.exited:
	case <-time.After(shutdownLimit):
		p.kill()
	}
	if !p.cmd.ProcessState.Success() {
		return p.failure("did not shut down cleanly")
	}
	return nil
}

// failure describes the end of a process that has exited.
func (p *process) failure(what string) error {
	return fmt.Errorf("%s %s (%s): %s; its log is %s", program, what, p.cmd.ProcessState, p.log.cause(), p.log.path)
}

func makeEmpty(folder string) error {
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	return os.Mkdir(folder, 0o700)
}
