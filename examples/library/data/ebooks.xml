<?xml version="1.0" encoding="UTF-8"?>
<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/">
  <responseDate>2024-03-01T08:00:00Z</responseDate>
  <request verb="ListRecords" metadataPrefix="marcxml">https://oai.example.org/</request>
  <ListRecords>
    <record>
      <header><identifier>oai:ebooks.example.org:e201</identifier><datestamp>2024-02-20</datestamp></header>
      <metadata>
        <record xmlns="http://www.loc.gov/MARC21/slim">
          <leader>00000nam a2200000 i 4500</leader>
          <controlfield tag="001">e201</controlfield>
          <controlfield tag="008">240115s2019    gw      o     000 0 eng d</controlfield>
          <datafield tag="100" ind1="1" ind2=" ">
            <subfield code="a">Sluice, Marten.</subfield>
          </datafield>
          <datafield tag="245" ind1="1" ind2="0">
            <subfield code="a">River engineering for beginners /</subfield>
            <subfield code="c">Marten Sluice.</subfield>
          </datafield>
          <datafield tag="264" ind1=" " ind2="1">
            <subfield code="a">Ormouth :</subfield>
            <subfield code="b">Towpath Press,</subfield>
            <subfield code="c">2019.</subfield>
          </datafield>
          <datafield tag="650" ind1=" " ind2="0">
            <subfield code="a">River engineering.</subfield>
          </datafield>
          <datafield tag="856" ind1="4" ind2="0">
            <subfield code="u">https://ebooks.example.org/e201</subfield>
          </datafield>
        </record>
      </metadata>
    </record>
    <record>
      <header><identifier>oai:ebooks.example.org:e202</identifier><datestamp>2024-02-20</datestamp></header>
      <metadata>
        <record xmlns="http://www.loc.gov/MARC21/slim">
          <leader>00000nam a2200000 i 4500</leader>
          <controlfield tag="001">e202</controlfield>
          <controlfield tag="008">240115s2021    gw      o     000 0 dut d</controlfield>
          <datafield tag="100" ind1="1" ind2=" ">
            <subfield code="a">Dijk, Femke van</subfield>
          </datafield>
          <datafield tag="245" ind1="1" ind2="3">
            <subfield code="a">De molens langs de Orm</subfield>
          </datafield>
          <datafield tag="264" ind1=" " ind2="1">
            <subfield code="a">Ormdam :</subfield>
            <subfield code="b">Polderpers,</subfield>
            <subfield code="c">2021.</subfield>
          </datafield>
          <datafield tag="856" ind1="4" ind2="0">
            <subfield code="u">https://ebooks.example.org/e202</subfield>
          </datafield>
        </record>
      </metadata>
    </record>
  </ListRecords>
</OAI-PMH>
