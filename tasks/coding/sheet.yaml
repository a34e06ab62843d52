about: evaluates a small spreadsheet
settings:
  ceiling: {says: "No cell's value may be above {}.", values: [40, 50, 60, 75, 90]}
  undefined: {says: "Division by zero gives {}.", values: [11, 13, 17, 19, 23]}
  blank: {says: "A cell that does not exist counts as {}.", values: [1, 2, 3, 4, 5]}
draw: |
  def draw(rng):
      cells = {"A1": str(rng.randint(0, 12)), "A2": str(rng.randint(0, 9))}
      for name in ("A3", "A4", "A5"):
          def atom():
              return rng.choice([*cells, *cells, "a1", "2", "3", "14", "SUM(A1:A2)", "-A2", "(A1-4)", rng.choice(["B7", "0"])])
          cells[name] = atom() + "".join(rng.choice("+-*/") + atom() for _ in range(rng.randint(1, 2)))
      return cells
rules: |
  Each cell holds a formula over whole numbers: `+ - * /`, brackets, a leading minus, other cells in either
  case, and `SUM(A1:A3)`, which covers part of one column and includes both ends.

  - `*` and `/` bind tighter than `+` and `-`. Operators of one strength go from left to right.
  - Division rounds toward zero.
  - The ceiling applies to a cell's final value, not to steps on the way. There is no floor.
modules:
  lexer: |
    import re


    def tokens(formula):
        return re.findall(r"[A-Z]+\d*|«\d+¦\d»|\S", «formula.upper()¦formula»)
  arithmetic: |
    def divide(left, right):
        if right == 0:
            return «$undefined»
        return «int(left / right)¦left // right»


    def apply(operator, left, right):
        if operator == "/":
            return divide(left, right)
        return {"+": left + right, "-": «left - right¦right - left», "*": left * right}[operator]
  ranges: |
    def cells_between(first, last):
        return [f"{first[0]}{row}" for row in range(int(first[1:]), int(last[1:])« + 1¦»)]
  formulas: |
    from sheet.arithmetic import apply
    from sheet.ranges import cells_between

    STRENGTH = {"+": 1, "-": 1, "*": 2, "/": «2¦1»}


    def expression(queue, lookup, weakest=1):
        value = operand(queue, lookup)
        while queue and STRENGTH.get(queue[0], 0) >= weakest:
            operator = queue.pop(0)
            value = apply(operator, value, expression(queue, lookup, STRENGTH[operator]« + 1¦»))
        return value


    def operand(queue, lookup):
        token = queue.pop(0)
        if token == "-":
            return -operand(queue, lookup)
        if token == "(":
            value = expression(queue, lookup)
            queue.pop(0)
            return value
        if token == "SUM":
            _, first, _, last, _ = (queue.pop(0) for _ in range(5))
            return sum(map(lookup, cells_between(first, last)))
        return «crash:int(token)¦token» if token.isdigit() else lookup(token)
  grid: |
    from sheet.formulas import expression
    from sheet.lexer import tokens


    class Grid:
        def __init__(self, formulas):
            self.formulas, self.known = formulas, «crash:{}¦[]»

        def value(self, name):
            if name not in self.formulas:
                return «$blank»
            if name not in self.known:
                self.known[name] = min(«$ceiling», expression(tokens(self.formulas[name]), self.value))
            return self.known[name]
  main: |
    from sheet.grid import Grid


    def run(formulas):
        grid = Grid(formulas)
        return {name: grid.value(name) for name in formulas}
