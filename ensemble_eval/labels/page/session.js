// The session: which row is in view, and what has been said of each.

const items = round.items, END = items.length, LONGEST_HISTORY = 1000;
let at = 0, drawn = null, asTyped = false, downloaded = true, finished = false, callsOpen = false;
let held = null; // the timer of a row that stays in view for a rating's second digit

const isOpen = item => item.label === null;
const askOf = item => round.asks[item.ask];
const textOf = item =>
  askOf(item).choices.find(choice => choice.value === item.label)?.text ?? String(item.label);
const isRated = round.asks.some(ask => ask.range);
const soFar = open => `${END - open} of ${END} ${isRated ? "ratings" : "labelled"}`;
const rowName = place => `Row ${items[place].texts + 1}`;

function takeFromShelf() {
  for (const item of items) Object.assign(item, shelf.get(item.ticket));
}

function keep(item, changes, delay = 0) {
  Object.assign(item, changes);
  shelf.set(item.ticket, { label: item.label, note: item.note });
  downloaded = false;
  outbox.sendIn(delay);
}

function release() {
  clearTimeout(held);
  held = null;
}

function go(place) {
  release();
  at = Math.max(0, Math.min(place, END));
  shelf.set("place", items[at]?.ticket ?? null);
  draw();
}

const nextOpen = () => items.findIndex((item, place) => place > at && isOpen(item));

function moveOn() {
  const next = nextOpen();
  go(next < 0 ? END : next);
}

// The history is kept beside the labels, so that an undo follows it after a reload.
const actions = () => shelf.get("history") ?? [];
const placeOf = action => items.findIndex(({ ticket, label }) => ticket === action.ticket && label === action.label);
const lastAction = () => actions().findLastIndex(action => placeOf(action) >= 0);

function remember(label) {
  const action = { ticket: items[at].ticket, before: items[at].label, label };
  shelf.set("history", [...actions(), action].slice(-LONGEST_HISTORY));
}

function mark(label) {
  const item = items[at];
  remember(label);
  keep(item, { label });
  $("last").textContent = `${rowName(at)}: ${askOf(item).name} ${textOf(item)}`;
}

function give(label) {
  mark(label);
  moveOn();
}

function skip() {
  remember(items[at].label);
  $("last").textContent = `${rowName(at)} skipped`;
  moveOn();
}

function undo() {
  const history = actions(), last = lastAction();
  if (last < 0) return;
  const [action] = history.splice(last, 1), place = placeOf(action);
  shelf.set("history", history);
  if (action.before !== action.label) keep(items[place], { label: action.before });
  $("last").textContent = `${rowName(place)} undone`;
  go(place);
}

function beginTyping(start) {
  $("typed").hidden = false;
  $("number").focus();
  $("number").value = start;
  $("number").dispatchEvent(new Event("input"));
}

function giveTyped() {
  const [low, high] = askOf(items[at]).range, typed = $("number").value.trim().replace(",", ".");
  const label = /^-?(\d+\.?\d*|\.\d+)$/.test(typed) ? Number(typed) : NaN;
  if (label >= low && label <= high) return give(label);
  $("number").setCustomValidity(`Type a number from ${low} to ${high}.`);
  $("number").reportValidity();
}

function draw() {
  const item = items[at];
  for (const id of ["row", "asking", "skip", "comment", "source"]) $(id).hidden = !item;
  $("instructions").hidden = !item || !round.instructions.length;
  $("end").hidden = !!item;
  $("stop").hidden = !item || !round.served;
  $("end-saved").textContent = "";
  $("place").textContent = item ? `${item.texts + 1} of ${round.texts.length}` : `Round ${round.number}`;
  $("previous").disabled = at === 0;
  $("next").disabled = !item;
  if (drawn !== item?.texts) {
    if (item) drawRow(item.texts);
    else $("question").hidden = true;
    drawn = item?.texts;
    scrollTo(0, 0);
  }
  if (item) drawAsk(item);
  else $("unfold").hidden = true;
  drawState();
  rest();
}

const calls = () => [...document.querySelectorAll(".chat > :is(.call, .tool) > details")];
const folds = () => [...document.querySelectorAll(".reasoning"), ...calls()];

