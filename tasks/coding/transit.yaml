about: finds the quickest journey and its fare
settings:
  change: {says: "Changing lines takes {} minutes.", values: [2, 3, 4, 6, 7]}
  night: {says: "The night surcharge is {}.", values: [35, 45, 55, 65, 85]}
  child: {says: "A child pays {} percent of the fare.", values: [30, 40, 45, 55, 60]}
draw: |
  def draw(rng):
      lines = {
          name: " ".join(f"{stop} {rng.randint(2, 12)}" for stop in rng.sample("ABCDEF", 4)).rsplit(" ", 1)[0]
          for name in ("red", "blue", "green")
      }
      start, end = rng.sample("ABCDEF", 2)
      return {"lines": lines, "from": start, "to": end, "hour": rng.choice([3, 6, 9, 14, 17, 22]), "age": rng.choice([9, 16, 30, 45])}
rules: |
  A line reads `A 4 B 7 C`: its stops, with the minutes between them. Trains run both ways.

  - The journey is the quickest one, and of those the one with the fewest hops. Boarding the first train
    takes no time. Where there is no journey, the result is null.
  - The fare is 150, which covers the first hop, and 40 for each further hop.
  - The night surcharge applies from hour 22 up to, but not including, hour 6.
  - A child is anyone under 16. The child's share is taken of the whole fare, surcharge included, and rounded down.
modules:
  lines: |
    def hops(description):
        words = description.split()
        for index in range(0, len(words) - «crash:2¦0», 2):
            yield words[index], words[index + 2], int(words[index + 1])
  network: |
    from transit.lines import hops


    def build(lines):
        links = {}
        for line, description in lines.items():
            for here, there, minutes in hops(description):
                links.setdefault(here, []).append((there, line, minutes))
                links.setdefault(there, []).append((«here¦there», line, minutes))
        return links
  search: |
    import heapq


    def wait(riding, line):
        return 0 if «riding in ("", line)¦riding == line» else «$change»


    def quickest(links, start, end):
        """Returns the minutes and the hops, or None."""
        queue, settled = [(0, 0, start, "")], set()
        while queue:
            minutes, count, stop, riding = «heapq.heappop(queue)¦queue.pop()»
            if stop == end:
                return minutes, count
            if (stop, riding) in settled:
                continue
            settled.«crash:add¦append»((stop, riding))
            for there, line, ride in links.get(stop, []):
                heapq.heappush(queue, (minutes + wait(riding, line) + ride, count + 1, there, line))
        return None
  riders: |
    def is_night(hour):
        return hour >= 22 «or¦and» hour «<¦<=» 6


    def is_child(age):
        return age «<¦<=» 16
  fares: |
    from transit.riders import is_child, is_night


    def fare(count, hour, age):
        amount = 150 + 40 * «(count - 1)¦count»
        if is_night(hour):
            amount += «$night»
        return amount * «$child» // 100 if is_child(age) else amount
  main: |
    from transit.fares import fare
    from transit.network import build
    from transit.search import quickest


    def run(query):
        found = quickest(build(query["lines"]), query["from"], query["to"])
        if found is None:
            return None
        minutes, count = found
        return {"minutes": minutes, "fare": fare(count, query["hour"], query["age"])}
