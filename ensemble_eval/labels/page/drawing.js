// What the page shows of a row, and of a round's end. Text only ever becomes text nodes.

const $ = id => document.getElementById(id);
const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function build(node, inFormula = false) {
  if (typeof node === "string" || node instanceof Node) return node;
  const [tag, attributes, ...children] = node;
  inFormula ||= tag === "math";
  const element = inFormula
    ? document.createElementNS("http://www.w3.org/1998/Math/MathML", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") element.style.cssText = value;
    else if (name === "onclick") element.addEventListener("click", value);
    else element.setAttribute(name, value);
  }
  for (const child of children) if (child) element.append(build(child, inFormula));
  return element;
}

function fill(element, nodes) {
  element.replaceChildren();
  for (const node of nodes) if (node) element.append(build(node));
}

function nodesOf(text, asTyped) {
  if (!text.typed.trim()) return [["p", { class: "absent" }, "(empty)"]];
  return asTyped ? [["pre", { class: "typed" }, text.typed]] : text.nodes;
}

function turnNode({ role, title, name, folded, previews, parts }, asTyped) {
  const label = words => words && ["b", { class: "role" }, words];
  const said = parts.flatMap(part => [
    label(part.heading), ["div", { class: "said text", dir: "auto" }].concat(nodesOf(part, asTyped)),
  ]);
  const summary = ["summary", {}, label(title), name && ["bdi", { class: "called" }, name],
    ...previews.map(preview => ["bdi", { class: "preview" }, preview])];
  return ["li", { class: role }, ...(folded ? [["details", {}, summary, ...said]] : [label(title), ...said])];
}

function drawTexts(texts, asTyped) {
  const body = text => text.turns
    ? ["ol", { class: "chat" }, ...text.turns.map(turn => turnNode(turn, asTyped))]
    : ["div", { class: "text", dir: "auto" }].concat(nodesOf(text, asTyped));
  // The count tells a rater that there is more below a turn that happens to end with the screen.
  const title = (text, side = "") =>
    text.turns ? `Conversation${side} · ${counted(text.turns.length, "turn")}` : `Response${side}`;
  const card = (kind, title, parts, extra) =>
    parts.length && ["section", { class: `card ${kind}` }, ["h2", {}, title, extra], ...parts.map(body)];
  // On a phone one side lies below the other, perhaps by several screens.
  const jump = side => ["button",
    { class: "jump", onclick: () => document.querySelectorAll(".response")[side].scrollIntoView() },
    ["To A ↑", "To B ↓"][side]];
  const { question, context, choices, references, responses } = texts;
  const isPair = responses.length > 1;
  $("question").hidden = !question;
  fill($("question"), question ? nodesOf(question, asTyped) : []);
  const given = [
    card("references", references.length > 1 ? "References" : "Reference", references),
    card("options", "Options", choices),
  ].filter(Boolean);
  $("row").className = isPair ? "pair" : given.length ? "beside" : context ? "grounded" : "alone";
  fill($("row"), [
    context && ["details", { class: "context", open: "" }, ["summary", {}, "Context"], body(context)],
    given.length && ["aside", {}, ...given],
    ...responses.map((text, side) => isPair
      ? card("response", title(text, ` ${"AB"[side]}`), [text], jump(1 - side))
      : card("response", title(text), [text])),
  ]);
}

// Widths alone, in order of width: a name or a score would tell the rater whose answers these are.
function narrowingNodes({ level, of_gaps, groups, room }) {
  if (!groups.length) return [["p", {}, "There are too few labels for an interval yet."]];
  const isBrief = groups.length > 2, isWider = groups.some(({ before, after }) => before !== null && after >= before);
  return groups.flatMap(({ name, unit, lines, before, after }) => {
    const isOne = lines.length === 1, wide = `${unit} wide${isOne ? "" : " on average"}`;
    const title = `${level} interval${isOne ? "" : "s"}${of_gaps ? ` of the gap${isOne ? "" : "s"}` : ""}`;
    if (isBrief) lines = [[before, after]];
    const figure = width => `${Number(width.toPrecision(3))}`;
    const widest = Math.max(...lines.flat());
    const bar = (kind, width) => ["i", { class: kind, style: `width:${(100 * (width ?? 0)) / widest}%` }];
    const change = Math.round(100 * (1 - after / before));
    const news = before === null ? `${isOne ? "is" : "are"} ${figure(after)}${wide}. There was none before`
      : change > 0 ? `narrowed by ${change}%: from ${figure(before)} to ${figure(after)}${wide}`
      : `did not narrow: from ${figure(before)} to ${figure(after)}${wide}`;
    return [
      ["h3", {}, name && ["b", {}, `${name}: `], `${name ? "the" : "The"} ${title} ${news}.`],
      !(isBrief && before === null) && ["div", { class: "widths", "aria-hidden": "true" },
        ...lines.map(([was, now]) => ["div", {}, bar("before", was), bar("after", now)])],
    ];
  }).concat([["p", { class: "legend" }, ["i", { class: "before" }], "without this round", ["i", { class: "after" }],
    "with it", ["br", {}], !isBrief && "Each line is one interval. ", "Names and scores stay hidden while you label."],
  isWider && ["p", { class: "room" },
    "That can happen after any one round: a width also depends on the score, and on which rows were drawn."],
  room > 0 && ["p", { class: "room" }, `More labels could narrow an interval by up to ${room}%.`]]);
}
