package remotetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
)

func (s *Server) serve(ctx context.Context, conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		if channel, requests, err := offer.Accept(); err == nil {
			s.running.Go(func() { s.session(ctx, channel, requests) })
		}
	}
}

func (s *Server) session(ctx context.Context, channel ssh.Channel, requests <-chan *ssh.Request) {
	defer channel.Close()
	for request := range requests {
		var payload struct{ Command string }
		isCommand := request.Type == "exec" && ssh.Unmarshal(request.Payload, &payload) == nil
		if _ = request.Reply(isCommand, nil); !isCommand {
			continue
		}
		go ssh.DiscardRequests(requests)
		// Without a status, as after a signal, ssh exits with 255.
		if status := s.run(ctx, payload.Command, channel); status >= 0 {
			_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
		}
		return
	}
}

// run does as sshd does without a terminal: when the client goes away the command gets no signal, and only its
// pipes close.
func (s *Server) run(ctx context.Context, command string, channel ssh.Channel) (status int) {
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Env, cmd.Stdout, cmd.Stderr = s.env, channel, channel.Stderr()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	start := (*exec.Cmd).Start
	if s.namespace != nil {
		start = s.namespace.Start
	}
	input, err := cmd.StdinPipe()
	if err := errors.Join(err, start(cmd)); err != nil {
		fmt.Fprintln(channel.Stderr(), err)
		return 1
	}
	go func() {
		_, _ = io.Copy(input, channel)
		_ = input.Close()
	}()
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}
