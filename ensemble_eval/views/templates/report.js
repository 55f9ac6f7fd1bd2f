"use strict";
// The page is complete without this script, which adds the search, the filters and paging.

const PAGE = 10;
const byId = (id) => document.getElementById(id);
const texts = (card, selector) => [...card.querySelectorAll(selector)].map((e) => e.textContent);
const number = (count) => count.toLocaleString("en");

// A phrase may run over a line's end, and a phone's keyboard curls its quotes.
const plain = (text) =>
  text.toLowerCase().replace(/\s+/g, " ").replace(/[“”„]/g, '"').replace(/[‘’]/g, "'");

// Each word, or phrase in quotes, must occur somewhere in a row.
function terms(asked) {
  const found = plain(asked).matchAll(/"([^"]*)"?|'([^']+)'(?= |$)|[^ "]+/g);
  return [...found].map(([word, double, single]) => double ?? single ?? word).filter(Boolean);
}

const cards = [...document.querySelectorAll("#disputed article")].map((element) => ({
  element,
  text: [...texts(element, "dd, .model, .task, .criterion, .id"), element.dataset.uncut ?? ""]
    .map(plain)
    .join("\n"),
  kind: texts(element, ".kind"),
  model: texts(element, ".model"),
  task: texts(element, ".task"),
  criterion: texts(element, ".criterion"),
  judge: texts(element, ".judge"),
  label: [element.dataset.label],
}));
const menus = [...document.querySelectorAll("#filters select")];
const controls = [byId("search"), ...menus];
let limit = PAGE;

// Returns the cards that match. Each choice in a menu counts those that it would leave.
function update() {
  const words = terms(byId("search").value);
  const chosen = menus.filter((menu) => menu.value).map((menu) => [menu.name, menu.value]);
  const counts = new Map(menus.map((menu) => [menu.name, new Map()]));
  const found = [];
  for (const card of cards) {
    const matches = words.every((word) => card.text.includes(word));
    const missed = chosen.filter(([name, value]) => !card[name].includes(value));
    for (const [name, tally] of matches ? counts : []) {
      if (missed.some(([other]) => other !== name)) continue;
      for (const value of new Set(card[name])) tally.set(value, (tally.get(value) ?? 0) + 1);
    }
    card.element.hidden = !matches || missed.length > 0 || found.push(card) > limit;
    if (!card.element.hidden) fold(card.element, words);
  }
  for (const menu of menus) {
    for (const option of [...menu.options].slice(1)) {
      option.text = `${option.value} (${number(counts.get(menu.name).get(option.value) ?? 0)})`;
    }
  }
  const total = Number(byId("count").dataset.total);
  const shown = `Showing ${number(Math.min(found.length, limit))} of ${number(found.length)}.`;
  const part = ` Only ${number(cards.length)} of the ${number(total)} were searched.`;
  byId("count").textContent =
    (found.length ? shown : "Nothing matches.") + (total > cards.length ? part : "");
  byId("more").hidden = found.length <= limit;
  remember();
  return found;
}

// A long text is folded, unless the search found a word in it.
function fold(card, words) {
  const holds = (text) => words.some((word) => plain(text.textContent).includes(word));
  for (const text of card.querySelectorAll(".long")) {
    if (text.nextElementSibling?.className !== "opener") {
      const opener = Object.assign(document.createElement("dd"), { className: "opener" });
      const button = opener.appendChild(document.createElement("button"));
      button.addEventListener("click", () => {
        text.opened = text.classList.contains("folded");
        unfold(text, text.opened);
        if (!text.opened) button.scrollIntoView({ block: "nearest" });
      });
      // The keyboard must not reach a tool call that is out of sight.
      text.addEventListener("focusin", () => unfold(text, (text.opened = true)));
      text.after(opener);
    }
    unfold(text, text.opened || holds(text));
  }
  for (const part of card.querySelectorAll("details")) {
    const found = [...part.querySelectorAll(".said, dd")].some(holds);
    if (found && !part.open) part.open = part.searched = true;
    else if (!found && part.searched) part.open = part.searched = false;
  }
}

function unfold(text, open) {
  const button = text.nextElementSibling.firstChild;
  text.classList.toggle("folded", !open);
  button.textContent = open ? "Show less" : "Show all";
  button.setAttribute("aria-expanded", open);
}

// Browsers refill a form after Back at a time of their own, so the page keeps the state itself.
function remember() {
  history.replaceState({ values: controls.map((control) => control.value), limit }, "");
}

function restore(state) {
  controls.forEach((control, place) => {
    control.value = state?.values[place] ?? "";
    if (control.selectedIndex < 0) control.value = "";
  });
  limit = state?.limit ?? PAGE;
  update();
}

if (cards.length) {
  const order = new Intl.Collator("en", { numeric: true }).compare;
  for (const menu of menus) {
    const values = [...new Set(cards.flatMap((card) => card[menu.name]))].sort(order);
    for (const value of values) menu.add(new Option(value, value));
    menu.hidden = cards.every((card) => card[menu.name].length === values.length);
  }
  byId("filters").addEventListener("input", () => {
    limit = PAGE;
    update();
  });
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("clear").addEventListener("click", () => restore(null));
  byId("more").addEventListener("click", () => {
    const before = limit;
    limit += 5 * PAGE;
    const next = update()[before].element;
    next.tabIndex = -1;
    next.focus();
  });
  addEventListener("hashchange", remember);
  byId("filters").hidden = false;
  restore(history.state);
}

for (const row of document.querySelectorAll(":is(#trend, #changes, #unsupported) article")) fold(row, []);

// A table that is wider than the screen says so.
const widths = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth + 1;
  }
});
for (const table of document.querySelectorAll(".sideways + .scroll")) widths.observe(table);

// A heat map's cell has no room for its interval, and a phone shows no tooltip.
for (const grid of document.querySelectorAll(".grid")) {
  if (!grid.querySelector("[title]")) continue;
  const line = Object.assign(document.createElement("p"), { className: "picked", role: "status" });
  line.textContent = "Select a cell to see its interval.";
  grid.parentElement.after(line);
  grid.addEventListener("click", ({ target }) => {
    if (!target.title) return;
    const [row, column] = [target.parentElement.cells[0], grid.rows[0].cells[target.cellIndex]];
    line.textContent = `${row.textContent} against ${column.textContent}: ${target.title}`;
    grid.querySelector(".chosen")?.classList.remove("chosen");
    target.classList.add("chosen");
  });
}

// Paper has nothing to click on.
const folded = [];
addEventListener("beforeprint", () => {
  folded.push(...document.querySelectorAll("details:not([open])"));
  for (const part of folded) part.open = true;
});
addEventListener("afterprint", () => {
  for (const part of folded.splice(0)) part.open = false;
});
