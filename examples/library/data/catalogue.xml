<?xml version="1.0" encoding="UTF-8"?>
<collection xmlns="http://www.loc.gov/MARC21/slim">
  <record>
    <leader>00000nam a2200000 i 4500</leader>
    <controlfield tag="001">b101</controlfield>
    <controlfield tag="008">240115s1998    gw            000 0 eng d</controlfield>
    <datafield tag="020" ind1=" " ind2=" ">
      <subfield code="a">9781234567897 (hardback)</subfield>
    </datafield>
    <datafield tag="100" ind1="1" ind2=" ">
      <subfield code="a">Weir, Annabel,</subfield>
      <subfield code="d">1950-</subfield>
      <subfield code="4">aut</subfield>
    </datafield>
    <datafield tag="245" ind1="1" ind2="4">
      <subfield code="a">The weirs and locks of the river Orm :</subfield>
      <subfield code="b">a history /</subfield>
      <subfield code="c">Annabel Weir.</subfield>
    </datafield>
    <datafield tag="264" ind1=" " ind2="1">
      <subfield code="a">Ormouth :</subfield>
      <subfield code="b">Towpath Press,</subfield>
      <subfield code="c">1998.</subfield>
    </datafield>
    <datafield tag="300" ind1=" " ind2=" ">
      <subfield code="a">212 pages :</subfield>
      <subfield code="b">illustrations</subfield>
    </datafield>
    <datafield tag="583" ind1="0" ind2=" ">
      <subfield code="a">Bound in 2004</subfield>
      <subfield code="x">Paid for by a donor who wishes to stay unnamed</subfield>
    </datafield>
    <datafield tag="650" ind1=" " ind2="0">
      <subfield code="a">Inland navigation</subfield>
      <subfield code="x">History.</subfield>
    </datafield>
    <datafield tag="980" ind1=" " ind2=" ">
      <subfield code="d">TC 744 W45</subfield>
    </datafield>
  </record>
  <record>
    <leader>00000nam a2200000 i 4500</leader>
    <controlfield tag="001">b102</controlfield>
    <controlfield tag="008">240115s1924    gw            000 0 ger d</controlfield>
    <datafield tag="100" ind1="1" ind2=" ">
      <subfield code="a">Fährmann, Otto</subfield>
      <subfield code="4">aut</subfield>
    </datafield>
    <datafield tag="245" ind1="1" ind2="0">
      <subfield code="a">&#152;Die&#156; Brücken über den Orm</subfield>
    </datafield>
    <datafield tag="264" ind1=" " ind2="1">
      <subfield code="a">Ormstadt</subfield>
      <subfield code="b">Uferverlag</subfield>
      <subfield code="c">1924</subfield>
    </datafield>
    <datafield tag="689" ind1="0" ind2="0">
      <subfield code="a">Brücke</subfield>
    </datafield>
    <datafield tag="689" ind1="0" ind2="1">
      <subfield code="a">Geschichte</subfield>
    </datafield>
    <datafield tag="980" ind1=" " ind2=" ">
      <subfield code="d">TG 73 F3</subfield>
    </datafield>
  </record>
  <record>
    <leader>00000nam a2200000 i 4500</leader>
    <controlfield tag="001">b103</controlfield>
    <controlfield tag="008">240115s2011    gw            000 0 eng d</controlfield>
    <datafield tag="245" ind1="0" ind2="0">
      <subfield code="a">Tide tables, withdrawn copy.</subfield>
    </datafield>
    <datafield tag="980" ind1=" " ind2=" ">
      <subfield code="d">VK 610</subfield>
      <subfield code="x">suppressed</subfield>
    </datafield>
  </record>
</collection>
