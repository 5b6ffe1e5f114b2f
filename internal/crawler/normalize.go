package crawler

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/lodestone/lodestone/internal/archive/destination"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/seeds"
	"github.com/lodestone/lodestone/rdf"
)

// An invalidError is the user's mistake. It matches ErrInvalid, whose text it leaves out.
type invalidError struct{ error }

func (invalidError) Is(target error) bool { return target == ErrInvalid }

// normalize returns s with one spelling for each URL, host and predicate, with
// defaults where zero means nothing, and with the seeds' passwords among its Headers.
func (s Spec) normalize() (Spec, error) {
	d := DefaultSpec()
	s.Scope, s.Sitemaps, s.PageSize = cmp.Or(s.Scope, d.Scope), cmp.Or(s.Sitemaps, d.Sitemaps), cmp.Or(s.PageSize, d.PageSize)
	s.Timeout, s.MaxWait = cmp.Or(s.Timeout, d.Timeout), cmp.Or(s.MaxWait, d.MaxWait)
	var errs [9]error
	errs[0] = s.checkChoices()
	s.Headers, errs[1] = normalHeaders(s.Headers)
	s.Seeds, errs[2] = normalSeeds("seed", s.Seeds, s.Headers)
	s.Endpoints, errs[3] = normalSeeds("endpoint", s.Endpoints, s.Headers)
	s.Follow, errs[4] = normalPredicates(s.Follow, s.Prefixes)
	s.NoFollow, errs[5] = normalPredicates(s.NoFollow, s.Prefixes)
	_, errs[6] = compilePatterns(s.Include)
	_, errs[7] = compilePatterns(s.Exclude)
	errs[8] = checkTargets("destination", s.Destinations, destination.CheckTarget)
	s.Prefixes = nil // the predicates are whole IRIs now
	if err := cmp.Or(cmp.Or(errs[:]...), s.normalizeServices(), (&ingest.ParseOptions{Strict: s.Strict}).Choose(s.choices())); err != nil {
		return s, invalidError{err}
	}
	return s, nil
}

func (s *Spec) choices() ingest.Choices {
	return ingest.Choices{Tidy: s.Tidy, FoldSchemaTo: s.FoldSchemaTo, Context: s.Context, ContextFor: s.ContextFor}
}

func (s *Spec) checkChoices() error {
	switch {
	case len(s.Seeds) == 0 && !s.HasServices():
		return errors.New("a job needs a seed URL")
	case s.Label != "" && checkLabels(s.Label) != nil:
		return checkLabels(s.Label)
	case !slices.Contains([]Scope{ScopeSite, ScopeDomain, ScopeAny}, s.Scope):
		return fmt.Errorf("the scope is site, domain or any, not %q", s.Scope)
	case !slices.Contains([]Sitemaps{SitemapsAuto, SitemapsAlways, SitemapsNever}, s.Sitemaps):
		return fmt.Errorf("sitemaps is auto, always or never, not %q", s.Sitemaps)
	}
	for _, field := range []struct {
		name  string
		value int64
	}{
		{"the depth", int64(s.Depth)}, {"the delay", int64(s.Delay)}, {"the timeout", int64(s.Timeout)}, {"the longest wait", int64(s.MaxWait)},
		{"the page size", int64(s.PageSize)}, {"the interval", int64(s.Every)}, {"the bandwidth", s.Bandwidth},
		{"the longest download", int64(s.MaxDownloadTime)}, {"the largest document", s.MaxDocumentBytes}, {"a budget", min(s.least(), s.HostBudget.least(), s.DomainBudget.least())},
	} {
		if field.value < 0 {
			return fmt.Errorf("%s cannot be negative", field.name)
		}
	}
	return nil
}

var labelPattern = regexp.MustCompile(`^[\pL\pN_.:=/-]+$`)

func checkLabels(labels ...string) error {
	for _, label := range labels {
		if !labelPattern.MatchString(label) {
			return invalidError{fmt.Errorf("a label is a word such as europe or disk=large, not %q", label)}
		}
	}
	return nil
}

func (b Budget) least() int64 { return min(b.MaxPages, b.MaxBytes, int64(b.MaxTime)) }

var userInfo = regexp.MustCompile(`^([^/]*//)([^/?#]*)@`)

