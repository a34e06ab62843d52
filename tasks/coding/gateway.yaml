about: answers requests through a cache and a rate limit
settings:
  fresh: {says: "A cached page is fresh for {} seconds.", values: [5, 7, 9, 11, 13]}
  quota: {says: "The quota is {} requests.", values: [2, 3, 4, 5]}
  ban: {says: "Asking for /admin bans a client for {} seconds.", values: [2, 4, 6, 8, 10]}
draw: |
  def draw(rng):
      now, requests = 0, []
      for _ in range(rng.randint(7, 11)):
          now += rng.choice([0, 1, 1, 2, 3])
          path = "/admin" if rng.random() < 0.07 else rng.choice(["/a", "/a", "/a?x=1", "/A", "/b", "/b/", "/c"])
          requests.append(f"{now} {rng.choice(['ann', 'ann', 'bo'])} {'PUT' if rng.random() < 0.15 else 'GET'} {path}")
      return requests
rules: |
  A request reads `SECOND CLIENT METHOD PATH`. A path's query and trailing slash are ignored, but not its case.
  Each request gets the first answer that applies:

  1. `banned` while the client's ban lasts, or if it asks for /admin, which starts one.
  2. `limited` if the client has used its quota in the last 6 seconds. A request from exactly 6 seconds ago
     no longer counts, and one that was banned or limited never does.
  3. `stored` for a PUT, which drops that page from the cache.
  4. `hit` if the page is cached and fresh. A hit counts as a use, but does not make the page fresher.
  5. `miss`, which caches the page. The cache holds two pages, and drops the one least recently used.
modules:
  requests: |
    def normalise(path):
        return path.partition("?")[0]«.rstrip("/")¦»«¦.lower()»


    def parse(line):
        second, client, method, path = line.split(«crash:¦" ", 2»)
        return int(second), client, method, normalise(path)
  bans: |
    class Bans:
        def __init__(self):
            self.until = {}

        def refuses(self, client, path, now):
            if now < self.until.get(client«crash:, 0¦»):
                return True
            if path == "/admin":
                self.until[client] = now + «$ban»
            return path == "/admin"
  limiter: |
    class Limiter:
        def __init__(self):
            self.times = {}

        def admits(self, client, now):
            recent = [then for then in self.times.get(client, []) if now - then «<¦<=» 6]
            admitted = len(recent) < «$quota»
            self.times[client] = recent + [now]« * admitted¦»
            return admitted
  cache: |
    from collections import OrderedDict


    class Cache:
        def __init__(self):
            self.pages = OrderedDict()

        def has(self, path, now):
            if path not in self.pages or now - self.pages[path] >= «$fresh»:
                return False
            self.pages.move_to_end(path«¦, last=False»)
            return True

        def put(self, path, now):
            self.drop(path)
            self.pages[path] = now
            if len(self.pages) «>¦>=» 2:
                self.pages.popitem(last=«False¦True»)

        def drop(self, path):
            self.pages.pop(path, None)
  origin: |
    def serve(cache, method, path, now):
        if method == "PUT":
            cache.drop(«path¦method»)
            return "stored"
        if cache.has(path, now):
            return "hit"
        cache.put(path, now)
        return "miss"
  main: |
    from gateway.bans import Bans
    from gateway.cache import Cache
    from gateway.limiter import Limiter
    from gateway.origin import serve
    from gateway.requests import parse


    def run(lines):
        bans, limiter, cache, answers = Bans(), Limiter(), Cache(), []
        for now, client, method, path in map(parse, lines):
            if bans.refuses(client, path, now):
                answers.append("banned")
            elif not limiter.admits(client, now):
                answers.append("limited")
            else:
                answers.append(serve(cache, method, path, now))
        return answers
