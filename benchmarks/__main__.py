"""Run the named cases, or all of them, and print a table. The exit status is 1 if a target is missed."""

import argparse
import os
import pkgutil
import platform
import sys
import warnings
from importlib import import_module
from pathlib import Path

from benchmarks import cases
from benchmarks.harness import Skip
from fewer.kernels.pool import thread_count

CASES = [module.name.replace("_", "-") for module in pkgutil.iter_modules(cases.__path__)]


def cpu_name():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    flags = fields.get("flags", "").split()
    vectors = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else platform.machine()
    return f"{fields.get('model name', platform.processor())} ({vectors})"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--only", default="", help="run only the lines whose name holds this text")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}. Choose from {', '.join(CASES)}.")
    os.environ["FEWER_BENCH_ONLY"] = arguments.only
    warnings.filterwarnings("ignore", module="sklearn")  # the peers warn of their own deprecations

    print(f"{cpu_name()}, {thread_count()} threads. Seconds, unless a line says otherwise.\n")
    print("| Case | fewer | Against | Theirs | Ratio | Target | Quality | Met |\n" + "|---" * 8 + "|")
    missed = False
    for case in arguments.cases or CASES:
        try:
            for line in import_module(f"benchmarks.cases.{case.replace('-', '_')}").run():
                missed |= not line.passes
                print(
                    f"| {line.name} | {line.seconds:.3g} | {line.peer} | {line.peer_seconds:.3g} "
                    f"| {line.peer_seconds / line.seconds:.1f} | {line.target:g} | {line.quality} "
                    f"| {'yes' if line.passes else 'NO'} |",
                    flush=True,
                )
        except Skip as reason:
            print(f"{case} skipped: {reason}", file=sys.stderr)
    return int(missed)


sys.exit(main())
