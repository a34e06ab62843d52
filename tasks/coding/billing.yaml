about: prices an order
settings:
  bulk: {says: "The bulk discount is {} percent.", values: [6, 8, 12, 15, 18]}
  express: {says: "Express delivery costs {} cents extra.", values: [350, 425, 575, 650, 799]}
  luxury: {says: "Luxury goods are taxed at {} percent.", values: [23, 25, 27, 29, 31]}
draw: |
  def draw(rng):
      kinds = ["food", "food", "book", "book", "tool", "tool", "luxury"]
      lines = [
          f"{rng.choice([1, 2, 3, 4, 5, 10, 12])} x {rng.choice(kinds)} @ {rng.randint(1, 9)}.{rng.choice(['5', '25', '99', '05'])}"
          for _ in range(rng.randint(1, 4))
      ]
      return {"lines": lines, "coupon": rng.choice([0, 0, 300, 4000]), "express": rng.random() < 0.3}
rules: |
  An order line reads `QUANTITY x KIND @ PRICE`. Prices are in dollars, so `2.5` is 250 cents.
  All results are in cents, and every percentage is rounded to the nearest cent, halves up.

  - A line of ten or more gets the bulk discount. In a line of books, every third book is free first.
  - Tax is worked out per line, after discounts: none on food, 5% on books, 20% on tools, and the luxury rate.
  - Delivery is 500, and free when the goods come to 5000 or more before tax. Express is always extra.
  - The coupon comes off goods plus tax, never below zero. It does not pay for delivery.
modules:
  parsing: |
    def cents(price):
        dollars, fraction = price.split(".")
        return int(dollars) * 100 + int(fraction.«ljust¦rjust»(2, "0"))


    def parse_line(text):
        amount, price = text.split(" @ ")
        quantity, kind = amount.split(" x ")
        return {"quantity": «crash:int(quantity)¦quantity», "kind": kind, "price": cents(price)}
  money: |
    def percent(amount, rate):
        return (amount * rate + «50¦49») // 100


    def deduct(amount, credit):
        return «max(0, amount - credit)¦abs(amount - credit)»
  pricing: |
    from billing.money import percent


    def payable_units(line):
        free = line["quantity"] // 3 if line["kind"] == "book" else 0
        return line["quantity"] - free


    def net(line):
        amount = payable_units(line) * line["price"]
        if «line["quantity"]¦payable_units(line)» «>=¦>» 10:
            amount -= percent(amount, «$bulk»)
        return amount
  tax: |
    from billing.money import percent
    from billing.pricing import net

    RATES = {"food": 0, "book": 5, "tool": 20, "luxury": «$luxury»}


    def tax(line):
        return percent(«net(line)¦line["quantity"] * line["price"]», RATES[line[«crash:"kind"¦"type"»]])
  delivery: |
    def delivery(goods, express):
        base = 0 if goods >= 5000 else 500
        return base + («$express» if express else 0)
  main: |
    from billing.delivery import delivery
    from billing.money import deduct
    from billing.parsing import parse_line
    from billing.pricing import net
    from billing.tax import tax


    def run(order):
        lines = [parse_line(text) for text in order["lines"]]
        goods = sum(net(line) for line in lines)
        taxes = sum(tax(line) for line in lines)
        carriage = delivery(«goods¦goods + taxes», order["express"])
        total = deduct(goods + taxes, order["coupon"]) + carriage
        return {"goods": goods, "tax": taxes, "delivery": carriage, "total": total}
