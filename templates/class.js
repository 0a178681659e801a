const body = document.querySelector("#students tbody");
const headings = [...document.querySelectorAll("#students th")];
const folds = [...document.querySelectorAll("details")];
const links = [...document.links]; // in the order written, which sorting does not change
const order = new Intl.Collator(undefined, { numeric: true });
const asWritten = [...body.rows];
let sorted = null;

function sort(column, sign) {
  sorted = [column, sign];
  for (const other of headings) other.ariaSort = null;
  headings[column].ariaSort = sign > 0 ? "ascending" : "descending";
  const numeric = headings[column].classList.contains("number");
  const compare = numeric ? (a, b) => (a || -1) - (b || -1) : order.compare;
  const rows = asWritten.map((row) => [row.cells[column].textContent, row]);
  rows.sort((a, b) => sign * compare(a[0], b[0]));
  body.replaceChildren();
  for (const [, row] of rows) body.append(row);
}

// It is kept with this entry of the browser's history, so that Back finds the page as it was left.
function remember(event) {
  const followed = event.target.closest?.("a"); // Safari gives no focus to a link that is clicked.
  const link = links.indexOf(followed ?? document.activeElement);
  history.replaceState({ sorted, link, open: folds.map((fold) => fold.open), top: scrollY }, "");
}

headings.forEach((heading, column) => {
  heading.querySelector("button").onclick = () => {
    sort(column, heading.ariaSort === "ascending" ? -1 : 1);
  };
});
addEventListener("click", remember);
addEventListener("scrollend", remember);

if (history.state) {
  const { link, open, top } = history.state;
  history.scrollRestoration = "manual";
  if (history.state.sorted) sort(...history.state.sorted);
  folds.forEach((fold, index) => (fold.open = open[index]));
  // Until it is in view, the table has only a guess for a height.
  document.querySelector(".long").style.contentVisibility = "visible";
  scrollTo(0, top);
  links[link]?.focus({ preventScroll: true });
}
