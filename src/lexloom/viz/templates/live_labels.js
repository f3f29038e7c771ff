
// Log odds at which a word's shade is full, unless another word has more.
const STRONG = 1;

function logOdds(text, label) {
  const all = probabilities(text);
  // 1 - p rounds to 0 long before the other labels' probabilities do.
  const rest = multi_label ? Math.max(1 - all[label], 1e-7) : all.reduce((sum, p, at) => (at === label ? sum : sum + p), 0);
  return Math.log((all[label] + 1e-30) / (rest + 1e-30));
}

function update() {
  const text = box.value;
  // A threshold of 0 holds back only a text with nothing known.
  if ([predict(text, 0) ?? []].flat().length === 0) {
    for (const part of [shaded, answers]) part.replaceChildren();
    status.textContent = text.trim() ? "The model knows too little of this text to judge it." : "Its labels appear as you type, with the words behind them.";
    return;
  }
  const chosen = [predict(text) ?? []].flat();
  const likeliest = classify(text, Math.max(SHOWN, chosen.length));
  answers.replaceChildren(...likeliest.map(([label, p]) => element("li", chosen.includes(label) ? "chosen" : "", bar("p", label, p))));
  const [[best]] = likeliest;
  shaded.replaceChildren(...shadedWords(text, (some) => logOdds(some, labels.indexOf(best)), STRONG));
  status.replaceChildren(
    "Predicted: ", element("b", "", element("bdi", "", chosen.length ? chosen.join(", ") : "no label")), ". Words pull ",
    element("span", "right key", "towards"), " or ", element("span", "wrong key", "away from"), " ", element("bdi", "", String(best)), ".",
  );
}
