// A model that lexloom exported. WebAssembly does the work, and this passes strings to it.

async function inflate(base64, size) {
  // Node's web streams would double the time to the first answer.
  const zlib = globalThis.process?.getBuiltinModule?.("node:zlib");
  if (zlib && globalThis.Buffer) return zlib.inflateSync(Buffer.from(base64, "base64"), { chunkSize: size + 1 });
  const binary = atob(base64);
  const deflated = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) deflated[at] = binary.charCodeAt(at);
  return new Response(new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

const wasm = (await WebAssembly.instantiate(await inflate("BASE64_MODULE", MODULE_SIZE))).instance.exports;
const memory = wasm.memory.buffer;
const input = new Uint8Array(memory, wasm.input.value, wasm.input_size.value);
const ids = new Int32Array(memory, wasm.ids.value);
const values = new Float32Array(memory, wasm.values.value);
const info = JSON.parse(new TextDecoder().decode(new Uint8Array(memory, wasm.info.value, wasm.info_size.value)));
const [labels, words] = [info.labels, info.words].map(Object.freeze);
const multi_label = info.multi_label;
const encoder = new TextEncoder();
const SURROGATE = [0xed, 0xa0, 0x80];

const shown = (value) => (typeof value === "string" ? JSON.stringify(value) : String(value)).slice(0, 40);

// Writes the text as NFC in UTF-8, and returns its size.
function write(text, target = input) {
  if (typeof text !== "string") throw new TypeError(`The text is of type ${typeof text}, not a string: ${shown(text)}.`);
  const { read, written } = encoder.encodeInto(text, target);
  if (read === text.length && written === read) return written; // ASCII is NFC already.
  let size = 0;
  // A lone surrogate goes through as in Python. It would otherwise become a symbol, U+FFFD.
  for (const [at, piece] of text.split(/\p{Cs}/u).entries()) {
    const part = piece.normalize("NFC");
    if (at && (size += SURROGATE.length) <= target.length) target.set(SURROGATE, size - SURROGATE.length);
    const { read, written } = encoder.encodeInto(part, size ? target.subarray(size) : target);
    if (read < part.length || size > target.length) {
      throw new RangeError(`The text is over the limit of ${input.length} bytes of UTF-8. Split it into parts.`);
    }
    size += written;
  }
  return size;
}

function checked(k) {
  if (!Number.isInteger(k) || k < 1) throw new RangeError(`k must be a whole number from 1, not ${shown(k)}.`);
  return Math.min(k, 2 ** 31 - 1);
}

function listed(count, item) {
  const list = [];
  for (let at = 0; at < count; at++) list.push(item(at));
  return list;
}

/** Each label's probability, in the order of `labels`. */
function probabilities(text) {
  return listed(wasm.probabilities(write(text)), (at) => values[at]);
}

/** The `k` likeliest labels, as [label, probability]. */
function classify(text, k = 1) {
  return listed(wasm.classify(write(text), checked(k)), (at) => [labels[ids[at]], values[at]]);
}

/** A label, or null if none passes the threshold. A multi-label model gives a list, and a regressor a number. */
function predict(text, threshold = null, ...more) {
  if (!labels) return values[wasm.predict(write(text)) - 1];
  // `texts.map(predict)` would pass each index as the threshold.
  if (more.length) throw new TypeError("Too many arguments. With map, write texts.map((text) => predict(text)).");
  if (threshold !== null && !(typeof threshold === "number" && threshold >= 0 && threshold <= 1)) {
    throw new RangeError(`threshold must be a number from 0 to 1, not ${shown(threshold)}.`);
  }
  const count = wasm.predict(write(text), threshold ?? -1);
  return multi_label ? listed(count, (at) => labels[ids[at]]) : count ? labels[ids[0]] : null;
}

/** The `k` likeliest next words that start with `prefix`, as [word, probability]. */
function suggest(text, k = 5, prefix = "") {
  const size = write(text);
  const count = wasm.suggest(size, write(prefix, input.subarray(size)), checked(k));
  return listed(count, (at) => [words[ids[at]], values[at]]);
}

/** A vector of length 1, or of zeros if nothing in the text is known. */
function embed(text) {
  return listed(wasm.embed(write(text)), (at) => values[at]);
}
