"""Tries a redis-py lock, prints whether that worked, and holds it until the input ends."""

import sys

import redis


def main(name: str, address: str) -> None:
    lock = redis.Redis.from_url(f"redis://{address}").lock(name, timeout=600)
    if not lock.acquire(blocking=False):
        print("refused")
        return
    print("locked", flush=True)
    sys.stdin.read()
    lock.release()


main(*sys.argv[1:])
