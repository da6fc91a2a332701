// franz-go as a member of a group. The arguments are described in xtask/src/members.rs.
package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	options := []kgo.Opt{kgo.SeedBrokers(strings.Split(os.Args[1], ",")...), kgo.ConsumeTopics(os.Args[2]), kgo.ConsumerGroup(os.Args[3]), kgo.FetchIsolationLevel(kgo.ReadCommitted())}
	choices := map[string]kgo.Opt{
		"range":              kgo.Balancers(kgo.RangeBalancer()),
		"roundrobin":         kgo.Balancers(kgo.RoundRobinBalancer()),
		"sticky":             kgo.Balancers(kgo.StickyBalancer()),
		"cooperative-sticky": kgo.Balancers(kgo.CooperativeStickyBalancer()),
		"consumer":           kgo.ServerSideBalancer(),
	}
	if choice, ok := choices[os.Args[4]]; ok {
		options = append(options, choice)
	}
	fmt.Println("start")
	client, err := kgo.NewClient(options...)
	if err != nil {
		panic(err)
	}
	defer client.Close()
	out := bufio.NewWriter(os.Stdout)
	for ctx.Err() == nil {
		client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { fmt.Fprintln(out, r.Partition, r.Offset) })
		out.Flush()
	}
}
