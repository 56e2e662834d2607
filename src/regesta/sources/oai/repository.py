"""An OAI-PMH repository: its requests, its responses, and what its errors mean for the user."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from io import BytesIO
from itertools import count, pairwise

from msgspec import Struct

from regesta import net
from regesta.errors import BadRecord, ConfigError, InputError, RegestaError, suggest
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_stream
from regesta.formats.xml.oai import open_envelope, read_reply
from regesta.formats.xml.parser import parse_xml, read_header
from regesta.model.record import Header, Notice, Piece, Place, Record, Reject

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATENESS = timedelta(days=1)  # allows for an index built at night, or a clock in local time
_SPLIT_PARTS = 8  # each split costs a list that failed, so split finely

_RETRY_WAITS = (1, 3)
_MAX_SET_PAGES = 50  # some repositories have a set for each of a million users


class DateRange(Struct, frozen=True, omit_defaults=True):
    """The `from` and `until` of a list. Both ends are included, and either may be open."""

    start: datetime | None = None
    end: datetime | None = None

    def arguments(self, by_day: bool) -> dict[str, str]:
        pattern = "%Y-%m-%d" if by_day else "%Y-%m-%dT%H:%M:%SZ"
        ends = {"from": self.start, "until": self.end}
        return {name: moment.strftime(pattern) for name, moment in ends.items() if moment}

    def split(self, earliest: datetime | None, now: datetime, by_day: bool) -> list["DateRange"]:
        """Return smaller ranges that cover this one, or none if it is as small as can be.

        Open ends stay open, because `earliest` may be wrong and records keep changing.
        """
        unit, last = _unit(by_day), self.end or now
        first = self.start or (earliest if earliest and earliest < last else _EPOCH)
        low, high = (first - _EPOCH) // unit, (last - _EPOCH) // unit
        steps = {low + (high + 1 - low) * part // _SPLIT_PARTS for part in range(1, _SPLIT_PARTS)}
        cuts = [_EPOCH + step * unit for step in sorted(steps) if low < step <= high]
        if not cuts:
            return []
        inner = [DateRange(start, following - unit) for start, following in pairwise(cuts)]
        return [DateRange(self.start, cuts[0] - unit), *inner, DateRange(cuts[-1], self.end)]


def changes_since(moment: datetime | None, by_day: bool) -> DateRange:
    """Return the range that starts one unit (a day or a second) before `moment`."""
    return DateRange(moment - _unit(by_day) if moment else None)


def with_late_changes(window: DateRange, settled: datetime, earliest: datetime | None) -> DateRange:
    """Extend a range backwards.

    A server may show a change only after a harvest has passed its date.
    """
    start = max(settled - _LATENESS, earliest or _EPOCH)
    return DateRange(window.start and min(window.start, start))


class OaiResponse:
    """A repository's response, split into records."""

    def __init__(self, reply: net.Reply, origin: str) -> None:
        envelope = read_reply(reply.body)
        size = envelope.token_attributes.get("completeListSize", "").strip()
        self.reply = reply
        self.origin = origin
        self.is_oai = envelope.is_oai
        self.verb = envelope.verb
        self.whole = envelope.whole
        self.token = envelope.token
        self.size = int(size) if size.isdecimal() and len(size) < 16 else 0
        self.date: datetime | None = _read_date(envelope.response_date) or net.http_date(
            reply.headers.get("date", "")
        )
        # Any other error counts before noRecordsMatch.
        errors = sorted(envelope.errors, key=lambda error: error[0] == "noRecordsMatch")
        code, self.error_text = errors[0] if errors else ("", "")
        self.error = code or ("an error" if errors else "")

        self.pieces: list[Piece] = []
        self.headers: list[tuple[Header, bool]] = []  # and whether the record is deleted
        self.deletions: dict[Place, str] = {}
        self.without_id = 0  # the number of records whose identifier cannot be read
        if envelope.has_records:
            for piece in self._split(ReadOptions()):
                self._add(piece)

    def elements(self, path: str) -> Iterator[dict[str, str]]:
        """Yield the texts within each element at `path`, by name.

        This is for responses without records.
        """
        with suppress(InputError):
            for piece in self._split(ReadOptions(format="xml", record=path)):
                with suppress(BadRecord):
                    if isinstance(piece, Record):
                        yield {
                            child.tag.rpartition("}")[2]: (child.text or "").strip()
                            for child in parse_xml(piece).body.iterchildren("*")
                        }

    def _split(self, options: ReadOptions) -> Iterator[Piece]:
        try:
            yield from read_stream(BytesIO(self.reply.body), self.origin, options)
        except InputError:
            if self.whole:
                raise

    def _add(self, piece: Piece) -> None:
        if isinstance(piece, Reject) and not self.whole:
            return  # the page is asked for again, and the harvest counts as incomplete
        self.pieces.append(piece)
        if isinstance(piece, Notice):
            return
        header, is_deleted = _header(piece)
        if not header.id:
            self.without_id += 1
            return
        self.headers.append((header, is_deleted))
        if is_deleted:
            self.deletions[piece.place] = header.id


