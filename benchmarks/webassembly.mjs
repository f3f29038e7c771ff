// The part of webassembly.py that runs in Node. It reads one request, and prints the result.
import { readFileSync } from "node:fs";

const { task, url, call, peer, texts } = JSON.parse(readFileSync(0, "utf8"));

async function open() {
  if (call !== "fasttext") return (await import(url))[call];
  const { getFastTextClass, getFastTextModule } = await import(peer);
  const FastText = await getFastTextClass({ getFastTextModule });
  const model = await new FastText().loadModel(url);
  return (text) => {
    const predictions = model.predict(text);
    const best = predictions.get(0);
    predictions.delete();
    return best;
  };
}

const tasks = {
  async answers() {
    const answer = await open();
    return texts.map((text) => answer(text));
  },
  // Microseconds a call, in the best pass of a second's worth.
  async calls() {
    const answer = await open();
    let best = Infinity;
    for (const end = performance.now() + 1000; performance.now() < end; ) {
      const start = performance.now();
      for (const text of texts) answer(text);
      best = Math.min(best, performance.now() - start);
    }
    return (1000 * best) / texts.length;
  },
  // From before the import to the first answer.
  async first() {
    const [before, start] = [process.memoryUsage.rss(), performance.now()];
    (await open())(texts[0]);
    return { ms: performance.now() - start, bytes: process.memoryUsage.rss() - before };
  },
  async memory() {
    const { instance } = await WebAssembly.instantiate(readFileSync(new URL(url)));
    return instance.exports.memory.buffer.byteLength;
  },
};
console.log(JSON.stringify(await tasks[task]()));
