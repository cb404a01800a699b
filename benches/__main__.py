import sys

from benches.harness.runner import Suites, main
from benches.suites import audit, compression, forms, growth, report, stamp

SUITES: Suites = {
    "stamp": stamp.CASES,
    "report": report.CASES,
    "audit": audit.CASES,
    "memory": {"spill": report.spill},
    "skew": report.SKEW_CASES,
    "formats": {"forms": forms.forms, "csv": stamp.csv},
    "compression": compression.CASES,
    "growth": {"commands": growth.growth},
}

sys.exit(main("benches/run", SUITES))
