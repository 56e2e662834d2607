<?xml version="1.0" encoding="UTF-8"?>
<adlibXML>
  <recordList>
    <record priref="1">
      <creator>Sluis, Femke van der</creator>
      <creator>Riet, Joost</creator>
      <creator.role>ontwerp</creator.role>
      <creator.role>fotografie</creator.role>
      <Content_subject><content.subject>Opera</content.subject></Content_subject>
      <Reproduction><reproduction.identifier_URL>m001.jpg</reproduction.identifier_URL></Reproduction>
      <description>Een sluis met twee draaibare deuren.</description>
      <institution.name>Theatermuseum Waalstad</institution.name>
      <material>Karton</material>
      <material>hout</material>
      <object_name>maquette</object_name>
      <object_number>m001</object_number>
      <priref>1</priref>
      <production.date.start>1931</production.date.start>
      <production.date.end>1932</production.date.end>
      <title>De sluiswachter</title>
    </record>
    <record priref="2">
      <creator>Dam, Piet</creator>
      <creator.role></creator.role>
      <institution.name>Theatermuseum Waalstad</institution.name>
      <object_name>maquette</object_name>
      <object_number>m002</object_number>
      <priref>2</priref>
      <production.date.start>1974</production.date.start>
      <title>Hoog water</title>
    </record>
  </recordList>
  <diagnostic><hits>2</hits></diagnostic>
</adlibXML>
