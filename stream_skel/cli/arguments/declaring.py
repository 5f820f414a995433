"""Options, their groups and a command's actions, and how they become a parser."""

import math
import os
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from stream_skel.errors import SkelError


@dataclass
class Option:
    flags: list[str]
    parsing: dict[str, Any]
    """As `add_argument` takes it."""

    @property
    def name(self) -> str:
        return self.flags[-1].lstrip("-").replace("-", "_")


@dataclass
class Group:
    """Options under one heading of the help. With no title, they stand among the command's own."""

    title: str | None
    parts: Sequence["Option | Group"]
    variables: bool = False
    """Whether STREAM_SKEL_SOME_OPTION may stand in for each `--some-option`."""


Parts = Sequence[Option | Group]


@dataclass
class Command:
    job: str
    parts: Parts = ()
    actions: dict[str, "Command"] = field(default_factory=dict)
    epilog: str | None = None
    runs: str = "operator:run"
    """A module of `cli`, and its function that takes the parsed arguments."""


def option(flags: str, metavar: str | None, help: str | None, **parsing: Any) -> Option:
    if parsing.get("default") not in (None, []):
        help = f"{help} (default: %(default)s)"
    return Option(flags.split(), {"metavar": metavar, "help": help} | parsing)


def switch(flags: str, help: str, **parsing: Any) -> Option:
    return Option(flags.split(), {"action": "store_true", "help": help} | parsing)


def repeated(flags: str, metavar: str, help: str, **parsing: Any) -> Option:
    return option(flags, metavar, f"{help} (may be repeated)", action=_Add, default=[], **parsing)


class _Add(Action):
    """Like `append`, but the flags replace a list from the environment."""

    def __call__(self, _: ArgumentParser, args: Namespace, word: Any, __: Any = None) -> None:
        given = getattr(args, self.dest)
        setattr(args, self.dest, [word] if given is self.default else [*given, word])


def at_least(least: float, kind: type = int, *, above: bool = False) -> Callable[[str], Any]:
    """An option's type: a number from `least` up, or `above` it, which may then be infinite."""

    def number(text: str) -> Any:
        if not (kind(text) > least if above else least <= kind(text) < math.inf):
            raise ArgumentTypeError(f"give a number {'above' if above else 'of at least'} {least}")
        return kind(text)

    return number


def options_in(parts: Parts) -> Iterator[Option]:
    for part in parts:
        yield from options_in(part.parts) if isinstance(part, Group) else [part]


def declare(parser: ArgumentParser, command: Command, path: str) -> None:
    """The chosen action becomes `args.action`, such as "alerts library list"."""
    parser.epilog = command.epilog
    parser.set_defaults(action=path)
    _add(parser, parser, command.parts, False)
    if command.actions:
        actions = parser.add_subparsers(metavar="ACTION", required=True)
        for name, action in command.actions.items():
            own = actions.add_parser(name, help=action.job, description=action.job)
            declare(own, action, f"{path} {name}")


def _add(parser: ArgumentParser, to: Any, parts: Parts, variables: bool) -> None:
    for part in parts:
        if isinstance(part, Group):
            said = "Each may be a variable instead, such as STREAM_SKEL_BROKERS for --brokers."
            note = said if part.variables and not variables else None
            group = parser.add_argument_group(part.title, note) if part.title else to
            _add(parser, group, part.parts, variables or part.variables)
        else:
            action = to.add_argument(*part.flags, **part.parsing)
            if variables:
                _from_environment(action)


def _from_environment(action: Action) -> None:
    """A list takes commas, and a switch true or false."""
    variable, is_switch = f"STREAM_SKEL_{action.dest.upper()}", action.nargs == 0
    if text := os.environ.get(variable):
        listed, choices = action.default == [], ("true", "false") if is_switch else action.choices
        words = [word.strip() for word in text.split(",")] if listed else [text]
        if choices and not set(words) <= set(choices):
            raise SkelError(f"{variable} is {text!r}. Choose from {', '.join(choices)}.")
        action.default = words if listed else text == "true" if is_switch else text
        action.required = False
