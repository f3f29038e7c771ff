// The search box and the list beside the map. Words only ever enter the page as text nodes.

const LONGEST_LIST = 50;

const fold = (text) => text.toLowerCase().normalize("NFC");
const countOf = (words) => `${words.length.toLocaleString("en")} word${words.length === 1 ? "" : "s"}`
  + (words.length > LONGEST_LIST ? `, of which the first ${LONGEST_LIST} are listed` : "");

// A cluster's commonest words are often marks and particles, which say little about it.
function examplesOf(words) {
  const telling = words.filter((word) => /\p{L}{4}|\p{Lo}/u.test(word));
  return (telling.length >= 3 ? telling : words).slice(0, 3).join(" · ");
}

class MapPanel {
  constructor(root, map, view) {
    this.map = map;
    this.view = view;
    this.folded = map.words.map(fold);
    this.element = root.querySelector(".map-panel");
    this.back = root.querySelector(".map-back");
    this.input = root.querySelector("input");
    this.input.addEventListener("input", () => this.search());
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      const [best] = this.matches();
      if (best !== undefined) this.visit(best);
    });
    this.back.addEventListener("click", () => {
      this.select(-1);
      view.showAll();
    });
    // The list is one stop for Tab, and the arrow keys move within it.
    this.element.querySelector("ol").addEventListener("keydown", (event) => {
      const side = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
      if (!side) return;
      event.preventDefault();
      event.target.closest("li")[side]?.firstChild.focus();
    });
    this.showGroups();
  }

  // The word as typed comes first, then in another case, then as a beginning, then anywhere.
  matches() {
    const typed = this.input.value.trim();
    const query = fold(typed);
    if (!query) return [];
    const tiers = [[], [], [], []];
    this.folded.forEach((text, word) => {
      const at = text.indexOf(query);
      if (at >= 0) tiers[this.map.words[word] === typed ? 0 : text === query ? 1 : at ? 3 : 2].push(word);
    });
    const found = tiers.flat();
    if (found.length) return found;
    // Failing that, the words of a phrase, or the characters of a script that has no spaces.
    const parts = query.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[^\s\p{sc=Han}]+/gu);
    return [...new Set(parts)].map((part) => this.folded.indexOf(part)).filter((word) => word >= 0);
  }

  search() {
    if (!this.input.value.trim()) return this.showGroups();
    const found = this.matches();
    this.view.mark(found);
    if (found.length) this.show("Matches", `${countOf(found)}. Enter goes to the first.`, this.wordRows(found));
    else this.show("No match", "No word on this map contains that text.", []);
  }

  visit(word) {
    this.select(word);
    this.view.showWords([word, ...this.map.neighbours[word]], word);
  }

  select(word) {
    if (word < 0) {
      this.input.value = "";
      return this.showGroups();
    }
    const { words, neighbours, similarities, labels, groups } = this.map;
    const label = labels[groups[word]];
    const note = `${label === undefined ? "" : `Favours ${label}. `}Nearest words on this map, by similarity.`;
    this.view.mark([word, ...neighbours[word]], word);
    this.show(words[word], note, this.wordRows(neighbours[word], similarities[word]));
  }

  showGroups() {
    const { words, labels } = this.map;
    const groups = [...this.view.members].sort(([a], [b]) => a - b);
    const rows = groups.map(([group, members]) => {
      const name = labels.length ? (labels[group] ?? "No label") : examplesOf(members.map((word) => words[word]));
      return this.row(members[0], name, members.length.toLocaleString("en"), () => {
        this.view.mark(members);
        this.view.showWords(members);
        this.show(name, countOf(members), this.wordRows(members));
      });
    });
    this.view.mark([]);
    const hint = "Click a word for its nearest neighbours. Pinch, or click and scroll, to zoom; then drag to move.";
    this.show(labels.length ? "Labels" : "Clusters", hint, rows);
    this.back.hidden = true;
  }

  wordRows(words, scores = []) {
    return words.slice(0, LONGEST_LIST).map((word, rank) => {
      const row = this.row(word, this.map.words[word], scores[rank]?.toFixed(2) ?? "", () => this.visit(word));
      row.addEventListener("pointerenter", () => this.view.hover(word));
      row.addEventListener("pointerleave", () => this.view.hover(-1));
      return row;
    });
  }

  row(word, name, figure, action) {
    const [item, button, dot, text, number] =
      ["li", "button", "i", "bdi", "span"].map((tag) => document.createElement(tag));
    dot.style.background = this.view.colour(word);
    // A long label breaks after an underscore, and not in the middle of a word.
    for (const part of name.split(/(?<=_)/)) text.append(part, document.createElement("wbr"));
    number.textContent = figure;
    button.tabIndex = -1;
    button.append(dot, text, number);
    button.addEventListener("click", action);
    item.append(button);
    return item;
  }

  show(heading, note, rows) {
    const list = this.element.querySelector("ol");
    const hadFocus = list.contains(document.activeElement);
    this.element.querySelector("h2").textContent = heading;
    this.element.querySelector(".note").textContent = note;
    list.replaceChildren(...rows);
    if (rows.length) rows[0].firstChild.tabIndex = 0;
    this.element.scrollTop = 0;
    this.back.hidden = false;
    this.view.hover(-1);
    // The button that was pressed is gone, and a keyboard would start again from the page's top.
    if (hadFocus) this.back.focus({ preventScroll: true });
  }
}
