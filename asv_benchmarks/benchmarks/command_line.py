"""Whole processes that read a CSV file, cluster it at k=8 and write its rows."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from .workloads import blobs

OURS = """
from lloydkit.interfaces.cli import main
sys.stderr = open(output + ".log", "w")
sys.argv = ["lloydkit", "fit", table, "-k", "8", "-o", output]
main()
"""
SCRIPT = """
import pandas, sklearn.cluster
frame = pandas.read_csv(table)
frame["cluster"] = sklearn.cluster.KMeans(8, random_state=0).fit_predict(frame)
frame.to_csv(output, index=False)
"""
# The process reports its own peak, as Linux's count for a child starts at the size of the parent.
_PROGRAM = """
import pathlib, sys
table, output, status = sys.argv[1:]
{}
pathlib.Path(status).write_text(pathlib.Path("/proc/self/status").read_text())
"""


def write_table(folder, shape):
    rows, columns = map(int, shape.split("x"))
    path, header = folder / "table.csv", ",".join(f"x{j}" for j in range(columns))
    np.savetxt(
        path, blobs(rows, columns, 8, 1.0, np.float64), "%.5f", ",", header=header, comments=""
    )
    return path


def run(code, table):
    """Its seconds, and the most bytes that it held."""
    output, status = table.with_name("out.csv"), table.with_name("status")
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", _PROGRAM.format(code), table, output, status], check=True)
    seconds = time.perf_counter() - began
    return seconds, 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])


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
