import sys

from benches.cluster import key_cost, reading, speed
from benches.harness.runner import Suites, main

SUITES: Suites = {
    "speed": speed.CASES,
    "cost": {"key-cost": key_cost.run},
    "reading": reading.CASES,
}

sys.exit(main("benches/cluster/run", SUITES))
