"""Keywords that suggest what a field holds, in English, German, Dutch and a little French.

They are compared with the words of a field's name, in lower case and without accents.
"""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TITLE = _words("title titles titel titre titolo titulo unittitle haupttitel objekttitel")
NAME = _words(
    "name naam nom label caption heading headline bezeichnung objektbezeichnung objektname"
    " objectnaam benennung"
)
FACET = _words(
    """
    artist artists author authors creator creators contributor contributors maker makers designer
    photographer publisher manufacturer autor verfasser kunstler urheber hersteller fotograf verlag
    auteur kunstenaar vervaardiger uitgever
    type types typ art objektart objekttyp objecttype category categories kategorie categorie class
    classification klassifikation genre gattung soort format level
    material materials materiaal medium mediums technique techniques technik techniek
    subject subjects keyword keywords tag tags topic topics thema schlagwort schlagworte
    schlagworter trefwoord trefwoorden onderwerp
    place places city town country region ort stadt land entstehungsort herstellungsort plaats
    spatial located mint
    period epoch era style movement movements culture epoche stil kultur periode stijl nationality
    language languages sprache taal
    collection collections department sammlung sammlungsgliederung abteilung collectie
    provider institution museum licence license lizenz rights
    """
)
DATE = _words(
    "date dates dated dating year years jahr datum datierung entstehungsjahr erscheinungsjahr"
    " entstehungszeit jaar datering annee temporal unitdate issued"
)
START = _words("from start begin beginn earliest first min von anfang van fruh fruheste")
END = _words("to end ende latest last max bis until tot eind einde spat spateste")
IMAGE = _words(
    "image images img picture pictures photo photos thumbnail thumb iiif depiction bild bilder foto"
    " abbildung afbeelding reproduction media"
)
LATITUDE = _words("lat latitude breite breitengrad breedtegraad")
LONGITUDE = _words("lon lng long longitude lange langengrad lengtegraad")
POINT = _words(
    "coordinates coordinate coords koordinaten coordinaten geo geometry point pos latlon latlng"
    " latlong gps wkt"
)
AMBIGUOUS = _words("breite lange long")  # coordinates in a pair, and else a width or a length
COORDINATES = (
    (LATITUDE | LONGITUDE) - AMBIGUOUS
    | POINT
    | _words("easting northing rechtswert hochwert utm grid gridref location")
)
PLACE = _words(
    "place places ort orte plaats site location locality spatial city town stadt region country"
    " land"
)
EVENT = _words("event events ereignis ereignisse gebeurtenis")
KIND = _words("type typ art role rolle rol kind soort")
NOT_A_FIND = _words("museum repository mint production herstellung herstellungsort birth death")
KEY = _words("id identifier ident key uuid guid pid priref ppn uri urn doi handle about")
NUMBER = _words(
    "nr no num number nummer code ref reference signatur signature shelfmark inventory inv"
    " accession barcode isbn"
)
ROW = _words("row line index idx seq sequence position rank order lfd laufende zeile volgnummer")
SHOWN = _words(
    "published publish public visible show online released veroffentlicht veroffentlichen"
    " offentlich sichtbar freigabe freigegeben publiziert gepubliceerd publiceren openbaar"
    " zichtbaar publiek"
)
HIDDEN = _words(
    "unpublished hidden hide private restricted suppressed suppress confidential internal draft"
    " embargo embargoed gesperrt intern vertraulich verborgen"
)
AUDIENCE = _words("audience visibility access sichtbarkeit zichtbaarheid")
STATUS = AUDIENCE | _words("status state publication")
FLAG_FILLERS = _words("is ist on in im op to for flag web website internet portal record item yn")

