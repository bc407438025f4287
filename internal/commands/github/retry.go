package github

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	gh "github.com/google/go-github/v62/github"
)

const (
	attempts        = 4
	requestTimeout  = 20 * time.Second
	deliveryTimeout = 3 * time.Minute
	// longestWait bounds the sum of the waits. A limit that lasts longer is not waited for.
	longestWait = 2 * time.Minute
)

type sleeper func(context.Context, time.Duration) error

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// retry repeats try after a server's fault, a broken connection or a rate limit.
func retry(ctx context.Context, sleep sleeper, try func(context.Context) error) error {
	var waited time.Duration
	for attempt := 1; ; attempt++ {
		err := try(ctx)
		if err == nil || attempt == attempts {
			return err
		}
		wait, limited := rateLimit(err)
		status, _ := answer(err)
		isTransient := limited || status == 0 || status >= 500
		if !isTransient {
			return err
		}
		wait = max(wait, time.Second<<(attempt-1))
		if waited += wait; waited > longestWait || sleep(ctx, wait) != nil {
			return err
		}
	}
}

// rateLimit says whether err is a rate limit, and how long it lasts. It reads the headers
// itself, since a limit comes as 403 or 429 and go-github knows only the first.
func rateLimit(err error) (time.Duration, bool) {
	status, header := answer(err)
	if status != http.StatusForbidden && status != http.StatusTooManyRequests {
		return 0, false
	}
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	// go-github also makes this error up, with no headers, once the quota has run out.
	if primary, ok := errors.AsType[*gh.RateLimitError](err); ok {
		return time.Until(primary.Rate.Reset.Time), true
	}
	if header.Get("X-RateLimit-Remaining") == "0" {
		reset, _ := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
		return time.Until(time.Unix(reset, 0)), true
	}
	// With no header, GitHub asks for a minute.
	if _, secondary := errors.AsType[*gh.AbuseRateLimitError](err); secondary || status == http.StatusTooManyRequests {
		return time.Minute, true
	}
	return 0, false
}

// refused reports a missing permission. GitHub answers 404 for what a token may not see.
func refused(err error) bool {
	status, _ := answer(err)
	_, limited := rateLimit(err)
	return !limited && (status == http.StatusForbidden || status == http.StatusNotFound)
}

// answer is the status and headers behind err. The status is 0 when GitHub gave no answer.
func answer(err error) (int, http.Header) {
	if e, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return e.Response.StatusCode, e.Response.Header
	}
	if e, ok := errors.AsType[*gh.RateLimitError](err); ok {
		return e.Response.StatusCode, e.Response.Header
	}
	if e, ok := errors.AsType[*gh.AbuseRateLimitError](err); ok {
		return e.Response.StatusCode, e.Response.Header
	}
	return 0, nil
}
