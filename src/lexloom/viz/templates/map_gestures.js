// Turns the mouse, fingers, keys and zoom buttons into moves of the view and picks of a word.

// A press that travels fewer pixels than this is a click.
const CLICK_TRAVEL = 6;

function followGestures(root, view, pick) {
  const { canvas } = view;
  const pointers = new Map();
  let travel = 0;
  const reach = matchMedia("(pointer: coarse)").matches ? 22 : 10;
  const wordUnder = (event) => view.wordAt(event.offsetX, event.offsetY, reach);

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
    if (event.pointerType === "touch" && pointers.size === 1) return;
    view.pan((x - lastX) / pointers.size, (y - lastY) / pointers.size);
    if (pointers.size === 2) {
      const [otherX, otherY] = [...pointers].find(([id]) => id !== event.pointerId)[1];
      const spread = (fromX, fromY) => Math.max(Math.hypot(fromX - otherX, fromY - otherY), 1);
      view.zoomBy(spread(x, y) / spread(lastX, lastY), (x + otherX) / 2, (y + otherY) / 2);
    }
  });

  // The first click of a double click moves the labels, so the second would pick another word.
  canvas.addEventListener("click", (event) => event.detail < 2 && travel < CLICK_TRAVEL && pick(wordUnder(event)));
  for (const type of ["pointerup", "pointercancel"]) {
    canvas.addEventListener(type, (event) => pointers.delete(event.pointerId));
  }
  // One finger scrolls the page, and two move the map.
  canvas.addEventListener("touchmove", (event) => event.touches.length > 1 && event.preventDefault(), { passive: false });
  canvas.addEventListener("pointerleave", () => view.hover(-1));

  canvas.addEventListener("wheel", (event) => {
    // The wheel alone scrolls the page. A trackpad's pinch arrives as small steps with Ctrl held.
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const step = Math.min(Math.abs(event.deltaY) * 0.01, 0.4);
    view.zoomBy(Math.exp(-Math.sign(event.deltaY) * step), event.offsetX, event.offsetY);
  }, { passive: false });

  const keys = {
    ArrowLeft: () => view.pan(60, 0),
    ArrowRight: () => view.pan(-60, 0),
    ArrowUp: () => view.pan(0, 60),
    ArrowDown: () => view.pan(0, -60),
    "+": () => view.zoomStep(1.5),
    "=": () => view.zoomStep(1.5),
    "-": () => view.zoomStep(1 / 1.5),
    Escape: () => pick(-1),
  };
  canvas.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });

  for (const button of root.querySelectorAll("[data-zoom]")) {
    const factor = Number(button.dataset.zoom);
    button.addEventListener("click", () => (factor ? view.zoomStep(factor) : view.showAll()));
  }
}
