"""A few rows in each file's own layout."""

import pytest
from soccer.matches import load_matches
from soccer.players import load_players
from soccer.queries import Queries

FILES = {
    "Brasileirao_Matches.csv": """\
datetime,home_team,away_team,home_goal,away_goal,season
2019-05-01 21:30:00,Flamengo-RJ,Atletico-PR,3,2,2019
2019-05-08 16:00:00,Atletico-MG,Flamengo-RJ,2,1,2019
2022-10-08 19:00:00,Santos-SP,Flamengo-RJ,NA,NA,2022
2022-10-15 19:00:00,Flamengo-RJ,Santos-SP,NA,NA,2022
""",
    "novo_campeonato_brasileiro.csv": """\
Data,Ano,Equipe_mandante,Equipe_visitante,Gols_mandante,Gols_visitante
02/05/2019,2019,Flamengo,Athletico-PR,3,2
06/07/2010,2010,Santos,Flamengo,0,4
13/10/2010,2010,Flamengo,Santos,1,1
""",
    "BR-Football-Dataset.csv": """\
tournament,date,home,away,home_goal,away_goal
Serie A,2019-05-02,Flamengo,Athletico Paranaense,3.0,2.0
Serie A,2020-10-04,Santos,Flamengo,0.0,1.0
Serie A,2021-02-25,Flamengo,Santos,4.0,1.0
Serie A,2022-10-08,Santos,Flamengo,1.0,2.0
Serie A,2022-06-01,Flamengo,Atletico Mineiro,1.0,0.0
""",
    "Brazilian_Cup_Matches.csv": """\
datetime,home_team,away_team,home_goal,away_goal,season
2019-02-06 16:00:00,Flamengo - PI,Santos - SP,0,2,2019
""",
    "Libertadores_Matches.csv": """\
datetime,home_team,away_team,home_goal,away_goal,season
2019-11-23 17:00:00,Flamengo,River Plate,2,1,2019
NA,Flamengo,Athletico,-,-,NA
""",
    "fifa_data.csv": """\
\ufeff,Name,Nationality,Overall,Club,Position
0,Zé Exemplo,Brazil,70,Grêmio,GK
1,Caio Exemplo,Brazil,85,Santos,ST
2,Luis Muestra,Argentina,77,Santos Laguna,CB
""",
}


@pytest.fixture
def data_dir(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


@pytest.fixture
def queries(data_dir):
    return Queries(*load_matches(data_dir), load_players(data_dir))
