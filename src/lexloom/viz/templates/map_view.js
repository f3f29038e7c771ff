// Draws the map on a canvas. A word is its index, and lower indices are labelled first.

const MARGIN = 42;
const MAX_ZOOM = 400;
const LABEL_HEIGHT = 16;
const LONGEST_LABEL = 30;
// Labels claim the cells of a grid this fine, so testing one takes the same time on any map.
const CELL = 4;
// Square pixels of the canvas for each label. More labels would bury the dots.
const AREA_PER_LABEL = 2400;
const GREY = "#667085";

// Keeps the map in its frame. The closer the zoom, the nearer the middle an edge may come.
function clamped({ x, y, zoom }) {
  const edge = 0.5 / zoom ** 2;
  const within = (value) => Math.min(Math.max(value, edge), 1 - edge);
  return { x: within(x), y: within(y), zoom };
}

class MapView {
  constructor(canvas, map) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
    this.map = map;
    this.family = getComputedStyle(canvas).fontFamily;
    this.names = map.words.map((word) => {
      const letters = [...word];
      return letters.length > LONGEST_LABEL ? letters.slice(0, LONGEST_LABEL - 1).join("") + "…" : word;
    });
    this.widths = new Float32Array(map.words.length);
    this.members = new Map();
    map.groups.forEach((group, word) => {
      if (!this.members.has(group)) this.members.set(group, []);
      this.members.get(group).push(word);
    });
    // The point of the unit square that lies in the middle of the canvas, and the magnification.
    this.camera = { x: 0.5, y: 0.5, zoom: 1 };
    this.animation = null;
    this.marked = [];
    this.selected = -1;
    this.hovered = -1;
    this.labels = [];
    this.resize();
    new ResizeObserver(() => this.resize()).observe(canvas);
  }

  resize() {
    this.width = this.canvas.clientWidth;
    this.height = this.canvas.clientHeight;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    this.draw();
  }

  get scaleX() { return (this.width - 2 * MARGIN) * this.camera.zoom; }
  get scaleY() { return -(this.height - 2 * MARGIN) * this.camera.zoom; }
  screenX(x) { return this.width / 2 + (x - this.camera.x) * this.scaleX; }
  screenY(y) { return this.height / 2 + (y - this.camera.y) * this.scaleY; }
  position(word) { return [this.screenX(this.map.x[word]), this.screenY(this.map.y[word])]; }
  colour(word) { return this.map.colours[this.map.groups[word]] ?? GREY; }

  pan(right, down) {
    const { x, y, zoom } = this.camera;
    this.animation = null;
    this.camera = clamped({ x: x - right / this.scaleX, y: y - down / this.scaleY, zoom });
    this.redraw();
  }

  // Where the camera will be once any animation is over.
  get destination() { return { ...(this.animation?.to ?? this.camera) }; }

  // For buttons and keys. It zooms about the word that was chosen or found, if that is in view.
  zoomStep(factor) {
    this.camera = this.destination;
    const anchor = this.position(this.marked[0]);
    this.zoomBy(factor, ...(this.onScreen(...anchor) ? anchor : []));
  }

  // Keeps the point under (x, y) where it is.
  zoomBy(factor, x = this.width / 2, y = this.height / 2) {
    const before = this.camera.zoom;
    this.camera.zoom = Math.min(Math.max(before * factor, 1), MAX_ZOOM);
    const growth = this.camera.zoom / before - 1;
    this.pan((this.width / 2 - x) * growth, (this.height / 2 - y) * growth);
  }

  flyTo(to) {
    const instant = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.animation = { from: { ...this.camera }, to, start: performance.now(), time: instant ? 1 : 350 };
    this.redraw();
  }

  showAll() { this.flyTo({ x: 0.5, y: 0.5, zoom: 1 }); }

  // Centres on the middle of these words, close enough to read them. Outliers may stay outside.
  showWords(words, centre = -1) {
    if (!words.length) return this.showAll();
    const quantile = (values, share) => values.sort((a, b) => a - b)[Math.floor(share * (values.length - 1))];
    const [x, y] = [this.map.x, this.map.y].map((values) =>
      centre >= 0 ? values[centre] : quantile(words.map((word) => values[word]), 0.5));
    const gaps = words.map((word) => Math.max(Math.abs(this.map.x[word] - x), Math.abs(this.map.y[word] - y)));
    const zoom = Math.min(0.35 / quantile(gaps, 0.8), Math.sqrt(this.map.words.length) / 4);
    if (zoom > 1) this.flyTo(clamped({ x, y, zoom }));
    else this.showAll();
  }

  mark(words, selected = -1) {
    this.marked = words;
    this.selected = selected;
    this.redraw();
  }

  hover(word) {
    if (word === this.hovered) return;
    this.hovered = word;
    this.redraw();
  }

  // The word whose label, or else whose dot, is at this point of the canvas. -1 if there is none.
  wordAt(x, y, reach) {
    const label = this.labels.find((box) =>
      x >= box.left && x <= box.left + box.width && Math.abs(y - box.y) <= LABEL_HEIGHT / 2);
    if (label) return label.word;
    let found = -1;
    for (let word = 0; word < this.names.length; word++) {
      const distance = Math.hypot(this.screenX(this.map.x[word]) - x, this.screenY(this.map.y[word]) - y);
      if (distance < reach) [found, reach] = [word, distance];
    }
    return found;
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      if (this.animation) this.advance();
      this.draw();
    });
  }

  advance() {
    const { from, to, start, time } = this.animation;
    const elapsed = Math.min((performance.now() - start) / time, 1);
    const mix = (a, b) => b + (a - b) * (1 - elapsed) ** 3;
    // Mixing the width of the view, not the zoom, makes words travel in straight lines.
    this.camera = { x: mix(from.x, to.x), y: mix(from.y, to.y), zoom: 1 / mix(1 / from.zoom, 1 / to.zoom) };
    if (elapsed < 1) this.redraw();
    else this.animation = null;
  }

  draw() {
    const { context, map } = this;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
    if (map.zero !== null) {
      context.fillStyle = "#e4e7ec";
      context.fillRect(this.screenX(map.zero), 0, 1, this.height);
    }
    const radius = Math.min(1 + (25 * this.camera.zoom) / Math.sqrt(map.words.length), 3.2);
    context.globalAlpha = this.marked.length ? 0.2 : 0.5;
    for (const words of this.members.values()) this.drawDots(words, radius);
    if (this.selected >= 0) this.drawLinks();
    context.globalAlpha = 1;
    this.drawDots(this.marked, radius + 0.8);
    const pointed = [this.selected, this.hovered].filter((word) => word >= 0);
    this.drawDots(pointed, radius + 2.5);
    this.placeLabels();
    this.drawLabels();
  }

  onScreen(x, y) { return x > -4 && y > -4 && x < this.width + 4 && y < this.height + 4; }

  drawDots(words, radius) {
    const { context, map } = this;
    let group = null;
    for (const word of words) {
      const x = this.screenX(map.x[word]);
      const y = this.screenY(map.y[word]);
      if (!this.onScreen(x, y)) continue;
      if (map.groups[word] !== group) [group, context.fillStyle] = [map.groups[word], this.colour(word)];
      if (radius < 2) {
        // At this size a square looks the same, and is several times faster to draw.
        context.fillRect(x - radius * 0.9, y - radius * 0.9, radius * 1.8, radius * 1.8);
      } else {
        context.beginPath();
        context.arc(x, y, radius, 0, 2 * Math.PI);
        context.fill();
      }
    }
  }

  drawLinks() {
    const { context } = this;
    context.globalAlpha = 0.35;
    context.lineWidth = 1;
    context.strokeStyle = this.colour(this.selected);
    context.beginPath();
    for (const word of this.marked) {
      context.moveTo(...this.position(this.selected));
      context.lineTo(...this.position(word));
    }
    context.stroke();
  }

  font(strong) { return strong ? `600 13px ${this.family}` : `12px ${this.family}`; }

  placeLabels() {
    const columns = Math.ceil(this.width / CELL) + 1;
    const taken = new Uint8Array(columns * (Math.ceil(this.height / CELL) + 1));
    const claim = (left, y, width) => {
      const top = y - LABEL_HEIGHT / 2;
      if (left < 0 || top < 0 || left + width > this.width || top + LABEL_HEIGHT > this.height) return false;
      const [first, last] = [Math.floor(left / CELL), Math.ceil((left + width) / CELL)];
      const [upper, lower] = [Math.floor(top / CELL), Math.ceil((top + LABEL_HEIGHT) / CELL)];
      for (let row = upper; row < lower; row++) {
        for (let column = first; column < last; column++) if (taken[row * columns + column]) return false;
      }
      for (let row = upper; row < lower; row++) taken.fill(1, row * columns + first, row * columns + last);
      return true;
    };

    this.labels = [];
    const tried = new Uint8Array(this.names.length);
    const most = (this.width * this.height) / AREA_PER_LABEL;
    const roomy = this.names.length / this.camera.zoom ** 2 < most;
    const place = (word, strong) => {
      const [x, y] = this.position(word);
      if (tried[word] || !this.onScreen(x, y)) return;
      tried[word] = 1;
      const width = strong
        ? this.context.measureText(this.names[word]).width
        : (this.widths[word] ||= this.context.measureText(this.names[word]).width);
      const spots = [[x + 6, y], [x - 6 - width, y]];
      if (strong || roomy) spots.push([x - width / 2, y - 14], [x - width / 2, y + 14]);
      const spot = spots.find(([left, middle]) => claim(left - 2, middle, width + 4));
      if (spot) this.labels.push({ word, strong, width, left: spot[0], y: spot[1] });
    };
    this.context.font = this.font(true);
    for (let i = 0; i < this.marked.length && this.labels.length < most; i++) place(this.marked[i], true);
    this.context.font = this.font(false);
    for (let word = 0; word < this.names.length && this.labels.length < most; word++) place(word, false);
  }

  drawLabels() {
    const { context } = this;
    const labels = [...this.labels];
    if (this.hovered >= 0 && !labels.some((label) => label.word === this.hovered)) {
      const [x, y] = this.position(this.hovered);
      context.font = this.font(true);
      const { width } = context.measureText(this.names[this.hovered]);
      labels.push({ word: this.hovered, strong: true, width, left: Math.min(x + 9, this.width - width), y });
    }
    context.textBaseline = "middle";
    let strong = null;
    for (const label of labels) {
      if (label.strong !== strong) [strong, context.font] = [label.strong, this.font(label.strong)];
      // A pale background keeps a word legible over dots, for much less than an outline costs.
      context.globalAlpha = label.word === this.hovered ? 1 : 0.7;
      context.fillStyle = "#fff";
      context.fillRect(label.left - 1, label.y - 7, label.width + 2, 13);
      context.globalAlpha = strong || !this.marked.length || label.word === this.hovered ? 1 : 0.6;
      context.fillStyle = label.word === this.selected ? "#1f2430" : this.colour(label.word);
      context.fillText(this.names[label.word], label.left, label.y);
    }
    context.globalAlpha = 1;
  }
}
