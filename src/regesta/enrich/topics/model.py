"""The topic model, which is stored as plain JSON and is applied without any library."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from math import hypot, log

import msgspec
from msgspec import Struct

from regesta.store.key_value import KeyValueStore

LABEL_SEPARATOR = ", "

_KIND, _KEY = "topics", "model"
_LABELS = 3
_MIN_LABEL_WEIGHT = 0.1  # of the first word's weight
_MAX_PER_OBJECT = 3
_MIN_WEIGHT = 0.15


class Topic(Struct, frozen=True):
    """A topic's id and its weighted terms."""

    id: int
    terms: dict[str, float]  # a vector of length 1, the heaviest first


class TopicModel(Struct, frozen=True, dict=True):
    """A fitted set of topics."""

    topics: list[Topic] = []
    # By term, its inverse document frequency.
    idf: dict[str, float] = msgspec.field(default_factory=dict, name="rarity")
    spellings: dict[str, str] = {}  # by term, the word that stands for it in a label
    objects: int = 0  # the number of documents that it was fitted on
    next_id: int = 1  # so that no topic's id is used twice
    # The settings that it was fitted with. Empty if it is to be fitted again.
    fitted_with: str = msgspec.field(default="", name="asked")

    def labels(self, topic: Topic) -> list[str]:
        """Return the few words by which a topic is shown."""
        least = _MIN_LABEL_WEIGHT * max(topic.terms.values(), default=0)
        leading: list[str] = []
        for term, weight in topic.terms.items():
            if len(leading) == _LABELS or weight < least:
                break
            if not any(_share_stem(term, other) for other in leading):
                leading.append(term)
        return [self.spellings[term] for term in leading]

    def topics_of(self, terms: Iterable[str]) -> list[tuple[Topic, float]]:
        """Return a text's topics, the heaviest first, each with its cosine to the text."""
        counts = Counter(term for term in terms if term in self.idf)
        vector = {term: (1 + log(count)) * self.idf[term] for term, count in counts.items()}
        size = hypot(*vector.values())
        weights: dict[int, float] = defaultdict(float)
        for term, value in vector.items():
            for place, weight in self._by_term.get(term, ()):
                weights[place] += weight * value / size
        best = sorted(weights.items(), key=lambda it: (-it[1], it[0]))[:_MAX_PER_OBJECT]
        least = max(_MIN_WEIGHT, best[0][1] / 2 if best else 0)
        return [(self.topics[place], weight) for place, weight in best if weight >= least]

    @cached_property
    def _by_term(self) -> dict[str, list[tuple[int, float]]]:
        by_term = defaultdict(list)
        for place, topic in enumerate(self.topics):
            for term, weight in topic.terms.items():
                by_term[term].append((place, weight))
        return by_term


def _share_stem(one: str, other: str) -> bool:
    """Tell whether a label needs only one of the two, like "Gesellschaft", "gesellschaftlich"."""
    shorter, longer = sorted((one, other), key=len)
    return len(shorter) > 4 and longer.startswith(shorter)


def load_model(key_values: KeyValueStore) -> TopicModel:
    return msgspec.json.decode(key_values.get(_KIND, [_KEY]).get(_KEY, b"{}"), type=TopicModel)


def save_model(key_values: KeyValueStore, model: TopicModel) -> None:
    key_values.put(_KIND, {_KEY: msgspec.json.encode(model)})
