# Five independent Redis masters to develop against, on 127.0.0.1:7001 to 7005:
#
#   docker compose up
#
# With --profile sentinel or --profile cluster, also one of these:
#
#   redis+sentinel://127.0.0.1:7014,127.0.0.1:7015,127.0.0.1:7016/locks
#   127.0.0.1:7021,127.0.0.1:7022,127.0.0.1:7023
#
# They keep nothing on disk, and locks are granted within 15 seconds of their first use.
# ./dev up runs them on an image of this machine's Redis, and needs no registry.

x-node: &node
  image: ${REDLOCK_IMAGE:-redis:7}
  command: ["redis-server", "--save", "", "--appendonly", "no", "--protected-mode", "no"]
  healthcheck:
    test: ["CMD", "redis-cli", "-e", "ping"]
    interval: 2s
    timeout: 2s
    retries: 5

# Sentinels and cluster nodes send clients to the addresses that they know each other by. So they
# share the host's network, and listen only on its loopback address.
x-on-host: &on-host
  image: ${REDLOCK_IMAGE:-redis:7}
  network_mode: host
  stop_grace_period: 1s

x-watched: &watched
  <<: *on-host
  profiles: [sentinel]
  entrypoint:
    - sh
    - -c
    - exec redis-server --bind 127.0.0.1 --save "" --port "$$@"
    - redis-server

x-sentinel: &sentinel
  <<: *on-host
  profiles: [sentinel]
  depends_on: [master, replica1, replica2]
  entrypoint:
    - sh
    - -c
    - |
      [ -f sentinel.conf ] || printf '%s\n' >sentinel.conf \
        'sentinel monitor locks 127.0.0.1 7011 2' \
        'sentinel down-after-milliseconds locks 5000' \
        'sentinel failover-timeout locks 10000'
      exec redis-sentinel sentinel.conf --bind 127.0.0.1 --port "$$1"
    - redis-sentinel

x-shard: &shard
  <<: *on-host
  profiles: [cluster]
  entrypoint:
    - sh
    - -c
    - exec redis-server --bind 127.0.0.1 --save "" --cluster-enabled yes --cluster-node-timeout 5000 --port "$$1"
    - redis-server

services:
  node1:
    <<: *node
    ports: ["127.0.0.1:${REDLOCK_PORT_PREFIX:-700}1:6379"]
  node2:
    <<: *node
    ports: ["127.0.0.1:${REDLOCK_PORT_PREFIX:-700}2:6379"]
  node3:
    <<: *node
    ports: ["127.0.0.1:${REDLOCK_PORT_PREFIX:-700}3:6379"]
  node4:
    <<: *node
    ports: ["127.0.0.1:${REDLOCK_PORT_PREFIX:-700}4:6379"]
  node5:
    <<: *node
    ports: ["127.0.0.1:${REDLOCK_PORT_PREFIX:-700}5:6379"]

  master: {<<: *watched, command: ["7011"]}
  replica1: {<<: *watched, command: ["7012", "--replicaof", "127.0.0.1", "7011"]}
  replica2: {<<: *watched, command: ["7013", "--replicaof", "127.0.0.1", "7011"]}
  sentinel1: {<<: *sentinel, command: ["7014"]}
  sentinel2: {<<: *sentinel, command: ["7015"]}
  sentinel3: {<<: *sentinel, command: ["7016"]}

  cluster1: {<<: *shard, command: ["7021"]}
  cluster2: {<<: *shard, command: ["7022"]}
  cluster3: {<<: *shard, command: ["7023"]}
  cluster4: {<<: *shard, command: ["7024"]}
  cluster5: {<<: *shard, command: ["7025"]}
  cluster6: {<<: *shard, command: ["7026"]}
  create-cluster:
    <<: *shard
    depends_on: [cluster1, cluster2, cluster3, cluster4, cluster5, cluster6]
    restart: on-failure # Until all six answer.
    entrypoint:
      - sh
      - -c
      - |
        case $$(redis-cli -p 7021 cluster nodes) in *slave*) exit ;; esac
        exec redis-cli --cluster-yes --cluster-replicas 1 --cluster create \
          127.0.0.1:7021 127.0.0.1:7022 127.0.0.1:7023 127.0.0.1:7024 127.0.0.1:7025 127.0.0.1:7026
