"""The clubs that the checks can recognise: those of Série A, and a few of their namesakes.

This is a closed list on purpose. Servers cannot be expected to agree on the hundreds of small
clubs' aliases, so any other spelling stands for a club of its own.
"""

import re
import unicodedata
from functools import cache

# A club's names as a pattern over plain words. Its state may follow any of them.
NAMES = {
    "America-MG": "america mg|america mineiro",
    "America-RN": "america rn|america (fc|de) natal",
    "Athletico-PR": "athletico|atletico pr|ath?letico paranaense",
    "Atletico-GO": "atletico go|atletico goianiense",
    "Atletico-MG": "atletico mg|atletico mineiro",
    "Avai-SC": "avai",
    "Bahia-BA": "(ec )?bahia",
    "Barueri-SP": "(gremio )?barueri|gremio prudente",
    "Botafogo-PB": "botafogo pb",
    "Botafogo-RJ": "botafogo",
    "Botafogo-SP": "botafogo sp",
    "Bragantino-SP": "(red bull )?bragantino",
    "Brasiliense-DF": "brasiliense",
    "CSA-AL": "csa",
    "Ceara-CE": "ceara",
    "Chapecoense-SC": "chapecoense",
    "Corinthians-SP": "corinthians",
    "Coritiba-PR": "coritiba",
    "Criciuma-SC": "criciuma",
    "Cruzeiro-MG": "cruzeiro",
    "Cuiaba-MT": "cuiaba",
    "Figueirense-SC": "figueirense",
    "Flamengo-RJ": "flamengo",
    "Fluminense-RJ": "fluminense",
    "Fortaleza-CE": "fortaleza( fc)?",
    "Goias-GO": "goias",
    "Gremio-RS": "gremio",
    "Guarani-SP": "guarani",
    "Internacional-RS": "internacional",
    "Ipatinga-MG": "ipatinga",
    "Joinville-SC": "joinville",
    "Juventude-RS": "(ec )?juventude",
    "Nautico-PE": "nautico",
    "Palmeiras-SP": "palmeiras",
    "Parana-PR": "parana",
    "Paysandu-PA": "paysandu",
    "Ponte Preta-SP": "ponte preta",
    "Portuguesa-SP": "portuguesa",
    "Santa Cruz-PE": "santa cruz( fc)?",
    "Santo Andre-SP": "santo andre",
    "Santos-AP": "santos ap",
    "Santos-SP": "santos",
    "Sao Caetano-SP": "sao caetano",
    "Sao Paulo-SP": "sao paulo",
    "Sport-PE": "sport( recife)?",
    "Vasco-RJ": "vasco( da gama)?",
    "Vitoria-BA": "(ec )?vitoria|vitoria ec",
}

# A server may answer with these, which occur outside Série A, but no question relies on them.
RARE_NAMES = {
    "CSA-AL": "c s a|cs alagoano",
    "Fortaleza-CE": "fortaleza ec",
    "Nautico-PE": "nautico capibaribe",
    "Parana-PR": "ca parana",
    "Portuguesa-SP": "portuguesa desportos",
}


@cache
def club_of(spelling):
    """The club that a file or a question means, or None for one outside the list."""
    return _look_up(spelling, NAMES)


@cache
def club_in_reply(spelling):
    return club_of(spelling) or _look_up(spelling, RARE_NAMES)


def _look_up(spelling, names):
    letters = unicodedata.normalize("NFKD", spelling).encode("ascii", "ignore").decode()
    words = " ".join(re.findall("[a-z0-9]+", letters.lower()))
    for club, pattern in names.items():
        if re.fullmatch(f"({pattern})( {club[-2:].lower()})?", words):
            return club
    return None
