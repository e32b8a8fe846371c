"""What no rule can tell about clubs' names."""

# Brazil's states, and the country codes of the Libertadores file.
REGIONS = frozenset(
    {"ac", "al", "am", "ap", "ba", "ce", "df", "es", "go", "ma", "mg", "ms", "mt", "pa"}
    | {"pb", "pe", "pi", "pr", "rj", "rn", "ro", "rr", "rs", "sc", "se", "sp", "to"}
    | {"equ", "par", "per", "uru", "ven"}
)

# Words such as "football club", which some files add to a name.
FILLERS = frozenset(
    {"ad", "ae", "ca", "clube", "ec", "esporte", "fc", "fr", "futebol", "ge", "ltda"}
)

# A bare name that several clubs share means the best known of them.
BEST_KNOWN = {
    "botafogo": "rj",
    "bragantino": "sp",
    "flamengo": "rj",
    "fluminense": "rj",
    "guarani": "sp",
    "internacional": "rs",
    "ipatinga": "mg",
    "juventude": "rs",
    "nautico": "pe",
    "portuguesa": "sp",
    "santa cruz": "pe",
    "santos": "sp",
    "vitoria": "ba",
    "ypiranga": "rs",
}

# Abroad, though a Brazilian club has the same name.
FOREIGN = frozenset({"penarol", "river plate"})

# A club, and its other names without fillers.
OTHER_NAMES = {
    "4 de julho pi": ["iv de julho pi"],
    "7 de setembro ms": ["sete de setembro"],
    "afogados pe": ["afogados da ingazeira"],
    "aguia pa": ["aguia de maraba"],
    "aimore rs": ["ce aimore"],
    "america rn": ["america natal", "america de natal rn"],
    "atletico ac": ["atletico acreano"],
    "atletico ba": ["atletico alagoinhas"],
    "atletico cearense ce": ["uniclinic ce"],
    "atletico go": ["atletico goianiense"],
    "atletico mg": ["atletico mineiro", "atletico mineiro mg"],
    "atletico pr": [
        "athletico",
        "athletico pr",
        "athletico paranaense",
        "athletico paranaense pr",
        "atletico paranaense",
        "atletico paranaense pr",
    ],
    "barueri sp": ["gremio barueri sp", "gremio prudente"],
    "boavista rj": ["boavista sc saquarema", "boavista sport club antigo barreira rj"],
    "bragantino sp": ["red bull bragantino", "red bull bragantino sp"],
    "brasil rs": ["brasil de pelotas"],
    "caxias rs": ["ser caxias rs"],
    "central pe": ["central sc"],
    "crb al": ["c r b al"],
    "csa al": ["cs alagoano"],
    "desportiva es": ["desportiva ferroviaria es"],
    "dom bosco mt": ["ce dom bosco"],
    "esportivo rs": ["esportivo bento goncalves"],
    "flamengo pi": ["flamengo do piaui pi"],
    "gama df": ["se gama"],
    "genus ro": ["sc genus"],
    "guarani ce": ["guarani de juazeiro", "guarani de juazeiro ce"],
    "guarany ce": ["guarany de sobral", "guarany de sobral ce"],
    "independente pa": ["independente de tucurui pa"],
    "maringa pr": ["metropolitano maringa pr"],
    "moto club ma": ["moto", "moto club de sao luis"],
    "nautico pe": ["nautico capibaribe"],
    "novorizontino sp": ["gremio novorizontino"],
    "operario mt": ["ceo varzeagrandense"],
    "operario pr": ["operario ferroviario c pr"],
    "portuguesa sp": ["portuguesa desportos"],
    "real desportivo ro": ["real ariquemes"],
    "real noroeste es": ["real noroeste capixaba es"],
    "real brasilia df": ["real"],
    "remo pa": ["do remo"],
    "retro pe": ["retro brasil"],
    "river pi": ["river ac"],
    "santos ap": ["peixe da amazonia ap"],
    "sao francisco pa": ["sfrancisco pa"],
    "sao jose rs": ["sao jose pa", "sao jose poa"],
    "parnahyba pi": ["parnahyba sc pi"],
    "sergipe se": ["cs sergipe"],
    "serra es": ["serra f c es"],
    "souza pb": ["sousa"],
    "sport pe": ["sport recife"],
    "tolima": ["deportes tolima"],
    "uniao mt": ["uniao de rondonopolis mt", "uniao rondonopolis"],
    "vasco rj": ["vasco da gama", "vasco da gama rj"],
    "vitoria es": ["vitoria f c es"],
    "xv de piracicaba sp": ["xv piracicaba"],
}

# Rows that name the wrong club: their date, home and away, and who really played.
MISNAMED = {
    ("2015-05-17", "Villa Nova", "Cuiaba"): ("Vila Nova", "Cuiaba"),
    ("2015-11-02", "Villa Nova", "Brasil de Pelotas"): ("Vila Nova", "Brasil de Pelotas"),
    ("2015-11-08", "Londrina", "Villa Nova"): ("Londrina", "Vila Nova"),
    ("2017-06-14", "CRB", "Villa Nova"): ("CRB", "Vila Nova"),
    ("2017-06-17", "Brasil de Pelotas", "Villa Nova"): ("Brasil de Pelotas", "Vila Nova"),
    ("2019-02-27", "Urt - MG", "Bragantino - PA"): ("Urt - MG", "Vila Nova"),
    ("2019-04-16", "Bragantino - PA", "Bragantino - PA"): ("Vila Nova", "Bragantino - PA"),
    ("2019-04-20", "Bragantino - PA", "Bragantino - PA"): ("Bragantino - PA", "Vila Nova"),
    ("2019-04-24", "Juventude - RS", "Bragantino - PA"): ("Juventude - RS", "Vila Nova"),
    ("2019-05-07", "Bragantino - PA", "Juventude - RS"): ("Vila Nova", "Juventude - RS"),
    ("2021-03-16", "Crb - AL", "Cuiabá - MT"): ("Sergipe - SE", "Cuiabá - MT"),
}
