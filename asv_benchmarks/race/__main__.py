"""Races lloydkit against its peers and prints a table: python -m asv_benchmarks.race --help."""

import argparse
import json
import math
import os
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

from ..benchmarks.workloads import workload
from .contests import CONTESTS

# Holds every library to AVX2, as on most laptops.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+f16c,+lzcnt,+popcnt,+sse4.2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def environment(library, avx2):
    """Each peer gets its best BLAS kernels. That of faiss does not recognise recent CPUs."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    cpu = Path("/proc/cpuinfo")
    if library == "faiss" and cpu.exists() and "avx512f" in cpu.read_text():
        env["OPENBLAS_CORETYPE"] = "SkylakeX"
    return env | AVX2 if avx2 else env


def enter(options, contest, label, library, give_up_above=math.inf, target=0.0):
    uses_ours = library in ("ours", "plain Numba") or library.startswith("lloydkit")
    command = [sys.executable if uses_ours else options.peers_python, "-m", f"{__package__}.runner"]
    command += [contest, label, library, str(give_up_above), str(target)]
    env = environment(library, options.avx2)
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        print(f"{library} did not run: {done.stderr.strip().splitlines()[-1:]}", file=sys.stderr)
        return None
    return json.loads(done.stdout.splitlines()[-1])


def race(options, name, label):
    workload(label)  # made here, as the peers' environment may lack what it needs
    peers, fastest = {}, math.inf
    for library in CONTESTS[name].peers:
        if result := enter(options, name, label, library, 1.3 * fastest):
            peers[library], fastest = result, min(fastest, result["seconds"])
    target = next(iter(peers.values()))["cost"] if peers else 0
    ours = enter(options, name, label, "ours", target=target) if peers else None
    return dict(contest=name, workload=label, ours=ours, peers=peers)


def table_row(result):
    ours, peers = result["ours"], result["peers"]
    ratio = min(peer["seconds"] for peer in peers.values()) / ours["seconds"]
    times = ", ".join(f"{library} {peer['seconds']:.3g}" for library, peer in peers.items())
    reference = next(iter(peers.values()))["cost"]
    cost = f"{ours['cost']:.6g} ({ours['cost'] / reference - 1:+.2%})" if reference else ""
    return (
        ratio,
        f"| {result['workload']} | {ours['seconds']:.3g} | {times} | {ratio:.1f}x | {cost} |",
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m asv_benchmarks.race", description=__doc__)
    parser.add_argument("contests", nargs="*", help=f"of: {', '.join(CONTESTS)}; all by default")
    parser.add_argument("--peers-python", default=sys.executable, help="the peers' interpreter")
    parser.add_argument("--workloads", nargs="+", help="such as pixels:64 or 50000x33f:17")
    parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")
    parser.add_argument("--json", type=Path, help="append each result, with its BLAS, to this file")
    options = parser.parse_args()
    for name in options.contests or CONTESTS:
        print(f"\n### {name}\n\n| Workload | lloydkit, s | Peers, s | Lead on the fastest", end="")
        print(" | Our cost (against the first peer's) |\n|---|---|---|---|---|")
        ratios = []
        for label in options.workloads or CONTESTS[name].workloads:
            result = race(options, name, label)
            if options.json:
                with options.json.open("a") as file:
                    print(json.dumps(result), file=file)
            if result["ours"]:
                ratio, row = table_row(result)
                ratios.append(ratio)
                print(row, flush=True)
        if len(ratios) > 1:
            print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
