"""`wgpool fuzz`."""

import argparse
import secrets
import sys


def main(options: argparse.Namespace) -> int:
    from ..testing._fuzz import Fuzzer

    if not 0 <= options.seconds < float("inf") or (options.seed or 0) < 0:
        raise ValueError("--seconds and --seed must be numbers that are not negative")
    seed = secrets.randbelow(1 << 31) if options.seed is None else options.seed
    fuzzer, live, shown = Fuzzer(options.adapter, seed), sys.stdout.isatty(), 0.0
    print(f"fuzzing {fuzzer.devices[0].adapter.summary} for {options.seconds:g} s with --seed {seed}", flush=True)

    def report(elapsed: float) -> None:
        nonlocal shown
        if elapsed - shown >= (0.5 if live else options.seconds / 10):
            shown, ran = elapsed, fuzzer.kernels().values()
            line = f"{elapsed:5.0f} s  {fuzzer.calls:7,} calls  {sum(map(bool, ran))} of {len(ran)} kernels"
            print(line, end="\r" if live else "\n", flush=True)

    failure = fuzzer.run(options.seconds, report)
    print(f"\n{'kernel':28}dispatches")
    for name, count in fuzzer.kernels().items():
        print(f"{name:28}{count:10,}")
    print(f"\nFAILED {failure}" if failure else f"\nok: {fuzzer.calls:,} calls agree with the reference")
    return int(failure is not None)
