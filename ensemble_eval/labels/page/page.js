// What the keys and the buttons do, and the page's start.

const NOTE_PAUSE_MS = 1500, DIGIT_MS = 1500, LATE_MS = 400, POINT_MS = 2000, ENTER_MS = 1000;
const DOUBLE_TAP_MS = 300, DOUBLE_CLICK_MS = 500, SAME_PLACE_PX = 40;
let lastDigit = {}, lastClick = {}, lastEnter = -Infinity;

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
    release();
    $("digit").hidden = true;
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
  another,
  finish,
  stop: finish,
};
for (const [id, act] of Object.entries(clicks)) $(id).addEventListener("click", act);

// The second half of a double click or tap would fall on a row that nobody has read.
const isChoice = target => !!target.closest("#choices button");
addEventListener("click", event => {
  const { clientX: x, clientY: y, timeStamp, detail, target } = event;
  if (!detail) return; // a key pressed it
  const isDoubleClick = detail > 1 && event.pointerType !== "touch";
  const isSoon = timeStamp - lastClick.timeStamp < (isDoubleClick ? DOUBLE_CLICK_MS : DOUBLE_TAP_MS);
  const isSamePlace = Math.hypot(x - lastClick.x, y - lastClick.y) < SAME_PLACE_PX;
  if (isSoon && (isSamePlace || (lastClick.isChoice && isChoice(target)))) {
    event.preventDefault();
    event.stopPropagation();
    rest();
  } else if (target.closest("button:not(.step)")) {
    [lastClick, lastDigit] = [{ x, y, timeStamp, isChoice: isChoice(target) }, {}];
  }
}, { capture: true });

const BUTTONS = {
  arrowleft: "previous", arrowright: "next", s: "skip", u: "undo", c: "comment", r: "unfold", v: "source", d: "download",
};

const choiceFor = (key, item = items[at]) => item && askOf(item).choices.find(({ keys }) => keys.includes(key));
const beginningWith = digits => askOf(items[at]).choices.filter(({ value }) =>
  Number.isInteger(value) && String(value) !== digits && String(value).startsWith(digits));

// The 1 of a scale up to 10 counts at once, but its row stays in view in case a 0 follows.
function hold(choice) {
  release();
  mark(choice.value);
  held = setTimeout(() => { lastEnter = performance.now(); moveOn(); }, DIGIT_MS);
  $("digit").textContent = `Go on typing for ${beginningWith(choice.text)[0].text}, or press Enter for ${choice.text}.`;
  draw();
}

// Whoever types 10, 3.5 or -1 means one rating, and not a label for each of two rows.
function asNumber(key, { timeStamp }) {
  const before = items[lastDigit.at], ask = items[at] && askOf(items[at]);
  // A digit that comes just as its row has moved on was not meant for the next one.
  const pause = timeStamp - lastDigit.timeStamp, begun = held ? items[at] : pause < DIGIT_MS + LATE_MS && before;
  const longer = begun && askOf(begun).choices.find(({ text }) => text === `${begun.label}${key}`);
  if (longer) return () => { undo(); lastDigit = { at, timeStamp }; give(longer.value); };
  if (/^[.,]$/.test(key) && pause < POINT_MS && askOf(before).range) {
    const start = `${before.label}.`;
    return () => { undo(); beginTyping(start); };
  }
  if (held || !ask?.range) return;
  const isDigit = /^\d$/.test(key) && (ask.typed || (!choiceFor(key) && beginningWith(key).length));
  if (isDigit || /^[.,-]$/.test(key)) return () => beginTyping(key);
}

// What a key does, if anything. Where it does nothing, it is the browser's to type or scroll with.
function actionOf(key, event) {
  const { target } = event;
  if (target === $("note")) return (key === "escape" || (key === "enter" && !event.shiftKey)) && rest;
  if (target === $("budget")) return key === "enter" && another;
  if (target === $("number") && key === "enter") return giveTyped;
  if (target === $("number") && target.value && /^(arrow(left|right)|[\d.,-])$/.test(key)) return;
  const typing = asNumber(key, event), choice = choiceFor(key);
  if (typing) return typing;
  if (held && key === "enter") return moveOn;
  // A key may run ahead to the next criterion of these texts, but not to texts that nobody has read.
  const next = items[nextOpen()], runsAhead = held && next?.texts === items[at].texts;
  if (runsAhead && (choiceFor(key, next) || /^[\d-]$/.test(key))) return () => { moveOn(); (actionOf(key, event) || rest)(); };
  if (choice) return () => {
    lastDigit = String(choice.value) === key ? { at, timeStamp: event.timeStamp } : {};
    if (choice.text === key && beginningWith(key).length) hold(choice);
    else give(choice.value);
  };
  if (key === "i") return () => { $("instructions").open = !$("instructions").open; scrollTo(0, 0); };
  if (key in BUTTONS && !$(BUTTONS[key]).hidden) return () => $(BUTTONS[key]).click();
  // A field for a number would keep the keys that scroll to itself.
  if (target === $("number") && /^( |arrowup|arrowdown)$/.test(key)) $("main").focus({ preventScroll: true });
  if (target !== $("main") || key !== "enter") return;
  if (at < END) return !$("typed").hidden && giveTyped;
  // A second Enter after the last rating must not start a round.
  return event.timeStamp - lastEnter > ENTER_MS && (() => $("end").querySelector(".main").click());
}

addEventListener("keydown", event => {
  if (finished || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  // By its place on the keyboard, where the layout has no Latin letter or digit there.
  const place = /^(?:Key|Digit)(.)$/.exec(event.code)?.[1];
  const key = (/^[^\x00-\x7f]$/.test(event.key) && place ? place : event.key).toLowerCase();
  const act = actionOf(key, event);
  // A key that is held down would label rows unread, and so would one that presses a button.
  const isRepeat = event.repeat && !key.startsWith("arrow");
  if (act || (isRepeat && event.target.matches("button"))) event.preventDefault();
  if (key === "enter" && (at < END || isRepeat)) lastEnter = event.timeStamp;
  if (!act || isRepeat) return;
  lastDigit = {};
  act();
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
// The style needs these heights: what sticks in view must start below whatever sticks above it.
function measure() {
  for (const [name, part] of [["--bar", "header"], ["--question", "#question"], ["--buttons", "footer"]]) {
    document.body.style.setProperty(name, `${document.querySelector(part).offsetHeight}px`);
  }
  // Buttons that would cover much of the text follow it instead.
  document.body.classList.toggle("crowded", document.querySelector("footer").offsetHeight > 0.42 * innerHeight);
}
const sizes = new ResizeObserver(() => requestAnimationFrame(measure));
for (const part of document.querySelectorAll("body, header, #question, footer")) sizes.observe(part);

outbox.changed = drawState;
takeFromShelf();
fill($("instructions").lastElementChild, round.instructions);
$("instructions").open = !shelf.get("folded");
$("download").hidden = round.served;
$("budget").value = round.budget;
$("unit").textContent = isRated ? "ratings" : "rows";
const left = items.findIndex(item => item.ticket === shelf.get("place") && isOpen(item));
go([left, items.findIndex(isOpen), END].find(place => place >= 0));
measure();
outbox.send();
