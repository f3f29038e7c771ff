// What searches compare. Case, accents and the style of apostrophes do not matter, and "top up"
// finds top_up. The marks of other scripts, which are letters or vowels there, stay.
const fold = (text) => text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "").normalize("NFC")
  .replace(/[‘’ʼ]/g, "'").replace(/\s+|[_-]/g, " ");

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// How many rows a list starts with, and how many each press of its button adds.
const FIRST_ROWS = 12;
const MORE_ROWS = 50;

function offerMore(button, left) {
  button.hidden = left <= 0;
  button.textContent = `Show ${left > MORE_ROWS ? `${MORE_ROWS} more of ${left.toLocaleString("en")}` : `${left} more`}`;
}