class Repository:
    """A client for the verbs of OAI-PMH."""

    def __init__(
        self, client: net.Client, prefix: str, check_size: bool, sleep: Callable[[float], object]
    ) -> None:
        self.address = client.address
        self.checks_size = check_size
        self.by_day = True
        self.earliest: datetime | None = None
        self.now: datetime | None = None
        self._client = client
        self._prefix = prefix
        self._sleep = sleep
        self._replies = count(1)

    def identify(self) -> dict[str, str]:
        response = self._request("Identify")
        facts = next(response.elements("Identify"), {})
        self.by_day = "hh" not in facts.get("granularity", "").lower()
        self.earliest, self.now = _read_date(facts.get("earliestDatestamp")), response.date
        return facts

    def first_page(self, verb: str, set_spec: str | None, window: DateRange) -> OaiResponse:
        selection = {"metadataPrefix": self._prefix} | ({"set": set_spec} if set_spec else {})
        dates = window.arguments(self.by_day)
        page = self._request(verb, **selection, **dates)
        if page.error == "badArgument" and dates and not self.by_day:
            self.by_day = True
            return self.first_page(verb, set_spec, window)
        if page.error in ("badArgument", "cannotDisseminateFormat", "noSetHierarchy"):
            self.check_settings(set_spec)
        self.check(page)
        return page

    def page_after(self, verb: str, token: str) -> OaiResponse:
        return self._request(verb, resumptionToken=token)

    def record(self, identifier: str) -> OaiResponse | None:
        try:
            response = self._request(
                "GetRecord", identifier=identifier, metadataPrefix=self._prefix
            )
        except (net.TerminalError, InputError):
            return None
        return response if response.whole else None

    def prefixes(self) -> list[str]:
        formats = self._request("ListMetadataFormats").elements("metadataFormat")
        return [each["metadataPrefix"] for each in formats if "metadataPrefix" in each]

    def sets(self) -> tuple[dict[str, str], bool]:
        """Return the names of the sets by their specs, and whether these are all the sets."""
        names: dict[str, str] = {}
        page = self._request("ListSets")
        for _ in range(_MAX_SET_PAGES):
            for each in page.elements("ListSets/set"):
                names[each.get("setSpec", "")] = each.get("setName", "")
            if not page.token:
                return names, page.whole and page.error in ("", "noSetHierarchy")
            page = self.page_after("ListSets", page.token)
        return names, False

    def check(self, page: OaiResponse) -> None:
        """Raise if the server refused to give this page of a list."""
        if page.error in ("", "noRecordsMatch"):
            return
        message = (
            f'{self.address} answered {page.error} ("{net.excerpt(page.error_text.encode())}")'
        )
        setting = {"noSetHierarchy": "set", "cannotDisseminateFormat": "metadata_prefix"}
        if page.error in setting:
            raise ConfigError(f'{message}. Check the setting "{setting[page.error]}".')
        if page.error in ("badArgument", "badVerb"):
            raise ConfigError(f'{message}. Check the settings "oai", "metadata_prefix" and "set".')
        raise net.TransientError(message)

    def check_settings(self, set_spec: str | None) -> None:
        """Raise if the repository lacks the format or the set.

        Servers answer an unknown set or format with any error, or with an empty list.
        """
        try:
            problem = self._unknown_prefix() or (set_spec and self._unknown_set(set_spec))
        except RegestaError:
            return  # these lists would only have improved a message
        if problem:
            raise ConfigError(net.redact(f"{self.address} {problem}"))

    def set_problem(self, spec: str) -> str | None:
        """Say why a set may have vanished.

        One without records is empty only if ListSets names it.
        """
        page = self.first_page("ListIdentifiers", spec, DateRange())
        if page.headers:
            return None
        names, are_all = self.sets()
        problem = _missing_set_message(spec, names)
        return problem if are_all or not problem else f'lists nothing for the set "{spec}".'

    def _unknown_prefix(self) -> str | None:
        offered = self.prefixes()
        if not offered or self._prefix in offered:
            return None
        return f'has no metadata_prefix "{self._prefix}". It offers: {", ".join(offered)}.'

    def _unknown_set(self, spec: str) -> str | None:
        names, are_all = self.sets()
        return _missing_set_message(spec, names) if are_all else None

    def _request(self, verb: str, **arguments: str) -> OaiResponse:
        """Send a request. The response is not `whole` only if it broke off several times."""
        origin = f"{self.address} reply {next(self._replies)}"
        for wait in (*_RETRY_WAITS, None):
            try:
                reply = self._client.request(params={"verb": verb, **arguments}, accept=_has_error)
            except net.TransientError as failure:
                if failure.reply is None or failure.reply.status != 200:
                    raise
                return OaiResponse(failure.reply, origin)  # the client has tried often enough
            response = OaiResponse(reply, origin)
            if response.whole and (response.verb == verb or response.error):
                return response
            if wait is None or (not response.is_oai and net.excerpt(reply.body)):
                break
            self._sleep(wait)
        if response.is_oai and not response.whole:
            return response
        raise InputError(
            f"{self.address} answered {verb} with status {reply.status}, but not in OAI-PMH "
            f'("{net.excerpt(reply.body)}"). Check the address. If this is a check for robots, '
            "ask the provider for access."
        )


