"""`python -m tests.benchmarks [name ...]` runs the named benchmarks, or all of them."""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path

NAMES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))

parser = argparse.ArgumentParser(description="Prints each figure beside its target.")
parser.add_argument("names", nargs="*", metavar="name", help=", ".join(NAMES))
names = parser.parse_args().names or NAMES
if unknown := set(names) - set(NAMES):
    parser.error(f"no benchmark is called {unknown.pop()!r}. Choose among {', '.join(NAMES)}.")

print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for name in names:
    print(f"\n## {name}\n", flush=True)
    import_module(f"tests.benchmarks.bench_{name}").main()