func normalSeeds(what string, typed []string, headers map[string]map[string]string) ([]string, error) {
	var urls []string
	seen := make(map[string]bool, len(typed))
	for _, seed := range typed {
		complete, err := seeds.Complete(seed)
		if err != nil {
			return nil, fmt.Errorf("the %s %q cannot be used: %w", what, withoutPassword(seed), err)
		}
		normal, _ := weburl.Normalize(complete)
		if match := userInfo.FindStringSubmatch(complete); match != nil {
			user, password, _ := strings.Cut(match[2], ":")
			setHeader(headers, weburl.Host(normal), "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(unescape(user)+":"+unescape(password))))
		}
		if !seen[normal] {
			seen[normal], urls = true, append(urls, normal)
		}
	}
	return urls, nil
}

func withoutPassword(url string) string { return userInfo.ReplaceAllString(url, "$1") }

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

func setHeader(headers map[string]map[string]string, host, name, value string) {
	if headers[host] == nil {
		headers[host] = map[string]string{}
	}
	headers[host][http.CanonicalHeaderKey(name)] = value
}

// NormalHost returns a host as the catalog names it. It may be given as a URL.
func NormalHost(host string) (string, error) {
	if !strings.Contains(host, "://") {
		host = "http://" + strings.TrimSuffix(host, ":443")
	}
	url, err := weburl.Normalize(host)
	return weburl.Host(url), err
}

func normalHeaders(given map[string]map[string]string) (map[string]map[string]string, error) {
	headers := map[string]map[string]string{}
	for host, fields := range given {
		host, err := NormalHost(host)
		if err != nil {
			return headers, fmt.Errorf("headers: %w", err)
		}
		for name, value := range fields {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return headers, fmt.Errorf("the header %q for %s has a character that HTTP does not allow", name, host)
			}
			setHeader(headers, host, name, value)
		}
	}
	return headers, nil
}

func normalPredicates(given []string, prefixes map[string]string) (iris []string, err error) {
	var known []rdf.Prefix
	for _, name := range slices.Sorted(maps.Keys(prefixes)) {
		known = append(known, rdf.Prefix{Name: name, Namespace: prefixes[name]})
		if err := known[len(known)-1].Validate(); err != nil {
			return nil, err
		}
	}
	known = append(known, rdf.CommonPrefixes()...)
	for _, p := range given {
		iri := strings.Trim(p, "<> ")
		prefix, local, _ := strings.Cut(iri, ":")
		if i := slices.IndexFunc(known, func(k rdf.Prefix) bool { return k.Name == prefix }); i >= 0 {
			iri = known[i].Namespace + local
		} else if !rdf.IsAbsolute(iri) || !strings.ContainsAny(local, "/:") {
			return nil, fmt.Errorf("the predicate %q is neither a whole IRI nor a name with a common prefix, such as rdfs:seeAlso; --prefix adds others", p)
		}
		iris = append(iris, iri)
	}
	slices.Sort(iris)
	return slices.Compact(iris), nil
}

func compilePatterns(patterns []string) (compiled []*regexp.Regexp, err error) {
	for _, p := range patterns {
		re, err := regexp.Compile(p)
		if err != nil {
			return nil, fmt.Errorf("the pattern %q is not a regular expression: %w", p, err)
		}
		compiled = append(compiled, re)
	}
	return compiled, nil
}

// keys fingerprints a normal Spec, given that of all its seeds. series covers what decides which URLs it
// reaches. key covers what it does with them too, but not how fast, nor with
// which credentials: those may change when a job is resumed.
func (s Spec) keys(seeds string) (key, series string) {
	digest := func(s Spec) string {
		h := sha256.New()
		_ = json.NewEncoder(h).Encode(s) // it has nothing that JSON cannot hold
		return hex.EncodeToString(h.Sum(nil)[:16])
	}
	s.Seeds, s.Endpoints = []string{seeds}, slices.Sorted(slices.Values(s.Endpoints))
	s.Delay, s.Timeout, s.MaxWait, s.Bandwidth, s.Headers, s.Recipe, s.Destinations = 0, 0, 0, 0, nil, "", nil
	s.MaxDownloadTime = 0
	return digest(s), digest(Spec{
		Seeds: s.Seeds, Endpoints: s.Endpoints, FollowEndpoints: s.FollowEndpoints, Depth: s.Depth, Scope: s.Scope,
		Follow: s.Follow, NoFollow: s.NoFollow, Include: s.Include, Exclude: s.Exclude, Sitemaps: s.Sitemaps,
		Construct: s.Construct, OAIPMH: s.OAIPMH, OAISets: s.OAISets, CSW: s.CSW,
	})
}

func parseProxy(proxy string) (*url.URL, error) {
	if proxy == "" {
		return nil, nil
	}
	if !strings.Contains(proxy, "://") {
		proxy = "http://" + proxy
	}
	u, err := url.Parse(proxy)
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
		return nil, invalidError{fmt.Errorf("the proxy %q is not an http, https or socks5 URL", withoutPassword(proxy))}
	}
	return u, nil
}

func checkAccess(proxy, contact string) error {
	if !httpguts.ValidHeaderFieldValue(contact) {
		return invalidError{errors.New("the contact has a character that a User-Agent cannot hold")}
	}
	_, err := parseProxy(proxy)
	return err
}
