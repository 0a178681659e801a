// The text fields, and how a page is brought up to date without disturbing them.
const find = (selector) => document.querySelector(selector);
const FIELD = "textarea, input:not([type=hidden], [type=search])";
// What was last saved from a field, where the server has since tidied its spaces or its sign.
const lastSaved = new WeakMap();

const fields = (within = document) => [...within.querySelectorAll(FIELD)];
const isUnsaved = (field) => field.value !== (lastSaved.get(field) ?? field.defaultValue);
const isInUse = (field) => isUnsaved(field) || field === document.activeElement;
const unsavedFields = () => fields().filter(isUnsaved);

function noteSaved(field, text) {
  if (!("adds" in field.form.dataset)) lastSaved.set(field, text);
  // A form that adds something is emptied, but for what has been typed since.
  else if (field.value.startsWith(text)) field.value = field.value.slice(text.length).trimStart();
}

function discard(field) {
  field.value = field.defaultValue;
  lastSaved.delete(field);
}

// Changes `node` until it is like `fresh`. A field is never replaced or moved, so it keeps its
// text, its caret and the focus. For that, each element around a field needs an id.
function update(node, fresh, sent) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.matches(FIELD)) return updateField(node, fresh.defaultValue, sent.has(node));
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // The marker opens folds, and pictures.js sets styles.
    if (name === "open" || name === "style" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  updateChildren(node, fresh, sent);
}

function updateChildren(parent, fresh, sent) {
  const wanted = [...fresh.childNodes];
  const remaining = [...parent.childNodes];
  const drop = (node) => {
    if (!(node.querySelectorAll && fields(node).some(isInUse))) parent.removeChild(node);
  };
  for (const child of wanted) {
    const isAlike = (node) => node.nodeName === child.nodeName && node.id === child.id;
    const index = (child.id ? remaining : remaining.slice(0, 1)).findIndex(isAlike);
    if (index < 0) {
      parent.insertBefore(child, remaining[0] ?? null);
      continue;
    }
    remaining.splice(0, index).forEach(drop);
    update(remaining.shift(), child, sent);
  }
  remaining.forEach(drop);
}

function updateField(field, stored, wasSent) {
  if (stored === field.defaultValue) return;
  const keepsText = wasSent ? isInUse(field) : isUnsaved(field);
  field.defaultValue = stored;
  if (!keepsText) discard(field);
  else if (!wasSent) lastSaved.delete(field);
}
