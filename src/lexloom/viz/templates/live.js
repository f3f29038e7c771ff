// What all kinds of live box share. The model's functions are in scope, and each kind adds `update`.
const section = document.querySelector("#live");
const [box, shaded, status, answers] = ["textarea", ".shaded", ".status", ".answers"].map((one) => section.querySelector(one));
const SHOWN = 5;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// A name and its probability, over a bar of that length.
function bar(tag, name, probability) {
  const percent = probability < 0.005 ? "<1%" : probability > 0.995 ? ">99%" : `${Math.round(100 * probability)}%`;
  const made = element(tag, "bar", element("bdi", "", String(name)), " ", element("small", "", percent));
  made.style.setProperty("--share", `${100 * probability}%`);
  return made;
}

// Leave-one-out: a word's weight is what the score loses without it. Its shade is full from `strong`.
function shadedWords(text, score, strong) {
  const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
  const whole = score(text);
  const parts = [...segmenter.segment(text)].map(({ segment, index }) => {
    const without = `${text.slice(0, index)} ${text.slice(index + segment.length)}`;
    return [segment, segment.trim() ? whole - score(without) : 0];
  });
  const full = Math.max(strong, ...parts.map(([, weight]) => Math.abs(weight)));
  return parts.map(([segment, weight]) => {
    if (!weight) return segment;
    const word = element("span", weight > 0 ? "right" : "wrong", segment);
    word.style.setProperty("--shade", (Math.abs(weight) / full).toFixed(2));
    return word;
  });
}
