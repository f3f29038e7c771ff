// The search box and the list beside the map. Words only ever enter the page as text nodes.

// A cluster's commonest words are often marks and particles, which say little about it.
function examplesOf(words) {
  const long = words.filter((word) => /\p{L}{4}|\p{Lo}/u.test(word));
  return (long.length >= 3 ? long : words).slice(0, 3).join(" · ");
}

// Whether the Levenshtein distance is at most 1.
function oneEditApart(a, b) {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return [[1, 1], [1, 0], [0, 1]].some(([skipA, skipB]) => a.slice(at + skipA) === b.slice(at + skipB));
}

// The panel shows one state: {} for the legend, { group }, { word } or { query }.
class MapPanel {
  constructor(root, map, view) {
    const find = (selector) => root.querySelector(selector);
    Object.assign(this, { map, view, find, input: find("input"), list: find("ol"), history: [] });
    this.folded = map.words.map(fold);
    this.groups = [...new Set([...view.members.keys(), ...map.labels.keys()])]
      .sort((a, b) => this.members(b).length - this.members(a).length || a - b);

    this.input.addEventListener("input", () => {
      const state = this.input.value.trim() ? { query: this.input.value } : {};
      // All the keystrokes of one search are one step.
      if (this.state.query) this.show(state);
      else this.go(state);
      view.showAll();
    });
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      const { exact } = this.search(this.input.value.trim());
      if (exact) this.visit(exact);
    });
    find(".map-back").addEventListener("click", () => {
      const { state, length, camera } = this.history.pop();
      this.input.value = state.query ?? "";
      this.show(state, length);
      view.flyTo(camera);
    });
    find(".map-legend").addEventListener("click", () => this.visit({}));
    find(".more").addEventListener("click", () => this.show(this.state, this.length + MORE_ROWS));
    // The list is one stop for Tab, and the arrow keys move within it.
    this.list.addEventListener("keydown", (event) => {
      const side = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
      if (!side) return;
      event.preventDefault();
      event.target.closest("li")[side]?.firstChild.focus();
    });
    this.show({});
  }

  members(group) { return this.view.members.get(group) ?? []; }

  name({ word, group }) {
    const { words, labels } = this.map;
    if (word !== undefined) return words[word];
    return labels.length ? (labels[group] ?? "No label") : examplesOf(this.members(group).map((one) => words[one]));
  }

  // Takes a step, which Back undoes.
  go(state) {
    if (JSON.stringify(state) === JSON.stringify(this.state)) return;
    this.history.push({ state: this.state, length: this.length, camera: this.view.destination });
    this.input.value = state.query ?? "";
    this.show(state);
  }

  // Takes a step and moves the map there.
  visit(state) {
    this.go(state);
    this.view.showWords(this.view.marked, state.word);
    // After a long list, the page may have scrolled past what is now shown.
    this.find(".map-steps").scrollIntoView({ block: "nearest" });
  }

  // The word as typed comes first, then its other spellings, labels, and words that contain it.
  search(typed) {
    const { words, labels } = this.map;
    const query = fold(typed);
    if (!query) return { found: [] };
    const where = (test) => [...words.keys()].filter((word) => test(this.folded[word])).map((word) => ({ word }));
    const same = where((text) => text === query).sort((a, b) => (words[b.word] === typed) - (words[a.word] === typed));
    const named = this.groups.filter((group) => group in labels && fold(labels[group]).includes(query))
      .map((group) => ({ group }));
    const containing = where((text) => text.indexOf(query) === 0 && text !== query)
      .concat(where((text) => text.indexOf(query) > 0));
    const exact = same[0] ?? named.find(({ group }) => fold(labels[group]) === query);
    const found = [...same, ...named, ...containing];
    if (found.length) return { exact, found };
    // Failing those, near spellings, and the words of a phrase or the characters of a Chinese word.
    const parts = query.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[^\s\p{sc=Han}]+/gu) ?? [];
    return { found: where((text) => parts.includes(text) || (query.length > 3 && oneEditApart(text, query))) };
  }

  aboutSearch(query) {
    const { exact, found } = this.search(query.trim());
    const marked = found.filter((row) => "word" in row).map((row) => row.word);
    const missing = `“${query.trim()}” is not among the ${counted(this.map.words.length, "word")} drawn. `
      + "If the model knows it, “lexloom map” draws it with --word or a larger --words, and “lexloom similar” lists its neighbours.";
    const note = exact ? `${counted(found.length, "result")}. Enter opens the first.`
      : `${missing} ${found.length ? `${counted(found.length, "result")} with a similar spelling:` : ""}`;
    const rows = exact ? [exact, ...found.filter((row) => row !== exact)] : found;
    return { heading: exact ? "Matches" : "No exact match", note, rows, marked };
  }

  aboutWord(word) {
    const { neighbours, similarities, probabilities, labels, groups } = this.map;
    const label = labels[groups[word]];
    const percent = (one) => `${(100 * probabilities[one]).toFixed(1)}%`;
    const answer = !labels.length ? ""
      : label === undefined ? "On its own, it gets no label."
      : probabilities ? `On its own, the model labels it ${label}, at ${percent(word)}.`
      : `Its vector is largest for ${label}.`;
    const nearest = similarities ? "Nearest words on this map, by similarity:"
      : "These are words of like weight, which need not be alike in meaning."
        + (probabilities ? " Each has the probability of its label:" : "");
    return {
      heading: this.name({ word }),
      note: `${answer} ${nearest}`.trim(),
      rows: neighbours[word].map((other) => ({ word: other })),
      figures: similarities?.[word].map((one) => one.toFixed(2)) ?? (probabilities && neighbours[word].map(percent)),
      marked: [word, ...neighbours[word]],
    };
  }

  aboutGroup(group) {
    const marked = this.members(group);
    const note = `${counted(marked.length, "word")} on this map.`;
    return { heading: this.name({ group }), note, rows: marked.map((word) => ({ word })), marked };
  }

  aboutLegend() {
    const note = "Click a word for its neighbours. Zoom with the buttons, a pinch, or Ctrl and the wheel. Drag to move, with two fingers on a touch screen.";
    const rows = this.groups.map((group) => ({ group }));
    return { heading: this.map.labels.length ? "Labels" : "Clusters", note, rows, marked: [] };
  }

  show(state, length = FIRST_ROWS) {
    Object.assign(this, { state, length });
    const { heading, note, rows, figures, marked } = "query" in state ? this.aboutSearch(state.query)
      : "word" in state ? this.aboutWord(state.word)
      : "group" in state ? this.aboutGroup(state.group)
      : this.aboutLegend();
    const hadFocus = this.list.contains(document.activeElement);
    this.find("h2").textContent = heading;
    this.find(".note").textContent = note;
    this.list.replaceChildren(...rows.slice(0, length).map((row, rank) => this.row(row, figures?.[rank])));
    if (rows.length) this.list.querySelector("button").tabIndex = 0;
    offerMore(this.find(".more"), rows.length - length);
    this.find(".map-back").disabled = !this.history.length;
    this.view.mark(marked, state.word);
    this.view.hover(-1);
    // The button that was pressed is gone, and a keyboard would start again from the page's top.
    if (hadFocus) this.find(".map-back").focus({ preventScroll: true });
  }

  row(state, figure) {
    const { word = -1, group = this.map.groups[word] } = state;
    const [item, button, dot, text, number] =
      ["li", "button", "i", "bdi", "span"].map((tag) => document.createElement(tag));
    dot.className = "dot";
    dot.style.background = this.map.colours[group] ?? GREY;
    // A long label breaks after an underscore, and not in the middle of a word.
    for (const part of this.name(state).split(/(?<=_)/)) text.append(part, document.createElement("wbr"));
    number.textContent = word < 0 ? counted(this.members(group).length, "word") : figure;
    button.tabIndex = -1;
    button.append(dot, text, number);
    // The second click of a double click lands on a row of the next list.
    button.addEventListener("click", (event) => event.detail > 1 || this.visit(state));
    item.addEventListener("pointerenter", () => this.view.hover(word));
    item.addEventListener("pointerleave", () => this.view.hover(-1));
    item.append(button);
    return item;
  }
}
