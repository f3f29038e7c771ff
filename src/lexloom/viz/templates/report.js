// Filters and sorts the report's lists, and reads out the confusion matrix.
(() => {
"use strict";
const plain = (text) => text.toLowerCase().normalize("NFC");

for (const input of document.querySelectorAll(".filter")) {
  const card = input.closest(".card");
  const rows = [...card.querySelector(".rows").children];
  input.addEventListener("input", () => {
    const query = plain(input.value.trim());
    for (const row of rows) row.hidden = !plain(row.textContent).includes(query);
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
matrix?.querySelector("tbody").addEventListener("pointerover", ({ target: cell }) => {
  if (cell.tagName !== "TD") return;
  const given = cell.parentElement.cells[0];
  const predicted = matrix.querySelector("thead tr").cells[cell.cellIndex];
  for (const header of matrix.querySelectorAll(".pointed")) header.classList.remove("pointed");
  for (const header of [given, predicted]) header.classList.add("pointed");
  const countIn = (one) => Number(one.dataset.count ?? 0);
  const total = [...cell.parentElement.cells].reduce((sum, one) => sum + countIn(one), 0);
  matrix.querySelector(".reading").textContent =
    `Given ${given.textContent}, predicted ${predicted.textContent}: ${countIn(cell)} of ${total}`;
});
})();
