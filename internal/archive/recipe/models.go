package recipe

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/httpcall"
)

const (
	modelTimeout  = 30 * time.Second
	maxModelReply = 1 << 20
	// maxModelCalls is how often a script may call models for one document.
	maxModelCalls = 100
)

// Models are the HTTP services that scripts may call.
type Models struct {
	// URLs are the services that the operator has registered, by name.
	URLs map[string]string
	// Client is nil if there is no network, so that only recorded verdicts can be had.
	Client *httpcall.Client
	// Catalog records each reply for good, unless Trial is set.
	Catalog *catalog.Catalog
	Trial   bool
}

// A verdict is the part of a model's reply that enters lineage.
type verdict struct {
	Verdict     json.RawMessage `json:"verdict"`
	Explanation string          `json:"explanation"`
}

func parseVerdict(reply []byte) (v verdict, err error) {
	if err := json.Unmarshal(reply, &v); err != nil {
		return v, fmt.Errorf("its reply is not the JSON object that is expected: %w", err)
	}
	if v.Verdict == nil {
		return v, errors.New(`its reply has no "verdict"`)
	}
	return v, nil
}

// askModel returns a model's reply to some JSON input, and puts its verdict into lineage.
func (a *run) askModel(ctx context.Context, name, input string) (string, error) {
	if len(a.Decisions) >= maxModelCalls {
		return "", fmt.Errorf("a document may cost up to %d calls of models", maxModelCalls)
	}
	request, err := json.Marshal(struct {
		URL   string          `json:"url"`
		Input json.RawMessage `json:"input"`
	}{a.doc.URL, json.RawMessage(input)})
	if err != nil {
		return "", err
	}
	reply, err := a.models.reply(ctx, name, a.doc.URL, request)
	if err != nil {
		return "", fmt.Errorf("the model %q: %w", name, err)
	}
	v, err := parseVerdict(reply)
	a.Decisions = append(a.Decisions, capturedb.Decision{
		Operator: "model", Input: name, Output: strings.Trim(string(v.Verdict), `"`), Reason: v.Explanation,
	})
	return string(reply), err
}

func (m *Models) reply(ctx context.Context, name, document string, request []byte) ([]byte, error) {
	digest := sha256.Sum256(request)
	key := capturedb.ModelCall{Document: document, Model: name, Request: digest[:]}
	reply, err := m.Catalog.Captures.ModelReply(ctx, key)
	switch {
	case !errors.Is(err, catalog.ErrNotFound):
		return reply, err
	case m.Client == nil:
		return nil, errors.New("no verdict on this input was recorded, and a replay uses no network")
	case m.URLs[name] == "":
		return nil, errors.New("the operator has not registered it with --model")
	}
	reply, err = m.Client.Do(ctx, httpcall.Request{
		Method: http.MethodPost, URL: m.URLs[name], ContentType: "application/json", Timeout: modelTimeout, MaxReply: maxModelReply,
		Size: int64(len(request)), Body: func() io.Reader { return bytes.NewReader(request) },
	})
	if err == nil {
		_, err = parseVerdict(reply)
	}
	if err != nil || m.Trial {
		return reply, err
	}
	return reply, m.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Captures.SaveModelReply(key, reply) })
}
