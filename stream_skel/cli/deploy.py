"""`stream-skel deploy`: give a service a new model, or roll it back to a backup."""

from argparse import ArgumentParser, Namespace

from stream_skel.cli import operator
from stream_skel.cli.display import note
from stream_skel.cli.kafka_options import add_service_arguments
from stream_skel.errors import SkelError


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "The service goes on running. Open alerts are resolved, and open again if the new model "
        "finds the trouble too."
    )
    add = parser.add_argument
    add("file", metavar="MODEL", help="a new bootstrap, or a backup from `export`")
    add("--model", help="the served model file; or give --brokers and --topic")
    add(
        "--forget-faults",
        action="store_true",
        help="take the file as it is, without the service's named faults and past alerts",
    )
    add("--who", metavar="NAME", help="record this name, not your login")
    add_service_arguments(parser)
    parser.set_defaults(output=None)


def run(args: Namespace) -> None:
    from stream_skel.pipeline.commands import ListFaults
    from stream_skel.service import deploying
    from stream_skel.service.local import journal

    if args.model and not journal.exists(args.model):
        raise SkelError(
            f"No service has run on {args.model}. Check --model. To keep a file's named faults in "
            "a new model, give it to `bootstrap --inherit`."
        )
    command = deploying.command(args.file, inherit=not args.forget_faults)
    with operator.target(args) as send:
        resolved = sum(event.kind == "resolved" for event in send(command).events)
        faults = ", ".join(str(fault.name) for fault in send(ListFaults()).faults) or "none"
    note(f"Deployed {args.file} as model {command.digest}. Named faults: {faults}.")
    note(f"Open alerts resolved: {resolved:,}.")
