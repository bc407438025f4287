package standin

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"go.yaml.in/yaml/v3"
)

type listener struct {
	Name, Address string
	Port          int32
}

// runRedpanda opens the listeners of redpanda.yaml, each advertising its own address.
func runRedpanda() error {
	text, err := os.ReadFile("/etc/redpanda/redpanda.yaml")
	if err != nil {
		return err
	}
	var config struct {
		Redpanda struct {
			Listeners  []listener `yaml:"kafka_api"`
			Advertised []listener `yaml:"advertised_kafka_api"`
		}
	}
	if err := yaml.Unmarshal(text, &config); err != nil {
		return err
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return err
	}
	failed := make(chan error)
	for _, l := range config.Redpanda.Listeners {
		i := slices.IndexFunc(config.Redpanda.Advertised, func(a listener) bool { return a.Name == l.Name })
		if i < 0 {
			return fmt.Errorf("the listener %q is not advertised", l.Name)
		}
		socket, err := net.Listen("tcp", fmt.Sprint(l.Address, ":", l.Port))
		if err != nil {
			return err
		}
		go func() {
			failed <- serve(socket, func(conn net.Conn) { relay(conn, cluster.ListenAddrs()[0], config.Redpanda.Advertised[i]) })
		}()
	}
	for addr, handler := range map[string]http.Handler{
		":8081": proxyTo(strings.TrimPrefix(srfake.New().URL(), "http://")),
		":8082": http.NotFoundHandler(),
		":9644": http.NotFoundHandler(),
	} {
		go func() { failed <- http.ListenAndServe(addr, handler) }()
	}
	fmt.Println("Successfully started Redpanda!")
	return <-failed
}

// relay joins a client to kfake, which knows of only one address for itself.
func relay(client net.Conn, brokerAddr string, advertised listener) {
	broker, err := net.Dial("tcp", brokerAddr)
	if err != nil {
		return
	}
	defer broker.Close()
	var requests sync.Map // the head of each request, by its correlation ID
	go func() {
		copyFrames(broker, client, func(frame []byte) []byte {
			requests.Store(string(frame[4:8]), frame[:4])
			return frame
		})
		broker.Close()
	}()
	copyFrames(client, broker, func(frame []byte) []byte {
		head, _ := requests.LoadAndDelete(string(frame[:4]))
		return readdress(head.([]byte), frame, advertised)
	})
}

func readdress(requestHead, frame []byte, to listener) []byte {
	key := kmsg.Key(binary.BigEndian.Uint16(requestHead))
	if key != kmsg.Metadata && key != kmsg.FindCoordinator {
		return frame
	}
	response := key.Response()
	response.SetVersion(int16(binary.BigEndian.Uint16(requestHead[2:])))
	header := 4
	if response.IsFlexible() {
		header++ // an empty list of tags
	}
	if err := response.ReadFrom(frame[header:]); err != nil {
		panic(err)
	}
	switch r := response.(type) {
	case *kmsg.MetadataResponse:
		for i := range r.Brokers {
			r.Brokers[i].Host, r.Brokers[i].Port = to.Address, to.Port
		}
	case *kmsg.FindCoordinatorResponse:
		r.Host, r.Port = to.Address, to.Port
		for i := range r.Coordinators {
			r.Coordinators[i].Host, r.Coordinators[i].Port = to.Address, to.Port
		}
	}
	return response.AppendTo(frame[:header:header])
}

func copyFrames(to io.Writer, from io.Reader, edit func([]byte) []byte) {
	for {
		var size uint32
		if binary.Read(from, binary.BigEndian, &size) != nil {
			return
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(from, frame); err != nil {
			return
		}
		frame = edit(frame)
		if _, err := to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)); err != nil {
			return
		}
	}
}
