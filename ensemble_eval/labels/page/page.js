// The session: which row is in view, what the keys do, and how a round ends.

const items = round.items, END = items.length, NOTE_PAUSE_MS = 1500, TEN_MS = 500, POINT_MS = 2000;
const undone = [];
let at = 0, drawn = null, asTyped = false, downloaded = true, summed = null, finished = false;
let callsOpen = false, lastDigit = {}, tested = null, testing = false;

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

function go(place) {
  at = Math.max(0, Math.min(place, END));
  shelf.set("place", items[at]?.ticket ?? null);
  draw();
}

function moveOn(news) {
  $("last").textContent = news;
  const next = items.findIndex((item, place) => place > at && isOpen(item));
  go(next < 0 ? END : next);
}

function give(label) {
  const item = items[at];
  undone.push([at, item.label]);
  keep(item, { label });
  moveOn(`${rowName(at)}: ${askOf(item).name} ${textOf(item)}`);
}

function skip() {
  undone.push([at, items[at].label]);
  moveOn(`${rowName(at)} skipped`);
}

function undo() {
  // After a reload there is no history, and the label before this row is the one meant.
  const latest = items.findLastIndex((item, place) => place < at && !isOpen(item));
  const [place, label] = undone.pop() ?? [latest, null];
  if (place < 0) return;
  if (items[place].label !== label) keep(items[place], { label });
  $("last").textContent = `${rowName(place)} undone`;
  go(place);
}

