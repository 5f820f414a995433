"""`stream-skel deploy`: give a service a new model, or roll it back to a backup."""

from argparse import Namespace

from stream_skel.cli import operator
from stream_skel.cli.display import note
from stream_skel.errors import SkelError
from stream_skel.pipeline.commands import ListFaults
from stream_skel.service import deploying
from stream_skel.service.local import journal


def run(args: Namespace) -> None:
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
