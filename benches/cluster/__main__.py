import sys

from benches.cluster import suite
from benches.harness.runner import main

sys.exit(main("benches/cluster/run", {"cluster": {"cities": suite.cities, "orders": suite.orders}}))
