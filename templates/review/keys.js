// The server renders every page. This adds the keys, and sends actions one at a time, in order.
// Three rules keep marks and text safe:
// - A field keeps its text and the focus, whatever reply arrives.
// - A key acts only on the page that was on show when it was pressed.
// - Once a key is refused, fails or is ignored, the keys are paused until the marker has seen that.
const UNREACHABLE = "Not saved: the server does not answer. Once it is back, do that again.";
const IGNORED = "Keys that were pressed before this page appeared have been ignored.";
const NO_SHORTCUT = "That key is no shortcut on this page.";
const PAUSED = "The keys are paused. To go on, click, or press Esc outside a text box.";
const RUBRIC_DRAFT = "Your change to the rubric is not saved. It would apply to everybody who has the item.";
const STAYED = "You began to type, so this page has not been left.";
const FIELD_FOR_KEY = { c: "#comment", a: "#points", l: "#on-line", r: "#new-text" };
const HEADERS = { "Grade-Tab": find("#page").dataset.tab };
const AUTOSAVE_MS = 800;
const TIMEOUT_MS = 60_000;
const RENEWAL_MS = 60_000;
const ahead = find("#ahead"); // takes text that has no field on show

let queue = Promise.resolve();
let waiting = 0; // jobs in the queue
let leaving = 0; // those of them that lead to another page
let failures = 0;
let isHeld = false; // Typed text is not saved until the marker says so.
let pauseNotice = ""; // It is empty unless the keys are paused.
let isGoingBack = false;
let shownAddress = location.href;
let autosave;
let lastFocused;
let isCommentBegun = false; // Part of what is being typed in the comment has been saved.

class NotSaved extends Error {}

const say = (text) => (find("#notice").textContent = text);
const leaveField = () => find("h1").focus({ preventScroll: true });

function pause(reason) {
  pauseNotice = `${reason} ${PAUSED}`;
  say(pauseNotice);
  document.body.classList.add("paused");
}

function resume() {
  if (pauseNotice) say(find("#notice").textContent.replace(PAUSED, "").trim());
  pauseNotice = "";
  document.body.classList.remove("paused");
}

// The reply to an earlier key brings its own notice, which must not wipe this one.
function repeatPauseNotice() {
  const said = find("#notice").textContent;
  if (!said.includes(pauseNotice)) say(`${said} ${pauseNotice}`.trim());
}

// Runs a job after those before it, unless one of them fails.
function inTurn(job, leaves = false) {
  const failuresThen = failures;
  waiting++;
  if (leaves) leaving++;
  document.body.ariaBusy = "true";
  queue = queue
    .then(() => failures === failuresThen && job())
    .catch((error) => {
      failures++;
      pause(error instanceof NotSaved ? error.message : UNREACHABLE);
    })
    .finally(() => {
      if (leaves && !--leaving) arrive();
      repeatPauseNotice();
      if (!--waiting) document.body.ariaBusy = "false";
    });
}

// Goes to another page, once all that was typed on this one is saved.
function leave(go) {
  leaveField();
  inTurn(async () => {
    if (isHeld) throw new NotSaved(STAYED);
    await saveFields();
    if (unsavedFields().some((field) => field.closest("#rubric"))) {
      hold();
      throw new NotSaved(RUBRIC_DRAFT);
    }
    await saveDrafts();
    await go();
  }, true);
}

function arrive() {
  if (location.href !== shownAddress) history.pushState(null, "", shownAddress);
  if (ahead.hidden) return;
  if (!ahead.dataset.arrived && !ahead.dataset.unasked) ahead.dataset.for = ""; // It was not meant for this page.
  const field = fieldForSpareText();
  if (!field || isHeld) return hold();
  const isTyping = document.activeElement === ahead;
  moveSpareText(field);
  if (isTyping) field.focus();
  release();
  if (isTyping && !pauseNotice) saveSoon();
  else if (isUnsaved(field)) hold(); // It was written without sight of this page.
}

const fieldForSpareText = () => ahead.dataset.for && find(ahead.dataset.for);

function moveSpareText(field) {
  const isAdded = field.id !== "points" && field.value && ahead.value;
  if (ahead.value) field.value = isAdded ? `${field.value} ${ahead.value}` : ahead.value;
  field.closest("details")?.setAttribute("open", "");
}

