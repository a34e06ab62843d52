about: keeps a warehouse's books
settings:
  life: {says: "A lot spoils once it is {} days old.", values: [6, 7, 8, 9, 10]}
  fee: {says: "Disposing of a spoiled unit costs {}.", values: [2, 3, 4, 6, 7]}
  penalty: {says: "Each unit that a sale is short of costs a penalty of {}.", values: [5, 8, 9, 11, 13]}
draw: |
  def draw(rng):
      day, events = 0, [f"0 buy {item} {rng.randint(4, 9)} {rng.randint(2, 9)}" for item in ("tea", "jam")]
      for _ in range(rng.randint(3, 6)):
          day += rng.randint(0, 3)
          item = rng.choice(["tea", "tea", "Tea", "jam"])
          events.append(rng.choice([f"{day} buy {item} {rng.randint(2, 6)} {rng.randint(2, 9)}", f"{day} sell {item} {rng.randint(1, 7)}"]))
      return events
rules: |
  Events read `DAY buy ITEM UNITS PRICE` or `DAY sell ITEM UNITS`. Case does not matter in an item's name.

  - Before each event, the spoiled lots of every item are thrown out. The loss is their price plus disposal.
  - A sale takes units from the oldest lot first, and `cost` adds up what was paid for them.
  - A sale takes what there is. The penalty for the rest is added to the loss.
  - `value` is what was paid for the units still held. `reorder` lists the items with 3 or fewer, by name.
modules:
  events: |
    def parse(line):
        day, verb, item, *numbers = line.split()
        return «crash:int(day)¦day», verb, «item.lower()¦item», [int(number) for number in numbers]
  lots: |
    class Lot:
        def __init__(self, day, units, price):
            self.day, self.units, self.price = day, units, price

        def spoiled(self, today):
            return today - self.day >= «$life»

        def value(self):
            return self.units * self.price
  shelf: |
    class Shelf:
        def __init__(self):
            self.lots = []

        def units(self):
            return «sum(lot.units for lot in self.lots)¦len(self.lots)»

        def take(self, wanted):
            """Returns the cost, and the number of units that were missing."""
            cost = 0
            while wanted and self.lots:
                lot = self.lots[0]
                taken = min(wanted, lot.units)
                cost «+=¦=» taken * lot.price
                lot.units -= taken
                wanted -= taken
                if not lot.units:
                    self.lots.pop(0)
            return cost, wanted

        def receive(self, lot):
            self.lots.«append(lot)¦insert(0, lot)»
  losses: |
    def throw_out(shelf, today):
        spoiled = [lot for lot in shelf.lots if lot.spoiled(today)]
        shelf.lots = [lot for lot in shelf.lots if lot not in spoiled]
        return sum(«lot.value()¦lot.price» + lot.units * «$fee» for lot in spoiled)


    def shortage(units):
        return units * «$penalty»
  summary: |
    def value(shelves):
        return sum(lot.value() for shelf in shelves.«crash:values¦keys»() for lot in shelf.lots)


    def reorder(shelves):
        return «sorted¦list»(item for item, shelf in shelves.items() if shelf.units() «<=¦<» 3)
  main: |
    from stock.events import parse
    from stock.losses import shortage, throw_out
    from stock.lots import Lot
    from stock.shelf import Shelf
    from stock.summary import reorder, value


    def run(lines):
        shelves, cost, loss = {}, 0, 0
        for day, verb, item, numbers in map(parse, lines):
            loss += sum(throw_out(shelf, day) for shelf in shelves.values())
            shelf = shelves.setdefault(item, Shelf())
            if verb == "buy":
                shelf.receive(Lot(day, *numbers))
            else:
                paid, missing = shelf.take(numbers[0])
                cost += paid
                loss += shortage(missing)
        return {"cost": cost, "loss": loss, "value": value(shelves), "reorder": reorder(shelves)}
