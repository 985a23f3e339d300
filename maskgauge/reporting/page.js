// A click on a heading sorts each group of rows by it. Cells with no value stay last.
const names = new Intl.Collator(undefined, { numeric: true });

function key(cell) {
  const text = cell.dataset.value ?? cell.textContent;
  if (["", "-", "nan"].includes(text.toLowerCase())) return null;
  const number = Number(text.replace(/^(-?)inf$/, "$1Infinity"));
  return Number.isNaN(number) ? text : number;
}

function compare(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  const numbers = typeof a === "number" && typeof b === "number";
  return sign * (numbers ? (a > b) - (a < b) : names.compare(a, b));
}

for (const heading of document.querySelectorAll("th")) {
  heading.tabIndex = 0;
  heading.onkeydown = (event) => event.key === "Enter" && heading.click();
  heading.onclick = () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    for (const body of heading.closest("table").tBodies) {
      const rows = [...body.rows].map((row) => [key(row.cells[heading.cellIndex]), row]);
      body.append(...rows.sort(([a], [b]) => compare(a, b, sign)).map(([, row]) => row));
    }
  };
}
