"""The table [enrich.entities] of the project file."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from regesta.errors import ConfigError

_USUAL_MODELS = {"de": "de_core_news_md", "en": "en_core_web_md", "nl": "nl_core_news_md"}
_CONTACT = re.compile(r"[^@\s]+@[^@\s]+\.\w+|https?://\S+")


class EntitySettings(Struct, frozen=True):
    language: str | None = None  # of texts that state none, and of the names that are shown
    models: dict[str, str] = {}  # by language, a name or a folder; "" leaves the language out
    tables: list[str] | str = []
    contact: str | None = None  # switches Wikidata's API on
    url: str = "https://www.wikidata.org/w/api.php"
    per_minute: Annotated[float, Meta(gt=0)] = 150  # Wikimedia allows 200
    patience: Annotated[float, Meta(gt=0)] = 60  # seconds that a run may lose to Wikidata's trouble

    def __post_init__(self) -> None:
        if self.contact is not None and not _CONTACT.search(self.contact):
            raise ConfigError('"contact" must be your e-mail or web address, as Wikimedia asks.')
        if wrong := [it for it in self.models if not re.fullmatch("[a-z]{2,3}", it)]:
            raise ConfigError(f'"models" goes by codes such as "de", not by "{wrong[0]}".')
        if not self.chosen_models:
            raise ConfigError('"models" leaves no language.')
        if self.language and self.language not in self.chosen_models:
            raise ConfigError(
                f'"language" must be one of {", ".join(self.chosen_models)},'
                ' or have its own entry in "models".'
            )

    @property
    def chosen_models(self) -> dict[str, str]:
        return {code: name for code, name in (_USUAL_MODELS | self.models).items() if name}
