import sys

from compare import library, python_package, shapes
from compare.cluster import copying, diff, key_cost, pages, reading, speed
from compare.cluster.server import with_servers
from compare.files import audit, compression, forms, growth, report, stamp
from compare.harness.runner import Suites, main

# The servers come last, so that they take no processor time from the cases that need none.
SUITES: Suites = {
    "stamp": stamp.CASES,
    "report": report.CASES,
    "audit": audit.CASES,
    "memory": {"spill": report.spill},
    "skew": report.SKEW_CASES,
    "formats": {"forms": forms.forms, "csv": stamp.csv},
    "compression": compression.CASES,
    "growth": {"commands": growth.growth},
    "library": library.CASES,
    "python": python_package.CASES,
    "shapes": shapes.CASES,
    "writing": with_servers(speed.CASES),
    "cost": with_servers({"key-cost": key_cost.run}),
    "reading": with_servers(reading.CASES),
    "comparing": with_servers(diff.CASES),
    "copying": with_servers(copying.CASES),
    "pages": with_servers(pages.CASES),
}

sys.exit(main(SUITES))
