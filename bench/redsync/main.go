// Command redsync runs one round of the benchmark's workload through go-redsync/redsync on the
// nodes named by its arguments. It prints a line once it has connected, one with its CPU seconds,
// and one for each caller: its cycles, and then its latencies in nanoseconds.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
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
	clients        = flag.Int("clients", 1, "clients, each with its own connections")
	callers        = flag.Int("callers", 1, "concurrent callers on each client")
	cluster        = flag.Bool("cluster", false, "the one node is of a Redis Cluster")
	nameCount      = flag.Int("names", 0, "how many names to draw from, or 0 for a new one each cycle")
	localMutex     = flag.Bool("local-mutex", false, "let one caller of a client at a time ask for a name")
	nameSize       = flag.Int("name-size", 0, "the least length of a name")
	hold           = flag.Duration("hold", 0, "time to hold the lock")
	rest           = flag.Duration("rest", 0, "time between a caller's cycles")
	try            = flag.String("try", "", "only try this lock, print whether that worked, and hold it until the input ends")
	retryDelay     = flag.Duration("retry-delay", 0, "mean time between tries, or 0 for the default")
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
	if !*useRueidis && *cluster {
		return goredispool.NewPool(goredis.NewClusterClient(&goredis.ClusterOptions{Addrs: []string{address}}))
	}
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

// pause sleeps in the kernel, because Go's own timers can be a millisecond late.
func pause(length time.Duration) {
	for left := syscall.NsecToTimespec(int64(length)); length > 0 && syscall.Nanosleep(&left, &left) != nil; {
	}
}

func mutexOptions() []redsync.Option {
	options := []redsync.Option{redsync.WithFailFast(*failFast), redsync.WithTries(math.MaxInt32)}
	if *retryDelay != 0 {
		jittered := func(int) time.Duration { return rand.N(2 * *retryDelay) }
		options = append(options, redsync.WithRetryDelayFunc(jittered))
	}
	return options
}

// cycle acquires, holds and releases one lock, and returns when it was granted.
func cycle(locks *redsync.Redsync, name string, local *sync.Mutex, options []redsync.Option) time.Time {
	if local != nil {
		local.Lock()
	}
	mutex := locks.NewMutex(name, options...)
	if err := mutex.Lock(); err != nil {
		log.Fatal(err)
	}
	granted := time.Now()
	pause(*hold)
	// With fail-fast a release can overtake its own acquire on a straggler, and then be reported
	// as failed. Such cycles count, in redsync's favour.
	if released, err := mutex.Unlock(); !released && !*failFast && *nameCount == 0 {
		log.Fatal("a release failed: ", err)
	}
	if local != nil {
		local.Unlock()
	}
	pause(*rest)
	return granted
}

func newClient() *redsync.Redsync {
	var pools []redis.Pool
	for _, address := range flag.Args() {
		pools = append(pools, connect(address))
	}
	return redsync.New(pools...)
}

// tryAndHold is for the test that redsync and redlock exclude each other.
func tryAndHold(name string) {
	mutex := newClient().NewMutex(name, redsync.WithExpiry(10*time.Minute))
	if mutex.TryLock() != nil {
		fmt.Println("refused")
		return
	}
	fmt.Println("locked")
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		log.Fatal(err)
	}
	if _, err := mutex.Unlock(); err != nil {
		log.Fatal(err)
	}
}

type tally struct {
	cycles    int
	latencies []time.Duration
}

func main() {
	flag.Parse()
	runtime.GOMAXPROCS(*threads)
	goredis.SetLogger(silentLogger{})
	if *try != "" {
		tryAndHold(*try)
		return
	}
	prefix := fmt.Sprintf("%08x:", rand.Uint32())
	prefix += strings.Repeat("x", max(0, *nameSize-len(prefix)))
	var all []*redsync.Redsync
	for client := range *clients {
		all = append(all, newClient())
		cycle(all[client], prefix+"first"+strconv.Itoa(client), nil, nil)
	}
	fmt.Println("connected")

	from := time.Now().Add(*warmUp)
	until := from.Add(*length)
	options := mutexOptions()
	var names atomic.Int64
	locals := make([]sync.Mutex, *clients**nameCount)
	var running sync.WaitGroup
	tallies := make([]tally, *clients**callers)
	for caller := range tallies {
		running.Go(func() {
			own := &tallies[caller]
			for asked := time.Now(); asked.Before(until); asked = time.Now() {
				client, number := caller / *callers, int(names.Add(1))
				var local *sync.Mutex
				if *nameCount != 0 {
					number = rand.N(*nameCount)
				}
				if *localMutex {
					local = &locals[client**nameCount+number]
				}
				granted := cycle(all[client], prefix+strconv.Itoa(number), local, options)
				if granted.After(from) {
					own.latencies = append(own.latencies, granted.Sub(asked))
				}
				if granted.After(from) && granted.Before(until) {
					own.cycles++
				}
			}
		})
	}

	time.Sleep(time.Until(from))
	cpu := processCPU()
	time.Sleep(time.Until(until))
	cpu = processCPU() - cpu
	running.Wait()

	out := bufio.NewWriter(os.Stdout)
	fmt.Fprintln(out, cpu.Seconds())
	for _, each := range tallies {
		fmt.Fprint(out, each.cycles)
		for _, latency := range each.latencies {
			fmt.Fprint(out, " ", int64(latency))
		}
		fmt.Fprintln(out)
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}