// Whoever types 10, 3.5 or -1 means one rating, and not a label for each of two rows.
function asNumber(key, { timeStamp }) {
  const before = items[lastDigit.at], pause = timeStamp - lastDigit.timeStamp;
  const high = before && askOf(before).range?.[1];
  if (key === "0" && before?.label === 1 && high >= 10 && pause < TEN_MS) return () => { undo(); give(10); };
  if (/^[.,]$/.test(key) && before?.label < high && pause < POINT_MS) {
    const start = `${before.label}.`;
    return () => { undo(); beginTyping(start); };
  }
  const ask = items[at] && askOf(items[at]);
  if (ask?.range && (ask.typed ? /^[\d.,-]$/ : /^[.,-]$/).test(key)) return () => beginTyping(key);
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
  for (const id of ["row", "levels", "asking", "skip", "comment", "source"]) $(id).hidden = !item;
  $("instructions").hidden = !item || !round.instructions.length;
  $("end").hidden = !!item;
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

// The focus never stays on a button, where Space would press it again and not scroll.
function rest() {
  const first = [...$("end").querySelectorAll("button")].find(button => button.offsetParent);
  const target = at === END ? first : $("typed").hidden ? $("main") : $("number");
  for (const button of $("end").querySelectorAll("button")) button.classList.toggle("main", button === first);
  // On a phone the keyboard would cover the text, and the slider does its job.
  const covers = target === $("number") && matchMedia("(pointer: coarse)").matches;
  // A second Enter after the last rating must not start a round.
  const typedLast = at === END && !$("typed").hidden;
  (covers || typedLast || !target ? $("main") : target).focus({ preventScroll: true });
}

function drawAsk(item) {
  const ask = askOf(item);
  const siblings = items.filter(other => other.texts === item.texts);
  fill($("criteria"), siblings.length < 2 ? [] : siblings.map(other => [
    "button", { "aria-current": other === item, onclick: () => go(items.indexOf(other)) },
    askOf(other).name, !isOpen(other) && ["b", {}, textOf(other)],
  ]));
  fill($("ask"), [ask.name && ["b", {}, `${ask.name}: `], ask.text]);
  fill($("choices"), ask.choices.map(({ value, text, keys, meaning }) => [
    "button", { "aria-pressed": value === item.label, "aria-keyshortcuts": keys.join(" "), onclick: () => give(value) },
    ["span", {}, text, keys.length && keys[0] !== text && ["kbd", {}, keys[0].toUpperCase()]],
    meaning && ["small", { dir: "auto" }, meaning],
  ]));
  fill($("levels"), ask.choices.map(({ text, meaning }) => meaning && ["p", { dir: "auto" }, ["b", {}, text], meaning]));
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
  $("download").disabled = $("download-all").disabled = !items.some(item => !isOpen(item) || item.note);
  if (at === END) drawEnd(open, unsaved);
  if (round.gated && !unsaved) drawGate();
}

// The gate's test may be looked at after every label. One request is under way at a time.
async function drawGate() {
  const labels = JSON.stringify(items.map(item => item.label));
  if (testing || tested === labels) return;
  [testing, tested] = [true, labels];
  const { text, decided } = await post("gate").catch(error => ({ text: error.message }));
  testing = false;
  if (finished) return;
  Object.assign($("gate"), { textContent: text, className: decided ? "decided" : "" });
  drawState();
}

function drawEnd(open, unsaved) {
  $("end-title").textContent = open ? soFar(open) : `Round ${round.number} is done`;
  $("end-text").textContent = [
    open && `You skipped ${open}. Label them if you can: leaving out the hard ones biases the result.`,
    !round.served && "Save your labels, and send that file to whoever gave you this page.",
  ].filter(Boolean).join(" ");
  $("skipped").hidden = !open;
  $("download-all").hidden = round.served;
  $("more").hidden = $("finish").hidden = !round.served;
  const labels = JSON.stringify(items.map(item => item.label));
  if (!round.served || summed === labels) return;
  fill($("narrowing"), open < END ? [["p", { class: "working" }, "Working out what your labels changed…"]] : []);
  if (unsaved || open === END) return;
  summed = labels;
  post("narrowing").then(narrowingNodes, error => [["p", {}, error.message]]).then(nodes => {
    if (summed === labels) fill($("narrowing"), nodes);
  });
}

async function leave(button, path, body, then) {
  if (outbox.size()) return void ($("end-fault").textContent = "Wait until every label is saved.");
  $("end-fault").textContent = "";
  button.disabled = true;
  button.classList.add("working");
  await post(path, body).then(then, error => { $("end-fault").textContent = error.message; });
  button.disabled = false;
  button.classList.remove("working");
}

function save() {
  const said = round.served ? shelf.tickets().map(ticket => [ticket, shelf.get(ticket)])
    : items.filter(item => !isOpen(item) || item.note).map(item => [item.ticket, item]);
  if (!said.length) return;
  const page = decodeURIComponent(location.pathname).split("/").pop().replace(/\.\w+$/, "");
  download(said, round.served ? "to-label-unsaved" : page || "labels");
  downloaded = true;
  $("last").textContent = "The file is among your downloads";
}

const clicks = {
  previous: () => go(at - 1),
  next: () => go(at + 1),
  skip,
  undo,
  enter: giveTyped,
  download: save,
  "download-all": save,
  rescue: save,
  skipped: () => go(items.findIndex(isOpen)),
  comment() {
    $("note").hidden = false;
    $("note").focus();
  },
  unfold() {
    const open = !folds().every(fold => fold.open);
    for (const fold of folds()) fold.open = open;
    if (calls().length) callsOpen = open;
    rest();
  },
  source() {
    asTyped = !asTyped;
    $("source").setAttribute("aria-pressed", asTyped);
    drawRow(drawn);
    rest();
  },
  another() {
    if (!$("budget").reportValidity()) return;
    leave($("another"), "round", { budget: Number($("budget").value), after: round.number }, () => location.reload());
  },
  finish: () => leave($("finish"), "finish", {}, () => {
    finished = true;
    for (const part of document.querySelectorAll("header, footer, .actions")) part.hidden = true;
    $("end-title").textContent = "Your labels are stored";
    $("end-text").textContent = "You can close this page. The terminal shows the command that updates the report.";
  }),
};
for (const [id, act] of Object.entries(clicks)) $(id).addEventListener("click", act);

const BUTTONS = {
  arrowleft: "previous", arrowright: "next", s: "skip", u: "undo", c: "comment", r: "unfold", v: "source", d: "download",
};

addEventListener("keydown", event => {
  if (finished || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const { target } = event;
  // By its place on the keyboard, where the layout has no Latin letter or digit there.
  const place = /^(?:Key|Digit)(.)$/.exec(event.code)?.[1];
  const key = (/^[^\x00-\x7f]$/.test(event.key) && place ? place : event.key).toLowerCase();
  const choice = items[at] && askOf(items[at]).choices.find(({ keys }) => keys.includes(key));
  const typing = asNumber(key, event);
  let act;
  if (target === $("note")) {
    if (key === "escape" || (key === "enter" && !event.shiftKey)) act = rest;
  } else if (target === $("budget")) {
    if (key === "enter") act = clicks.another;
  } else if (target === $("number") && key === "enter") act = giveTyped;
  else if (target === $("number") && target.value && /^(arrow(left|right)|[\d.,-])$/.test(key)) return;
  else if (typing) act = typing;
  else if (choice) act = () => give(choice.value);
  else if (key === "i") act = () => { $("instructions").open = !$("instructions").open; scrollTo(0, 0); };
  else if (key in BUTTONS && !$(BUTTONS[key]).hidden) act = () => $(BUTTONS[key]).click();
  // A field for a number would keep the keys that scroll to itself.
  else if (target === $("number") && /^( |arrowup|arrowdown)$/.test(key)) $("main").focus({ preventScroll: true });
  else if (target === $("main") && key === "enter" && at < END && !$("typed").hidden) act = giveTyped;
  lastDigit = act && !typing && String(choice?.value) === key ? { at, timeStamp: event.timeStamp } : {};
  if (!act) return;
  event.preventDefault();
  // A key that is held down would label rows unread.
  if (!event.repeat || key.startsWith("arrow")) act();
});

$("note").addEventListener("input", () => {
  keep(items[at], { note: $("note").value }, NOTE_PAUSE_MS);
  drawState();
});
$("note").addEventListener("blur", () => outbox.sendIn(0));
$("slider").addEventListener("input", () => { $("number").value = $("slider").value; });
$("number").addEventListener("focus", () => $("number").value === String(items[at].label) && $("number").select());
$("number").addEventListener("input", () => {
  $("number").setCustomValidity("");
  $("slider").value = $("number").value;
});
$("instructions").addEventListener("toggle", () => shelf.set("folded", !$("instructions").open));

// Another tab has labelled, or one whose server has gone has left labels for this one to send.
addEventListener("storage", () => {
  takeFromShelf();
  drawState();
  outbox.sendIn(RETRY_MS);
});
addEventListener("pagehide", () => outbox.send());
addEventListener("beforeunload", event => {
  if (shelf.unstored.size && (round.served ? outbox.size() : !downloaded)) event.preventDefault();
  else if (outbox.fault && outbox.size()) event.preventDefault();
});
// What sticks beside a long response must start below the question, however tall that is.
new ResizeObserver(([{ target }]) => document.body.style.setProperty("--top", `${target.offsetHeight}px`))
  .observe(document.querySelector("header"));

outbox.changed = drawState;
takeFromShelf();
fill($("instructions").lastElementChild, round.instructions);
$("instructions").open = !shelf.get("folded");
$("download").hidden = round.served;
$("budget").value = round.budget;
$("unit").textContent = isRated ? "ratings" : "rows";
const left = items.findIndex(item => item.ticket === shelf.get("place") && isOpen(item));
go([left, items.findIndex(isOpen), END].find(place => place >= 0));
outbox.send();