// Whoever checks one row's tool results will want the next row's, so they stay unfolded.
function drawRow(texts) {
  drawTexts(round.texts[texts], asTyped);
  for (const call of calls()) call.open = callsOpen;
  $("unfold").hidden = !folds().length;
  $("unfold").firstChild.textContent = calls().length ? "Tool calls " : "Reasoning ";
}

// The focus never stays on a button, where Space would press it and not scroll.
function rest() {
  // On a phone the keyboard would cover the text, and the slider does its job.
  const types = at < END && !$("typed").hidden && !matchMedia("(pointer: coarse)").matches;
  $(types ? "number" : "main").focus({ preventScroll: true });
}

function drawAsk(item) {
  const ask = askOf(item);
  const siblings = items.filter(other => other.texts === item.texts);
  fill($("criteria"), siblings.length < 2 ? [] : siblings.map(other => [
    "button", { "aria-current": other === item, onclick: () => go(items.indexOf(other)) },
    askOf(other).name, !isOpen(other) && ["b", {}, textOf(other)],
  ]));
  const current = $("criteria").querySelector("[aria-current=true]");
  if (current) $("criteria").scrollLeft = current.offsetLeft - ($("criteria").clientWidth - current.offsetWidth) / 2;
  fill($("ask"), [ask.name && ["b", {}, `${ask.name}: `], ask.text]);
  $("digit").hidden = !held;
  fill($("choices"), ask.choices.map(({ value, text, keys, meaning }) => [
    "button", { "aria-pressed": value === item.label, "aria-keyshortcuts": keys.join(" "), onclick: () => give(value) },
    ["span", {}, text, keys.length && keys[0] !== text && ["kbd", {}, keys[0].toUpperCase()]],
    meaning && ["small", { dir: "auto" }, meaning],
  ]));
  $("typed").hidden = !ask.typed && (isOpen(item) || ask.choices.some(({ value }) => value === item.label));
  if (ask.range) {
    const [low, high] = ask.range, step = high - low > 10 ? 1 : (high - low) / 100;
    Object.assign($("slider"), { min: low, max: high, step, value: item.label ?? (low + high) / 2 });
    Object.assign($("number"), { value: item.label ?? "", placeholder: `${low} to ${high}` });
    $("number").setCustomValidity("");
  }
  Object.assign($("note"), { value: item.note, hidden: !item.note });
}

function drawState() {
  if (finished) return;
  const open = items.filter(isOpen).length, unsaved = outbox.size();
  const forgets = shelf.unstored.size > 0;
  Object.assign($("progress"), { max: END, value: END - open });
  $("count").textContent = [soFar(open), round.rater].filter(Boolean).join(" by ");
  let fault = forgets && !round.served
    ? "This browser keeps no progress. Save your labels before you close or reload the page." : "";
  if (unsaved && outbox.fault) {
    fault = `${counted(unsaved, "label")} not saved. ${outbox.fault} ` +
      (forgets ? "Keep this page open" : "This browser keeps your work") + " while it tries again.";
  }
  $("gate").hidden = !round.gated;
  $("fault").hidden = !fault;
  if ($("fault-text").textContent !== fault) $("fault-text").textContent = fault;
  $("status").textContent = fault ? "Not saved" : !round.served ? "Kept in this browser"
    : unsaved ? "Saving…" : "Saved";
  $("download").disabled = $("download-all").disabled = !toSave().length;
  $("undo").disabled = lastAction() < 0;
  if (at === END) drawEnd(open, unsaved);
  if (round.gated && !unsaved) drawGate();
}

// With a label that was undone, so that this file takes back what an earlier one said.
const toSave = () => round.served ? shelf.tickets().map(ticket => [ticket, shelf.get(ticket)])
  : items.filter(item => !isOpen(item) || item.note || shelf.get(item.ticket)).map(item => [item.ticket, item]);

function save() {
  const page = decodeURIComponent(location.pathname).split("/").pop().replace(/\.\w+$/, "");
  download(toSave(), round.served ? "to-label-unsaved" : page || "labels");
  downloaded = true;
  $("last").textContent = $("end-saved").textContent = "The file is among your downloads.";
}
