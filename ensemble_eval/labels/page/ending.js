// How far a gate is decided, and how a round ends.

let summed = null, tested = null, testing = false, stopped = false;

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
    open && !stopped && `You skipped ${open}. Label them if you can: leaving out the hard ones biases the result.`,
    !round.served && "Save your labels, and send that file to whoever gave you this page.",
  ].filter(Boolean).join(" ");
  $("skipped").hidden = !open;
  $("download-all").hidden = round.served;
  $("more").hidden = $("finish").hidden = !round.served;
  const buttons = [...$("end").querySelectorAll("button")], first = buttons.find(button => button.offsetParent);
  for (const button of buttons) button.classList.toggle("main", button === first);
  const labels = JSON.stringify(items.map(item => item.label));
  if (!round.served || stopped || summed === labels) return;
  fill($("narrowing"), open < END ? [["p", { class: "working" }, "Working out what your labels changed…"]] : []);
  if (unsaved || open === END) return;
  summed = labels;
  post("narrowing").then(narrowingNodes, error => [["p", {}, error.message]]).then(nodes => {
    if (summed === labels) fill($("narrowing"), nodes);
  });
}

async function leave(button, path, body, then) {
  $("end-fault").textContent = "";
  button.disabled = true;
  button.classList.add("working");
  await outbox.emptied().then(() => post(path, body))
    .then(then, error => { $("end-fault").textContent = error.message; });
  button.disabled = false;
  button.classList.remove("working");
}

function another() {
  if (!$("budget").reportValidity()) return;
  leave($("another"), "round", { budget: Number($("budget").value), after: round.number }, () => location.reload());
}

async function finish() {
  const ended = at === END;
  stopped = !ended;
  go(END);
  await leave($("finish"), "finish", { ended }, () => {
    finished = true;
    for (const part of document.querySelectorAll("header, footer, .actions")) part.hidden = true;
    $("end-title").textContent = "Your labels are stored";
    $("end-text").textContent = "You can close this page. The terminal shows the command that " +
      (round.gated ? "tests the gap with them." : "updates the report.");
  });
  stopped = false;
}
