"""Invented results in the six layouts of brazil-bench, with the traps of the real files.

The files overlap and spell clubs differently, one dates night matches a day later and has no
seasons, the 2020 season ends in 2021, and some scores are missing or contradicted.
"""

import csv
import random
from datetime import date, timedelta
from itertools import permutations
from typing import NamedTuple


class Club(NamedTuple):
    """Its spelling in each file."""

    league: str
    history: str
    extended: str
    cup: str


def plain(name, state):
    return Club(f"{name}-{state}", name, name, f"{name} - {state}")


FLAMENGO, CORINTHIANS = plain("Flamengo", "RJ"), plain("Corinthians", "SP")
PALMEIRAS, SANTOS = plain("Palmeiras", "SP"), plain("Santos", "SP")
CRUZEIRO, INTERNACIONAL = plain("Cruzeiro", "MG"), plain("Internacional", "RS")
ATHLETICO = Club("Atletico-PR", "Athletico-PR", "Atletico Paranaense", "Atlético - PR")
MINEIRO = Club("Atletico-MG", "Atlético-MG", "Atletico Mineiro", "Atlético - MG")
GOIANIENSE = Club("Atletico-GO", "Atlético-GO", "Atletico Goianiense", "Atlético - GO")
VASCO = Club("Vasco da Gama-RJ", "Vasco", "Vasco Da Gama RJ", "Vasco da Gama - RJ")
BOTAFOGO = Club("Botafogo-RJ", "Botafogo-RJ", "Botafogo RJ", "Botafogo - RJ")
SERIE_A = [FLAMENGO, CORINTHIANS, PALMEIRAS, SANTOS, CRUZEIRO, INTERNACIONAL]
SERIE_A += [ATHLETICO, MINEIRO, GOIANIENSE, VASCO, BOTAFOGO]
LOWER_LEAGUES = {
    "Serie B": ["Botafogo SP", "Londrina", "Oeste"],
    "Serie C": ["Botafogo PB", "Salgueiro", "Tupi MG"],
}
SEASONS = (2006, 2010, 2012, 2017, 2018, 2019, 2020, 2021, 2022, 2023)
CUP_TIES = {
    2012: [(ATHLETICO, CRUZEIRO), (PALMEIRAS, ATHLETICO), (plain("Gama", "DF"), MINEIRO)],
    2013: [(FLAMENGO, ATHLETICO), (VASCO, BOTAFOGO)],
    2014: [(FLAMENGO, MINEIRO), (Club("", "", "Flamengo PI", "Flamengo - PI"), GOIANIENSE)],
    2017: [(SANTOS, FLAMENGO), (Club("", "", "Santos AP", "Santos - AP"), VASCO)],
    2018: [(CRUZEIRO, CORINTHIANS)],
    2019: [(FLAMENGO, CORINTHIANS), (FLAMENGO, ATHLETICO)],
}
LIBERTADORES = ["Flamengo", "Palmeiras", "Athletico", "Atlético-MG", "Santos Laguna", "River Plate"]
PLAYERS = [
    ("Beto Inventado", "Brazil", 72, "Santos", "GK"),
    ("Otto Erfunden", "Germany", 80, "", "CB"),
    ("Léo Fictício", "Brazil", 86, "Cruzeiro", "ST"),
]
HEADERS = {
    "Brasileirao_Matches.csv": "datetime,home_team,home_team_state,away_team,away_team_state,"
    "home_goal,away_goal,season,round",
    "Brazilian_Cup_Matches.csv": "round,datetime,home_team,away_team,home_goal,away_goal,season",
    "Libertadores_Matches.csv": "datetime,home_team,away_team,home_goal,away_goal,season,stage",
    "novo_campeonato_brasileiro.csv": "Data,Ano,Equipe_mandante,Equipe_visitante,Gols_mandante,"
    "Gols_visitante",
    "BR-Football-Dataset.csv": "tournament,home,home_goal,away_goal,away,date",
    "fifa_data.csv": "\ufeff,Name,Nationality,Overall,Club,Position",
}


def write_football(folder):
    files = Files()
    for season in SEASONS:
        files.add_serie_a(season)
    for season in (2014, 2020, 2021, 2023):
        files.add_lower_leagues(season)
    for season, ties in CUP_TIES.items():
        files.add_cup(season, ties)
    for season in (2019, 2020, 2022):
        files.add_libertadores(season)
    files.libertadores.append(["NA", "Flamengo", "Athletico", "-", "-", "NA", "final"])
    players = [[number, *player] for number, player in enumerate(PLAYERS)]
    tables = [files.league, files.cup, files.libertadores, files.history, files.extended, players]
    folder.mkdir(parents=True, exist_ok=True)
    for (name, header), rows in zip(HEADERS.items(), tables, strict=True):
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header.split(","), *rows])


class Files:
    def __init__(self):
        self.league, self.cup, self.libertadores, self.history, self.extended = [], [], [], [], []
        self._random = random.Random(1)

    def play(self, season, pairs):
        """Each pair with a day and a score. 2020 runs from August to February."""
        first = date(2020, 8, 8) if season == 2020 else date(season, 5, 4)
        for number, (home, away) in enumerate(pairs):
            day = first + timedelta(days=196 * number // (len(pairs) - 1))
            goals = self._random.choices(range(6), weights=[8, 9, 6, 3, 1, 1], k=2)
            yield day, home, away, goals

    def add_serie_a(self, season):
        absent = (MINEIRO, GOIANIENSE) if season in (2006, 2023) else ()
        pairs = list(permutations([club for club in SERIE_A if club not in absent], 2))
        self._random.shuffle(pairs)
        pairs.sort(key=lambda pair: pair == (FLAMENGO, INTERNACIONAL))  # last, as in 2020
        for number, (day, home, away, goals) in enumerate(self.play(season, pairs)):
            if 2012 <= season <= 2022:
                missing = season == 2022 and home == CORINTHIANS and away in (VASCO, BOTAFOGO)
                teams = [home.league, home.league[-2:], away.league, away.league[-2:]]
                score = ["NA", "NA"] if missing else goals
                self.league.append([f"{day} 21:30:00", *teams, *score, season, number // 5 + 1])
            if season <= 2019:
                self.history.append([f"{day:%d/%m/%Y}", season, home.history, away.history, *goals])
            if season == 2022 and (home, away) == (VASCO, CRUZEIRO):
                goals = [goals[0] + 1, goals[1]]
            if season >= 2014:
                late = day + timedelta(days=number % 4 == 3)
                self.add_extended("Serie A", late, home.extended, away.extended, goals)

    def add_lower_leagues(self, season):
        for league, clubs in LOWER_LEAGUES.items():
            for match in self.play(season, list(permutations(clubs, 2))):
                self.add_extended(league, *match)

    def add_cup(self, season, ties):
        legs = [leg for tie in ties for leg in permutations(tie)]
        for day, home, away, goals in self.play(season, legs):
            self.cup.append([1, f"{day} 21:30:00", home.cup, away.cup, *goals, season])
            if season >= 2014:
                late = day + timedelta(days=1)
                self.add_extended("Copa do Brasil", late, home.extended, away.extended, goals)

    def add_libertadores(self, season):
        for day, home, away, goals in self.play(season, list(permutations(LIBERTADORES, 2))):
            self.libertadores.append([f"{day} 19:15:00", home, away, *goals, season, "group stage"])

    def add_extended(self, tournament, day, home, away, goals):
        if day >= date(2019, 7, 1):
            home, away = (name.replace("Atletico Par", "Athletico Par") for name in (home, away))
        self.extended.append([tournament, home, *map(float, goals), away, day])
