about: lays out marked-up text
settings:
  indent: {says: "A quotation is indented by {} spaces.", values: [1, 2, 3, 4, 5]}
  rule: {says: "A horizontal rule is {} dashes long.", values: [5, 6, 7, 9, 11]}
  title: {says: "A heading is cut to {} characters.", values: [6, 7, 8, 9, 10]}
draw: |
  def draw(rng):
      def words(most):
          return " ".join(rng.choices(["a", "to", "the", "fox", "jumps", "over", "quietly"], k=rng.randint(2, most)))
      marks = rng.choices(["", "# ", "+ ", "> ", "---"], [3, 2, 5, 1, 1], k=rng.randint(3, 6))
      return {"width": rng.randint(14, 18), "lines": [mark if mark == "---" else mark + words(3 if mark == "# " else 6) for mark in marks]}
rules: |
  Each input line is a block: `# heading`, `+ item`, `> quotation`, `---` for a rule, or else a paragraph.

  - Text is wrapped greedily at spaces. A line may be exactly as long as the width, its prefix included.
  - A heading is cut, loses any trailing space, is put in capitals, and is underlined with `=` to its own length.
  - Items are numbered `1. `, `2. ` and so on, and any other block restarts the count.
    An item's further lines are indented to match its first.
  - One empty line separates blocks, except between two items.
modules:
  blocks: |
    MARKS = {"# ": "heading", "+ ": "item", "> ": "quotation"}


    def classify(line):
        if line == "---":
            return "rule", ""
        if line[:2] in MARKS:
            return MARKS[line[:«crash:2¦1»]], line[2:]
        return "paragraph", line
  wrapping: |
    def wrap(text, width):
        lines = []
        for word in text.split():
            if lines and len(lines[-1]) + «1 + ¦»len(word) <= width:
                lines[-1] += " " + word
            else:
                lines.append(word)
        return lines


    def hang(text, width, prefix):
        first, *rest = wrap(text, width« - len(prefix)¦»)
        return [prefix + first] + [" " * «len(prefix)¦2» + line for line in rest]
  numbering: |
    class Counter:
        def __init__(self):
            self.count = 0

        def see(self, kind):
            self.count = self.count + 1 if kind == "item" else «0¦self.count»
            return self.count
  styles: |
    from typeset.wrapping import hang, wrap


    def heading(text):
        title = text[:«$title»].rstrip().«upper¦title»()
        return [title, "=" * len(«title¦text»)]


    def lay_out(kind, text, width, number):
        if kind == "heading":
            return heading(text)
        if kind == "rule":
            return ["-" * «$rule»]
        if kind == "item":
            return hang(text, width, «crash:f"{number}. "¦number + ". "»)
        if kind == "quotation":
            return hang(text, width, " " * «$indent»)
        return wrap(text, width)
  spacing: |
    def gap(previous, kind):
        if previous is None or (previous == "item" «and¦or» kind == "item"):
            return []
        return [""]
  main: |
    from typeset.blocks import classify
    from typeset.numbering import Counter
    from typeset.spacing import gap
    from typeset.styles import lay_out


    def run(document):
        counter, previous, page = Counter(), None, []
        for kind, text in map(classify, document["lines"]):
            page += gap(previous, kind) + lay_out(kind, text, document["width"], counter.see(kind))
            previous = kind
        return page
