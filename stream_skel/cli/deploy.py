"""`stream-skel deploy`: give a service a new model, or roll it back to a backup."""

from argparse import ArgumentParser, Namespace

from stream_skel.cli.display import note
from stream_skel.cli.kafka_options import add_service_arguments, open_service
from stream_skel.errors import SkelError


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "The workers go on running. Open alerts are resolved, and open again if the new model "
        "finds the trouble too."
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a new bootstrap, or a backup from `export`")
    add(
        "--forget-faults",
        action="store_true",
        help="take the file as it is, without the service's named faults and past alerts",
    )
    add("--who", metavar="NAME", help="record this name, not your login")
    add_service_arguments(parser, required=True)


def run(args: Namespace) -> None:
    from stream_skel.kafka import deploying
    from stream_skel.kafka.seeds import digest_of
    from stream_skel.pipeline.monitor import Monitor

    model, digest = Monitor.load(args.model), digest_of(args.model)
    with open_service(args) as service:
        if not args.forget_faults:
            deploying.keep_what_was_taught(service, model)
        result = service.send(deploying.command(model, digest, args.who), args.timeout)
    if result.error is not None:
        raise SkelError(result.error)
    faults = ", ".join(str(fault.name) for fault in model.faults) or "none"
    resolved = sum(event.kind == "resolved" for event in result.events)
    note(f"Deployed {args.model} as model {digest}. Named faults: {faults}.")
    note(f"Open alerts resolved: {resolved:,}.")
