// Filters and sorts the report's lists, and reads out the confusion matrix.
(() => {
"use strict";
// So that "top up" finds top_up_failed.
const plain = (text) => text.toLowerCase().normalize("NFC").replace(/[\s_-]+/g, " ");

for (const input of document.querySelectorAll(".filter")) {
  const card = input.closest(".card");
  const rows = [...card.querySelector(".rows").children];
  const texts = rows.map((row) => plain(row.textContent));
  input.addEventListener("input", () => {
    const query = plain(input.value).trim();
    rows.forEach((row, at) => (row.hidden = query ? !texts[at].includes(query) : row.matches(".brief")));
    card.querySelector(".no-match").hidden = rows.some((row) => !row.hidden);
  });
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
  });
}

const matrix = document.querySelector(".confusion");
if (!matrix) return;
const table = matrix.querySelector("table");

function readOut(cell) {
  const given = cell.parentElement.cells[0];
  const predicted = table.rows[0].cells[cell.cellIndex];
  for (const other of table.querySelectorAll(".pointed")) other.classList.remove("pointed");
  for (const one of [cell, given, predicted]) one.classList.add("pointed");
  const countIn = (one) => Number(one.dataset.count ?? 0);
  const total = [...cell.parentElement.cells].reduce((sum, one) => sum + countIn(one), 0);
  matrix.querySelector(".reading").textContent =
    `Given ${given.title}, predicted ${predicted.title}: ${countIn(cell)} of ${total}`;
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
  table.parentElement.style.scrollPadding = `${corner.offsetHeight}px 0 0 ${corner.offsetWidth}px`;
  for (const part of [cell, matrix]) part.scrollIntoView({ block: "nearest", inline: "nearest" });
});
})();
