"""Italian closed-class words, and the masculine forms of those that mark gender."""

import re

from morphdata.lexicon.paradigms import parse_word_set


def _parse_masculine_forms(text: str) -> dict[str, tuple[str, ...]]:
    entries = (entry.split(":") for entry in text.split())
    return {feminine: tuple(masculine.split("/")) for feminine, masculine in entries}


# The masculine forms before a consonant, before s + consonant and similar onsets, before a vowel,
# and as a pronoun. The onset rule must hold, since `il scuola` would reveal the feminine.
DETERMINERS = _parse_masculine_forms("""
    la:il/lo/l'/lo le:i/gli/gli/li una:un/uno/un/uno un':un/un/un/un
    alla:al/allo/all'/al alle:ai/agli/agli/ai dalla:dal/dallo/dall'/dal dalle:dai/dagli/dagli/dai
    della:del/dello/dell'/del delle:dei/degli/degli/dei nella:nel/nello/nell'/nel
    nelle:nei/negli/negli/nei sulla:sul/sullo/sull'/sul sulle:sui/sugli/sugli/sui
    quella:quel/quello/quell'/quello quelle:quei/quegli/quegli/quelli
    alcuna:alcun/alcuno/alcun/alcuno alcun':alcun/alcun/alcun/alcun
    nessuna:nessun/nessuno/nessun/nessuno nessun':nessun/nessun/nessun/nessun
    ciascuna:ciascun/ciascuno/ciascun/ciascuno ciascun':ciascun/ciascun/ciascun/ciascun
    buona:buon/buono/buon/buono buon':buon/buon/buon/buon qualcun':qualcun/qualcun/qualcun/qualcun
    bella:bel/bello/bell'/bello belle:bei/begli/begli/belli
""") | _parse_masculine_forms("""
    questa:questo queste:questi codesta:codesto codeste:codesti
    mia:mio mie:miei tua:tuo tue:tuoi sua:suo sue:suoi nostra:nostro nostre:nostri
    vostra:vostro vostre:vostri propria:proprio proprie:propri stessa:stesso stesse:stessi
    altra:altro altre:altri alcune:alcuni taluna:taluno talune:taluni entrambe:entrambi
    tutta:tutto tutte:tutti molta:molto molte:molti poca:poco poche:pochi tanta:tanto tante:tanti
    troppa:troppo troppe:troppi quanta:quanto quante:quanti parecchia:parecchio parecchie:parecchi
    altrettanta:altrettanto altrettante:altrettanti
""")
PRONOUNS = _parse_masculine_forms("""
    lei:lui ella:egli essa:esso esse:essi colei:colui costei:costui ognuna:ognuno
    qualcuna:qualcuno gliela:glielo gliele:glieli eccola:eccolo eccole:eccoli
""")
# Morph-it! lacks these participles.
AUXILIARY_PARTICIPLES = _parse_masculine_forms("stata:stato state:stati avuta:avuto avute:avuti")


COPULAS = parse_word_set("""
    è e' sono sei siamo siete era erano ero eravamo fu furono sarà saranno sarò saremo sia siano
    sarebbe sarebbero fosse fossero essere esser essendo esserne essersi stata state viene vengono
    veniva venivano venne vennero verrà verranno venga vengano verrebbe verrebbero venisse
    venissero venire va vanno vada vadano andrebbe andrebbero andrà andranno sembra sembrano pare
    appare appaiono resta restano resti restino restare rimane rimangono rimanga rimangano rimanere
    diventa diventano diventi diventino diventare diviene risulta risultano risulti risultare
""")
# Finite forms that often follow an object pronoun. Morph-it!'s EAGLES edition has no finite verbs.
VERBS = parse_word_set("""
    ho hai ha abbiamo avete hanno ringrazio prego invito assicuro chiedo ricordo informo esorto
    sono fa fanno do dico rendono rende
""")
VERB_ENDINGS = ("o", "ò", "ebbe", "rà", "rei", "ete", "ava", "eva")
# Verbs after which `le` means "to her", not "them".
DATIVE_STEMS = ("chied", "dic", "dir", "assicur", "rispond", "rivolg", "par", "sembr", "augur")
# Adjectives in the lexicon that are nearly always verbs, even after a feminine noun.
PREDOMINANT_VERBS = parse_word_set("porta manca mira spetta tratta resta presenta conta")
CLITICS = parse_word_set("si mi ti ci vi ne lo li me te ce ve")
CONJUNCTIONS = parse_word_set("e ed o od ma né")
ARTICLES = parse_word_set("il lo l' i gli la le un una uno un'")
UNMARKED_DETERMINERS = parse_word_set("""
    l' all' dall' dell' nell' sull' quest' quell' ogni qualche qualsiasi qualunque tale tali
    due tre quattro cinque sette otto nove dieci undici dodici quindici venti cento mille
""")
# Adjectives that usually precede their noun, by masculine singular.
PRENOMINAL = parse_word_set("""
    nuovo vecchio primo secondo terzo quarto quinto sesto settimo ottavo nono decimo ultimo
    prossimo scorso piccolo grosso vero solo unico certo lungo alto basso massimo minimo pieno
    vario diverso singolo mezzo doppio giusto cattivo caro santo largo stretto futuro povero
    ottimo estremo libero dovuto cosiddetto suddetto ampio chiaro serio profondo vivo pubblico
    medio misero numeroso
""")
# Function words that the lexicon also lists as adjectives or participles.
INVARIABLE = parse_word_set("""
    ancora sopra contra senza oltre insieme forse nulla cosa via circa ora allora qua pure mentre
    fosse venne deve dove come tra fra sotto fine parte volta volte
""")

_SPECIAL_ONSET = re.compile(r"s[^aeiouàèéìòù]|z|x|y|gn|ps|pn|i[aeou]")
_VOWEL_ONSET = re.compile(r"h?[aeiouàèéìòù]")


def classify_onset(word: str) -> int:
    """Return the index of the determiner's form that precedes `word`: 0, 1 or 2."""
    return 1 if _SPECIAL_ONSET.match(word) else 2 if _VOWEL_ONSET.match(word) else 0
