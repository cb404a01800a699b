import sys

from benches.cluster import key_cost, speed
from benches.harness.runner import main

sys.exit(main("benches/cluster/run", {"speed": speed.CASES, "cost": {"key-cost": key_cost.run}}))
