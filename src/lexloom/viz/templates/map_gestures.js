// Turns the mouse, fingers, keys and zoom buttons into moves of the view and picks of a word.

// A press that travels fewer pixels than this is a click.
const CLICK_TRAVEL = 6;

function followGestures(root, view, pick) {
  const { canvas } = view;
  const pointers = new Map();
  let travel = 0;
  const wordUnder = (event) => view.wordAt(event.offsetX, event.offsetY, event.pointerType === "touch" ? 22 : 10);

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    travel = pointers.size > 1 ? Infinity : 0;
  });

  canvas.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) {
      view.hover(wordUnder(event));
      canvas.style.cursor = view.hovered >= 0 ? "pointer" : "";
      return;
    }
    const [x, y] = [event.offsetX, event.offsetY];
    const [lastX, lastY] = pointers.get(event.pointerId);
    pointers.set(event.pointerId, [x, y]);
    travel += Math.hypot(x - lastX, y - lastY);
    view.pan((x - lastX) / pointers.size, (y - lastY) / pointers.size);
    if (pointers.size === 2) {
      const [otherX, otherY] = [...pointers].find(([id]) => id !== event.pointerId)[1];
      const spread = (fromX, fromY) => Math.max(Math.hypot(fromX - otherX, fromY - otherY), 1);
      view.zoomBy(spread(x, y) / spread(lastX, lastY), (x + otherX) / 2, (y + otherY) / 2);
    }
  });

  canvas.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travel < CLICK_TRAVEL) pick(wordUnder(event));
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("pointerleave", () => view.hover(-1));

  canvas.addEventListener("wheel", (event) => {
    // The wheel scrolls the page, unless the map was clicked and has zoom to give.
    const pageScrolls = document.documentElement.scrollHeight > innerHeight;
    const zoomedOut = event.deltaY > 0 && view.camera.zoom === 1;
    if (pageScrolls && !event.ctrlKey && (zoomedOut || document.activeElement !== canvas)) return;
    event.preventDefault();
    // A trackpad's pinch arrives as small steps with Ctrl held. Some browsers count in lines.
    const rate = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002;
    view.zoomBy(Math.exp(-event.deltaY * rate), event.offsetX, event.offsetY);
  }, { passive: false });

  const keys = {
    ArrowLeft: () => view.pan(60, 0),
    ArrowRight: () => view.pan(-60, 0),
    ArrowUp: () => view.pan(0, 60),
    ArrowDown: () => view.pan(0, -60),
    "+": () => view.zoomBy(1.5),
    "=": () => view.zoomBy(1.5),
    "-": () => view.zoomBy(1 / 1.5),
    Escape: () => pick(-1),
  };
  canvas.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });

  for (const button of root.querySelectorAll("[data-zoom]")) {
    const factor = Number(button.dataset.zoom);
    button.addEventListener("click", () => (factor ? view.zoomBy(factor) : view.showAll()));
  }
}