// `selector` is the field that the text is meant for, if any.
function openSpareBox(selector) {
  if (ahead.hidden) ahead.dataset.for = selector;
  else ahead.value += " ";
  ahead.dataset.arrived = ahead.dataset.unasked = "";
  ahead.hidden = find("#unsaved").hidden = false;
  find("#choice").hidden = !isHeld;
  return ahead;
}

function hold() {
  isHeld = true;
  const replaced = unsavedFields().map((field) => field.defaultValue).filter(Boolean);
  const effects = replaced.map((text) => `Saving it replaces: “${text}”`);
  const hasNoPlace = !ahead.hidden && !fieldForSpareText();
  if (hasNoPlace) effects.push("This page has no place for it, so copy it if you need it.");
  else if (!ahead.hidden) effects.push(`It would go in the ${ahead.dataset.for === "#comment" ? "comment" : "field that you chose"}.`);
  find("#replaces").textContent = effects.join(" ");
  find("#save").hidden = hasNoPlace;
  find("#unsaved").hidden = find("#choice").hidden = false;
  fields(find("#page")).find(isInUse)?.scrollIntoView({ block: "nearest" });
}

function release() {
  isHeld = false;
  ahead.value = "";
  ahead.hidden = find("#unsaved").hidden = true;
}

// Whether a key or a click must be ignored, since the marker may not know what it would act on.
function isBlocked(control) {
  if (pauseNotice) return true;
  if (isHeld && !unsavedFields().length) release();
  if (isHeld) say("Nothing else can be done until your text is saved or discarded.");
  // An undo acts on the marker's last action, whichever page is on show.
  else if (leaving && control?.id !== "undo") pause(IGNORED);
  else if (!control) pause(NO_SHORTCUT);
  return isHeld || Boolean(pauseNotice);
}

function saveSoon() {
  clearTimeout(autosave);
  autosave = setTimeout(saveNow, AUTOSAVE_MS);
}

function saveNow() {
  if (isHeld || pauseNotice || leaving) return;
  if (unsavedFields().some((field) => "saves" in field.dataset)) inTurn(saveFields);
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
  } else showWithTypedText(loaded);
  if (fields().some(isInUse)) hold();
}

// Shows other work. Text moves to the same field there, or if there is none, to the spare box.
function showWithTypedText(loaded) {
  const inUse = fields(find("#page")).filter(isInUse);
  const typed = inUse.filter(isUnsaved);
  const focused = document.activeElement;
  show(loaded);
  for (const old of inUse) {
    const field = document.getElementById(old.id) ?? openSpareBox("");
    if (typed.includes(old)) field.value = field === ahead ? ahead.value + old.value : old.value;
    field.closest("details")?.setAttribute("open", "");
    if (old === focused) field.focus();
  }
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
  const data = formData(form, button);
  if (form.id === "commenting" && isCommentBegun) data.set("continues", "yes");
  isCommentBegun = form.id === "commenting";
  const { root } = await request(form.getAttribute("action"), data);
  for (const [field, text] of sent) noteSaved(field, text);
  const others = unsavedFields().filter((field) => !sent.has(field));
  const stored = others.map((field) => field.defaultValue);
  update(find("#page"), root, sent);
  // The question before an item is removed, and any warning after it, must be in sight.
  if (button?.name === "remove") (find("#removing") ?? find("#misfit"))?.scrollIntoView({ block: "nearest" });
  if (others.some((field, index) => field.defaultValue !== stored[index])) {
    hold();
    throw new NotSaved("The text that you are editing has just changed.");
  }
}

