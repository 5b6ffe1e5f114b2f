package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
)

func (a *app) printCluster(c *api.Cluster) error {
	a.say("")
	t := newTable(a.stdout, "MEMBER", "MACHINE", "PID", "VERSION", "STATE", "DETAILS")
	for _, m := range c.Members {
		t.row(m.Name, m.Machine, strconv.Itoa(m.PID), m.Version, m.State, memberDetails(m))
	}
	if err := t.Flush(); err != nil {
		return err
	}
	a.say("")
	t = newTable(a.stdout, "SHARD", "REPLICA", "STATE", "POSITION", "LAG", "SIZE")
	for _, r := range c.Replicas {
		t.row(fmt.Sprintf("%d of %d", r.Shard, r.Shards), r.Name, string(r.State), units.Number(int64(r.Position)), units.Number(int64(r.Lag)), units.Bytes(r.Bytes))
	}
	if err := t.Flush(); err != nil {
		return err
	}
	if c.Upgrade != nil {
		a.say("")
		a.say("%s", upgradeText(*c.Upgrade))
	}
	return nil
}

func memberDetails(m api.Member) string {
	var details []string
	if c := m.Crawler; c != nil {
		details = append(details, fmt.Sprintf("%s wanted, of %d to %d", units.Count(int64(c.Wanted), "worker"), c.MinWorkers, c.MaxWorkers))
	}
	if l := m.Leases; l != nil {
		details = append(details, "leases "+units.Count(l.Hosts, "host")+" and "+units.Count(l.Captures, "capture"))
	}
	if len(m.Labels) > 0 {
		details = append(details, "labels "+strings.Join(m.Labels, ", "))
	}
	if m.Address != "" {
		details = append(details, m.Address)
	}
	return strings.Join(details, "; ")
}

func upgradeText(u memberdb.Upgrade) string {
	switch {
	case u.Failure != "":
		return fmt.Sprintf("Upgrade %d was stopped: %s", u.ID, u.Failure)
	case u.Running():
		return fmt.Sprintf("Upgrade %d is running: %s to go.", u.ID, units.Count(int64(u.Remaining), "crawler"))
	}
	return fmt.Sprintf("Upgrade %d is done.", u.ID)
}
