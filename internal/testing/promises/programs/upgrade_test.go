package programs_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var upgradeFrom = flag.String("upgrade-from", "", "the `folder` of a release's lodestone, to make an archive with")

const (
	namesQuery   = "'SELECT ?name { ?s <urn:name> ?name }'"
	crawlSite    = "lodestone crawl http://site.test/ --delay 0s"
	pagesToKill  = 8             // the pages that the site serves before the crawl is killed
	filteredPage = sitePages     // the page that the recipe rejects
	keptPages    = sitePages - 1 // the others
)

// A release leaves an archive with a job killed in mid-crawl, a watch and a recipe, and a backup of that.
// Today's code must open both, give the same answers, and finish the job.
func TestUpgrade(t *testing.T) {
	if *upgradeFrom == "" {
		t.Skip("this needs a release built from git history: scripts/upgrade runs it")
	}
	site := startWeb(t)
	today := newShell(t, siteFiles).with("LODESTONE_PROXY=" + site.proxy)
	old := today.with("LODESTONE_DATA=killed")
	old.binaries = *upgradeFrom

	old.run("lodestone watch add --name names " + namesQuery)
	old.run("lodestone load ada1.nt --document urn:ada --time 2026-01-01T12:00:00Z --keep-raw")
	old.run("lodestone load ada2.nt --document urn:ada --time 2026-01-02T12:00:00Z --keep-raw")
	site.reset(pagesToKill)
	crawl := old.command(crawlSite + " --recipe site.star --timeout 10m")
	check(t, crawl.Start())
	// The crawl holds the folder from its first request on, and serves the other commands.
	waitFor(t, func() bool { return site.requestsFor("/") > 0 && len(storedPages(old)) >= pagesToKill-1 })
	waitFor(t, func() bool { return len(logged(old, "stored,filtered")) == pagesToKill+1 }) // with the root
	pagesBefore := storedPages(old)
	eventsBefore := old.run("lodestone watch tail names --exit --json")
	epoch := decode[struct{ Epoch string }](t, old.run("lodestone status --json"))[0].Epoch
	answers := map[string]string{}
	for _, question := range []string{
		"export --epoch " + epoch, "query --format tsv --as-of 2026-01-01 " + namesQuery,
		"history urn:ada --all", "diff urn:ada --from 2026-01-01 --to 2026-01-02", "capture 1", "recipe show 1",
	} {
		answers[question] = sortedLines(old.run("lodestone " + question))
	}
	old.run("lodestone backup saved")
	check(t, crawl.Process.Kill())
	if crawl.Wait() == nil {
		t.Fatal("the crawl ended before it was killed")
	}

	today.run("lodestone check --backup saved")
	today.run("lodestone restore saved --data restored")
	for _, folder := range []string{"killed", "restored"} {
		t.Run(folder, func(t *testing.T) {
			s := today.with("LODESTONE_DATA=" + folder)
			s.t = t
			checkThePast := func() {
				s.run("lodestone check")
				for question, want := range answers {
					equal(t, question, sortedLines(s.run("lodestone "+question)), want)
				}
				equal(t, "the name as of the first day", s.run("lodestone query --format tsv --as-of 2026-01-01 "+namesQuery), "?name\n\"Ada Byron\"\n")
			}
			checkThePast()
			equal(t, "the pages before resuming", storedPages(s), pagesBefore)

			site.reset(0)
			s.run(crawlSite + " --timeout 10m") // with no recipe given, the job keeps its own
			checkThePast()
			checkJobFinished(s, site, pagesBefore)
			checkWatchWentOn(s, eventsBefore)
		})
	}
}

func checkJobFinished(s shell, site *web, pagesBefore []int) {
	t := s.t
	equal(t, "the jobs", decode[struct{ State string }](t, s.run("lodestone jobs --json")), "[{done}]")
	var want []int
	for page := 1; page <= keptPages; page++ {
		want = append(want, page)
		url := fmt.Sprint("http://site.test/", page)
		equal(t, "the versions of "+url, strings.Count(s.run("lodestone history --all --json "+url), "\n"), 1)
		requests := 1
		if slices.Contains(pagesBefore, page) {
			requests = 0
		}
		equal(t, "the requests for "+url, site.requestsFor(fmt.Sprint("/", page)), requests)
	}
	equal(t, "the pages", storedPages(s), want)
	equal(t, "the URLs logged as stored", len(logged(s, "stored")), keptPages+1)

	equal(t, "what filter rejected", logged(s, "filtered"), fmt.Sprintf("[{http://site.test/%d}]", filteredPage))
	equal(t, "the requests that visit forbids", site.requestsFor("/private"), 0)
	equal(t, "the statements that batch added", strings.Count(s.run("lodestone export"), "by the recipe"), keptPages+1)
}

func checkWatchWentOn(s shell, eventsBefore string) {
	type event struct {
		ID          int
		Time, Epoch string
		Changes     []struct {
			Op  string
			Row struct{ Name struct{ Value string } }
		}
	}
	before := decode[event](s.t, eventsBefore)
	events := decode[event](s.t, s.run("lodestone watch tail names --exit --json"))
	if len(before) < 3 || len(events) <= len(before) {
		s.t.Fatalf("the watch had %d events, and has %d", len(before), len(events))
	}
	equal(s.t, "the earlier events", events[:len(before)], before)
	var got []string
	for i, e := range events {
		equal(s.t, "an event's id", e.ID, i+1)
		for _, change := range e.Changes {
			got = append(got, change.Op+" "+change.Row.Name.Value)
		}
	}
	want := []string{"added Ada Byron", "removed Ada Byron", "added Ada Lovelace"}
	for page := 1; page <= keptPages; page++ {
		want = append(want, fmt.Sprint("added page ", page))
	}
	slices.Sort(got)
	slices.Sort(want)
	equal(s.t, "the watch's changes", got, want)
}

// storedPages returns the numbers of the site's pages that are in the archive, in order.
func storedPages(s shell) (pages []int) {
	for row := range strings.SplitSeq(s.run("lodestone query --format tsv "+namesQuery), "\n") {
		if page, err := strconv.Atoi(strings.Trim(row, `"page `)); err == nil {
			pages = append(pages, page)
		}
	}
	slices.Sort(pages)
	return pages
}

func logged(s shell, outcomes string) []struct{ URL string } {
	return decode[struct{ URL string }](s.t, s.run("lodestone log 1 --json --outcome "+outcomes))
}

func decode[T any](t *testing.T, lines string) (values []T) {
	for line := range strings.Lines(lines) {
		var value T
		check(t, json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	return values
}

func sortedLines(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }

// equal compares values as they print.
func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func waitFor(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the crawl did not get that far in a minute")
		}
	}
}
