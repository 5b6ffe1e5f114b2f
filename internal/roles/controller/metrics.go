package controller

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdfstore"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("lodestone_"+name, help, labels, nil)
}

var (
	leadingMetric  = describe("controller_leading", "1 if this controller leads.")
	membersMetric  = describe("members", "Live processes of the cluster.", "role")
	hostsMetric    = describe("leased_hosts", "Hosts that workers hold.")
	capturesMetric = describe("leased_captures", "Captures that workers hold and have not committed.")
	replicasMetric = describe("shard_replicas", "Live replicas of a shard.", "shard")
	lagMetric      = describe("shard_lag_entries", "Entries of the commit log that a shard's slowest replica has not applied.", "shard")
	urlsMetric     = describe("job_urls", "URLs of a running job.", "job", "outcome")
)

// A collector measures the whole cluster when it is asked. Only the leader's does, so that sums are right.
type collector struct{ *controller }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(d *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(value), labels...)
	}
	if !c.leading.Load() {
		gauge(leadingMetric, 0)
		return
	}
	gauge(leadingMetric, 1)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	status, err := c.stores.Status(ctx)
	if err == nil {
		measureMembers(status.Members, gauge)
		measureShards(c.stores.Store.Shards(), status.Replicas, gauge)
		err = measureJobs(ctx, c.Catalog, gauge)
	}
	if err != nil {
		c.Log.Warn("cannot measure the cluster", "error", err)
	}
}

type gaugeFunc func(d *prometheus.Desc, value int64, labels ...string)

func measureMembers(members []api.Member, gauge gaugeFunc) {
	live := map[memberdb.Role]int64{memberdb.RoleCrawler: 0, memberdb.RoleWorker: 0, memberdb.RoleStore: 0, memberdb.RoleViewer: 0}
	var held memberdb.LeaseCounts
	for _, m := range members {
		if m.State != api.Silent {
			live[m.Role]++
		}
		if m.Leases != nil {
			held.Hosts, held.Captures = held.Hosts+m.Leases.Hosts, held.Captures+m.Leases.Captures
		}
	}
	for role, n := range live {
		gauge(membersMetric, n, string(role))
	}
	gauge(hostsMetric, held.Hosts)
	gauge(capturesMetric, held.Captures)
}

func measureShards(shards int, replicas []rdfstore.ReplicaStatus, gauge gaugeFunc) {
	for shard := range shards {
		var live, lag int64
		for _, r := range replicas {
			if r.Shard == shard && r.Shards == shards && r.State == rdfstore.ReplicaServing {
				live, lag = live+1, max(lag, int64(r.Lag))
			}
		}
		gauge(replicasMetric, live, strconv.Itoa(shard))
		gauge(lagMetric, lag, strconv.Itoa(shard))
	}
}

func measureJobs(ctx context.Context, c *catalog.Catalog, gauge gaugeFunc) error {
	jobs, err := c.Frontier.ActiveJobs(ctx)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		tally, err := c.Frontier.Tally(ctx, frontierdb.Queue{Job: job.ID})
		if err != nil {
			return err
		}
		for outcome, n := range tally.Outcomes {
			gauge(urlsMetric, n, strconv.FormatInt(int64(job.ID), 10), string(outcome))
		}
	}
	return nil
}
