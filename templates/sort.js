const body = document.querySelector("#students tbody");
const order = new Intl.Collator(undefined, { numeric: true });
for (const button of document.querySelectorAll("#students button")) {
  button.onclick = () => {
    const heading = button.parentElement;
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const numeric = heading.classList.contains("number");
    const compare = numeric ? (a, b) => (a || -1) - (b || -1) : order.compare;
    const rows = [...body.rows].map((row) => [row.cells[heading.cellIndex].textContent, row]);
    rows.sort((a, b) => sign * compare(a[0], b[0]));
    body.replaceChildren();
    for (const [, row] of rows) body.append(row);
  };
}
