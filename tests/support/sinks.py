"""Documents as the store hands them to a sink."""

from regesta.model.document import Document, to_json


def document(id, **fields):
    return Document(id, to_json({"id": id, **fields}))


def deletion(id):
    return Document(id, to_json({"id": id, "_deleted": True}), deleted=True)


def deliver(sink, *documents):
    """Write and commit, and give the stamp to store."""
    assert list(sink.write(documents)) == []
    sink.commit()
    return sink.stamp()