# Words that say how a value is held or which of its forms it is, and nothing about its subject.
FILLERS = _words(
    """
    value values term terms text content display displayed anzeigename full short main all other
    alternative alternate foreign original preferred normal info set wrap list group children part
    of the object objects objekt work item record metadata data attributes properties fields did
    p dc dct dcterms edm ese europeana mods skos foaf rdf en de nl fr eng ger deu dut nld english
    german dutch deutsch englisch textdeutsch range bounds production creation made origin
    """
)
DESCRIPTIVE = (
    TITLE
    | NAME
    | FACET
    | DATE
    | START
    | END
    | IMAGE
    | _words(
        """
        subtitle untertitel ondertitel description descriptions abstract abstracts summary
        beschreibung kurzbeschreibung beschrijving omschrijving scopecontent inscription inschrift
        bio biography biografie
        dimension dimensions measurements extent height width depth diameter weight unit units
        masse hohe tiefe gewicht afmetingen hoogte breedte physical role rolle rol edition series
        publication isbn issn doi url link links homepage permalink inventory inventarnummer invnr
        inventarisnummer objectnummer objektnummer accession number nr no
        """
    )
)

OWNER = _words("owner eigentumer besitzer eigenaar")
INSTITUTION = re.compile(r"muse[eou]|\blibrary|bibliothe|archi(v|ef)\w{0,2}\b|\bgallery\b", re.I)

CONTACT = "contact details"
INTERNAL = "an internal note"
MONEY = "a price or a value"
FIND_SPOT = "a find spot"

# Where an object was found, dug up or collected. Like `PRIVATE`, matched in a whole path's words.
FIND = re.compile(
    r"fund ?(ort|stell|platz|punkt|lage|koord|gebiet|land|gemeinde|region|zusammenhang)"
    r"|fund(umst|kontext|kreis|flur|datum|jahr)|auffind|bergung|grabung|sammelort"
    r"|\b(fo|fund|funde|gefunden|found)\b|\bfind(s|ing)?\b(?! aid)|\bfind(spot|place|site|loc)"
    r"|discover|excavat|provenience|\bhoard|archa?eological site|\bsite (lat|lon|lng|coord)"
    r"|collecting (place|site|locality)|vind ?plaats|vondst|opgraving|decouverte|trouvaille|fouille"
    r"|ritrovament|rinveniment|hallazgo|yacimiento|\bfynd|funnsted|findested|\bloyto"
)

# Matched anywhere in the words of a field's whole path, since German and Dutch run words together.
PRIVATE = {
    CONTACT: re.compile(
        r"mail|phone|telefo|\btel\b|\bfax\b|mobil|contact|kontakt|add?ress?|anschrift|street"
        r"|strasse|straat|post ?code|\bzip\b|\bplz\b|\biban\b|passw|secret|token|\buser"
    ),
    MONEY: re.compile(
        r"price|preis|prijs|\bprix|\bcost|kosten|\bpaid|insur|versicher|verzeker|valuation|apprais"
        r"|estimate|taxat|schatz(ung|wert|preis)|worth|wert\b|waarde\b|amount|betrag|bedrag"
        r"|invoice|rechnung|factuur|receipt|contract|vertrag"
        r"|^value$|(market|current|replacement|purchase) value|\b(eur|usd|gbp|chf)\b|\bfee\b"
    ),
    "a donor, an owner or an acquisition": re.compile(
        r"dona?t?or|donat|stifter|spender|schenk|\bgift|bequ|lender|\bloan|leih|bruikle|deposit"
        r"|owner|eigentum|eigenaar|besitz|vendor|seller|supplier|lieferant|verk[ao]u?[fp]"
        r"|acqui|purchas|erwerb|ankauf|verwerv|aankoop|proven|credit|patron|borrow|customer"
    ),
    INTERNAL: re.compile(
        r"intern(?!at|et)|privat|confiden|vertraul|staff|\bnotes?\b|notiz|notitie|remark|comment"
        r"|bemerk|anmerk|kommentar|opmerk|\bmemo\b|condition|zustand|conservation|bearbeiter"
        r"|(created|modified|edited|entered) by|\badmin"
    ),
    "a place of storage": re.compile(
        r"storage|\bstore\b|depot|standort|standplaats|lager|magazi[nj]\b|\bshelf\b|\bregal\b"
        r"|(current|home|normal|permanent) location|physloc"
    ),
}
