"""The words of dates, in lower case and without accents.

Each has a kind of one character, over which the grammar is written, and a number. A few Swedish
words are here because museums there leave them in their English records.
"""

from typing import NamedTuple


class Token(NamedTuple):
    kind: str
    number: int = 0
    digits: int = 0


SMALL = "d"  # a number that may be a day or a century
SHORT = "s"  # any other of one or two digits
YEAR = "y"
ORDINAL = "o"  # -1 is the last
DECADE = "D"  # 1850s
HUNDRED = "H"  # 1800s
MONTH = "M"
PERIOD = "C"  # a century or millennium, by its length
PERIOD_FROM_ONE = "G"  # the same, counted from the year 1, as in German and French
FRACTION = "F"  # by how many make the whole
THIRD = "P"  # early, middle or late
BCE, CE = "B", "A"
CIRCA, BEFORE, AFTER, OR_EARLIER, OR_LATER = "~", "<", ">", "{", "}"
TO, UNTIL, AND = "-", "u", ","
UNIT = "U"  # makes the number before it a measure
LABEL = "L"  # makes the number after it something else than a year
CALENDAR = "X"
OTHER = "w"

_KINDS = {
    Token(MONTH): """
        jan januar janner january januari feb febr februar february februari mar marz maerz mrz
        march maart mrt apr april mai may mei jun juni june jul juli july aug august augustus sep
        sept september okt oct oktober october nov november dez dec dezember december
        janvier janv fevrier fevr mars avril avr juin juillet juil aout septembre octobre novembre
        decembre gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre
        dicembre enero febrero abril mayo junio julio septiembre octubre noviembre diciembre
        ianuarie februarie martie aprilie iunie iulie septembrie octombrie noiembrie decembrie""",
    Token(PERIOD, 100): "century centuries cent eeuw eeuwen eeuws eeuwse",
    Token(PERIOD, 1000): "millennium millennia mill",
    Token(PERIOD_FROM_ONE, 100): """
        jahrhundert jahrhunderts jahrhunderte jh jhs jhd jhds jhdt jhdts jht jahrh
        siecle siecles secolo secoli sec secc siglo siglos secol secolul secolului""",
    Token(PERIOD_FROM_ONE, 1000): """
        jahrtausend jahrtausends jt jtsd millenaire millennio milenio mileniul""",
    Token(FRACTION, 2): "half halfte haelfte helft halften h moitie meta mitad jumatate jumatatea",
    Token(FRACTION, 3): "drittel dr tiers tercio treime",
    Token(FRACTION, 4): "quarter viertel kwart viert quart quarto cuarto sfert",
    Token(FRACTION, 10): "decade jahrzehnt decennium decennie decennio decada deceniu",
    Token(THIRD, 1): """
        early beginning start anfang anf beginn fruh fruhe fruhen fruhes begin vroeg vroege
        borjan debut inizio inizi principio principios comienzos inicios inceput inceputul inc""",
    Token(THIRD, 2): """
        mid middle mitte mittleres midden medio mitten milieu mi mediados mijloc mijlocul mijl""",
    Token(THIRD, 3): """
        late end ende spat spate spaten spates ausgehendes eind einde laat slutet
        fin fine fines finales sfarsit sfarsitul sfirsitul sf""",
    Token(ORDINAL, -1): """
        last final letzte letzten letzter letztes laatste sista dernier derniere ultimo ultima
        ultimul""",
    Token(BCE): "bc bce",
    Token(CE): "ad ce",
    Token(CIRCA): """
        c ca circa cca approx approximately about around um etwa gegen zirka rond omstreeks
        ongeveer omkring vers environ env verso intorno hacia aprox aproximativ""",
    Token(BEFORE): "before pre ante vor spatestens voor uiterlijk fore avant antes inainte",
    Token(AFTER): """
        after post since nach ab seit fruhestens na vanaf sinds efter apres depuis dopo despues
        desde dupa""",
    Token(OR_EARLIER): "orearlier",
    Token(OR_LATER): "orlater onwards ff",
    Token(TO): "to through",
    Token(UNTIL): "until till bis tot hasta",
    Token(AND): "and or und oder bzw en och eller et ou e o y si sau",
    Token(UNIT): """
        years jahre jahren jaar mm cm m km g kg pp pages seiten blz stuck stuks pieces copies
        exemplare eur euro dm ans ani""",
    Token(LABEL): "no nr inv number nummer cat kat not nicht niet",
    Token(CALENDAR): "ah hijri hidschra bp vs mya",
}
_ORDINALS = (
    """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth twentyfirst""",
    """eerste tweede derde vierde vijfde zesde zevende achtste negende tiende elfde twaalfde
    dertiende veertiende vijftiende zestiende zeventiende achttiende negentiende twintigste
    eenentwintigste""",
    "forsta andra",
    """premier deuxieme troisieme quatrieme cinquieme sixieme septieme huitieme neuvieme dixieme
    onzieme douzieme treizieme quatorzieme quinzieme seizieme dixseptieme dixhuitieme dixneuvieme
    vingtieme""",
    "premiere seconde",
    "primo secondo terzo",
    "prima seconda terza",
    "primer segundo tercer",
    "primera segunda tercera",
    "primul doilea treilea patrulea",
    "intaia doua treia",
)
_GERMAN_ORDINALS = """
    erst zweit dritt viert funft sechst siebt acht neunt zehnt elft zwolft dreizehnt vierzehnt
    funfzehnt sechzehnt siebzehnt achtzehnt neunzehnt zwanzigst einundzwanzigst"""
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx xxi"
_ITALIAN_HUNDREDS = """
    duecento trecento quattrocento cinquecento seicento settecento ottocento novecento"""
_FILLERS = """
    the of in des der dem den das die im zum van de het av probably wohl vermutlich
    du le la l au il del dell della di el a al ale"""

FILLERS = frozenset(_FILLERS.split())
ROMAN = {word: number for number, word in enumerate(_ROMAN.split(), 1)}
WORDS = {word: token for token, words in _KINDS.items() for word in words.split()}
WORDS |= {
    word: Token(ORDINAL, number)
    for words in _ORDINALS
    for number, word in enumerate(words.split(), 1)
}
WORDS |= {
    stem + ending: Token(ORDINAL, number)
    for number, stem in enumerate(_GERMAN_ORDINALS.split(), 1)
    for ending in ("e", "en", "er", "es")
}
WORDS |= {
    word: Token(HUNDRED, 100 * number, 4)
    for number, word in enumerate(_ITALIAN_HUNDREDS.split(), 12)
}
