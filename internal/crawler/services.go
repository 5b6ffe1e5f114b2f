package crawler

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/crawler/discover"
	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/internal/crawler/listing/csw"
	"github.com/lodestone/lodestone/internal/crawler/listing/endpoint"
	"github.com/lodestone/lodestone/internal/crawler/listing/oaipmh"
)

// HasServices reports whether the Spec names an endpoint, or an OAI-PMH or CSW service.
func (s *Spec) HasServices() bool { return len(s.Endpoints) > 0 || s.OAIPMH != "" || s.CSW != "" }

// services returns those of a normal Spec by the Hint of their requests, and the links for their first requests.
func (s *Spec) services() (services map[int64]listing.Service, seeds []frontierdb.Link) {
	services = map[int64]listing.Service{}
	add := func(service listing.Service, flags frontierdb.Flags) {
		seed := discover.ServiceSeed(service.First(), flags)
		services[seed.Hint], seeds = service, append(seeds, seed)
	}
	for _, url := range s.Endpoints {
		add(endpoint.New(url, s.Construct, s.PageSize), frontierdb.IsEndpoint)
	}
	if s.OAIPMH != "" {
		add(oaipmh.New(s.OAIPMH, oaipmh.Options{Format: s.OAIFormat, Sets: s.OAISets, FullEvery: cmp.Or(time.Duration(s.FullEvery), 7*day), Full: s.Refetch}), 0)
	}
	if s.CSW != "" {
		add(csw.New(s.CSW), 0)
	}
	return services, seeds
}

// normalizeServices checks the fields that concern services, once the Headers are in normal form.
func (s *Spec) normalizeServices() error {
	for _, url := range []*string{&s.OAIPMH, &s.CSW} {
		if *url != "" {
			normal, err := normalSeeds("service", []string{*url}, s.Headers)
			if err != nil {
				return err
			}
			*url = normal[0]
		}
	}
	s.OAISets = slices.Compact(slices.Sorted(slices.Values(s.OAISets)))
	switch {
	case s.OAIPMH == "" && (len(s.OAISets) > 0 || s.OAIFormat != "" || s.FullEvery != 0):
		return errors.New("OAI-PMH sets, a format and full runs need an OAI-PMH service")
	case s.FullEvery < 0:
		return errors.New("the time between full runs cannot be negative")
	case s.Construct == "":
		return nil
	case len(s.Endpoints) == 0:
		return errors.New("a CONSTRUCT query needs an endpoint")
	case !isConstruct.MatchString(s.Construct):
		return errors.New("the query for an endpoint must be a CONSTRUCT")
	}
	return nil
}

// isConstruct looks no further than the query's form, since an endpoint may have syntax and prefixes of its own.
var isConstruct = regexp.MustCompile(`(?i)(^|[\s>])CONSTRUCT[\s{]`)
