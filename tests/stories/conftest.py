import pytest
from sqlalchemy import delete

from regesta.store import tables
from support.accounts import signed_in, stranger
from support.serving import application
from support.stories import StoryClient, town_museum


class Town:
    """Ada writes, Ben reads, and Cleo is a curator."""

    def __init__(self, museum, client):
        self.museum, self.store = museum, client.app.state.site.accounts.store
        self.ada, self.ben, self.cleo = (
            StoryClient(signed_in(client, museum.project, name, admin=name == "cleo"))
            for name in ("ada", "ben", "cleo")
        )
        self.stranger = StoryClient(stranger(client))

    def without_stories(self):
        with self.store.writing() as transaction:
            for name in ("stories", "story_words", "ratings", "favourites"):
                transaction.execute(delete(getattr(tables, name)))
        return self


@pytest.fixture(scope="session")
def _on_sqlite(tmp_path_factory):
    museum = town_museum(tmp_path_factory.mktemp("stories"))
    with application(museum.project) as client:
        yield Town(museum, client)


@pytest.fixture(scope="session")
def _on_postgresql(tmp_path_factory, postgres):
    museum = town_museum(tmp_path_factory.mktemp("stories"), postgres.new_database())
    with application(museum.project) as client:
        yield Town(museum, client)


@pytest.fixture
def town(_on_sqlite):
    """Tests leave its objects as they are."""
    return _on_sqlite.without_stories()


@pytest.fixture(params=["sqlite", "postgresql"])
def any_town(request):
    return request.getfixturevalue(f"_on_{request.param}").without_stories()


@pytest.fixture
def own_town(tmp_path):
    museum = town_museum(tmp_path)
    with application(museum.project) as client:
        yield Town(museum, client)
