package standin

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
)

// runSSHD does remote port forwarding, and nothing else.
func runSSHD() error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return err
	}
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if string(password) != os.Getenv("PASSWORD") {
			return nil, errors.New("wrong password")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(signer)
	socket, err := net.Listen("tcp", ":22")
	if err != nil {
		return err
	}
	return serve(socket, func(conn net.Conn) {
		session, _, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		for request := range requests {
			_ = request.Reply(request.Type == "tcpip-forward" && forward(session, request.Payload) == nil, nil)
		}
	})
}

func forward(session ssh.Conn, payload []byte) error {
	var bound struct {
		Host string
		Port uint32
	}
	if err := ssh.Unmarshal(payload, &bound); err != nil {
		return err
	}
	socket, err := net.Listen("tcp", fmt.Sprint(":", bound.Port))
	if err != nil {
		return err
	}
	tunnel := func(conn net.Conn) {
		origin := bound
		origin.Host = "127.0.0.1"
		channel, requests, err := session.OpenChannel("forwarded-tcpip", append(ssh.Marshal(bound), ssh.Marshal(origin)...))
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		go func() {
			_, _ = io.Copy(channel, conn)
			channel.Close()
		}()
		_, _ = io.Copy(conn, channel)
	}
	go func() { _ = serve(socket, tunnel) }()
	return nil
}
