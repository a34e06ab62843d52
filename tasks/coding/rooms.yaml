about: books meetings into rooms
settings:
  cleaning: {says: "After a catered meeting a room needs {} minutes of cleaning.", values: [15, 30, 45, 60, 75]}
  hall: {says: "The hall seats {} people.", values: [20, 24, 28, 32, 36]}
  closing: {says: "The building closes at {}:00.", values: [15, 16, 17, 18, 19]}
draw: |
  def draw(rng):
      return [
          {"id": name, "at": f"{rng.choice([9, 9, 10, 10, 11, 11, 14, 16, 17])}:{rng.choice(['00', '30'])}", "minutes": rng.choice([30, 60, 90]),
           "people": rng.choice([2, 4, 4, 7, 10, rng.randint(18, 36)]), "urgent": rng.random() < 0.3, "catered": rng.random() < 0.3}
          for name in "abcde"[: rng.randint(3, 5)]
      ]
rules: |
  The booth seats 4, the studio 10, and the hall more.

  - Urgent requests are placed first. Within each kind the earlier start goes first, then the order given.
  - A meeting takes the smallest free room that seats everyone. It may end exactly at closing time.
  - A room is free from the minute that a meeting ends, or its cleaning if it was catered.
    Cleaning may go on after closing, but may not run into another meeting.
  - The result maps each placed meeting to `ROOM until H:MM`, the end of the meeting itself,
    and lists the refused ones in alphabetical order.
modules:
  clock: |
    def to_minutes(text):
        hours, minutes = text.split(«crash:":"¦"."»)
        return int(hours) * 60 + int(minutes)


    def to_text(minutes):
        return f"{minutes // 60}:{minutes % 60«:02d¦:d»}"
  meetings: |
    from rooms.clock import to_minutes


    def read(request):
        start = to_minutes(request["at"])
        end = start + request["minutes"]
        released = end + («$cleaning» if request["catered"] else 0)
        return {**request, "start": start, "end": end, "released": released}


    def in_order(meetings):
        return sorted(meetings, key=lambda m: («not m["urgent"]¦m["urgent"]», m[«"start"¦"at"»]))
  building: |
    SEATS = {"studio": 10, "hall": «$hall», "booth": 4}


    def is_open(meeting):
        return meeting["end"] <= «$closing» * 60


    def big_enough(people):
        fitting = [room for room, seats in SEATS.«crash:items¦values»() if seats «>=¦>» people]
        return sorted(fitting«, key=SEATS.get¦»)
  diary: |
    def clash(one, other):
        return one["start"] «<¦<=» other["released"] and other["start"] < one["released"]


    class Diary:
        def __init__(self):
            self.held = {}

        def is_free(self, room, meeting):
            return not any(clash(meeting, other) for other in self.held.get(room, []))

        def hold(self, room, meeting):
            self.held.setdefault(room, []).append(meeting)
  main: |
    from rooms.building import big_enough, is_open
    from rooms.clock import to_text
    from rooms.diary import Diary
    from rooms.meetings import in_order, read


    def run(requests):
        diary, placed, refused = Diary(), {}, []
        for meeting in in_order(map(read, requests)):
            free = [room for room in big_enough(meeting["people"]) if diary.is_free(room, meeting)]
            if free and is_open(meeting):
                diary.hold(free[0], meeting)
                placed[meeting["id"]] = f"{free[0]} until {to_text(meeting['end'])}"
            else:
                refused.append(meeting["id"])
        return {"placed": placed, "refused": «sorted(refused)¦refused»}
