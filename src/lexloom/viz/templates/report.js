// Filters and sorts the report's lists, and reads out the confusion matrix.
(() => {
"use strict";
{% include "search.js" %}

// Characters on each side of a match in a long text.
const CONTEXT = 80;

for (const card of document.querySelectorAll(".list")) {
  const [input, count, body, more] = [".filter", ".count", ".rows", ".more"].map((one) => card.querySelector(one));
  const searched = (row) => [...row.querySelectorAll("bdi, .text")].map((part) => fold(part.textContent)).join("\n");
  const texts = new Map();
  let length = FIRST_ROWS;

  function update() {
    const query = fold(input.value.trim());
    const rows = [...body.children];
    if (query && !texts.size) for (const row of rows) texts.set(row, searched(row));
    const found = query ? rows.filter((row) => texts.get(row).includes(query)) : rows;
    const shown = new Set(found.slice(0, length));
    for (const row of rows) row.hidden = !shown.has(row);
    for (const row of shown) quoteMatch(row, query);
    count.textContent = query ? `${found.length.toLocaleString("en")} of ${counted(rows.length, card.dataset.noun)}` : "";
    offerMore(more, found.length - length);
  }

  input.addEventListener("input", () => {
    length = FIRST_ROWS;
    update();
  });
  more.addEventListener("click", () => {
    length += MORE_ROWS;
    update();
  });
  card.addEventListener("sorted", update);
  update();
}

// A long text is folded away, so its row quotes the place that matched.
function quoteMatch(row, query) {
  const quote = row.querySelector(".match");
  if (!quote) return;
  const text = row.querySelector(".text").textContent;
  const at = query ? fold(text).indexOf(query) : -1;
  quote.textContent = at < 0 ? "" : `…${text.slice(Math.max(at - CONTEXT, 0), at + query.length + CONTEXT)}…`;
}

for (const button of document.querySelectorAll(".labels thead button")) {
  const header = button.parentElement;
  const [body] = header.closest("table").tBodies;
  button.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = (a, b) => a.dataset.value
      ? a.dataset.value - b.dataset.value
      : a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    const cell = (row) => row.cells[header.cellIndex];
    body.append(...[...body.rows].sort((a, b) => sign * compare(cell(a), cell(b))));
    header.closest(".list").dispatchEvent(new Event("sorted"));
  });
}

const matrix = document.querySelector(".confusion");
if (!matrix) return;
const table = matrix.querySelector("table");

// `position: sticky` cannot follow the page from inside a box that scrolls sideways.
const reading = matrix.querySelector(".reading");
addEventListener("scroll", () => {
  const passed = reading.offsetHeight - table.getBoundingClientRect().top;
  table.tHead.style.translate = `0 ${Math.min(Math.max(passed, 0), table.tBodies[0].offsetHeight)}px`;
});

function readOut(cell) {
  const given = cell.parentElement.cells[0];
  const predicted = table.rows[0].cells[cell.cellIndex];
  for (const other of table.querySelectorAll(".pointed")) other.classList.remove("pointed");
  for (const one of [cell, given, predicted]) one.classList.add("pointed");
  const countIn = (one) => Number(one.dataset.count ?? 0);
  const total = [...cell.parentElement.cells].reduce((sum, one) => sum + countIn(one), 0);
  reading.textContent = `Given ${given.title}, predicted ${predicted.title}: ${countIn(cell)} of ${total}`;
}

// Not pointerover, which a resting mouse also gets when the keys scroll the table under it.
for (const type of ["pointermove", "pointerdown"]) {
  table.tBodies[0].addEventListener(type, ({ target }) => target.tagName === "TD" && readOut(target));
}

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
table.parentElement.addEventListener("keydown", (event) => {
  if (!STEPS[event.key] || event.altKey) return;
  event.preventDefault();
  const [down, right] = STEPS[event.key];
  const from = table.querySelector("td.pointed");
  const [row, column] = from ? [from.parentElement.rowIndex + down, from.cellIndex + right] : [1, 1];
  const cell = row && column && table.rows[row]?.cells[column];
  if (!cell) return;
  readOut(cell);
  const corner = table.rows[0].cells[0];
  cell.style.scrollMargin = `${reading.offsetHeight + corner.offsetHeight}px 0 0 ${corner.offsetWidth}px`;
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
});
})();
