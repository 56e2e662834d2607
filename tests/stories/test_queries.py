import pytest

from support.portal import Reading


def test_words_are_found_whatever_their_case_and_accents(any_town):
    ada, stranger = any_town.ada, any_town.stranger
    ada.publish(title="Am Fluss", introduction="Die ÖLLAMPEN von Søren, 北京大学")
    ada.publish(title="Öllampe und Straße")
    both = ["Öllampe und Straße", "Am Fluss"]
    expected = {
        "ollampe": both,
        "ÖLLAMP": both,
        "STRASSE öllampe": both[:1],
        "soren": both[1:],
        "北京": both[1:],
        "Str": [],
        "lampe": [],
        "fluss straße": [],
    }

    assert {it: stranger.titles(f'where: {{text: "{it}"}}') for it in expected} == expected


def test_search_follows_the_edits_of_a_published_story(any_town):
    ada = any_town.ada
    id = ada.publish(title="Weirs", introduction="Mills")
    texts = 'title: "Mills", introduction: "Locks", version: 1'
    ada.do(f'updateStory(update: {{storyID: "{id}", {texts}}}) {{ id }}')

    found = [ada.titles(f'where: {{text: "{it}"}}') for it in ("weirs", "mills", "locks")]
    assert found == [[], ["Mills"], ["Mills"]]


def test_the_contracts_filters_orders_and_pages_hold(any_town):
    ada, ben = any_town.ada, any_town.ben
    for stars, title in enumerate(["Äpfel", "100% Birnen", "Quitten"], 1):
        ben.do(f'rateStory(where: {{id: "{ada.publish(title=title)}", rating: {stars}}}) {{ id }}')
    everything = ["Äpfel", "100% Birnen", "Quitten"]
    expected = {
        'title: {equals: "APFEL"}': ["Äpfel"],
        'title: {contains: "%"}': ["100% Birnen"],
        'title: {contains: "\\u0000"}': [],
        'title: {endsWith: "EN", not: {startsWith: "q"}}': ["100% Birnen"],
        'title: {in: ["quitten", "x"]}': ["Quitten"],
        'createdAt: {gt: "2020-01-01T00:00:00Z"}, garbage: false': everything,
        'updatedAt: {lt: "2020-01-01"}': [],
        "garbage: true": [],
    }

    assert {
        it: ben.titles(f"where: {{{it}}}, orderBy: {{rating: ASC}}") for it in expected
    } == expected
    assert ben.titles("where: {}, orderBy: {createdAt: ASC}") == everything
    assert ben.titles() == everything[::-1]
    assert ben.titles("where: {}, orderBy: {rating: DESC}, first: 1, skip: 2") == ["Äpfel"]


@pytest.mark.parametrize("moment", ['"yesterday"', "5", "[]"])
def test_a_date_that_cannot_be_read_is_refused(town, moment):
    query = f"{{ stories(where: {{createdAt: {{gt: {moment}}}}}) {{ totalCount }} }}"

    assert town.ben.error(query) == 'Write a DateTime like "2024-05-01T12:00:00Z".'


def test_published_stories_stand_above_a_searchs_hits(town):
    for number in range(25):
        town.ada.publish(title=f"Heron {number}")
    results = Reading(town.stranger.client).open("/?q=heron")
    listed = results.follow("Show all stories")

    assert results.texts('//*[@id="story-hits"]') == ["25 stories"]
    assert (len(results.texts('//*[@class="stories"]/li')), results.titles) == (3, ["Heron jug"])
    pages = (listed, listed.follow("Next"))
    assert len({it for page in pages for it in page.texts('//*[@class="stories"]//h2')}) == 25
