"""`stream-skel report`: a model as one web page."""

from argparse import ArgumentParser, Namespace
from itertools import islice
from pathlib import Path

from stream_skel.cli.display import note, progress
from stream_skel.cli.readings import check_outputs, source_name
from stream_skel.errors import SkelError

_DRAWN = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file")
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE.html", help="the page to write"
    )
    parser.add_argument(
        "--source",
        action="append",
        type=source_name,
        metavar="NAME",
        help=f"draw this source; repeat for more (default: the {_DRAWN} that most need attention)",
    )


def run(args: Namespace) -> None:
    from stream_skel.pipeline.pipeline import Pipeline

    check_outputs([args.model], [args.output])
    pipeline = Pipeline.load(args.model)
    models = {status.name: status for status in pipeline.status() if status.model is not None}
    if not models:
        raise SkelError(
            f"{args.model} has nothing to draw: its sources are warming up. Run more readings."
        )
    for name in args.source or ():
        if None in models:
            raise SkelError(f"{args.model} has no sources, as it had no --by. Leave out --source.")
        if name not in models:
            known = ", ".join(map(repr, islice(models, 10)))
            raise SkelError(f"No source {name!r} has a model. Choose one such as {known}.")

    title = Path(args.model).name
    with progress("Drawing"):
        from stream_skel.monitoring.report import page

        chosen = [models[name] for name in dict.fromkeys(args.source or models)]
        html = page(title, chosen, pipeline.settings.rates, len(chosen) if args.source else _DRAWN)
    Path(args.output).write_bytes(html)
    note(f"Wrote {args.output}.")