def _read_date(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat((text or "").strip())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return moment if moment > _EPOCH else None


def _unit(by_day: bool) -> timedelta:
    return timedelta(days=1) if by_day else timedelta(seconds=1)


def _header(piece: Record | Reject) -> tuple[Header, bool]:
    if isinstance(piece, Reject):
        return Header(piece.key or ""), False
    if live := open_envelope(piece.data):
        return live[0], False
    try:
        return read_header(piece)
    except BadRecord as fault:
        return Header(fault.key or ""), False


def _missing_set_message(spec: str, names: dict[str, str]) -> str | None:
    if any(f"{known}:".startswith(f"{spec}:") for known in names):
        return None
    if not names:
        return 'has no sets. Remove the setting "set".'
    named = [known for known, name in names.items() if name.lower() == spec.lower()]
    hint = f' Did you mean "{named[0]}"?' if named else suggest(spec, names)
    return f'has no set "{spec}".{hint}'


def _has_error(reply: net.Reply) -> bool:
    """Tell whether a reply holds an OAI-PMH error.

    From a failing server, "no records" is ignored.
    """
    if reply.status in (401, 403, 429, 503) or not reply.body:
        return False
    codes = [code for code, _ in read_reply(reply.body).errors]
    return bool(codes) if reply.status < 500 else "badResumptionToken" in codes
