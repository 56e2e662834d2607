"""Fitting a topic model, by non-negative matrix factorisation of TF-IDF vectors."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from math import hypot

from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer

from regesta.enrich.topics.model import Topic, TopicModel
from regesta.enrich.topics.words import term_of

_Terms = dict[str, float]

_TEXTS_PER_TOPIC = 10
_MAX_TERMS = 5_000
_TERMS_PER_TOPIC = 100
_MAX_DOCUMENT_SHARE = 0.8  # a word that more of the texts have tells none apart
_MIN_TERM_WEIGHT = 0.01  # of a topic's heaviest
_SAME_TOPIC = 0.6  # the cosine from which a refitted topic is the old one


def fit(texts: Sequence[Sequence[str]], most: int, earlier: TopicModel) -> TopicModel:
    """Fit topics on each document's words. Those that resemble earlier ones keep their ids."""
    documents = [[term_of(word) for word in words] for words in texts]
    vocabulary = _vocabulary(documents)
    wanted = min(most, len(documents) // _TEXTS_PER_TOPIC, len(vocabulary))
    if wanted < 2:
        return TopicModel(objects=len(texts), next_id=earlier.next_id)
    vectorizer = TfidfVectorizer(analyzer=list, vocabulary=vocabulary, sublinear_tf=True)
    factoriser = NMF(wanted, init="nndsvd", max_iter=300, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # topics settle long before their weights do
        factors = factoriser.fit(vectorizer.fit_transform(documents)).components_
    found = list(_distinct([_heaviest(vocabulary, it.tolist()) for it in factors if it.any()]))
    topics = _numbered(found, earlier)
    return TopicModel(
        topics,
        dict(zip(vocabulary, vectorizer.idf_.round(3).tolist(), strict=True)),
        _spellings(texts, {term for terms in found for term in terms}),
        len(texts),
        max([earlier.next_id, *(topic.id + 1 for topic in topics)]),
    )


def _vocabulary(documents: Sequence[Sequence[str]]) -> list[str]:
    counts = Counter(term for terms in documents for term in set(terms))
    telling = (
        term for term, it in counts.items() if 2 <= it <= _MAX_DOCUMENT_SHARE * len(documents)
    )
    return sorted(telling, key=lambda term: (-counts[term], term))[:_MAX_TERMS]


def _heaviest(vocabulary: Sequence[str], weights: Sequence[float]) -> _Terms:
    best = sorted(zip(vocabulary, weights, strict=True), key=lambda it: -it[1])[:_TERMS_PER_TOPIC]
    kept = {term: weight for term, weight in best if weight >= _MIN_TERM_WEIGHT * best[0][1]}
    size = hypot(*kept.values())
    return {term: round(weight / size, 4) for term, weight in kept.items()}


def _distinct(found: Sequence[_Terms]) -> Iterator[_Terms]:
    """Drop repeated topics, which arise when more are asked for than the texts have."""
    for place, terms in enumerate(found):
        if all(_cosine(terms, other) < _SAME_TOPIC for other in found[:place]):
            yield terms


def _numbered(found: Sequence[_Terms], earlier: TopicModel) -> list[Topic]:
    ids = {}
    if found and earlier.topics:
        similarity = [[_cosine(terms, old.terms) for old in earlier.topics] for terms in found]
        for new, old in zip(*linear_sum_assignment(similarity, maximize=True), strict=True):
            if similarity[new][old] >= _SAME_TOPIC:
                ids[new] = earlier.topics[old].id
    unused = count(earlier.next_id)
    topics = [Topic(ids.get(place) or next(unused), terms) for place, terms in enumerate(found)]
    return sorted(topics, key=lambda topic: topic.id)


def _cosine(one: _Terms, other: _Terms) -> float:
    return sum(weight * other.get(term, 0) for term, weight in one.items())


def _spellings(texts: Sequence[Sequence[str]], terms: set[str]) -> dict[str, str]:
    """Return the most frequent spelling of each term."""
    spellings: dict[str, str] = {}
    for word, _ in Counter(word for words in texts for word in words).most_common():
        if (term := term_of(word)) in terms:
            spellings.setdefault(term, word)
    return spellings
