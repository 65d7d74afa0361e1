"""The command line."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path

from .. import __version__
from .._errors import WgpoolError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="wgpool", description="Window operations on numpy arrays, on any GPU.")
    parser.add_argument("--version", action="version", version=f"wgpool {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    commands.add_parser("info", help="list the adapters, and the default one's features and limits")

    demo = commands.add_parser("demo", help="pool a photograph, find spots with a fused job, and save a picture")
    demo.add_argument("image", nargs="?", type=Path, metavar="IMAGE", help="for both; by default two of NASA's")
    demo.add_argument("--output", "-o", type=Path, default=Path("wgpool-demo.png"), help="default: %(default)s")

    bench = commands.add_parser("bench", help="time the workloads beside the memory floor and the installed peers")
    bench.add_argument("names", nargs="*", metavar="NAME", help="rows, or groups such as pooling; by default all")
    bench.add_argument("--json", type=Path, metavar="PATH", help="also write the results here")
    sweep = "time N random calls instead (120); the name ndimage or objects says of which kind"
    bench.add_argument("--sweep", nargs="?", type=int, const=120, metavar="N", help=sweep)
    bench.add_argument("--seed", type=int, default=0, help="of the sweep")
    bench.add_argument("--no-peers", action="store_true", help="time wgpool alone")

    fuzz = commands.add_parser("fuzz", help="test this GPU and driver against the reference, with random calls")
    fuzz.add_argument("--seconds", type=float, default=60, help="default: %(default)s")
    fuzz.add_argument("--seed", type=int, help="by default a random one, which is printed")

    for command in demo, bench, fuzz:
        command.add_argument("--adapter", help='the number that info gives an adapter, or part of its name: "NVIDIA"')
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    try:
        return int(importlib.import_module(f"{__package__}.{options.command}").main(options))
    except (WgpoolError, ModuleNotFoundError, OSError, ValueError) as error:
        print(f"wgpool {options.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
