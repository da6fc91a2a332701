// The franz-go peer. The arguments are described in xtask/src/bench/mod.rs.
package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

var (
	mode, brokers, topic, codec = os.Args[1], os.Args[2], os.Args[3], os.Args[7]
	records                     = must(strconv.Atoi(os.Args[5]))
	size                        = must(strconv.Atoi(os.Args[6]))
	tuned                       = os.Args[8] == "tuned"
	corpus                      = must(os.ReadFile(os.Args[9]))
	stamped                     = len(os.Args) > 10 && os.Args[10] == "stamped"
	tasks, pace                 = shape("TASKS", "1"), shape("PACE", "10000")
	topics                      = []string{topic}
	headers                     []string
	keys                        []byte
	ctx                         = context.Background()
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func shape(name, unset string) int {
	return must(strconv.Atoi(cmp.Or(os.Getenv("BENCH_"+name), unset)))
}

func configure(options ...kgo.Opt) []kgo.Opt {
	if file := os.Getenv("BENCH_CA"); file != "" {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(must(os.ReadFile(file)))
		options = append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: roots}), kgo.SASL(plain.Auth{User: "bench", Pass: "bench"}.AsMechanism()))
	}
	return append(options, kgo.SeedBrokers(brokers))
}

func produce() {
	compression := map[string]kgo.CompressionCodec{"none": kgo.NoCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression()}[codec]
	options := configure(kgo.ProducerBatchCompression(compression))
	if tuned && mode == "ping" {
		options = append(options, kgo.ProducerLinger(0))
	} else if tuned {
		options = append(options, kgo.ProducerLinger(10*time.Millisecond), kgo.MaxBufferedRecords((32<<20)/(size+50)))
	}
	each, _ := strconv.Atoi(strings.TrimPrefix(mode, "transact-"))
	if each > 0 {
		options = append(options, kgo.TransactionalID(strconv.FormatInt(time.Now().UnixNano(), 10)))
	}
	if each > 0 && tuned {
		options = append(options, kgo.ConcurrentTransactionsBackoff(time.Millisecond))
	}
	client := must(kgo.NewClient(options...))
	defer client.Close()
	var senders sync.WaitGroup
	for task := range tasks {
		senders.Go(func() { send(client, task*records/tasks, (task+1)*records/tasks, each) })
	}
	senders.Wait()
	must(0, client.Flush(ctx))
}

func send(client *kgo.Client, first, end, each int) {
	done := func(_ *kgo.Record, err error) { must(0, err) }
	start := time.Now()
	for i := first; i < end; i++ {
		if mode == "paced" && i%max(pace/1000, 1) == 0 {
			time.Sleep(time.Until(start.Add(time.Duration(i*1000/pace) * time.Millisecond)))
		}
		record := &kgo.Record{Topic: topics[i%len(topics)], Key: keys[i%65536*10:][:10], Value: corpus[i*size%(len(corpus)-size):][:size]}
		if len(headers) > 0 {
			record.Headers = make([]kgo.RecordHeader, len(headers))
			for index, name := range headers {
				record.Headers[index] = kgo.RecordHeader{Key: name, Value: record.Key}
			}
		}
		if stamped {
			record.Value = append(strconv.AppendInt(nil, time.Now().UnixMicro(), 10), record.Value[16:]...)
		}
		if each > 0 && i%each == 0 {
			must(0, client.BeginTransaction())
		}
		if mode == "ping" {
			must(client.ProduceSync(ctx, record).First())
		} else {
			client.Produce(ctx, record, done)
		}
		if each > 0 && (i+1)%each == 0 {
			must(0, client.Flush(ctx))
			must(0, client.EndTransaction(ctx, kgo.TryCommit))
		}
	}
}

func consume() {
	client := must(kgo.NewClient(configure(kgo.ConsumeTopics(topics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...))
	seen, bytes := 0, 0
	for seen < records {
		fetches := client.PollFetches(ctx)
		must(0, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			seen++
			bytes += len(r.Key) + len(r.Value)
			for _, header := range r.Headers {
				bytes += len(header.Value)
			}
		})
	}
	if bytes != records*(size+10+10*len(headers)) {
		panic("wrong bytes")
	}
}

func cpu() float64 {
	var u syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return float64(u.Utime.Nano()+u.Stime.Nano()) / 1e9
}

func main() {
	for i := range 65536 {
		keys = fmt.Appendf(keys, "user-%05d", i)
	}
	for index := 1; index < shape("TOPICS", "1"); index++ {
		topics = append(topics, fmt.Sprintf("%s-%d", topic, index))
	}
	for index := range shape("HEADERS", "0") {
		headers = append(headers, fmt.Sprintf("header-%d", index))
	}
	pass := produce
	if mode == "consume" {
		pass = consume
	}
	pass()
	start, before := time.Now(), cpu()
	pass()
	fmt.Println(time.Since(start).Seconds(), cpu()-before)
}
