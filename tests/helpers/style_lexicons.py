"""Small UniMorph lexicons of German, French and Spanish, and analyzers that are built on them."""

from pathlib import Path

from morphdata.analysis import Analyzer

_PERSONS = [f"{person};{number}" for number in ("SG", "PL") for person in "123"]
_GENDERS = [f"{gender};{number}" for number in ("SG", "PL") for gender in ("MASC", "FEM")]
_CELLS = {
    "present": [f"V;IND;PRS;{cell}" for cell in _PERSONS],
    "imperfect": [f"V;IND;PST;IPFV;{cell}" for cell in _PERSONS],
    "subjunctive": [f"V;SBJV;PRS;{cell}" for cell in _PERSONS],
    "imperative": ["V;IMP;2;SG", "V;IMP;2;PL"],
    "participle": [f"V.PTCP;PST;{cell}" for cell in _GENDERS],
    "adjective": [f"ADJ;{cell}" for cell in _GENDERS],
    "determiner": [f"DET;{cell}" for cell in _GENDERS],
    "person": [f"N;{cell}" for cell in _GENDERS],
    "masculine": ["N;MASC;SG", "N;MASC;PL"],
    "feminine": ["N;FEM;SG", "N;FEM;PL"],
}
# Each line has a lemma, a key of _CELLS and its forms.
_PARADIGMS = {
    "fr": """être present suis es est sommes êtes sont
avoir present ai as a avons avez ont
aller present vais vas va allons allez vont
aller imperative va allez
savoir present sais sais sait savons savez savent
falloir present faut faut faut faut faut faut
partir imperfect partais partais partait partions partiez partaient
partir subjunctive parte partes parte partions partiez partent
inquiéter present inquiète inquiètes inquiète inquiétons inquiétez inquiètent
inquiéter imperative inquiète inquiétez
aimer present aime aimes aime aimons aimez aiment
fermer imperative ferme fermez
vouloir imperative veuille veuillez
laver participle lavé lavée lavés lavées
voir participle vu vue vus vues
demander participle demandé demandée demandés demandées
sûr adjective sûr sûre sûrs sûres
prêt adjective prêt prête prêts prêtes
nouveau adjective nouveau nouvelle nouveaux nouvelles
le determiner le la les les
directeur person directeur directrice directeurs directrices
ami person ami amie amis amies
porte feminine porte portes
école feminine école écoles
main feminine main mains
livre masculine livre livres""",
    "de": """sein present bin bist ist sind seid sind
sehen present sehe siehst sieht sehen seht sehen
kommen present komme kommst kommt kommen kommt kommen
rufen present rufe rufst ruft rufen ruft rufen
rufen imperative rufe ruft
waschen present wasche wäschst wäscht waschen wascht waschen
freuen present freue freust freut freuen freut freuen
Hund masculine Hund Hunde
Hand feminine Hand Hände
Arzt masculine Arzt Ärzte
Ärztin feminine Ärztin Ärztinnen
gut adjective guter gute gute gute
ein determiner ein eine eine eine
der determiner der die die die""",
    "es": """ser present soy eres es somos sois son
estar present estoy estás está estamos estáis están
tener present tengo tienes tiene tenemos tenéis tienen
gustar present gusto gustas gusta gustamos gustáis gustan
sentar subjunctive siente sientes siente sentemos sentéis sienten
sentar imperative sienta sentad
poder present puedo puedes puede podemos podéis pueden
ver present veo ves ve vemos veis ven
ofrecer present ofrezco ofreces ofrece ofrecemos ofrecéis ofrecen
cansado adjective cansado cansada cansados cansadas
profesor person profesor profesora profesores profesoras
un determiner un una unos unas
libro masculine libro libros
casa feminine casa casas""",
}


def create_analyzer(directory: Path, language: str, lines: list[str]) -> Analyzer:
    """Return an analyzer that has every paradigm, and a tagger that is trained on `lines`."""
    rows, lemmas = [], set()
    for line in _PARADIGMS[language].splitlines():
        lemma, key, *forms = line.split()
        rows += [f"{lemma}\t{form}\t{tags}" for form, tags in zip(forms, _CELLS[key], strict=True)]
        rows += [f"{lemma}\t{lemma}\tV;NFIN"] * _CELLS[key][0].startswith("V")
        lemmas.add(lemma)
    path = directory / f"{language}.tsv"
    path.write_text("\n".join(dict.fromkeys(rows)), encoding="utf-8")
    return Analyzer.from_lines([*lines, *sorted(lemmas)], lexicon=path, language=language)
