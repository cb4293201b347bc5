"""Whole processes that read a CSV file, cluster it at k=8 and write its rows."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from .workloads import blobs

OURS = """
import sys
from lloydkit.interfaces.cli import main
sys.stderr = open(sys.argv[2] + ".log", "w")
sys.argv = ["lloydkit", "fit", sys.argv[1], "-k", "8", "-o", sys.argv[2]]
main()
"""
SCRIPT = """
import sys, pandas, sklearn.cluster
table = pandas.read_csv(sys.argv[1])
table["cluster"] = sklearn.cluster.KMeans(8, random_state=0).fit_predict(table)
table.to_csv(sys.argv[2], index=False)
"""
# Linux's own count for a child starts at the size of its parent.
_PEAK = (
    "\nprint(*(n for n in open('/proc/self/status') if 'VmHWM' in n), file=open(sys.argv[3], 'w'))"
)


def write_table(folder, shape):
    rows, columns = map(int, shape.split("x"))
    path, header = folder / "table.csv", ",".join(f"x{j}" for j in range(columns))
    np.savetxt(
        path, blobs(rows, columns, 8, 1.0, np.float64), "%.5f", ",", header=header, comments=""
    )
    return path


def run(code, table):
    """Its seconds, and the most bytes that it held."""
    output, peak = table.with_name("out.csv"), table.with_name("peak")
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", code + _PEAK, table, output, peak], check=True)
    return time.perf_counter() - began, 1024 * int(peak.read_text().split()[1])


class CommandLine:
    params, param_names, timeout = ["1000000x10", "500x1536"], ["shape"], 300

    def setup(self, shape):
        self.folder = tempfile.TemporaryDirectory()
        self.table = write_table(Path(self.folder.name), shape)
        run(OURS, self.table)

    def teardown(self, shape):
        self.folder.cleanup()

    def track_seconds(self, shape):
        return run(OURS, self.table)[0]

    def track_peak_bytes(self, shape):
        return run(OURS, self.table)[1]
