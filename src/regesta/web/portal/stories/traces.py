"""What the pages of objects and results show of favourites, baskets and stories."""

from collections.abc import Sequence

from regesta.search.showcase import Item
from regesta.stories import gathering, listing
from regesta.web.portal.address import Search
from regesta.web.portal.stories.showing import told
from regesta.web.portal.visits import Visit

_STORIES_ABOVE_HITS = 3


def story_traces(
    visit: Visit, items: Sequence[Item], search: Search | None = None
) -> dict[str, object]:
    """The templates' variables. A stranger who has typed no words costs no query."""
    site, user = visit.site, visit.visitor
    text = search.text if search and search.page == 1 else ""
    liked: set[str] = set()
    baskets, found = [], listing.Listing(0, [])
    if user or text:
        with site.community.store.reading() as transaction:
            if user:
                liked = gathering.favourites_among(transaction, user, (it.id for it in items))
                baskets = [] if search else listing.baskets(transaction, user)
            if any(map(str.isalnum, text)):
                wish = listing.Wish(_STORIES_ABOVE_HITS)
                found = listing.published(transaction, user, wish, text)
    hits = told(site, found.stories, visit.words) if found.stories else []
    return {"liked": liked, "baskets": baskets, "story_hits": hits, "story_total": found.total}
