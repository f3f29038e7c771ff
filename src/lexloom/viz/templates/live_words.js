
const LINE_END = "</s>";
const MOST_WORDS = 12;
const bySpaces = section.dataset.tokenizer === "whitespace";
const UNSPACED = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\uff00-\uff65]$/u;
const OPENS = /[-/$£#@\p{Ps}]$/u;
const LAST_WORD = bySpaces ? /\S*$/u : /[\p{L}\p{M}\p{N}_'’]*$/u;

// The text with one more word, spaced as people write.
function joined(text, word) {
  if (word === LINE_END) return `${text.trimEnd()}\n`;
  const closes = !bySpaces && (/^[-/.,;:!?%\p{Pe}]$/u.test(word) || UNSPACED.test(word));
  if (closes) return text.replace(/ +$/, "") + word;
  return /(^|\s)$/u.test(text) || (!bySpaces && OPENS.test(text)) ? text + word : `${text} ${word}`;
}

// The likeliest word each time, until the line ends or starts to repeat itself.
function completed(text) {
  const pairs = new Set();
  for (let previous = ""; pairs.size < MOST_WORDS && !text.endsWith("\n"); ) {
    const [word] = suggest(text, 1)[0] ?? [LINE_END];
    if (word === LINE_END || pairs.has(`${previous} ${word}`)) break;
    pairs.add(`${previous} ${word}`);
    [text, previous] = [joined(text, word), word];
  }
  return text;
}

function update() {
  // A word that is still being typed is completed, if any known word starts so.
  const prefix = !bySpaces && UNSPACED.test(box.value) ? "" : box.value.match(LAST_WORD)[0];
  let before = box.value.slice(0, box.value.length - prefix.length);
  let offered = suggest(before, SHOWN, prefix);
  if (!offered.length) [before, offered] = [box.value, suggest(box.value, SHOWN)];
  answers.replaceChildren(...offered.map(([word, probability]) => {
    const button = bar("button", word === LINE_END ? "¶" : word, probability);
    button.addEventListener("click", () => {
      box.value = joined(before, word) + (word === LINE_END || (!bySpaces && (UNSPACED.test(word) || OPENS.test(word))) ? "" : " ");
      box.focus();
      update();
    });
    return element("li", "", button);
  }));
  const [typed, start] = [before.trimEnd(), before.lastIndexOf("\n") + 1];
  const whole = offered.length ? completed(joined(before, offered[0][0])) : before;
  shaded.replaceChildren(typed.slice(start), element("b", "completion", whole.slice(Math.max(typed.length, start))));
  status.textContent = "The model's likeliest ending is in blue. Choose a word to add it at the end. ¶ is the end of a line.";
}
