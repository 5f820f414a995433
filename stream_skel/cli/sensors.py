"""`stream-skel sensors`: see and set what the engineer knows of each sensor."""

from argparse import Namespace

from stream_skel.cli import operator
from stream_skel.cli.display import print_list
from stream_skel.errors import SkelError
from stream_skel.pipeline.commands import Configure, ShowSettings


def run(args: Namespace) -> None:
    if args.action == "list":
        known = operator.settings_of(operator.send(args, ShowSettings()))
        sensors = [
            {"sensor": name, "input": name in known.inputs}
            | {"direction": known.direction.get(name, "both")}
            | dict(zip(("low", "high"), known.limits.get(name, (None, None)), strict=True))
            for name in known.sensors
        ]
        print_list(sensors, args.json, "The model has text features only.")
    elif args.inputs or args.not_inputs or args.direction or args.limits:
        inputs = dict.fromkeys(args.inputs, True) | dict.fromkeys(args.not_inputs, False)
        change = Configure(inputs, dict(args.direction), dict(args.limits), source=args.source)
        operator.report(args, operator.send(args, change).events)
    else:
        raise SkelError("There is nothing to set. Give --limits, --direction or --inputs.")
