"""The requests of OAI-PMH, and what their errors mean for the user."""

from collections.abc import Callable
from datetime import datetime
from itertools import count

from regesta import net
from regesta.errors import ConfigError, InputError, RegestaError, suggest
from regesta.formats.xml.oai import read_reply
from regesta.sources.oai.answer import Answer
from regesta.sources.oai.dates import Window, read_date

_WAITS_AFTER_A_CUT = (1, 3)
_PAGES_OF_SETS = 50  # some repositories have a set for each of a million users


class Repository:
    def __init__(
        self, client: net.Client, prefix: str, check_size: bool, sleep: Callable[[float], object]
    ) -> None:
        self.address = client.address
        self.states_true_size = check_size
        self.by_day = True
        self.earliest: datetime | None = None
        self.now: datetime | None = None
        self._client = client
        self._prefix = prefix
        self._sleep = sleep
        self._replies = count(1)

    def identify(self) -> dict[str, str]:
        answer = self._ask("Identify")
        facts = next(answer.elements("Identify"), {})
        self.by_day = "hh" not in facts.get("granularity", "").lower()
        self.earliest, self.now = read_date(facts.get("earliestDatestamp")), answer.date
        return facts

    def first_page(self, verb: str, set_spec: str | None, window: Window) -> Answer:
        selection = {"metadataPrefix": self._prefix} | ({"set": set_spec} if set_spec else {})
        dates = window.arguments(self.by_day)
        page = self._ask(verb, **selection, **dates)
        if page.error == "badArgument" and dates and not self.by_day:
            self.by_day = True
            return self.first_page(verb, set_spec, window)
        if page.error in ("badArgument", "cannotDisseminateFormat", "noSetHierarchy"):
            self.find_wrong_setting(set_spec)
        self.check(page)
        return page

    def page_after(self, verb: str, token: str) -> Answer:
        return self._ask(verb, resumptionToken=token)

    def record(self, identifier: str) -> Answer | None:
        try:
            answer = self._ask("GetRecord", identifier=identifier, metadataPrefix=self._prefix)
        except (net.TerminalError, InputError):
            return None
        return answer if answer.whole else None

    def prefixes(self) -> list[str]:
        formats = self._ask("ListMetadataFormats").elements("metadataFormat")
        return [each["metadataPrefix"] for each in formats if "metadataPrefix" in each]

    def sets(self) -> tuple[dict[str, str], bool]:
        """The names of the sets by their specs, and whether these are all."""
        names: dict[str, str] = {}
        page = self._ask("ListSets")
        for _ in range(_PAGES_OF_SETS):
            for each in page.elements("ListSets/set"):
                names[each.get("setSpec", "")] = each.get("setName", "")
            if not page.token:
                return names, page.whole and page.error in ("", "noSetHierarchy")
            page = self.page_after("ListSets", page.token)
        return names, False

    def check(self, page: Answer) -> None:
        """Raise if the server refused to give this page of a list."""
        if page.error in ("", "noRecordsMatch"):
            return
        said = f'{self.address} answered {page.error} ("{net.excerpt(page.complaint.encode())}")'
        setting = {"noSetHierarchy": "set", "cannotDisseminateFormat": "metadata_prefix"}
        if page.error in setting:
            raise ConfigError(f'{said}. Check the setting "{setting[page.error]}".')
        if page.error in ("badArgument", "badVerb"):
            raise ConfigError(f'{said}. Check the settings "oai", "metadata_prefix" and "set".')
        raise net.TransientError(said)

    def find_wrong_setting(self, set_spec: str | None) -> None:
        """Servers answer an unknown set or format with any error, or with an empty list."""
        try:
            problem = self._unknown_prefix() or (set_spec and self._unknown_set(set_spec))
        except RegestaError:
            return  # these lists would only have improved a message
        if problem:
            raise ConfigError(net.redact(f"{self.address} {problem}"))

    def doubt_about_set(self, spec: str) -> str | None:
        """A set without records is taken to be empty only if ListSets still names it."""
        page = self.first_page("ListIdentifiers", spec, Window())
        if page.headers:
            return None
        names, are_all = self.sets()
        problem = _lack_of_set(spec, names)
        return problem if are_all or not problem else f'lists nothing for the set "{spec}".'

    def _unknown_prefix(self) -> str | None:
        offered = self.prefixes()
        if not offered or self._prefix in offered:
            return None
        return f'has no metadata_prefix "{self._prefix}". It offers: {", ".join(offered)}.'

    def _unknown_set(self, spec: str) -> str | None:
        names, are_all = self.sets()
        return _lack_of_set(spec, names) if are_all else None

    def _ask(self, verb: str, **arguments: str) -> Answer:
        """The answer, which is not `whole` only if it broke off several times."""
        origin = f"{self.address} reply {next(self._replies)}"
        for wait in (*_WAITS_AFTER_A_CUT, None):
            try:
                reply = self._client.request(params={"verb": verb, **arguments}, accept=_has_error)
            except net.TransientError as failure:
                if failure.reply is None or failure.reply.status != 200:
                    raise
                return Answer(failure.reply, origin)  # the client has tried often enough
            answer = Answer(reply, origin)
            if answer.whole and (answer.verb == verb or answer.error):
                return answer
            if wait is None or (not answer.is_oai and net.excerpt(reply.body)):
                break
            self._sleep(wait)
        if answer.is_oai and not answer.whole:
            return answer
        raise InputError(
            f"{self.address} answered {verb} with status {reply.status}, but not in OAI-PMH "
            f'("{net.excerpt(reply.body)}"). Check the address. If this is a check for robots, '
            "ask the provider for access."
        )


def _lack_of_set(spec: str, names: dict[str, str]) -> str | None:
    if any(f"{known}:".startswith(f"{spec}:") for known in names):
        return None
    if not names:
        return 'has no sets. Remove the setting "set".'
    named = [known for known, name in names.items() if name.lower() == spec.lower()]
    hint = f' Did you mean "{named[0]}"?' if named else suggest(spec, names)
    return f'has no set "{spec}".{hint}'


def _has_error(reply: net.Reply) -> bool:
    """From a server in trouble, "no records" is not to be believed."""
    if reply.status in (401, 403, 429, 503) or not reply.body:
        return False
    codes = [code for code, _ in read_reply(reply.body).errors]
    return bool(codes) if reply.status < 500 else "badResumptionToken" in codes
