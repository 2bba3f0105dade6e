# Five independent Redis masters to develop against, on 127.0.0.1:7001 to 7005:
#
#   docker compose up
#
# They keep nothing on disk. Like any new server, each votes 11 seconds after it starts.

x-node: &node
  image: ${REDLOCK_IMAGE:-redis:7}
  command: ["redis-server", "--save", "", "--appendonly", "no", "--protected-mode", "no"]
  healthcheck:
    test: ["CMD", "redis-cli", "-e", "ping"]
    interval: 2s
    timeout: 2s
    retries: 5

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
