"""A data-config.xml with a real database and a real core."""

import pytest

from regesta.compat.dih.handler import DataImport
from regesta.compat.dih.request import ImportProgress
from support.solr import schema_xml

FIELDS = """
<field name="_root_" type="string" stored="false"/>
<field name="title" type="string"/>
<field name="kind" type="string"/>
<field name="tag" type="string" multiValued="true"/>
<field name="year" type="integer"/>
<field name="seen" type="date"/>
<field name="point" type="point"/>
<dynamicField name="*_s" type="string"/>
"""

ITEMS = """
CREATE TABLE item (id INT PRIMARY KEY, title VARCHAR(80), changed DATETIME DEFAULT '2015-03-01');
INSERT INTO item (id, title) VALUES (1, 'Weir'), (2, 'Lock'), (3, 'Quay');
CREATE TABLE erased (id INT, changed DATETIME);
"""

DELTA_QUERIES = """
deltaQuery="select id from item where changed > '${dih.last_index_time}'"
deletedPkQuery="select id from erased where changed > '${dih.last_index_time}'"
"""


def data_config(entities, source='<dataSource url="jdbc:mysql://db.invalid/x"/>'):
    return f"<dataConfig>{source}<document>{entities}</document></dataConfig>"


class Site:
    """What an archive has: a database, a core, and the file that joins them."""

    def __init__(self, folder, database, core):
        self.file, self.database, self.core = folder / "data-config.xml", database, core
        self.url = database.url
        self.sql = database.run

    def configure(self, entities):
        self.file.write_text(data_config(entities))

    def handler(self):
        return DataImport(self.file, self.core.url, [self.url])

    def full(self, accept=(), **params):
        self.progress = ImportProgress()
        return self.handler().run(params, accept, jobs=1, progress=self.progress)

    def delta(self, **params):
        return self.full(command="delta-import", **params)

    def values(self, field="title"):
        return {each["id"]: each.get(field) for each in self.core.documents()}


@pytest.fixture
def site(tmp_path, mariadb, solr_core):
    """Three items, and an entity that reads them and their changes."""
    made = Site(tmp_path, mariadb, solr_core(schema_xml(FIELDS)))
    made.sql(ITEMS)
    made.configure(f'<entity name="item" query="select * from item" {DELTA_QUERIES}/>')
    return made
