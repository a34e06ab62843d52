description: Memory as prose against memory as code, with the same shell and log in both.
sweep:
  memory: [prose, code]
