package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/crawler"
)

// A WorkerConfig is what a supervisor writes to a new worker's standard input, as JSON.
// It keeps that open for as long as it wants the worker to run. The two may be of
// different releases, so fields are only ever added, here and in Heartbeat.
type WorkerConfig struct {
	Config
	Name         string            `json:"name"`
	TempDir      string            `json:"temp_dir"`
	Labels       []string          `json:"labels"`
	Connections  int               `json:"connections"`
	Proxy        string            `json:"proxy"`
	AllowPrivate bool              `json:"allow_private"`
	Contact      string            `json:"contact"`
	CAFile       string            `json:"ca_file"`
	Models       map[string]string `json:"models"`
}

// Check returns an error if no worker could follow the orders.
func (o WorkerConfig) Check() error {
	_, err := o.worker(nil, nil)
	return err
}

func (o WorkerConfig) worker(p *archive.Archive, joined func(id int64)) (*crawler.Worker, error) {
	w, err := crawler.NewWorker(p, crawl.Options{
		Proxy: o.Proxy, AllowPrivate: o.AllowPrivate, Contact: o.Contact, Connections: o.Connections, LeaseTerm: o.LeaseTerm, ModelURLs: o.Models,
		CAFile: o.CAFile,
	})
	if err != nil {
		return nil, err
	}
	return w, w.Join(o.Labels, joined)
}

// A Heartbeat is a line of JSON that a worker writes to its standard output every second.
type Heartbeat struct {
	// Worker is the id of its leases, or 0 until it has reached all that it needs.
	Worker rowid.Worker `json:"worker"`
	// Failure, in its last line, says why it is ending.
	Failure string `json:"failure,omitempty"`
}

// workerConnections is how many connections to Postgres a worker opens. Its writes take
// turns on one, and its hosts share their reads on the other.
const workerConnections = 2

// RunWorker crawls as its orders say, until ctx or its input ends. Any failure
// ends it too: what it held is in the catalog, and its supervisor starts another.
func RunWorker(ctx context.Context, version string, input io.Reader, output io.Writer) (err error) {
	var leases atomic.Int64
	heartbeat := func(failure string) { // to a supervisor that may be gone
		_ = json.NewEncoder(output).Encode(Heartbeat{rowid.Worker(leases.Load()), failure})
	}
	defer func() {
		if err != nil {
			heartbeat(err.Error())
		}
	}()
	var orders WorkerConfig
	if err := json.NewDecoder(input).Decode(&orders); err != nil {
		return fmt.Errorf("reading the supervisor's orders: %w", err)
	}
	orders.Version, orders.PostgresConnections = version, min(orders.PostgresConnections, workerConnections)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, input)
		stop()
	}()
	go func() {
		for retry.Sleep(ctx, time.Second) == nil {
			heartbeat("")
		}
	}()

	m, err := Join(ctx, orders.Config, Identity{Role: memberdb.RoleWorker, Name: orders.Name, Labels: orders.Labels})
	if err != nil {
		return err
	}
	defer m.Leave()
	defer context.AfterFunc(ctx, func() { m.SetState("draining") })()
	return m.crawl(ctx, orders, func(id int64) {
		if leases.Swap(id) != 0 {
			m.Log.Warn("was silent past the term of its leases, and starts afresh")
		}
		m.updateEntry(func(e *memberdb.Member) { e.State, e.Worker = "working", rowid.Worker(id) })
		heartbeat("")
	})
}

func (m *Member) crawl(ctx context.Context, orders WorkerConfig, joined func(id int64)) error {
	conn, err := m.DialNATS(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := m.OpenCaptures(ctx, orders.TempDir); err != nil {
		return err
	}
	a, err := m.OpenArchive(ctx, conn, orders.TempDir)
	if err != nil {
		return err
	}
	worker, err := orders.worker(&a.Archive, joined)
	if err == nil {
		err = worker.Run(ctx)
	}
	return errors.Join(err, a.Close())
}
