
const [lowest, highest] = {{ info.score_range | tojson }};

function update() {
  const text = box.value;
  if (!text.trim()) {
    for (const part of [shaded, answers]) part.replaceChildren();
    status.textContent = "Its score appears as you type, with the words behind it.";
    return;
  }
  const [score, range] = [predict(text), highest - lowest];
  const gauge = bar("p", Number(score.toPrecision(4)), (score - lowest) / range);
  gauge.lastChild.textContent = `from ${lowest} to ${highest}`;
  answers.replaceChildren(element("li", "chosen", gauge));
  shaded.replaceChildren(...shadedWords(text, predict, range / 10));
  status.replaceChildren("Words ", element("span", "right key", "raise"), " or ", element("span", "wrong key", "lower"), " the score.");
}
