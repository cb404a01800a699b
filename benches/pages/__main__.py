import sys

from benches.harness.runner import main
from benches.pages import suite

cases = {"opensearch": suite.opensearch, "mongodb": suite.mongodb}
sys.exit(main("benches/pages/run", {"pages": cases}))
