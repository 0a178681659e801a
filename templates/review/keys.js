// The server renders every page. This adds the keys, and sends actions one at a time, in order.
// Three rules keep marks and text safe:
// - A field keeps its text and the focus, whatever reply arrives.
// - A key acts only on the page that was on show when it was pressed.
// - After an action that was not saved, those behind it are dropped.
const UNREACHABLE = "Not saved: the server does not answer. Once it is back, do that again.";
const IGNORED = "Keys that were pressed before this page appeared have been ignored.";
const STAYED = "You began to type, so this page has not been left.";
const FIELD_FOR_KEY = { c: "#comment", a: "#points", l: "#on-line", r: "#new-text" };
const HEADERS = { "Grade-Tab": find("#page").dataset.tab };
const AUTOSAVE_MS = 800;
const TIMEOUT_MS = 60_000;
const RENEWAL_MS = 60_000;
const ahead = find("#ahead"); // takes what is typed for a page that has not arrived

let queue = Promise.resolve();
let waiting = 0; // jobs in the queue
let leaving = 0; // those of them that lead to another page
let failures = 0;
let isHeld = false; // Typed text is not saved until the marker says so.
let hasIgnoredKeys = false;
let isGoingBack = false;
let shownAddress = location.href;
let autosave;

class NotSaved extends Error {}

const say = (text) => (find("#notice").textContent = text);
const leaveField = () => find("h1").focus({ preventScroll: true });

function inTurn(job, leaves = false) {
  const failuresThen = failures;
  waiting++;
  if (leaves) leaving++;
  document.body.ariaBusy = "true";
  queue = queue
    .then(() => failures === failuresThen && job())
    .catch((error) => {
      failures++;
      say(error instanceof NotSaved ? error.message : UNREACHABLE);
    })
    .finally(() => {
      if (leaves && !--leaving) arrive();
      if (!--waiting) document.body.ariaBusy = "false";
    });
}

// Goes to another page, once all that was typed on this one is saved.
function leave(go) {
  leaveField();
  inTurn(async () => {
    if (isHeld) throw new NotSaved(find("#notice").textContent);
    await saveFields();
    await saveDrafts();
    await go();
  }, true);
}

function arrive() {
  if (location.href !== shownAddress) history.pushState(null, "", shownAddress);
  if (hasIgnoredKeys && !find("#notice").textContent) say(IGNORED);
  hasIgnoredKeys = false;
  if (ahead.hidden || isHeld) return;
  const field = ahead.dataset.arrived && find(ahead.dataset.for);
  if (!field) return hold();
  const isTyping = document.activeElement === ahead;
  const isAdded = field.id !== "points" && field.value && ahead.value;
  if (ahead.value) field.value = isAdded ? `${field.value} ${ahead.value}` : ahead.value;
  field.closest("details")?.setAttribute("open", "");
  if (isTyping) field.focus();
  release();
  if (isTyping) saveSoon();
  else if (isUnsaved(field)) hold(); // It was written without sight of this page.
}

function typeAhead(key) {
  if (ahead.hidden) ahead.dataset.for = FIELD_FOR_KEY[key];
  else ahead.value += " ";
  ahead.dataset.arrived = "";
  ahead.hidden = find("#unsaved").hidden = false;
  find("#choice").hidden = true;
  ahead.focus();
}

function hold() {
  isHeld = true;
  const replaced = unsavedFields().map((field) => field.defaultValue).filter(Boolean);
  find("#replaces").textContent = replaced.map((text) => `Saving it replaces: “${text}”`).join(" ");
  find("#save").hidden = !ahead.hidden;
  find("#unsaved").hidden = find("#choice").hidden = false;
}

function release() {
  isHeld = false;
  ahead.value = "";
  ahead.hidden = find("#unsaved").hidden = true;
}

