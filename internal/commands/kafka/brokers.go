package kafka

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const defaultPort = "9092"

var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// ParseBrokers turns a comma-separated list into host:port addresses. Any error is wrong usage.
func ParseBrokers(list string) ([]string, error) {
	if strings.Contains(list, "@") {
		// The list is not quoted, since it may hold a password.
		return nil, errors.New("the broker list takes no user or password: use CHGATE_SASL_USER and CHGATE_SASL_PASSWORD")
	}
	var brokers []string
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		address, err := parseBroker(entry)
		if err != nil {
			return nil, fmt.Errorf("broker %q: %w", entry, err)
		}
		if !slices.Contains(brokers, address) {
			brokers = append(brokers, address)
		}
	}
	if len(brokers) == 0 {
		return nil, errors.New("the broker list is empty: give host[:port], separated by commas")
	}
	return brokers, nil
}

func parseBroker(entry string) (string, error) {
	if strings.Contains(entry, "://") {
		return "", errors.New("write host[:port] with no scheme; TLS and SASL have settings of their own")
	}
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(entry, "["), "]"), defaultPort
	}
	if _, err := netip.ParseAddr(host); err != nil && !hostName.MatchString(host) {
		return "", errors.New("want host[:port], with commas between brokers")
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", errors.New("the port must be a number from 1 to 65535")
	}
	return net.JoinHostPort(host, port), nil
}
