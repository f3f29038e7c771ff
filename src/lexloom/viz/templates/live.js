// What both kinds of live box share. The model's functions are in scope, and each kind adds `update`.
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
