// Where labels go. Each is written to the browser's storage first. In the one-file page it stays
// there; a served page drops it once the server has stored it.
"use strict";

const round = JSON.parse(document.getElementById("round").textContent);
const RETRY_MS = 2000, PATIENCE_MS = 5000;

// An entry a key, so that two tabs never write over each other's rows.
const shelf = {
  unstored: new Map(), // for a browser that refuses storage
  get(name) {
    if (this.unstored.has(name)) return this.unstored.get(name);
    try { return JSON.parse(localStorage.getItem(round.shelf + name)); } catch { return null; }
  },
  set(name, value) {
    try {
      localStorage.setItem(round.shelf + name, JSON.stringify(value));
      this.unstored.delete(name);
    } catch { this.unstored.set(name, value); }
  },
  drop(name) {
    this.unstored.delete(name);
    try { localStorage.removeItem(round.shelf + name); } catch { /* then it never held one */ }
  },
  tickets() {
    const names = new Set(this.unstored.keys());
    try {
      for (const key of Object.keys(localStorage)) {
        if (key.startsWith(round.shelf)) names.add(key.slice(round.shelf.length));
      }
    } catch { /* then it holds none */ }
    return [...names].filter(name => name.startsWith("row-"));
  },
};

async function post(path, body = {}) {
  // With keepalive, a label that is on its way arrives even if the tab is closed.
  const reply = await fetch(path + location.search, { method: "POST", body: JSON.stringify(body), keepalive: path === "label" })
    .catch(() => {
      throw new Error("The server does not answer. Repeat the label command, and open its new address.");
    });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

const outbox = {
  fault: "",
  sending: false,
  changed() {},
  size: () => (round.served ? shelf.tickets().length : 0),

  // One request at a time and none given up, so that an undo cannot overtake its label.
  async send() {
    if (this.sending || !round.served) return;
    this.sending = true;
    const slow = setTimeout(() => this.report("The server is slow to answer."), PATIENCE_MS);
    let fault = "";
    for (const ticket of shelf.tickets()) {
      const said = shelf.get(ticket);
      if (!said) continue;
      try {
        await post("label", { ticket, ...said });
        if (JSON.stringify(shelf.get(ticket)) === JSON.stringify(said)) shelf.drop(ticket);
      } catch (error) { fault = error.message; }
    }
    clearTimeout(slow);
    this.sending = false;
    this.report(fault);
    if (this.size()) this.sendIn(fault ? RETRY_MS : 0);
  },
  async emptied() {
    while (this.size()) {
      if (this.fault) throw new Error("Wait until every label is saved.");
      await new Promise(resolve => setTimeout(resolve, 50));
    }
  },
  sendIn(delay) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send(), delay);
  },
  report(fault) {
    this.fault = fault;
    this.changed();
  },
};

// The file that `--labels` reads. It is JSON, so that no spreadsheet runs or rewrites a note.
function download(entries, name) {
  // The run counts the last of one browser's saves, in whatever order it reads them.
  if (!shelf.get("browser")) shelf.set("browser", `b${crypto.getRandomValues(new Uint32Array(2)).join("-")}`);
  const whose = { rater: round.rater, browser: round.browser ?? shelf.get("browser"), saved: Date.now() };
  const lines = entries.map(([id, { label, note }]) => JSON.stringify({ id, label, note, ...whose }));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`[\n${lines.join(",\n")}\n]\n`], { type: "application/json" }));
  link.download = `${name}.json`;
  link.click();
}
