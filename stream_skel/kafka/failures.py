"""Kafka's failures in an operator's words, and which of them are worth another try."""

import logging
import re
import time

from kafka import errors

from stream_skel.kafka.logins import NoTokenError
from stream_skel.service.pace import OUTAGE_SECONDS

_CAUSE_SECONDS = OUTAGE_SECONDS
"""A client retries at least every second, so an older failure is not why it is failing now."""

_LOGIN_ERRORS = errors.SaslAuthenticationFailedError | errors.UnsupportedSaslMechanismError
_SILENCE = errors.KafkaTimeoutError | errors.KafkaConnectionError | errors.NodeNotReadyError
_REFUSED_BY_POLICY = errors.PolicyViolationError | errors.InvalidConfigurationError
_TIMEOUT_LIMITS = {
    errors.InvalidSessionTimeoutError: (
        "session timeout. Set session_timeout_ms between the broker's "
        "group.min.session.timeout.ms and group.max.session.timeout.ms."
    ),
    errors.InvalidTransactionTimeoutError: (
        "transaction timeout. Set transaction_timeout_ms under the broker's "
        "transaction.max.timeout.ms."
    ),
}


class _LastConnectionFailure(logging.Handler):
    """kafka-python raises a bare timeout, and tells the cause only to its log."""

    noted: tuple[Exception, float] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            # The last attempt is cut short by the deadline, which says nothing of the others.
            if isinstance(argument, Exception) and not re.search(
                "timed out|Timeout", str(argument)
            ):
                self.noted = argument, time.monotonic()


_last_failure = _LastConnectionFailure()
logging.getLogger("kafka.net.manager").addHandler(_last_failure)


def forget_cause() -> None:
    """What went wrong so far explains no later failure."""
    _last_failure.noted = None


def _cause(error: errors.KafkaError) -> Exception:
    noted = _last_failure.noted
    if isinstance(error, _SILENCE) and noted and time.monotonic() - noted[1] < _CAUSE_SECONDS:
        return noted[0]
    return error


def explain(error: errors.KafkaError, brokers: str, mechanism: str | None) -> str:
    """The failure as a fact, a cause and a remedy. `mechanism` is that of any SASL login."""
    cause = _cause(error)
    if isinstance(cause, NoTokenError):
        return str(cause.args[0])
    # The client often loses the broker's refusal, and sees only that it then hangs up.
    if isinstance(cause, _LOGIN_ERRORS) or (mechanism and "socket disconnected" in str(cause)):
        login = "the token" if mechanism == "OAUTHBEARER" else "the user name and the password"
        return (
            f"Kafka at {brokers} hung up, as it does when it refuses a SASL login. "
            f"Check the mechanism and {login}."
        )
    if isinstance(error, errors.AuthorizationError):
        return f"Kafka denied access ({error}). Grant the ACLs listed in docs/kafka.md."
    if type(error) in _TIMEOUT_LIMITS:
        return f"Kafka refused the {_TIMEOUT_LIMITS[type(error)]}"
    if isinstance(error, _REFUSED_BY_POLICY):
        return (
            f"The cluster's policy refused a topic ({error}). "
            "Create it yourself, as docs/kafka.md describes."
        )
    if isinstance(error, errors.InvalidTopicError):
        return (
            f"Kafka refused a topic's name ({error}). It takes '.' and '_' for the same. "
            "Delete the other topic, or publish the readings under another name."
        )
    if isinstance(error, _SILENCE):
        return (
            f"Kafka at {brokers} does not answer ({cause}). "
            "Check the address, that the broker is running, and the TLS and SASL settings."
        )
    return f"Kafka at {brokers} gave an error ({error})."


def is_lasting(error: errors.KafkaError) -> bool:
    """Whether only a person can mend the failure, so that trying again is no use."""
    return type(error) in _TIMEOUT_LIMITS or isinstance(
        error,
        errors.AuthorizationError
        | errors.KafkaConfigurationError
        | errors.FencedInstanceIdError
        | errors.IncompatibleBrokerVersion
        | errors.InvalidTopicError
        | _REFUSED_BY_POLICY,
    )