async function load(address, body) {
  const loaded = await request(address, body);
  if (fields(find("#page")).some(isInUse)) {
    renewClaim();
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
  // An undo may follow another at once, so it takes the form of the page that is then on show.
  if (button?.id === "undo") return leave(() => load(find("#undo").form.getAttribute("action"), formData(form)));
  if (form.id === "finding") {
    const address = `${form.getAttribute("action")}?${formData(form)}`;
    return leave(() => load(address));
  }
  if (!("inPlace" in form.dataset)) return leave(() => load(form.getAttribute("action"), formData(form, button)));
  // Text that is typed after this key is saved after it, so that an undo takes them in order.
  const hasEarlierText = unsavedFields().length > 0;
  inTurn(async () => {
    if (hasEarlierText) await saveFields();
    if (form.matches(".item")) await saveDrafts(form);
    const isEmptied = "adds" in form.dataset && !fields(form).some(isUnsaved);
    if (!(button ?? form).isConnected) throw new NotSaved("Not done, since that is no longer on the page.");
    if (!isEmptied) await send(form, button);
  });
}

function use(control) {
  if ("back" in control.dataset) return leave(goBack);
  if (control.matches("a")) {
    const address = control.href; // A reply that is on its way may change the link.
    return leave(() => load(address));
  }
  if (control.matches("button")) return submit(control.form, control);
  control.closest("details")?.setAttribute("open", "");
  control.focus();
  if (control.id === "points") control.select();
  else control.selectionStart = control.value.length;
}

const isLetter = (key) => /^\p{L}$/u.test(key);

function onKeyInField(event) {
  if (event.isComposing) return; // Its Esc and Enter belong to the input method.
  // In the list of lines, digits and arrows choose one, and a letter begins the comment.
  if (event.target.id === "line" && isLetter(event.key)) return use(find("#on-line"));
  const isDone = event.key === "Enter" && (event.target.id === "points" || event.ctrlKey || event.metaKey);
  if (event.target === ahead && leaving && event.key === "Tab") event.preventDefault();
  if (event.key !== "Escape" && !isDone) return;
  event.preventDefault();
  leaveField();
  // This Esc may be habit, so it does not end a pause, unless all that was typed is a slip.
  if (event.target === ahead && ahead.dataset.unasked && !/\p{L}{2}/u.test(ahead.value)) {
    ahead.value = "";
    ahead.hidden = true;
    if (unsavedFields().length) hold();
    else release();
    resume();
  }
}

// Somebody is writing outside any field. The rest goes to the spare box, where it can do no harm.
function catchProse(firstLetter) {
  const isNew = ahead.hidden;
  openSpareBox("#comment").focus();
  ahead.value += firstLetter;
  if (isNew) ahead.dataset.unasked = "yes";
  if (!pauseNotice) pause(NO_SHORTCUT);
  hold();
}

function shortcutOf(event) {
  // By position too, since some keyboards have their digits on the shift key.
  const digit = event.code.match(/^Digit(\d)$/)?.[1];
  if (digit) return digit;
  if (!isLetter(event.key)) return event.key;
  // A capital begins a sentence and is no shortcut, unless Caps Lock made it.
  return event.getModifierState("CapsLock") ? event.key.toLowerCase() : event.key;
}

addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select")) return onKeyInField(event);
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.key === "Escape") return resume();
  const key = shortcutOf(event);
  if (key.startsWith("Arrow") && event.target.matches(".wide")) return;
  const control = find(`[data-key~="${CSS.escape(key)}"]`);
  if (!control && (key.length > 1 || key === " ")) return; // These move the focus, or scroll.
  event.preventDefault();
  if (leaving && FIELD_FOR_KEY[key]) openSpareBox(FIELD_FOR_KEY[key]).focus();
  else if (control?.matches(FIELD)) use(control);
  else if (!control && isLetter(key)) catchProse(key === "c" ? "" : event.key);
  else if (!isBlocked(control)) use(control);
});

addEventListener("submit", (event) => {
  event.preventDefault();
  if (!isBlocked(event.submitter ?? event.target)) submit(event.target, event.submitter);
});

addEventListener("click", (event) => {
  const isByPointer = event.detail > 0; // Enter and Space make clicks too.
  if (isByPointer) resume();
  if (isByPointer && event.target.closest("button")) leaveField(); // Or Space would press it again.
  const control = event.target.closest("a:not([target], [download]), [data-back]");
  if (control && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    if (!isBlocked(control)) use(control);
  }
  const line = event.target.closest("[data-line]");
  if (line && getSelection().isCollapsed) {
    find("#line").value = line.dataset.line;
    find("#on-line").focus();
  }
});

find("#save").addEventListener("click", () => {
  if (!ahead.hidden) moveSpareText(find(ahead.dataset.for));
  release();
  resume();
  leaveField();
  inTurn(() => saveFields().then(() => saveDrafts()));
});

find("#discard").addEventListener("click", () => {
  unsavedFields().forEach(discard);
  release();
  resume();
  say("");
  leaveField();
});

addEventListener("input", (event) => {
  if (!pauseNotice) saveSoon();
  else if (event.target.matches(FIELD) && !leaving) hold();
});
addEventListener("focusin", ({ target }) => {
  if (target.id === "comment" && target !== lastFocused) isCommentBegun = false;
  lastFocused = target;
});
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
