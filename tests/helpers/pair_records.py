"""Invented records in the formats of published test sets."""


def create_contrapro_item(distance, pronoun="Sie"):
    """Return an item of `contrapro.json` whose antecedent is `distance` sentences earlier."""
    replacements = [word for word in ("er", "es", "sie") if word != pronoun.lower()]
    return {
        "src segment": f"It is {distance}.",
        "ref segment": f"{pronoun} ist {distance}.",
        "src pronoun": "It",
        "ref pronoun": pronoun,
        "ref ante head": None,
        "ante distance": distance,
        "intrasegmental": distance == 0,
        "errors": [
            {
                "contrastive": f"{word.capitalize()} ist {distance}.",
                "replacement": word,
                "type": "pronominal coreference",
            }
            for word in replacements
        ],
    }