// Whether a key or a click must be ignored, since the marker may not know what it would act on.
function isBlocked() {
  if (leaving) return (hasIgnoredKeys = true);
  if (isHeld && !unsavedFields().length) release();
  if (isHeld) say("Nothing else can be done until your text is saved or discarded.");
  return isHeld;
}

function saveSoon() {
  clearTimeout(autosave);
  autosave = setTimeout(saveNow, AUTOSAVE_MS);
}

function saveNow() {
  if (!isHeld && !leaving && unsavedFields().some((field) => "saves" in field.dataset)) inTurn(saveFields);
}

async function saveFields() {
  for (const field of document.querySelectorAll("[data-saves]")) {
    const isHalfTyped = field.id === "points" && field === document.activeElement;
    if (isUnsaved(field) && !isHalfTyped && !isHeld) await send(field.form);
  }
}

// A comment on a line, or an item of the rubric, that was typed and not submitted.
async function saveDrafts(except) {
  for (const form of document.querySelectorAll("form.item")) {
    if (form === except || !fields(form).some(isUnsaved)) continue;
    if (!form.reportValidity()) throw new NotSaved("Not saved. Finish that, or clear it, first.");
    await send(form);
  }
}

async function request(address, body) {
  const method = body ? "POST" : "GET";
  const reply = await fetch(address, { method, body, headers: HEADERS, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const text = await reply.text();
  if (!reply.headers.get("Content-Type")?.startsWith("text/html")) throw new NotSaved(`Not saved. ${text}`);
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!page.querySelector("#page")) throw Error("A proxy has answered in the server's place.");
  const url = new URL(reply.headers.get("Content-Location") ?? reply.url, location.href);
  const loaded = { root: page.querySelector("#page"), title: page.title, url };
  if (reply.status !== 409) return loaded;
  const refusal = new NotSaved(page.querySelector("#notice").textContent);
  if (reply.headers.has("Grade-Stale")) catchUp(loaded);
  throw refusal;
}

// Shows how things now stand, after a refusal. What was typed stays, and waits for the marker.
function catchUp(loaded) {
  if (isSameWork(loaded)) {
    update(find("#page"), loaded.root, new Map());
    for (const field of fields()) {
      if (field.value.trim() !== field.defaultValue) lastSaved.delete(field);
    }
  } else if (!fields().some(isInUse)) show(loaded);
  if (fields().some(isInUse)) hold();
}

function isSameWork({ root }) {
  return root.dataset.work && root.dataset.work === find("#page").dataset.work;
}

function formData(form, button) {
  return new URLSearchParams(new FormData(form, button));
}

// Sends a change to the work on show.
async function send(form, button) {
  const sent = new Map(fields(form).map((field) => [field, field.value]));
  const { root } = await request(form.getAttribute("action"), formData(form, button));
  for (const [field, text] of sent) noteSaved(field, text);
  const others = unsavedFields().filter((field) => !sent.has(field));
  const stored = others.map((field) => field.defaultValue);
  update(find("#page"), root, sent);
  if (others.some((field, index) => field.defaultValue !== stored[index])) {
    hold();
    throw new NotSaved("The text that you are editing has just changed.");
  }
}

async function load(address, body) {
  const loaded = await request(address, body);
  if (fields(find("#page")).some(isInUse)) {
    renewClaim();
    setTimeout(saveSoon);
    throw new NotSaved(STAYED);
  }
  show(loaded);
  ahead.dataset.arrived = "yes";
}

function show({ root, title, url }) {
  const opened = [...document.querySelectorAll("[data-stays][open]")].map((fold) => fold.id);
  find("#page").replaceWith(root);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  document.title = title;
  const isElsewhere = url.pathname !== location.pathname;
  history[isElsewhere ? "pushState" : "replaceState"](null, "", url);
  shownAddress = location.href;
  if (document.activeElement !== ahead) leaveField();
  if (isElsewhere) scrollTo(0, 0);
}

async function goBack() {
  isGoingBack = true;
  await new Promise((resolve) => {
    addEventListener("popstate", resolve, { once: true });
    setTimeout(resolve, 300); // There may be nowhere to go back to.
    history.back();
  });
  isGoingBack = false;
  await load(location.href);
}

function submit(form, button) {
  if (!("inPlace" in form.dataset)) return leave(() => load(form.getAttribute("action"), formData(form, button)));
  inTurn(async () => {
    await saveFields();
    if (form.matches(".item")) await saveDrafts(form);
    const isEmptied = "adds" in form.dataset && !fields(form).some(isUnsaved);
    if ((button ?? form).isConnected && !isEmptied) await send(form, button);
  });
}

function use(control) {
  if ("back" in control.dataset) return leave(goBack);
  if (control.matches("a")) {
    const address = control.href; // A reply that is on its way may change the link.
    return leave(() => load(address));
  }
  if (control.matches("button")) return submit(control.form, control);
  if (control.matches("summary")) {
    control.click();
    control.parentElement.scrollIntoView({ block: "nearest" });
  }
  control.focus();
  if (control.matches("input")) control.select();
  if (control.matches("textarea")) control.selectionStart = control.value.length;
}

function onKeyInField(event) {
  if (event.isComposing) return; // Its Esc and Enter belong to the input method.
  const isDone = event.key === "Enter" && (event.target.id === "points" || event.ctrlKey || event.metaKey);
  if (event.target === ahead && leaving && event.key === "Tab") event.preventDefault();
  if (event.key !== "Escape" && !isDone) return;
  event.preventDefault();
  leaveField();
}

addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select")) return onKeyInField(event);
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  // By position too, since some keyboards have their digits on the shift key.
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? (event.key[1] ? event.key : event.key.toLowerCase());
  if (key.startsWith("Arrow") && event.target.matches(".wide")) return;
  const control = find(`[data-key~="${CSS.escape(key)}"]`);
  if (!control && !(leaving && key.length === 1)) return;
  event.preventDefault();
  if (leaving && FIELD_FOR_KEY[key]) return typeAhead(key);
  if ((!leaving && control.matches(FIELD)) || !isBlocked()) use(control);
});

