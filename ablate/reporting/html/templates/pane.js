// One cell's side of the page. Text only ever enters it as a text node.
const ARC_COLOURS = [
  0xffffff, 0xcccccc, 0x999999, 0x666666, 0x333333, 0x000000, 0xe53aa3, 0xff7bcc,
  0xf93c31, 0x1e93ff, 0x88d8f1, 0xffdc00, 0xff851b, 0x921231, 0x4fcc30, 0xa356d6,
];
const ENTRY_TITLES = {
  reply: "Reply", tool: "Tool call", output: "Output", cut: "History cut", event: "Event",
  summary: "Summary written", memory: "Memory rewritten", recalled: "Recalled from memory",
  compaction: "Compaction", failure: "Failed call", recovery: "Recovery check, outside the conversation",
};

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function entryBox(kind, title, text) {
  return element("div", `entry ${kind}`, element("b", "", title), text ? element("pre", "", text) : "");
}

/** A tool's arguments with their line breaks restored. They need not be valid JSON. */
function readableArguments(text) {
  try {
    const pairs = JSON.parse(text);
    if (pairs?.constructor !== Object) return text;
    const show = (value) => (typeof value === "string" ? value : JSON.stringify(value));
    return Object.entries(pairs).map(([key, value]) => `${key}: ${show(value)}`).join("\n");
  } catch {
    return text;
  }
}

const formatted = (number) => number.toLocaleString("en");
const spanText = (spans) => spans.map(([first, last]) => (first < last ? `${first}–${last}` : first)).join(", ");

class Pane {
  episode = null;
  #frames = null;
  #step = null;

  constructor(root) {
    this.find = (selector) => root.querySelector(selector);
    this.picker = this.find("select");
    this.slider = this.find(".frames input");
    this.slider.oninput = () => this.paint();
  }

  open(cell, episode) {
    this.episode = episode?.steps.length ? episode : null;
    const verdict = cell ? (cell.verdict ?? "unverified") : "";
    Object.assign(this.find(".badge"), { textContent: verdict, className: `badge ${verdict}`, hidden: !cell });
    this.find(".episode").hidden = !this.episode;
    this.find(".outcome").textContent = this.episode ? this.#outcome() : cell ? "This episode has not started." : "";
  }

  #outcome() {
    const { end, steps } = this.episode;
    const score = end?.scored ? `score ${steps.at(-1).score.toFixed(1)}` : "unscored";
    const ending = end ? `Ended: ${end.ending}` : "Not finished";
    return `${ending}, ${score}, after ${formatted(steps.length - 1)} actions. ${end?.detail ?? ""}`;
  }

  async show(wanted, longest) {
    if (!this.episode) return;
    const position = Math.min(wanted, this.episode.steps.length - 1);
    const number = turnAt(this.episode, position);
    const [step, next] = this.episode.steps.slice(position, position + 2);
    this.#showFacts(position, step, next, number);
    this.#showView(number, longest);
    this.#showEntries(number);
    this.#showMemory(number);
    await this.#showBoard(step, next);
  }

  #showFacts(position, step, next, number) {
    const action = (it) => it?.action && it.action + (it.forced ? " (forced)" : "");
    const tokens = this.episode.turns[number]?.tokens;
    const facts = {
      "Actions": formatted(position),
      "Last action": action(step),
      "State": step.state,
      "Levels cleared": `${step.levels}`,
      "Score so far": step.score.toFixed(1),
      "Turn": number,
      "Tokens in view": tokens && formatted(tokens),
      "Next action": action(next) ?? "none: the episode stops here",
    };
    const rows = Object.entries(facts).filter(([, value]) => value);
    this.find("dl").replaceChildren(...rows.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
  }

  #showView(number, total) {
    const turn = this.episode.turns[number];
    this.find(".view").hidden = !turn?.tokens;
    if (!turn?.tokens) return;
    const bar = (kind) => ([first, last]) => {
      const node = element("i", kind);
      node.style.cssText = `left:${(100 * (first - 1)) / total}%;width:${(100 * (last - first + 1)) / total}%`;
      return node;
    };
    this.find(".strip").replaceChildren(
      bar(turn.summary ? "summarised" : "gone")([1, number - 1]),
      ...turn.seen.map(bar("seen")),
      ...turn.reasoning.map(bar("reasoning")),
      bar("now")([number, number]),
    );
    const summaries = { summary: "A summary stands for the rest.", compaction: "The provider's compaction stands for the rest." };
    this.find(".sight").textContent = [
      `Earlier turns in view: ${spanText(turn.seen) || "none"}.`,
      `Reasoning sent from: ${spanText(turn.reasoning) || "none"}.`,
      summaries[turn.summary] ?? "",
    ].join(" ");
  }

  #showEntries(number) {
    const boxes = (this.episode.turns[number]?.entries ?? []).map(({ kind, name, text }) =>
      entryBox(kind, (ENTRY_TITLES[kind] ?? `Side call: ${kind}`) + (name ? `: ${name}` : ""), kind === "tool" ? readableArguments(text) : text));
    this.find(".entries").replaceChildren(...(boxes.length ? [element("h3", "", `Turn ${number}`), ...boxes] : []));
  }

  #showMemory(number) {
    const boxes = [];
    if (number !== null) {
      const { summary, recalled, files } = memoryAt(this.episode, number);
      const paths = [...files].map(([path, turn]) => `${path}  (turn ${turn})`);
      if (summary) boxes.push(entryBox("summary", `Summary from turn ${summary.number}`, summary.text));
      boxes.push(...recalled.map((note) => entryBox("recalled", `Recalled in turn ${note.number}`, note.text)));
      if (paths.length) boxes.push(entryBox("memory", "Files at the end of this turn", paths.join("\n")));
    }
    this.find("div.memory:not(.entry)").replaceChildren(...(boxes.length ? [element("h3", "", "Memory"), ...boxes] : []));
  }

  async #showBoard(step, next) {
    const hasFrames = "frames" in step;
    this.#step = step;
    this.find(".board").hidden = !hasFrames;
    Object.assign(this.find(".text"), { hidden: hasFrames, textContent: step.text ?? "" });
    const frames = hasFrames ? await inflate(this.episode.frames[step.frames]).arrayBuffer() : 0;
    if (this.#step !== step) return;
    this.#frames = new Uint8Array(frames);
    const count = this.#frames.length / CELLS;
    this.find(".frames").hidden = count < 2;
    this.slider.value = this.slider.max = Math.max(0, count - 1);
    const click = /^ACTION6 (\d+) (\d+)$/.exec(next?.action);
    const place = (cell) => `${(100 * (Number(cell) + 0.5)) / SIDE}%`;
    this.find(".click").hidden = !click;
    if (click) Object.assign(this.find(".click").style, { left: place(click[1]), top: place(click[2]) });
    this.paint();
  }

  paint(by = 0) {
    if (!this.#frames) return;
    this.slider.valueAsNumber += by;
    const frame = this.slider.valueAsNumber;
    const image = new ImageData(SIDE, SIDE);
    const pixels = new DataView(image.data.buffer);
    const cells = this.#frames.subarray(frame * CELLS, (frame + 1) * CELLS);
    cells.forEach((colour, cell) => pixels.setUint32(4 * cell, (ARC_COLOURS[colour] << 8) | 0xff));
    this.find("canvas").getContext("2d").putImageData(image, 0, 0);
    this.find(".frames span").textContent = `Frame ${frame + 1} of ${Number(this.slider.max) + 1}`;
  }
}
