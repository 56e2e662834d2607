"""A fitted set of topics: plain JSON on the shelf, which needs no library to be applied."""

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
    id: int
    terms: dict[str, float]  # a vector of length 1, the heaviest first


class TopicModel(Struct, frozen=True, dict=True):
    topics: list[Topic] = []
    rarity: dict[str, float] = {}  # by term, its inverse document frequency
    spellings: dict[str, str] = {}  # by term, the word that stands for it in a label
    objects: int = 0  # on which it was fitted
    next_id: int = 1  # so that none is used twice
    asked: str = ""  # the settings that it was fitted under; none if it is to be fitted anew

    def labels(self, topic: Topic) -> list[str]:
        least = _MIN_LABEL_WEIGHT * max(topic.terms.values(), default=0)
        leading: list[str] = []
        for term, weight in topic.terms.items():
            if len(leading) == _LABELS or weight < least:
                break
            if not any(_share_stem(term, other) for other in leading):
                leading.append(term)
        return [self.spellings[term] for term in leading]

    def topics_of(self, terms: Iterable[str]) -> list[tuple[Topic, float]]:
        """The heaviest first. A weight is the cosine between the text and the topic."""
        counts = Counter(term for term in terms if term in self.rarity)
        vector = {term: (1 + log(count)) * self.rarity[term] for term, count in counts.items()}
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
    """Such as "Gesellschaft" and "gesellschaftlich", of which a label needs only one."""
    shorter, longer = sorted((one, other), key=len)
    return len(shorter) > 4 and longer.startswith(shorter)


def load_model(shelf: KeyValueStore) -> TopicModel:
    return msgspec.json.decode(shelf.get(_KIND, [_KEY]).get(_KEY, b"{}"), type=TopicModel)


def save_model(shelf: KeyValueStore, model: TopicModel) -> None:
    shelf.put(_KIND, {_KEY: msgspec.json.encode(model)})
