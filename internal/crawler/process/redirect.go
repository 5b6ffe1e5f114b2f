package process

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

func (it *Item) redirect(r reply) {
	var err error
	it.target, err = it.finder.Redirect(r.header.Get("Location"))
	if err != nil {
		it.doc.Decline(outcome.Failed, err.Error())
		return
	}
	it.doc.Decline(outcome.Redirect, fmt.Sprintf("HTTP %d to %s", r.status, it.target))
}

// judgeRedirect fails the redirect that closes a loop, and marks one that may have to retract its document.
// If the way round has set a cookie it is no loop yet, and again is the URL to ask for once more.
func (it *Item) judgeRedirect(tx *catalog.Tx, v *frontierdb.VisitResult) (again rowid.URL, err error) {
	chain, err := tx.Frontier.Redirects(it.proc.writeCtx, it.task.Job, it.target)
	if err != nil {
		return 0, err
	}
	if !slices.ContainsFunc(chain, func(hop frontierdb.Visit) bool { return hop.ID == it.task.ID }) {
		if it.doc.Document.CurrentDigest != nil {
			v.Flags |= frontierdb.Moved
		}
		return 0, nil
	}
	if it.claimCookieRetry(chain[0]) {
		return chain[0].ID, nil
	}
	urls := []string{it.task.URL}
	for _, hop := range chain {
		urls = append(urls, hop.URL)
	}
	v.Outcome, v.Reason, v.Target = outcome.Failed, "redirect loop: "+strings.Join(urls, " -> "), ""
	return 0, nil
}

// maxCookieRetries bounds the memory of Job.cookieRetries.
const maxCookieRetries = 1 << 16

// claimCookieRetry reports whether a URL's host has set a cookie since the URL was
// asked for. It does so once for a URL, since a site may set a new one every time.
func (it *Item) claimCookieRetry(target frontierdb.Visit) bool {
	asked, retries := target.Time, it.job.cookieRetries
	if target.ID == it.task.ID {
		asked = it.doc.Capture.Time
	}
	if by, claimed := retries[target.ID]; claimed {
		return by == it.doc.Capture.ID // the transaction is being repeated
	}
	if !it.job.policy.Cookies.SetSince(weburl.Host(target.URL), asked) {
		return false
	}
	if len(retries) >= maxCookieRetries {
		clear(retries)
	}
	retries[target.ID] = it.doc.Capture.ID
	return true
}

// requeueWithCookies queues a URL that redirected, as a second attempt, which costs no page.
func (it *Item) requeueWithCookies(tx *catalog.Tx, id rowid.URL) error {
	task, err := tx.Frontier.Task(it.proc.writeCtx, id)
	if err != nil {
		return err
	}
	return errors.Join(tx.Frontier.Refetch(task), tx.Frontier.ClearMoved(task.Queue, id),
		tx.Frontier.Postpone(task, time.Now(), 0, "to be tried again with the cookie that its redirect set"))
}

// instantRefresh matches a Refresh header that waits for less than a second.
var instantRefresh = regexp.MustCompile(`(?i)^\s*0*(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)`)

// refresh follows a refresh with no wait as a redirect, and reports whether there is one.
func (it *Item) refresh(r reply) bool {
	location := it.finder.Refresh
	if match := instantRefresh.FindStringSubmatch(r.header.Get("Refresh")); match != nil {
		location = match[1]
	}
	if target, err := weburl.Resolve(it.task.URL, location); err != nil || target == it.task.URL {
		return false
	}
	it.target, _ = it.finder.Redirect(location) // at the end of too long a chain it is a page with no data
	return it.target != ""
}
