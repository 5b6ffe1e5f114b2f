package push

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A Webhook posts messages, signed as the Standard Webhooks specification says.
// It follows no redirect.
type Webhook struct {
	URL, Secret string
	Transport   http.RoundTripper
}

const secretPrefix = "whsec_"

// NewSecret returns a random secret.
func NewSecret() string {
	key := make([]byte, 24)
	rand.Read(key)
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// CheckWebhook refuses a URL or a secret that cannot be used.
func CheckWebhook(address, secret string) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("a webhook is an http or https URL")
	case u.User != nil:
		return errors.New("a webhook's URL cannot hold a password: its receiver checks the signature instead")
	}
	_, err = keyOf(secret)
	return err
}

// keyOf decodes a secret that has the specification's prefix. Any other is the key as it stands.
func keyOf(secret string) ([]byte, error) {
	encoded, ok := strings.CutPrefix(secret, secretPrefix)
	if !ok {
		return []byte(secret), nil
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, errors.New("a secret that starts with " + secretPrefix + " must go on in base64")
	}
	return key, nil
}

// Send implements Receiver.
func (w Webhook) Send(ctx context.Context, id string, body []byte) error {
	key, err := keyOf(w.Secret)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	now, mac := strconv.FormatInt(time.Now().Unix(), 10), hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + now + "."))
	mac.Write(body)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {id}, "Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
	reply, err := w.Transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, 64<<10) // so that the connection serves again
	if reply.StatusCode/100 == 2 {
		return nil
	}
	seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After"))
	return &statusError{reply.StatusCode, time.Duration(min(seconds, 3600)) * time.Second}
}

type statusError struct {
	status int
	wait   time.Duration
}

func (r *statusError) Error() string {
	return fmt.Sprintf("the webhook answered %d %s", r.status, http.StatusText(r.status))
}
