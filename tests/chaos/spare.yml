# A sixth server for the chaos tests, which becomes the replica in a failover.
services:
  node6:
    image: ${REDLOCK_IMAGE}
    command: ["redis-server", "--save", "", "--appendonly", "no", "--protected-mode", "no"]
    ports: ["127.0.0.1:${REDLOCK_PORT_PREFIX}6:6379"]
