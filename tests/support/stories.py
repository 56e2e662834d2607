"""A GraphQL client for stories, and a small museum whose objects they can use."""

from support.images import Museum, picture
from support.serving import Api

OBJECTS = {
    "jug": {
        "title": "Heron jug",
        "keywords": ["Birds"],
        "images": [
            {
                "url": "jug.png",
                "credit": "Town Museum",
                "rights": "https://creativecommons.org/licenses/by/4.0/",
            }
        ],
    },
    "lamp": {"title": "Oil lamp", "keywords": ["Light"]},
    "tile": {"title": "Swallow tile", "keywords": ["Birds"]},
    "comb": {"title": "Bone comb"},
    "a b/%20\n?#": {"title": "Odd number"},
    "loan": {"title": "Private heron", "keywords": ["Birds"], "shown": False},
}


def town_museum(folder, store=None):
    museum = Museum(folder, store)
    museum.write("data/jug.png", picture(300, 200))
    museum.hold(**OBJECTS)
    assert museum.run().exit_status == 0
    return museum


class StoryClient(Api):
    def begin(self, *objects, **texts):
        """The id of a new draft."""
        query = "mutation($it: CreateStory) { createStory(create: $it) { id } }"
        return self.data(query, it={"museumObjectIds": objects, **texts})["id"]

    def publish(self, *objects, **texts):
        id = self.begin(*objects or ["jug"], **texts)
        self.do(f'publishStory(where: {{id: "{id}"}}) {{ id }}')
        return id

    def do(self, mutation):
        return self.data(f"mutation {{ {mutation} }}")

    def refusal(self, mutation):
        (error,) = self.reply(f"mutation {{ {mutation} }}")["errors"]
        return error["extensions"]["code"], error["message"]

    def read(self, id, fields):
        return self.data(f'{{ story(where: {{id: "{id}"}}) {{ {fields} }} }}')

    def modules(self, id, field="id"):
        return [it[field] for it in self.read(id, f"modules {{ {field} }}")["modules"]]

    def titles(self, arguments="where: {}", field="stories"):
        found = self.data(f"{{ {field}({arguments}) {{ edges {{ node {{ title }} }} }} }}")
        return [edge["node"]["title"] for edge in found["edges"]]