addEventListener("submit", (event) => {
  event.preventDefault();
  if (!isBlocked()) submit(event.target, event.submitter);
});

addEventListener("click", (event) => {
  const control = event.target.closest("a:not([target], [download]), [data-back]");
  if (control && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    if (!isBlocked()) use(control);
  }
  const line = event.target.closest("[data-line]");
  if (line && getSelection().isCollapsed) {
    find("#line").value = line.dataset.line;
    find("#on-line").focus();
  }
});

find("#save").addEventListener("click", () => {
  release();
  leaveField();
  inTurn(() => saveFields().then(() => saveDrafts()));
});

find("#discard").addEventListener("click", () => {
  unsavedFields().forEach(discard);
  release();
  say("");
  leaveField();
});

addEventListener("input", saveSoon);
addEventListener("focusout", (event) => event.target.matches("[data-saves]") && saveNow());
addEventListener("popstate", () => {
  const address = location.href;
  if (!isGoingBack) leave(() => load(address));
});
addEventListener("beforeunload", (event) => {
  if (unsavedFields().length || waiting > leaving) event.preventDefault();
});

// It goes through the queue, so that it cannot overtake the claim on the next page.
function renewClaim() {
  queue = queue.then(() => {
    const { claim } = find("#page").dataset;
    const options = { method: "POST", headers: HEADERS, signal: AbortSignal.timeout(TIMEOUT_MS) };
    return claim && fetch(claim, options).catch(() => {});
  });
}

setInterval(renewClaim, RENEWAL_MS);
addEventListener("pageshow", (event) => event.persisted && renewClaim());
addEventListener("pagehide", () => {
  fetch(find("#page").dataset.release, { method: "POST", headers: HEADERS, keepalive: true }).catch(() => {});
});
