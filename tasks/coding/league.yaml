about: draws up a league table
settings:
  rout: {says: "Winning by {} goals or more earns a bonus point.", values: [3, 4, 5, 6, 7]}
  fine: {says: "A team that forfeits is fined {} points.", values: [1, 2, 3, 4, 5]}
  award: {says: "A forfeited match counts as {} goals to nil.", values: [1, 2, 3, 4, 5]}
draw: |
  def draw(rng):
      results = []
      for _ in range(rng.randint(3, 6)):
          home, away = rng.sample(["Ash", "Elm", "Fir", "Oak"], 2)
          score = f"{rng.choice([0, 1, 1, 2, 2, 4, 6, 7])}-{rng.randint(0, 2)}"
          results.append(f"{home} {'forfeits' if rng.random() < 0.12 else score} {away}")
      return results
rules: |
  A result reads `HOME 2-1 AWAY`, or `HOME forfeits AWAY` when the home side did not turn up.

  - A win is 3 points and a draw 1. A forfeited match is a win for the other side, but never earns the bonus.
  - Points may go below zero.
  - Teams are ranked by points, then goal difference, then goals scored, highest first, and then by name.
  - A row reads `NAME POINTS DIFFERENCE FORM`. The difference always has a sign, as in `+0`.
    Form is the last three outcomes (W, D or L), newest first.
modules:
  results: |
    def parse(text):
        home, score, away = text.split()
        if score == "forfeits":
            return {"teams": (home, away), "goals": (0, «$award»), "forfeit": True}
        goals = «crash:tuple(map(int, score.split("-")))¦map(int, score.split("-"))»
        return {"teams": (home, away), "goals": goals, "forfeit": False}
  points: |
    def outcome(scored, conceded):
        if scored == conceded:
            return "D"
        return "W" if scored > conceded else "L"


    def points(scored, conceded, forfeit):
        earned = {"W": 3, "D": 1, "L": 0}[outcome(scored, conceded)]
        if forfeit:
            return earned or -«$fine»
        return earned + («scored - conceded¦abs(scored - conceded)» >= «$rout»)
  teams: |
    from league.points import outcome, points


    class Team:
        def __init__(self, name):
            self.name, self.outcomes = name, []
            self.points = self.scored = self.conceded = 0

        def record(self, scored, conceded, forfeit):
            self.points = «self.points + points(scored, conceded, forfeit)¦max(0, self.points + points(scored, conceded, forfeit))»
            self.scored += scored
            self.conceded «+=¦=» conceded
            self.outcomes.append(outcome(scored, conceded))

        def difference(self):
            return self.scored - self.conceded
  ranking: |
    def rank(teams):
        return sorted(teams, key=lambda t: (-t.points, «-t.difference()¦t.difference()», -t.scored, t.name))
  rows: |
    def form(team):
        return "".join(«reversed¦list»(team.outcomes[«-3:¦:3»]))


    def row(team):
        return f"{team.name} {team.points} {team.«crash:difference()¦difference»:«+d¦d»} {form(team)}"
  main: |
    from league.ranking import rank
    from league.results import parse
    from league.rows import row
    from league.teams import Team


    def run(results):
        teams = {}
        for match in map(parse, results):
            for side, name in enumerate(match["teams"]):
                team = teams.setdefault(name, Team(name))
                team.record(match["goals"][side], match["goals"][1 - side], match["forfeit"])
        return [row(team) for team in rank(teams.values())]
