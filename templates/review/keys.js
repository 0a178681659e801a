// Every page is rendered by the server. This adds the keys, and sends actions one at a time, in the
// order in which they were made. After one that was not saved, those behind it are dropped.
const find = (selector) => document.querySelector(selector);
const UNREACHABLE = "Not saved: the server does not answer. Once it is back, do that again.";
let queue = Promise.resolve();
let waiting = 0;
let failures = 0;
let isLeaving = false;
let typing;

function inTurn(job, savesFields = true) {
  const failuresThen = failures;
  waiting++;
  document.body.ariaBusy = "true";
  queue = queue
    .then(async () => {
      if (failures === failuresThen && savesFields) await saveFields();
      if (failures === failuresThen) await job();
    })
    .catch((error) => {
      failures++;
      find("#notice").textContent = error instanceof TypeError ? UNREACHABLE : error.message;
    })
    .finally(() => {
      if (--waiting) return;
      isLeaving = false;
      document.body.ariaBusy = "false";
    });
}

function unsavedFields() {
  return [...document.querySelectorAll("[data-saves]")].filter((one) => one.value !== one.defaultValue);
}

async function saveFields() {
  for (const field of unsavedFields()) {
    if (field.id === "points" && field === document.activeElement) continue; // It may be half typed.
    const sent = field.value;
    if (!(await send(field.form))) return;
    const typedSince = field.value;
    field.defaultValue = sent;
    if (field.value !== typedSince) field.value = typedSince;
  }
}

// A comment on a line, or an item of the rubric, that was typed and is about to be left behind.
async function sendDrafts(except) {
  const edited = [...document.querySelectorAll("form.item input")].filter((one) => one.value !== one.defaultValue);
  for (const form of new Set(edited.map((one) => one.form))) {
    if (form === except) continue;
    if (!form.reportValidity()) throw Error("Not saved. Finish that, or clear it, first.");
    if (!(await send(form))) return false;
  }
  return true;
}

async function press(form, button) {
  if ("inPlace" in form.dataset || (await sendDrafts(form))) await send(form, button);
}

function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  if (form.comment) body.set("was", form.comment.defaultValue);
  return load(form.getAttribute("action"), { method: "POST", body }, "inPlace" in form.dataset);
}

async function load(address, options, isInPlace) {
  const reply = await fetch(address, options);
  const text = await reply.text();
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!reply.headers.get("Content-Type").startsWith("text/html")) throw Error(`Not saved. ${text}`);
  const focused = document.activeElement.id;
  if (reply.ok && isInPlace && page.querySelector(".desk")) {
    for (const part of page.querySelectorAll("[data-live]")) document.getElementById(part.id).replaceWith(part);
    find("#notice").textContent = "";
    document.getElementById(focused)?.focus();
    return true;
  }
  const opened = [...document.querySelectorAll("[data-stays][open]")].map((fold) => fold.id);
  find("#page").replaceWith(page.querySelector("#page"));
  await null; // The pictures are asked for now, and arrive while the page is laid out.
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  document.title = page.title;
  const shown = new URL(reply.headers.get("Content-Location") ?? reply.url, location.href);
  const isElsewhere = shown.pathname !== location.pathname;
  if (reply.ok) history[isElsewhere ? "pushState" : "replaceState"](null, "", shown);
  else failures++;
  find("h1").focus({ preventScroll: true });
  if (isElsewhere) scrollTo(0, 0);
  return reply.ok;
}

async function use(control) {
  if (!control) return;
  if (control.matches("a, [data-back]") && !(await sendDrafts())) return;
  if ("back" in control.dataset) {
    return new Promise((resolve) => {
      addEventListener("popstate", resolve, { once: true });
      setTimeout(resolve, 300); // There may be nowhere to go back to.
      history.back();
    }).then(() => load(location.href));
  }
  if (control.matches("a")) return load(control.href);
  if (control.matches("button")) return press(control.form, control);
  if (control.matches("summary")) {
    control.click();
    control.parentElement.scrollIntoView({ block: "nearest" });
  }
  control.focus();
  if (control.matches("input")) control.select();
  if (control.matches("textarea")) control.selectionStart = control.value.length;
}

addEventListener("keydown", (event) => {
  const { target } = event;
  if (target.matches("input, textarea, select")) {
    const isDone = event.key === "Enter" && (target.id === "points" || event.ctrlKey || event.metaKey);
    if (event.key !== "Escape" && !isDone) return;
    event.preventDefault();
    return find("h1").focus({ preventScroll: true });
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  // By position too, since some keyboards have their digits on the shift key.
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? (event.key[1] ? event.key : event.key.toLowerCase());
  const control = () => find(`[data-key~="${CSS.escape(key)}"]`);
  if (!control() && !(isLeaving && key.length === 1)) return;
  if (key.startsWith("Arrow") && target.matches(".wide")) return;
  event.preventDefault();
  // A field takes the focus at once, so that the letters which follow are not taken for keys.
  if (!isLeaving && control().matches("input, textarea, select")) return use(control());
  isLeaving ||= !control().closest("[data-in-place]");
  inTurn(() => use(control()), isLeaving);
});

addEventListener("submit", (event) => {
  event.preventDefault();
  inTurn(() => press(event.target, event.submitter));
});

addEventListener("click", (event) => {
  const control = event.target.closest("a:not([target]), [data-back]");
  if (control && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    inTurn(() => use(control));
  }
  const line = event.target.closest("[data-line]");
  if (line && getSelection().isCollapsed) {
    find("#line").value = line.dataset.line;
    find("#on-line").focus();
  }
});

addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => unsavedFields().length && inTurn(() => {}), 800);
});
addEventListener("focusout", (event) => event.target.matches("[data-saves]") && inTurn(() => {}));
addEventListener("popstate", () => waiting || inTurn(() => load(location.href)));
addEventListener("beforeunload", (event) => unsavedFields().length && event.preventDefault());

setInterval(() => {
  const claim = find("[data-claim]")?.dataset.claim;
  if (claim && !document.hidden) fetch(claim, { method: "POST" }).catch(() => {});
}, 60_000);
