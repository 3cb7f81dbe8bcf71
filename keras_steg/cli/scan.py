"""keras-steg scan"""

import argparse
import signal
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from keras_steg.cli.shared_options import add_input_options, add_scheduler_option
from keras_steg.cli.terminal import progress_bar

HELP = "give a verdict on each call in captures, bitstreams and audio files"
_UNREAD, _FINDING = 1, 3
_LONG_SCAN_BYTES, _LONG_SCAN_FILES = 2_000_000, 100


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="files, folders, or - for a live capture on standard input")
    add("--preset", action="append", help="a name or folder, in place of the default for its codec; may be repeated")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--jsonl", action="store_true", help="print a JSON object for each stream")
    form.add_argument("--csv", action="store_true", help="print a CSV row for each stream")
    add("--report", type=Path, metavar="FILE.html", help="also write a self-contained page")
    add("--save", type=Path, metavar="DIR", help="write each flagged stream's payload there")
    add("--fail-on-stego", action="store_true", help="exit with 3 if anything is flagged")
    add_input_options(parser)
    add("--server", metavar="URL", help="have TensorFlow Serving score: http://HOST:8501 or grpc://HOST:8500")
    add("--timeout", type=float, default=60.0, metavar="SECONDS", help="for each request to the server")
    add_scheduler_option(parser)


@contextmanager
def _stopping_on_interrupt(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C ends reading, so that what is known gets printed. A second one ends the program."""

    def interrupted(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, interrupted)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def run(args: argparse.Namespace) -> int:
    from keras_steg.cli.cluster import scan_on_cluster
    from keras_steg.outputs.printers import Csv, JsonLines, Table
    from keras_steg.outputs.report import Entry, Report
    from keras_steg.outputs.saving import Saver
    from keras_steg.scanning.inputs import STANDARD_INPUT, Reader, expand
    from keras_steg.scanning.scanner import Scanner
    from keras_steg.serving.client import Server

    paths = list(expand(args.paths))
    files = [Path(path) for path in paths if isinstance(path, str) and Path(path).is_file()]
    total, counts = sum(file.stat().st_size for file in files), Counter[str]()
    if args.report and args.report.suffix.lower() not in (".html", ".htm"):
        raise argparse.ArgumentError(None, f"--report takes a name that ends in .html, not {args.report}")
    if args.scheduler and (args.save or args.server or args.join or STANDARD_INPUT in paths):
        raise argparse.ArgumentError(None, "--scheduler can't be combined with --save, --server, --join or -")
    remote = Server(args.server, args.timeout).scoring if args.server else None
    with ExitStack() as stack:
        saver = stack.enter_context(Saver(args.save)) if args.save else None
        scanner = Scanner(args.preset, remote, saver.keep if saver else None)
        report = Report() if args.report else None
        long = STANDARD_INPUT not in paths and (total > _LONG_SCAN_BYTES or len(files) > _LONG_SCAN_FILES)
        update = stack.enter_context(progress_bar("Scanning", long))
        reader = Reader(dict(args.payload_type), args.join, lambda done: update(done, total))
        stack.enter_context(_stopping_on_interrupt(reader.stop))
        printer = JsonLines() if args.jsonl else Csv() if args.csv else Table()
        if args.scheduler:
            entries = scan_on_cluster(args.scheduler, paths, args.preset or [], reader, bool(report))
        else:
            results = scanner.results(reader.inputs(paths))
            entries = (Entry.of(saver.settle(result) if saver else result, bool(report)) for result in results)
        for entry in entries:
            if entry.record["event"] == "result":
                counts[entry.record["verdict"]] += 1
                if report:
                    report.add(entry)
            printer.add(entry.record)
        printer.finish(counts)
    if report:
        report.write(args.report, files)
    return _FINDING if args.fail_on_stego and counts["stego"] else _UNREAD if counts["error"] else 0
