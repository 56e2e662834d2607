<?xml version="1.0" encoding="UTF-8"?>
<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/">
  <responseDate>2024-03-01T08:00:00Z</responseDate>
  <request verb="ListRecords" metadataPrefix="oai_dc">https://oai.example.org/</request>
  <ListRecords>
    <record>
      <header><identifier>oai:photos.example.org:301</identifier><datestamp>2024-02-20</datestamp></header>
      <metadata>
        <oai_dc:dc xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/"
            xmlns:dc="http://purl.org/dc/elements/1.1/"
            xmlns:europeana="http://www.europeana.eu/schemas/ese/">
          <dc:title>The river Orm in flood</dc:title>
          <dc:creator>Lens, Ida</dc:creator>
          <dc:date>c. 1910</dc:date>
          <dc:subject>Floods</dc:subject>
          <dc:language>en-GB</dc:language>
          <europeana:type>IMAGE</europeana:type>
          <europeana:isShownAt>https://photos.example.org/301</europeana:isShownAt>
        </oai_dc:dc>
      </metadata>
    </record>
    <record>
      <header status="deleted"><identifier>oai:photos.example.org:302</identifier><datestamp>2024-02-20</datestamp></header>
    </record>
    <record>
      <header><identifier>oai:photos.example.org:303</identifier><datestamp>2024-02-20</datestamp></header>
      <metadata>
        <oai_dc:dc xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/"
            xmlns:dc="http://purl.org/dc/elements/1.1/"
            xmlns:europeana="http://www.europeana.eu/schemas/ese/">
          <dc:title>Lock keeper and his dog</dc:title>
          <dc:creator>Lens, Ida</dc:creator>
          <dc:date>1926</dc:date>
          <dc:subject>Locks</dc:subject>
          <dc:language>en-GB</dc:language>
          <europeana:type>IMAGE</europeana:type>
          <europeana:isShownAt>https://photos.example.org/303</europeana:isShownAt>
        </oai_dc:dc>
      </metadata>
    </record>
  </ListRecords>
</OAI-PMH>
