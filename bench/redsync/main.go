// Command redsync runs one round of the benchmark's workload through go-redsync/redsync on the
// nodes named by its arguments. It prints the median and 99th percentile of the acquire latency
// in microseconds, the cycles per second, and the CPU microseconds per cycle.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis"
	goredispool "github.com/go-redsync/redsync/v4/redis/goredis/v9"
	rueidispool "github.com/go-redsync/redsync/v4/redis/rueidis"
	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidiscompat"
)

var (
	callers        = flag.Int("callers", 1, "concurrent callers")
	warmUp         = flag.Duration("warm-up", 0, "time before measuring")
	length         = flag.Duration("length", time.Second, "time to measure")
	useRueidis     = flag.Bool("rueidis", false, "use the rueidis driver instead of go-redis")
	alwaysPipeline = flag.Bool("always-pipeline", false, "give rueidis one pipelined connection per node")
	failFast       = flag.Bool("fail-fast", false, "return at the quorum")
	threads        = flag.Int("threads", 0, "GOMAXPROCS, or 0 for its default")
)

// With fail-fast, go-redis logs every straggler that redsync cancels.
type silentLogger struct{}

func (silentLogger) Printf(context.Context, string, ...any) {}

func connect(address string) redis.Pool {
	if !*useRueidis {
		return goredispool.NewPool(goredis.NewClient(&goredis.Options{Addr: address}))
	}
	options := rueidis.ClientOption{InitAddress: []string{address}, DisableCache: true}
	if *alwaysPipeline {
		options.AlwaysPipelining = true
		options.PipelineMultiplex = -1
	}
	client, err := rueidis.NewClient(options)
	if err != nil {
		log.Fatal(err)
	}
	return rueidispool.NewPool(rueidiscompat.NewAdapter(client))
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// cycle acquires and releases one lock, and returns how long acquiring took.
func cycle(locks *redsync.Redsync, name string) time.Duration {
	asked := time.Now()
	mutex := locks.NewMutex(name, redsync.WithFailFast(*failFast))
	if err := mutex.Lock(); err != nil {
		log.Fatal(err)
	}
	latency := time.Since(asked)
	// With fail-fast a release can overtake its own acquire on a straggler, and then be reported
	// as failed. Such cycles count, in redsync's favour.
	if released, err := mutex.Unlock(); !released && !*failFast {
		log.Fatal("a release failed: ", err)
	}
	return latency
}

func microseconds(length time.Duration) float64 {
	return float64(length) / float64(time.Microsecond)
}

func main() {
	flag.Parse()
	runtime.GOMAXPROCS(*threads)
	goredis.SetLogger(silentLogger{})
	var pools []redis.Pool
	for _, address := range flag.Args() {
		pools = append(pools, connect(address))
	}
	locks := redsync.New(pools...)

	prefix := "go:" + strconv.Itoa(os.Getpid()) + ":"
	var names atomic.Int64
	var measuring, over atomic.Bool
	var running sync.WaitGroup
	latencies := make([][]time.Duration, *callers)
	for caller := range latencies {
		running.Go(func() {
			for !over.Load() {
				latency := cycle(locks, prefix+strconv.FormatInt(names.Add(1), 10))
				if measuring.Load() {
					latencies[caller] = append(latencies[caller], latency)
				}
			}
		})
	}

	time.Sleep(*warmUp)
	start, startCPU := time.Now(), processCPU()
	measuring.Store(true)
	time.Sleep(*length)
	measuring.Store(false)
	elapsed, cpu := time.Since(start), processCPU()-startCPU
	over.Store(true)
	running.Wait()

	all := slices.Concat(latencies...)
	if len(all) == 0 {
		log.Fatal("no cycle finished within the round")
	}
	slices.Sort(all)
	cycles := float64(len(all))
	fmt.Println(microseconds(all[len(all)/2]), microseconds(all[len(all)*99/100]),
		cycles/elapsed.Seconds(), microseconds(cpu)/cycles)
}
