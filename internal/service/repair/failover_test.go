//go:build unix

package repair_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/service/repair"
	"github.com/lodestone/lodestone/internal/service/upkeep"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
)

func TestAFailoverToAStandbyThatIsBehindLosesNoWrite(t *testing.T) {
	ctx, server := t.Context(), testenv.StartPostgres(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := catalog.DialPostgres(server.URL, catalog.PostgresOptions{Connections: 4, IdleTimeout: time.Minute})
	check(err)
	c, err := catalog.OnPostgres(ctx, db)
	check(err)
	defer c.Close()
	a := &archive.Archive{Store: storetest.NewRemote(t, 2), Catalog: c, Captures: warc.New(warc.Folder(t.TempDir()))}
	defer a.Captures.Close()
	var notes []string
	c.GuardWrites(func(ctx context.Context) error {
		return repair.Reconcile(ctx, a, func(note string) { notes = append(notes, note) })
	})
	body := func(value int) string { return fmt.Sprintf("<x:s> <x:p> %d .", value) }
	push := func(value int) error {
		file := ingest.File{Document: fmt.Sprint("x:d", value%3), Body: strings.NewReader(body(value))}
		_, err := ingest.Load(ctx, a, file, ingest.LoadOptions{Push: true})
		return err
	}

	var failOver func()
	for value := range 12 {
		switch value {
		case 4:
			failOver = server.Standby()
		case 6:
			failOver()
			for range 4 { // each connection may fail once
				_ = c.Ping(ctx)
			}
		}
		check(push(value))
	}

	// Every version is there, and its capture has the very bytes that were pushed.
	for value := range 12 {
		history, err := a.Store.Now().History(ctx, fmt.Sprint("x:d", value%3))
		if err != nil || len(history) != 4 {
			t.Fatalf("%v (%v)", history, err)
		}
		capture, err := c.Captures.Capture(ctx, history[value/3].Capture)
		check(err)
		record, err := a.Original(ctx, capture)
		check(err)
		if got, _ := io.ReadAll(record.Body); string(got) != body(value) {
			t.Errorf("the capture of push %d has %q", value, got)
		}
		check(record.Close())
	}
	check(upkeep.Check(ctx, a, func(e upkeep.Event) {
		if e.Finding != nil {
			t.Error(e.Finding)
		}
	}))
	if len(notes) != 1 || !strings.Contains(notes[0], "2 versions") {
		t.Errorf("it said %q", notes)
	}

	// A store that has lost commits takes no more.
	a.Store = storetest.NewRemote(t, 1)
	if err := repair.Reconcile(ctx, a, nil); !errors.Is(err, repair.ErrStoreBehind) {
		t.Errorf("with a log that is behind: %v", err)
	}
}
